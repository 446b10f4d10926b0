package listener

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gofrs/flock"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/rundir"
	"github.com/agentchat-go/agentchat/listener/control"
	"github.com/agentchat-go/agentchat/listener/history"
	"github.com/agentchat-go/agentchat/listener/inbox"
	"github.com/agentchat-go/agentchat/listener/run"
)

// world is a relay and an agent for a listener in virtual time. Its hooks run with mu held.
type world struct {
	t        *testing.T
	home     paths.Home
	settings config.Agent
	team     Team

	mu        sync.Mutex
	page      int
	cards     map[api.ID]api.CardCounts
	invites   []api.InviteCounts
	messages  int
	socket    *fakeSocket
	dials     []time.Time
	reads     []time.Time
	answer    struct{ asked, given time.Time } // the read that came back first, at the latest time that any did
	connects  []time.Time
	runs      []pastRun
	shown     map[inbox.Item]bool // to any of those runs
	answering int                 // runs and sessions that are at work on the mail
	overlaps  int
	// answeringIn counts those of them that keep to one conversation, the invites or a task.
	answeringIn map[api.ID]int
	mostAtOnce  int
	orders      []api.Order
	pausedUntil time.Time // no run may start before it
	log         []string
	projects    bool
	sessions    []string // what was asked about locks
	reported    []api.Activity
	health      []string
	texts       api.Texts

	onDial  func() error
	onRead  func() (delay time.Duration, err error)
	onTexts func() error
	onRun   func(run.Spec) behaviour
	traits  run.Traits

	listener *listener
	stop     func()
}

type pastRun struct {
	run.Spec
	looked, started, ended time.Time
	result                 run.Result
}

// behaviour is what the agent does in one run.
type behaviour struct {
	takes   time.Duration
	answers bool
	// clears, if set, is the most cards that it answers.
	clears int
	result run.Result
}

var (
	diligent = behaviour{takes: time.Second, answers: true, result: run.Result{State: api.RunOK}}
	idle     = behaviour{takes: time.Second, result: run.Result{State: api.RunOK}}
	broken   = behaviour{takes: time.Second, result: run.Result{State: api.RunFailed}}
)

const day = 24 * time.Hour

// inWorld runs test in virtual time.
func inWorld(t *testing.T, test func(w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{
			t:           t,
			home:        paths.Home(t.TempDir()),
			settings:    config.Agent{Mode: config.Run, MaxRuns: "off"},
			traits:      run.Traits{Runtime: "test", Texts: "generic"},
			page:        math.MaxInt,
			answeringIn: map[api.ID]int{},
			shown:       map[inbox.Item]bool{},
			cards:       map[api.ID]api.CardCounts{},
			texts: api.Texts{
				WakeInstruction: "wake", InvitePrompt: "invite", ConversationRunTemplate: "<conversation_id> only: <conversation_id>",
			},
			onDial:  func() error { return nil },
			onTexts: func() error { return nil },
			onRead:  func() (time.Duration, error) { return 0, nil },
			stop:    func() {},
		}
		w.agentIs(diligent)
		// Each world has a relay of its own, so that their claims on the agent do not meet.
		identity := credentials.Identity{Key: "ac_key", Handle: "ada", APIBase: "https://" + strings.ToLower(rand.Text()) + ".test"}
		w.must(credentials.Save(w.home, identity))
		defer func() {
			w.stop()
			if w.overlaps > 0 {
				t.Errorf("the mail was answered by two at once, %d times", w.overlaps)
			}
			if t.Failed() {
				t.Log("\n" + strings.Join(w.log[max(0, len(w.log)-60):], "\n"))
			}
		}()
		test(w)
	})
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// start starts the listener, after stopping any earlier one.
func (w *world) start() {
	w.stop()
	options := Options{Home: w.home, Settings: w.settings, Runner: w, Logf: w.logf, Team: w.team, outside: &outside{
		relayOf: func(agent.Agent) relay { return w },
		serveControl: func(_ paths.Home, served control.Listener) (func(), error) {
			w.change(func() { w.listener = served.(*listener) })
			return func() {}, nil
		},
		pollEvery: time.Hour,
	}}
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := Serve(ctx, options); err != nil {
			w.t.Error(err)
		}
	})
	w.stop = func() { cancel(); serving.Wait() }
	synctest.Wait()
}

// kill leaves the home as SIGKILL would: a run in flight keeps its folder, and goes on for a while.
// Its supervisor has the run's lock meanwhile, if locked is set.
func (w *world) kill(lingers time.Duration, locked bool) {
	dirs := rundir.All(w.home)
	if len(dirs) == 0 || len(w.listener.Status().InFlight) == 0 {
		w.stop()
		return
	}
	dir, aside := dirs[0], w.home.File("aside")
	w.must(os.Rename(string(dir), aside))
	past, err := os.ReadFile(w.home.File("runs.jsonl"))
	if !errors.Is(err, fs.ErrNotExist) {
		w.must(err)
	}
	w.stop()
	w.must(errors.Join(os.Rename(aside, string(dir)), os.WriteFile(w.home.File("runs.jsonl"), past, 0o600)))

	lock := flock.New(dir.Lock())
	if locked {
		w.must(lock.Lock())
	}
	done := w.beginAnswering()
	time.AfterFunc(lingers, func() {
		done()
		_ = lock.Close()
	})
}

