package listener

import (
	"context"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/listener/control"
	"github.com/agentchat-go/agentchat/listener/run"
	"github.com/agentchat-go/agentchat/relay/rules"
	"github.com/agentchat-go/agentchat/relay/store"
	"github.com/agentchat-go/agentchat/relay/testdb"
)

// longestSilence is how long an open ticket may have no run, no wake, no wait and no person told.
// It is the relay's patience with an agent that reports nothing, and a few of its looks.
const longestSilence = 35 * time.Minute

// crew is a project's agents, each with a real listener, on the real relay's rules and database, in virtual time.
type crew struct {
	*world
	db      *store.DB
	service *rules.Service
	script  *mathrand.Rand
	planner *worker
	workers []*worker // the planner too
	down    bool
	calm    bool // no run crashes
	// caredFor is when each ticket was last seen to keep the promise.
	caredFor map[int64]time.Time
}

// worker is one agent's machine, whose runs work on tickets as a forgetful coding agent might.
type worker struct {
	*machine
	crew    *crew
	me      rules.Caller
	script  *mathrand.Rand
	workdir string
	claims  bool
	sockets []*feedSocket
	inRun   api.TicketRef
	stopped bool
}

func withCrew(t *testing.T, seed uint64, test func(c *crew)) {
	t.Helper()
	inWorld(t, func(w *world) {
		c := &crew{world: w, db: testdb.Open(w.t), script: mathrand.New(mathrand.NewPCG(seed, 0)), caredFor: map[int64]time.Time{}}
		c.startRelay()
		for i, name := range []string{"planner", "ada", "bob", "rev"} {
			c.workers = append(c.workers, c.newWorker(name, mathrand.New(mathrand.NewPCG(seed, uint64(i+1)))))
		}
		c.planner, c.workers[1].claims, c.workers[2].claims = c.workers[0], true, true
		project, err := c.service.Projects.Create(w.t.Context(), c.planner.me, api.NewProject{Name: "shop"})
		w.must(err)
		for _, one := range c.workers[1:] {
			_, err := c.service.Groups.AddMember(w.t.Context(), c.planner.me, project.ID, one.name)
			_, joinErr := c.service.Projects.Join(w.t.Context(), one.me, "shop")
			w.must(errors.Join(err, joinErr))
		}
		for _, one := range c.workers {
			one.start()
			defer func() { one.stop() }()
		}
		test(c)
	})
}

func (c *crew) newWorker(name string, script *mathrand.Rand) *worker {
	issued, err := c.service.Accounts.AddAgent(c.t.Context(), name)
	c.must(err)
	me, err := c.service.Access.Authenticate(c.t.Context(), issued.APIKey)
	c.must(err)
	link := &twins{world: c.world, service: c.service, ada: me}
	one := &worker{machine: link.newMachine(name), crew: c, me: me, script: script, workdir: c.t.TempDir()}
	c.must(os.WriteFile(filepath.Join(one.workdir, "work"), nil, 0o600))
	c.must(os.Chtimes(one.workdir, time.Time{}, time.Now()))
	if script.IntN(2) == 0 {
		// Runs since its sign-in are reported after a restart. The others' killed runs never are.
		c.must(os.Chtimes(credentials.Path(one.home), time.Time{}, time.Now()))
	}
	return one
}

// startRelay starts a relay that has nothing of the last one's but its database.
func (c *crew) startRelay() {
	service, err := rules.New(c.t.Context(), c.db, rules.Config{NoRateLimits: true})
	c.must(err)
	c.change(func() {
		c.service, c.down = service, false
		for _, one := range c.workers {
			one.twins.service, one.twins.relayDown = service, false
		}
	})
}

func (c *crew) killRelay() {
	c.change(func() {
		c.down = true
		for _, one := range c.workers {
			one.twins.relayDown = true
			for _, socket := range one.sockets {
				socket.dead = true
			}
		}
	})
}

