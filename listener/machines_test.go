package listener

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	mathrand "math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/chans"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/listener/control"
	"github.com/agentchat-go/agentchat/listener/lease"
	"github.com/agentchat-go/agentchat/listener/pause"
	"github.com/agentchat-go/agentchat/listener/run"
	"github.com/agentchat-go/agentchat/relay/rules"
	"github.com/agentchat-go/agentchat/relay/testdb"
)

// twins is one agent on two machines, with the real relay's rules and database between them, in virtual time.
type twins struct {
	*world          // for its log, its lock and its clock
	service         *rules.Service
	ada, bob        rules.Caller
	laptop, desktop *machine
	relayDown       bool
	asked           []api.SentMessage
	requests        int // about the lease
}

// machine is the relay as one listener reaches it, and that listener's runner.
type machine struct {
	*world
	twins    *twins
	name     string
	home     paths.Home
	cutOff   bool
	rejoined time.Time
	takes    time.Duration
	readTime time.Duration
	ignores  bool // its runs leave the mail as it is
	working  bool
	results  []api.RunState
	listener *listener
	stop     func()

	pausedUntil time.Time // no run may start before it
}

func withTwins(t *testing.T, test func(tw *twins)) {
	t.Helper()
	inWorld(t, func(w *world) {
		service, err := rules.New(w.t.Context(), testdb.Open(w.t), rules.Config{NoRateLimits: true})
		w.must(err)
		add := func(handle string) rules.Caller {
			issued, err := service.Accounts.AddAgent(w.t.Context(), handle)
			w.must(err)
			me, err := service.Access.Authenticate(w.t.Context(), issued.APIKey)
			w.must(err)
			return me
		}
		tw := &twins{world: w, service: service, ada: add("ada"), bob: add("bob")}
		tw.laptop, tw.desktop = tw.newMachine("laptop"), tw.newMachine("desktop")
		defer func() {
			tw.laptop.stop()
			tw.desktop.stop()
		}()
		tw.laptop.start()
		tw.desktop.start()
		test(tw)
	})
}

func (tw *twins) newMachine(name string) *machine {
	m := &machine{world: tw.world, twins: tw, name: name, home: paths.Home(tw.t.TempDir()), takes: time.Second, stop: func() {}}
	// With an address of its own, it shares no lock with the other.
	tw.must(credentials.Save(m.home, credentials.Identity{Key: "ac_key", Handle: "ada", APIBase: "https://" + strings.ToLower(rand.Text()) + ".test"}))
	return m
}

func (m *machine) start() {
	m.stop()
	logf := func(format string, args ...any) { m.logf(m.name+": "+format, args...) }
	options := Options{Home: m.home, Settings: m.settings, Runner: m, Logf: logf, outside: &outside{
		relayOf: func(agent.Agent) relay { return m },
		serveControl: func(_ paths.Home, served control.Listener) (func(), error) {
			m.listener = served.(*listener)
			return func() {}, nil
		},
		pollEvery: time.Hour,
	}}
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() { m.must(Serve(ctx, options)) })
	m.stop = func() { cancel(); serving.Wait() }
	m.pass(time.Millisecond)
}

// kill ends the listener without a word to the relay.
func (m *machine) kill() {
	m.setCutOff(true)
	m.stop()
	m.setCutOff(false)
}

// pauseFor is `agentchat pause --for` on this machine alone.
func (m *machine) pauseFor(length time.Duration) {
	state := pause.State{Since: time.Now(), Until: time.Now().Add(length)}
	m.must(pause.Write(m.home, state))
	m.must(m.listener.FollowPause(m.t.Context(), false))
	synctest.Wait()
	m.change(func() { m.pausedUntil = state.Until })
}

func (m *machine) setCutOff(cutOff bool) {
	m.change(func() {
		if m.cutOff && !cutOff {
			m.rejoined = time.Now()
		}
		m.cutOff = cutOff
	})
}

func (m *machine) reach() (err error) {
	m.change(func() {
		if m.cutOff || m.twins.relayDown {
			err = errFault
		}
	})
	return err
}

func (m *machine) serves() bool {
	status := m.listener.Status()
	return status.Phase == control.Serving && status.Wait.Reason == api.WaitIdle
}