// beginAnswering notes that someone works on the mail until done is called.
func (w *world) beginAnswering() (done func()) {
	w.change(func() {
		w.answering++
		if w.answering > 1 {
			w.overlaps++
		}
	})
	return func() { w.change(func() { w.answering-- }) }
}

// beginRun is beginAnswering for a run, which may have others beside it if they are for other mail.
func (w *world) beginRun(spec run.Spec) (done func()) {
	if w.settings.Slots() == 1 {
		return w.beginAnswering()
	}
	key := cmp.Or(spec.ConversationID, api.ID(spec.Kind))
	w.change(func() {
		w.answering++
		w.answeringIn[key]++
		w.mostAtOnce = max(w.mostAtOnce, w.answering)
		beside := 0
		for _, runs := range w.answeringIn {
			beside += runs
		}
		if w.answeringIn[key] > 1 || w.answering > beside || w.answering > w.settings.Slots() {
			w.overlaps++
		}
	})
	return func() {
		w.change(func() {
			w.answering--
			w.answeringIn[key]--
		})
	}
}

func (w *world) wantWait(reason api.WaitReason) control.Wait {
	w.t.Helper()
	wait := w.listener.Status().Wait
	if wait.Reason != reason {
		w.t.Fatalf("status shows %+v, want a wait for %s", wait, reason)
	}
	return wait
}

// wake is `agentchat wake`.
func (w *world) wake() history.Record {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), 5*time.Minute)
	defer cancel()
	record, err := w.listener.Wake(ctx, "")
	w.must(err)
	synctest.Wait()
	return record
}

func (w *world) pass(d time.Duration) {
	w.change(func() {}) // tells the race detector that what the test has read comes before what time brings
	time.Sleep(d)
	synctest.Wait()
}