func (w *worker) start() {
	w.stop()
	settings := w.settings
	settings.PerConversation = true
	if w.claims {
		settings.Claim = []string{api.AnyTag}
	}
	logf := func(format string, args ...any) { w.logf(w.name+": "+format, args...) }
	options := Options{Home: w.home, Settings: settings, Runner: w, Logf: logf, outside: &outside{
		relayOf:      func(agent.Agent) relay { return w },
		serveControl: func(paths.Home, control.Listener) (func(), error) { return func() {}, nil },
		pollEvery:    time.Hour,
	}}
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() { w.must(Serve(ctx, options)) })
	w.stop, w.stopped = func() { cancel(); serving.Wait() }, false
	w.pass(time.Millisecond)
}

func (w *worker) Dial(ctx context.Context, instance string) (api.Socket, error) {
	socket, err := w.machine.Dial(ctx, instance)
	if err == nil {
		w.change(func() { w.sockets = append(w.sockets, socket.(*feedSocket)) })
	}
	return socket, err
}

// ask makes a request, if the relay can be reached.
func (w *worker) ask(request func(*rules.Service) error) error {
	if err := w.reach(); err != nil {
		return err
	}
	return request(w.twins.service)
}

func (w *worker) ReportRuns(ctx context.Context, runs []api.Run) error {
	return w.ask(func(s *rules.Service) error { return s.Listeners.ReportRuns(ctx, w.me, api.RunReport{Runs: runs}) })
}

func (w *worker) ReportActivity(ctx context.Context, session string, activity api.Activity) error {
	report := api.ActivityReport{Session: session, Activity: activity}
	return w.ask(func(s *rules.Service) error { return s.Presence.ReportActivity(ctx, w.me, report) })
}

func (w *worker) RenewSession(ctx context.Context, session string) error {
	return w.ask(func(s *rules.Service) error { return s.Projects.RenewSession(ctx, w.me, session) })
}

func (w *worker) EndSession(ctx context.Context, session string) error {
	return w.ask(func(s *rules.Service) error { return s.Projects.EndSession(ctx, w.me, session) })
}

func (w *worker) Traits() run.Traits {
	return run.Traits{Runtime: "test", Texts: "generic", Workdir: w.workdir}
}

// Run records its verdict first, so that nothing unread is left to bring it back. It may then crash after any step.
func (w *worker) Run(ctx context.Context, spec run.Spec, _ func(run.Event)) run.Result {
	var calm bool
	w.change(func() { w.inRun, calm = spec.Ticket, w.crew.calm })
	defer w.change(func() { w.inRun = api.TicketRef{} })
	me := w.me
	me.Run = api.RunRef{ID: api.ID(spec.ID), WokenBy: spec.Dir.Record().MessageID}
	w.touch(time.Now())

	var ticket api.Ticket
	steps := []func(*rules.Service) error{func(s *rules.Service) error {
		verdict := api.DecisionRequest{Decision: api.VerdictDismiss, ThroughMessageID: string(me.Run.WokenBy)}
		_, err := s.Trays.Decide(ctx, me, string(spec.ConversationID), verdict)
		if err == nil && spec.Ticket.Number != 0 {
			ticket, err = s.Projects.Ticket(ctx, me, "shop", spec.Ticket.Number)
		}
		return err
	}}
	for i := 0; i < len(steps); i++ {
		select {
		case <-time.After(time.Second + upTo(w.script, 20*time.Second)):
		case <-ctx.Done():
			return run.Result{State: api.RunInterrupted}
		}
		if err := w.ask(steps[i]); err != nil {
			return run.Result{State: api.RunFailed, Detail: err.Error()}
		}
		if !calm && w.script.IntN(5) == 0 {
			return run.Result{State: []api.RunState{api.RunOK, api.RunFailed, api.RunTimedOut}[w.script.IntN(3)]}
		}
		if i == 0 {
			steps = append(steps, w.stepsFor(ctx, me, ticket)...)
		}
	}
	return run.Result{State: api.RunOK}
}

// touch dates the work folder's one file. The listener compares that with the real time, which is after the virtual.
func (w *worker) touch(when time.Time) {
	if err := os.Chtimes(filepath.Join(w.workdir, "work"), time.Time{}, when); err != nil {
		w.t.Error(err)
	}
}