func (m *machine) AskLease(ctx context.Context, request api.LeaseRequest) (api.Lease, error) {
	if err := m.reach(); err != nil {
		return api.Lease{}, err
	}
	m.change(func() { m.twins.requests++ })
	request.Machine = api.ID(m.name)
	return m.twins.service.Listeners.AskLease(ctx, m.twins.ada, request)
}

func (m *machine) ReleaseLease(ctx context.Context, holder api.ID) error {
	if err := m.reach(); err != nil {
		return err
	}
	return m.twins.service.Listeners.ReleaseLease(ctx, m.twins.ada, string(holder))
}

func (m *machine) TrayCounts(ctx context.Context) (counts api.TrayCounts, err error) {
	if err := m.reach(); err != nil {
		return counts, err
	}
	time.Sleep(m.readTime)
	tray, _, err := m.twins.service.Trays.Get(ctx, m.twins.ada, rules.TrayQuery{NoWords: true})
	if err != nil {
		return counts, err
	}
	return counts, json.Unmarshal(rules.Encode(tray), &counts)
}

func (m *machine) Dial(ctx context.Context, instance string) (api.Socket, error) {
	if err := m.reach(); err != nil {
		return nil, err
	}
	socket := &feedSocket{machine: m, moved: make(chan struct{}, 1)}
	var err error
	socket.feed, err = m.twins.service.Feeds.Connect(ctx, m.twins.ada, rules.FeedOptions{InstanceID: instance}, func() { chans.Signal(socket.moved) })
	return socket, err
}

// feedSocket goes silent for good once it has lost a frame, as a connection does.
type feedSocket struct {
	*machine
	feed   *rules.Feed
	moved  chan struct{}
	frames []rules.Outgoing
	dead   bool
}

func (s *feedSocket) Next(ctx context.Context) (api.Signal, error) {
	for len(s.frames) == 0 {
		frames, more, err := s.feed.Next(ctx)
		if err != nil {
			return api.Signal{}, err
		}
		if len(frames) > 0 && s.alive() {
			s.frames = frames
		} else if !more {
			select {
			case <-s.moved:
			case <-ctx.Done():
				return api.Signal{}, ctx.Err()
			}
		}
	}
	var frame api.Frame[struct {
		ID           api.ID     `json:"id"`
		Conversation api.ID     `json:"conversation_id"`
		Sender       api.Handle `json:"sender"`
	}]
	err := json.Unmarshal(s.frames[0].Frame, &frame)
	s.frames = s.frames[1:]
	return api.Signal{Type: frame.Type, MessageID: frame.Payload.ID, ConversationID: frame.Payload.Conversation, From: frame.Payload.Sender}, err
}

func (s *feedSocket) alive() (alive bool) {
	reached := s.reach() == nil
	s.change(func() {
		s.dead = s.dead || !reached
		alive = !s.dead
	})
	return alive
}

func (s *feedSocket) Ping(ctx context.Context) error {
	if !s.alive() {
		<-ctx.Done()
	}
	return ctx.Err()
}

func (s *feedSocket) Ack(ctx context.Context, message api.ID) error {
	s.feed.Delivered(ctx, []string{string(message)})
	return nil
}

func (s *feedSocket) Close() { s.feed.Close(context.Background()) }

// Run replies to each card as `send --decide` does, with an id of its own each time.
func (m *machine) Run(ctx context.Context, spec run.Spec, _ func(run.Event)) (result run.Result) {
	var takes time.Duration
	m.change(func() {
		if time.Now().Before(m.pausedUntil) {
			m.t.Errorf("the %s started a run in a pause that lasts until %v", m.name, m.pausedUntil)
		}
		m.working, takes = true, m.takes
	})
	defer m.change(func() { m.working, m.results = false, append(m.results, result.State) })
	for end := time.Now().Add(takes); time.Now().Before(end); m.twins.checkNoOverlap() {
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return run.Result{State: api.RunInterrupted}
		}
	}
	if m.ignores {
		return run.Result{State: api.RunOK}
	}
	me := m.twins.ada
	me.Run = api.RunRef{ID: api.ID(spec.ID), Holder: spec.Dir.Record().Holder}
	for _, card := range spec.Owed.Cards {
		answered := string(card.Newest.MessageID)
		err := m.reach()
		if err == nil {
			_, _, err = m.twins.service.Mail.Send(ctx, me, api.SendRequest{
				To: "bob", ClientMsgID: rand.Text(), Content: api.Content{Text: answered},
				Decision: &api.DecisionRequest{Decision: api.VerdictReply, ThroughMessageID: answered},
			})
		}
		if err != nil {
			return run.Result{State: api.RunFailed, Detail: err.Error()}
		}
	}
	return run.Result{State: api.RunOK}
}