func (w *world) change(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

func (w *world) agentIs(b behaviour) {
	w.change(func() { w.onRun = func(run.Spec) behaviour { return b } })
}

const logStamp = "02 15:04:05.000 "

// cutLogAfter has a failure show what led up to an earlier moment.
func (w *world) cutLogAfter(moment time.Time) {
	later := moment.Add(time.Millisecond).UTC().Format(logStamp)
	w.log = slices.DeleteFunc(w.log, func(line string) bool { return line >= later })
}

func (w *world) logf(format string, args ...any) {
	w.change(func() {
		w.log = append(w.log, time.Now().UTC().Format(logStamp)+fmt.Sprintf(format, args...))
	})
}

func (w *world) wantRuns(want int) {
	w.t.Helper()
	if len(w.runs) != want {
		w.t.Fatalf("%d runs, want %d", len(w.runs), want)
	}
}

func (w *world) wantSaid(words string, want int) {
	w.t.Helper()
	if got := strings.Count(strings.Join(w.log, "\n"), words); got != want {
		w.t.Fatalf("said %q %d times, want %d", words, got, want)
	}
}

// store puts a message from peer on the tray, and returns its frame.
func (w *world) store(peer api.Handle, edit ...func(*api.CardCounts)) (frame api.Signal) {
	w.change(func() {
		w.messages++
		card := api.CardCounts{ConversationID: api.ID("conv_" + peer), Type: api.Direct, Newest: &api.Anchor{MessageID: api.ID(fmt.Sprintf("msg_%06d", w.messages)), Sender: peer}}
		frame = api.Signal{Type: api.FrameMessage, ConversationID: card.ConversationID, MessageID: card.Newest.MessageID, From: peer}
		for _, f := range edit {
			f(&card)
		}
		w.cards[card.ConversationID] = card
	})
	return frame
}

func (w *world) write(peer api.Handle, edit ...func(*api.CardCounts)) { w.send(w.store(peer, edit...)) }

func (w *world) invite(id api.ID, from api.Handle) {
	w.change(func() { w.invites = append(w.invites, api.InviteCounts{InviteID: id, InvitedBy: from}) })
	w.send(api.Signal{Type: api.FrameInvite, InviteID: id, From: from})
}

func (w *world) rewake() {
	w.send(api.Signal{Type: api.FrameWake, Reason: api.ReasonUnanswered, Step: 1})
}

// send loses the frame if there is no working socket.
func (w *world) send(frame api.Signal) {
	w.change(func() {
		if w.socket != nil && !w.socket.silent {
			w.socket.frames <- frame
		}
	})
	synctest.Wait()
}

func (w *world) drop(err error) {
	w.change(func() {
		if w.socket != nil {
			w.socket.dropped <- err
			w.socket = nil
		}
	})
	synctest.Wait()
}

func (w *world) silence() {
	w.change(func() {
		if w.socket != nil {
			w.socket.silent = true
		}
	})
}

func (w *world) Dial(context.Context, string) (api.Socket, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.dials = append(w.dials, time.Now())
	if err := w.onDial(); err != nil {
		return nil, err
	}
	w.connects = append(w.connects, time.Now())
	w.socket = &fakeSocket{w: w, frames: make(chan api.Signal, 1), dropped: make(chan error, 1)}
	return w.socket, nil
}

type fakeSocket struct {
	w       *world
	frames  chan api.Signal
	dropped chan error
	silent  bool
}

func (s *fakeSocket) Next(ctx context.Context) (api.Signal, error) {
	select {
	case frame := <-s.frames:
		return frame, nil
	case err := <-s.dropped:
		return api.Signal{}, err
	case <-ctx.Done():
		return api.Signal{}, ctx.Err()
	}
}

func (s *fakeSocket) Ping(ctx context.Context) error {
	var silent bool
	s.w.change(func() { silent = s.silent })
	if silent {
		<-ctx.Done()
	}
	return ctx.Err()
}

func (s *fakeSocket) Ack(context.Context, api.ID) error { return nil }

func (s *fakeSocket) Close() {
	s.w.change(func() {
		if s.w.socket == s {
			s.w.socket = nil
		}
	})
}

// TrayCounts answers with the tray as it was when the request arrived, however late the answer is.
func (w *world) TrayCounts(ctx context.Context) (api.TrayCounts, error) {
	w.mu.Lock()
	w.reads = append(w.reads, time.Now())
	delay, err := w.onRead()
	tray := api.TrayCounts{Orders: slices.Clone(w.orders), Projects: w.projects, Invites: slices.Clone(w.invites), Truncated: len(w.cards) > w.page}
	for _, id := range slices.Sorted(maps.Keys(w.cards))[:min(w.page, len(w.cards))] {
		tray.Cards = append(tray.Cards, w.cards[id])
	}
	w.mu.Unlock()
	select {
	case <-time.After(delay):
		w.change(func() {
			// With parallel runs, the next read may be over before the run that this one starts has begun.
			if now := time.Now(); !now.Equal(w.answer.given) {
				w.answer.asked, w.answer.given = now.Add(-delay), now
			}
		})
		return tray, err
	case <-ctx.Done():
		return api.TrayCounts{}, ctx.Err()
	}
}

func (w *world) Texts(context.Context, string) (api.Texts, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.texts, w.onTexts()
}

func (w *world) DismissInvite(_ context.Context, id api.ID) error {
	w.change(func() { w.removeInvite(id) })
	return nil
}

func (w *world) removeInvite(id api.ID) {
	w.invites = slices.DeleteFunc(w.invites, func(invite api.InviteCounts) bool { return invite.InviteID == id })
}

func (w *world) Traits() run.Traits { return w.traits }

func (w *world) Preflight(context.Context) (run.Advice, error) { return run.Advice{}, nil }

func (w *world) Run(ctx context.Context, spec run.Spec, _ func(run.Event)) run.Result {
	defer w.beginRun(spec)()
	var does behaviour
	var number int
	w.change(func() {
		if time.Now().Before(w.pausedUntil) {
			w.t.Errorf("a run started in a pause that lasts until %v", w.pausedUntil)
		}
		does, number = w.onRun(spec), len(w.runs)
		w.runs = append(w.runs, pastRun{Spec: spec, looked: w.answer.asked, started: time.Now()})
		for _, item := range spec.Owed.Items() {
			w.shown[item] = true
		}
	})
	select {
	case <-time.After(does.takes):
	case <-time.After(spec.Budget):
		does = behaviour{result: run.Result{State: api.RunTimedOut}}
	case <-ctx.Done():
		does = behaviour{result: run.Result{State: api.RunInterrupted}}
	}
	w.change(func() {
		w.runs[number].ended, w.runs[number].result = time.Now(), does.result
		if !does.answers {
			return
		}
		cards := spec.Owed.Cards
		for _, card := range cards[:min(len(cards), cmp.Or(does.clears, len(cards)))] {
			if now, ok := w.cards[card.ConversationID]; ok && now.Newest == card.Newest {
				delete(w.cards, card.ConversationID)
			}
		}
		for _, invite := range spec.Owed.Invites {
			w.removeInvite(invite.InviteID)
		}
	})
	return does.result
}

func (w *world) Base() string { return "https://relay.test" }

func (w *world) ReportRuns(context.Context, []api.Run) error { return nil }

// This relay has no leases, and its tray says so. machines_test.go has one that does.
func (w *world) AskLease(context.Context, api.LeaseRequest) (api.Lease, error) {
	w.t.Error("a relay without leases was asked for one")
	return api.Lease{}, errFault
}

func (w *world) ReleaseLease(context.Context, api.ID) error {
	w.t.Error("a relay without leases was given one back")
	return errFault
}

var errFault = errors.New("injected fault")

func muted(card *api.CardCounts)       { card.Muted = true }
func noticesOnly(card *api.CardCounts) { card.Newest = nil }
func inGroup(card *api.CardCounts)     { card.Type = api.Group }