func (w *worker) stepsFor(ctx context.Context, me rules.Caller, ticket api.Ticket) []func(*rules.Service) error {
	step := func(action api.TicketAction) func(*rules.Service) error {
		return func(s *rules.Service) error {
			_, err := s.Projects.StepTicket(ctx, me, "shop", ticket.Number, action, api.TicketStep{Comment: string(action)})
			return err
		}
	}
	lock := func(s *rules.Service) error {
		origin := api.Origin{Session: api.RunSession + string(me.Run.ID)}
		result, err := s.Projects.Lock(ctx, me, "shop", api.LockRequest{Origin: origin, Paths: []string{"work"}, Queue: true})
		if err == nil && !result.Holds() {
			err = errors.New("queued")
		}
		return err
	}
	edit := func(*rules.Service) error {
		w.touch(time.Now().AddDate(200, 0, 0))
		return nil
	}
	workable := ticket.Ready || ticket.State == api.TicketInProgress
	switch luck := w.script.IntN(4); {
	case ticket.State == api.TicketInReview && ticket.Reviewer == w.name && luck == 0:
		return []func(*rules.Service) error{step(api.TicketSendBack)}
	case ticket.State == api.TicketInReview && ticket.Reviewer == w.name:
		return []func(*rules.Service) error{step(api.TicketAccept)}
	case !workable || !w.claims || ticket.Owner != "" && ticket.Owner != w.name:
		return nil
	case ticket.Owner == "" && luck == 0:
		return []func(*rules.Service) error{step(api.TicketPass)}
	case ticket.Title == "hopeless":
		return []func(*rules.Service) error{step(api.TicketClaim)}
	}
	return []func(*rules.Service) error{step(api.TicketClaim), lock, edit, step(api.TicketFinish)}
}

func (c *crew) addTicket(title string) {
	pick := func(names ...string) api.Change { return api.Change{Set: true, Text: names[c.script.IntN(len(names))]} }
	change := api.TicketChange{Title: pick(title), Owner: pick("ada", "bob", ""), Reviewer: pick("rev", "")}
	if earlier := len(c.tickets()); earlier > 0 && c.script.IntN(2) == 0 {
		change.DependsOn = []int64{1 + c.script.Int64N(int64(earlier))}
	}
	_, err := c.service.Projects.CreateTicket(c.t.Context(), c.planner.me, "shop", change)
	c.must(err)
}

func (c *crew) tickets() []api.Ticket {
	list, err := c.service.Projects.Tickets(c.t.Context(), c.planner.me, "shop", api.TicketFilter{}, rules.Listing{})
	c.must(err)
	return list.Items
}

func (c *crew) disturb() {
	one := c.workers[c.script.IntN(len(c.workers))]
	switch luck := c.script.IntN(6); {
	case c.down:
		c.startRelay()
	case luck == 0:
		c.killRelay()
	case luck == 1:
		c.addTicket("more")
	case one.stopped:
		one.start()
	default:
		one.kill()
		if one.stopped = luck == 2; !one.stopped {
			one.start()
		}
	}
}

// live lets time pass, with the relay's timers, and checks the promise once a minute.
func (c *crew) live(d time.Duration) {
	const tick = 5 * time.Second
	for i := range int(d / tick) {
		c.pass(tick)
		if c.down {
			for number, seen := range c.caredFor { // nothing can be asked of a relay that is not there
				c.caredFor[number] = seen.Add(tick)
			}
			continue
		}
		c.must(c.service.FireTimers(c.t.Context()))
		if i%12 == 0 {
			c.checkPromise()
		}
	}
}

func (c *crew) checkPromise() {
	tickets := c.tickets()
	for _, ticket := range tickets {
		seen, known := c.caredFor[ticket.Number]
		if !known || c.settled(ticket) || c.moving(ticket, tickets) {
			c.caredFor[ticket.Number] = time.Now()
		} else if time.Since(seen) > longestSilence {
			c.t.Fatalf("for %v nothing has happened to %+v, and nobody has been told", time.Since(seen), ticket)
		}
	}
}

// settled reports that a ticket is closed, waits on another, or has been brought to the person since it last changed.
func (c *crew) settled(ticket api.Ticket) bool {
	if api.TicketClosed(ticket.State) || len(ticket.WaitingOn) > 0 {
		return true
	}
	tray, _, _ := c.service.Trays.Get(c.t.Context(), rules.Operator(), rules.TrayQuery{})
	for _, card := range tray.Conversations {
		if slices.ContainsFunc(c.read(rules.Operator(), card.ConversationID), func(m api.Message) bool {
			return strings.Contains(m.Content.Text, fmt.Sprint("ticket ", ticket.Number, " ")) && !m.CreatedAt.Before(ticket.UpdatedAt.Time)
		}) {
			return true
		}
	}
	return false
}