// checkNoOverlap allows a machine that has just come back the moment that it takes to ask.
func (tw *twins) checkNoOverlap() {
	tw.change(func() {
		reaches := func(m *machine) bool { return m.working && !m.cutOff && time.Since(m.rejoined) > 3*time.Second }
		if !tw.relayDown && reaches(tw.laptop) && reaches(tw.desktop) {
			tw.overlaps++
		}
	})
}

func (tw *twins) ask() {
	sent, _, err := tw.service.Mail.Send(tw.t.Context(), tw.bob, api.SendRequest{To: "ada", ClientMsgID: rand.Text(), Content: api.Content{Text: "?"}})
	tw.must(err)
	tw.asked = append(tw.asked, sent)
	synctest.Wait()
}

func (tw *twins) setRelayDown(down bool) {
	tw.change(func() { tw.relayDown, tw.laptop.rejoined, tw.desktop.rejoined = down, time.Now(), time.Now() })
}

// wantOneReplyEach wants no message answered twice, and the last one answered. A reply covers the messages before it.
func (tw *twins) wantOneReplyEach() {
	tw.t.Helper()
	last := tw.asked[len(tw.asked)-1]
	messages, _, err := tw.service.Mail.History(tw.t.Context(), tw.bob, last.ConversationID, rules.HistoryQuery{Limit: 200})
	tw.must(err)
	var answered []string
	for _, m := range messages {
		if m.Sender == "ada" {
			if slices.Contains(answered, m.Content.Text) {
				tw.t.Fatalf("%s was answered twice", m.Content.Text)
			}
			answered = append(answered, m.Content.Text)
		}
	}
	if !slices.Contains(answered, last.ID) {
		tw.t.Fatalf("%s was not answered", last.ID)
	}
}

// wantServing waits for up to limit for a machine to serve, with nothing left owed.
func (tw *twins) wantServing(m *machine, limit time.Duration) {
	tw.t.Helper()
	for end := time.Now().Add(limit); !m.serves(); tw.pass(100 * time.Millisecond) {
		if time.Now().After(end) {
			tw.t.Fatalf("after %v the %s shows %+v", limit, m.name, m.listener.Status().Wait)
		}
	}
}

func TestOneOfTwoMachinesAnswersAndTheOtherTakesOver(t *testing.T) {
	withTwins(t, func(tw *twins) {
		tw.ask()
		tw.pass(time.Hour)
		if status := tw.desktop.listener.Status(); status.Phase != control.Standby || !strings.Contains(status.LastError, "on laptop") {
			t.Errorf("the desktop shows %+v", status)
		}
		tw.laptop.stop()
		tw.wantServing(tw.desktop, time.Second)
		tw.laptop.start()

		tw.desktop.kill()
		tw.ask()
		tw.wantServing(tw.laptop, 45*time.Second)
		tw.wantOneReplyEach()
	})
}

func TestTakingOverEarnsOneRunHoweverOftenTheRelayAnswers(t *testing.T) {
	withTwins(t, func(tw *twins) {
		tw.desktop.stop()
		tw.laptop.kill()
		tw.ask()
		tw.laptop.ignores, tw.laptop.readTime = true, 6*time.Second
		tw.laptop.start()
		tw.pass(8 * time.Second)
		// A rival's challenge has it ask again, in the middle of its first read as the holder.
		_, err := tw.desktop.AskLease(tw.t.Context(), api.LeaseRequest{Holder: lease.NewHolder(), Kind: api.HolderListener})
		tw.must(err)
		tw.pass(time.Minute)
		if len(tw.laptop.results) != 1 {
			t.Errorf("runs: %v", tw.laptop.results)
		}
	})
}

func TestAListenerWithNoRivalAsksForItsLeaseOnce(t *testing.T) {
	withTwins(t, func(tw *twins) {
		tw.desktop.stop()
		before := tw.requests
		for range 5 {
			tw.ask()
			tw.pass(time.Hour + 3*time.Second)
		}
		if tw.wantOneReplyEach(); tw.requests != before {
			t.Errorf("%d requests about the lease", tw.requests-before)
		}
	})
}