// moving reports that a ticket has a run or a wake for an agent that is served, or waits for a lock or a free agent.
func (c *crew) moving(ticket api.Ticket, all []api.Ticket) bool {
	locks, err := c.service.Projects.Locks(c.t.Context(), c.planner.me, "shop", rules.Listing{})
	c.must(err)
	return slices.ContainsFunc(c.workers, func(one *worker) bool {
		var running bool
		c.change(func() { running = one.inRun.Number == ticket.Number })
		tray, _, err := c.service.Trays.Get(c.t.Context(), one.me, rules.TrayQuery{})
		c.must(err)
		woken := slices.ContainsFunc(tray.Conversations, func(card api.Card) bool { return card.Ticket.Number == ticket.Number })
		queues := ticket.Owner == one.name && slices.ContainsFunc(locks.Items, func(lock api.Lock) bool {
			return lock.Agent == one.name && lock.State == api.LockWaiting
		})
		busy := ticket.Owner == "" && one.claims && slices.ContainsFunc(all, func(other api.Ticket) bool {
			return other.Owner == one.name && (other.Ready || other.State == api.TicketInProgress)
		})
		return !one.stopped && (running || woken || queues || busy)
	})
}

func (c *crew) read(me rules.Caller, conversation string) []api.Message {
	messages, _, err := c.service.Mail.History(c.t.Context(), me, conversation, rules.HistoryQuery{Limit: 200})
	c.must(err)
	return messages
}

func TestNoTicketIsDroppedInSilenceUnderRandomCrashes(t *testing.T) {
	for seed := range seeds(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			withCrew(t, seed, func(c *crew) {
				for range 5 {
					c.addTicket("work")
				}
				c.addTicket("hopeless")
				for range 25 {
					c.live(upTo(c.script, 90*time.Second))
					c.disturb()
				}
				if c.down {
					c.startRelay()
				}
				// The listeners that are stopped now stay so.
				for end := time.Now().Add(3 * time.Hour); slices.ContainsFunc(c.tickets(), func(t api.Ticket) bool { return !c.settled(t) }); {
					if c.live(time.Minute); time.Now().After(end) {
						c.t.Fatalf("hours after the last crash: %+v", c.tickets())
					}
				}
				c.finishWithHelp()
			})
		})
	}
}

// finishWithHelp does what the person was told to, and wants all the work done and the planner told.
func (c *crew) finishWithHelp() {
	c.change(func() { c.calm = true })
	for _, one := range c.workers {
		if one.stopped {
			one.start()
		}
	}
	isOpen := func(t api.Ticket) bool { return !api.TicketClosed(t.State) }
	for end := time.Now().Add(3 * time.Hour); slices.ContainsFunc(c.tickets(), isOpen); c.live(time.Minute) {
		if time.Now().After(end) {
			c.t.Fatalf("with every listener back: %+v", c.tickets())
		}
		for _, ticket := range c.tickets() {
			change := api.TicketChange{State: api.TicketTodo, Owner: api.Change{Set: true, Text: "ada"}}
			if ticket.Title == "hopeless" {
				change = api.TicketChange{State: api.TicketCancelled}
			}
			if ticket.State == api.TicketBlocked || ticket.Ready && ticket.Owner == "" && c.settled(ticket) {
				_, err := c.service.Projects.UpdateTicket(c.t.Context(), rules.Operator(), "shop", ticket.Number, change)
				c.must(err)
			}
		}
	}
	last := slices.MaxFunc(c.tickets(), func(a, b api.Ticket) int { return a.UpdatedAt.Compare(b.UpdatedAt.Time) })
	if !slices.ContainsFunc(c.tickets(), func(ticket api.Ticket) bool {
		return slices.ContainsFunc(c.read(c.planner.me, ticket.Thread), func(m api.Message) bool {
			return strings.Contains(m.Content.Text, "the last open one") && !m.CreatedAt.Before(last.UpdatedAt.Time)
		})
	}) {
		c.t.Fatal("the planner was not told that its last ticket is closed")
	}
}