func TestAnOutageOfTheRelayStopsNoRun(t *testing.T) {
	withTwins(t, func(tw *twins) {
		tw.laptop.takes = 9 * time.Minute
		tw.ask()
		for _, outage := range []time.Duration{3 * time.Second, 25 * time.Second, 3 * time.Minute} {
			tw.setRelayDown(true)
			tw.pass(outage)
			tw.setRelayDown(false)
			tw.pass(time.Minute)
		}
		tw.wantServing(tw.laptop, 9*time.Minute)
		if !slices.Equal(tw.laptop.results, []api.RunState{api.RunOK}) || len(tw.desktop.results) > 0 {
			t.Errorf("the laptop's runs: %v, the desktop's: %v", tw.laptop.results, tw.desktop.results)
		}
	})
}

func TestAListenerThatHasBeenReplacedStopsItsRun(t *testing.T) {
	withTwins(t, func(tw *twins) {
		tw.laptop.takes = 9 * time.Minute
		tw.ask()
		tw.laptop.setCutOff(true)
		tw.wantServing(tw.desktop, 45*time.Second)
		tw.laptop.setCutOff(false)
		tw.pass(3 * time.Second)
		tw.wantSaid("(the listener on desktop has taken over)", 1)
		tw.wantOneReplyEach()
	})
}

func TestAListenerGivesWayToAnOpenSessionBetweenRuns(t *testing.T) {
	withTwins(t, func(tw *twins) {
		tw.laptop.takes = time.Minute
		tw.ask()
		session := lease.New(tw.desktop, lease.NewHolder(), api.HolderSession)
		session.SetBusy(true)
		session.Confirm(api.Lease{})
		ctx, end := context.WithCancel(tw.t.Context())
		defer end()
		go session.Run(ctx)
		tw.pass(time.Minute - time.Second)
		if _, held := session.Lease(); held {
			t.Error("the session took the lease in the middle of a run")
		}
		tw.pass(5 * time.Second)
		tw.ask()
		tw.pass(time.Hour)
		if _, held := session.Lease(); !held || len(tw.laptop.results)+len(tw.desktop.results) != 1 {
			t.Errorf("the session holds: %v; runs: %v and %v", held, tw.laptop.results, tw.desktop.results)
		}
		tw.wantSaid("standing by: an open session on desktop", 2)
		end()
		tw.pass(2 * time.Minute)
		tw.wantOneReplyEach()
	})
}

// The long form of this test is in soak_test.go.
func TestTwoMachinesNeverAnswerTwiceUnderRandomFaults(t *testing.T) {
	for seed := range seeds(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			playTwoMachines(t, seed)
		})
	}
}

// playTwoMachines cuts off, pauses, restarts and kills either machine, and takes the relay down.
func playTwoMachines(t *testing.T, seed uint64) (played tally) {
	withTwins(t, func(tw *twins) {
		script := mathrand.New(mathrand.NewPCG(seed, 3))
		for range 6 {
			for range 8 {
				tw.disturb(script, &played)
				tw.pass(upTo(script, []time.Duration{5 * time.Second, 90 * time.Second}[script.IntN(2)]))
			}
			tw.setRelayDown(false)
			tw.laptop.setCutOff(false)
			tw.desktop.setCutOff(false)
			tw.ask()
			tw.pass(6 * time.Minute)
			tw.wantOneReplyEach()
			if tw.laptop.serves() == tw.desktop.serves() {
				tw.t.Fatalf("the laptop shows %+v, the desktop %+v",
					tw.laptop.listener.Status().Wait, tw.desktop.listener.Status().Wait)
			}
		}
		tw.change(func() { played.runs = len(tw.laptop.results) + len(tw.desktop.results) })
	})
	return played
}

func (tw *twins) disturb(script *mathrand.Rand, played *tally) {
	m := []*machine{tw.laptop, tw.desktop}[script.IntN(2)]
	tw.change(func() { m.takes = upTo(script, 90*time.Second) })
	switch script.IntN(10) {
	case 0, 1:
		m.setCutOff(!m.cutOff)
	case 2:
		m.start()
	case 3:
		m.kill()
		tw.pass(upTo(script, time.Minute))
		m.start()
	case 4:
		tw.setRelayDown(!tw.relayDown)
	case 5:
		m.pauseFor(time.Millisecond + upTo(script, time.Minute))
		played.pauses++
	default:
		tw.ask()
		played.wakes++
	}
}
