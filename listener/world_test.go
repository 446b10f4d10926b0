package listener

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/paths"
)

// world is a relay and an agent for a listener in virtual time. Its hooks run with mu held.
type world struct {
	t      *testing.T
	config Config

	mu       sync.Mutex
	page     int
	cards    map[api.ID]api.CardCounts
	invites  []api.InviteCounts
	messages int
	socket   *fakeSocket
	dials    []time.Time
	reads    []time.Time
	wakes    []time.Time // when the listener was given something that it should wake for
	runs     []pastRun
	running  bool
	log      []string
	projects bool
	sessions []string // what was asked about locks
	reported []api.Activity

	onDial  func() error
	onRead  func() (delay time.Duration, err error)
	onTexts func() error
	onRun   func(run Run) behaviour
	traits  Traits

	listener *listener
	stop     func()
}

type pastRun struct {
	Run
	looked, started, ended time.Time
	outcome                Outcome
}

// behaviour is what the agent does in one run.
type behaviour struct {
	takes   time.Duration
	answers bool
	outcome Outcome
}

var (
	diligent = behaviour{takes: time.Second, answers: true, outcome: Outcome{State: OK}}
	idle     = behaviour{takes: time.Second, outcome: Outcome{State: OK}}
	broken   = behaviour{takes: time.Second, outcome: Outcome{State: Failed}}
)

// inWorld runs test in virtual time.
func inWorld(t *testing.T, test func(w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{
			t: t, page: api.TrayPage, cards: map[api.ID]api.CardCounts{}, traits: Traits{Runtime: "test", Texts: "generic"},
			onDial: func() error { return nil }, onTexts: func() error { return nil },
			onRead: func() (time.Duration, error) { return 0, nil },
			stop:   func() {},
		}
		w.agentIs(diligent)
		w.config = Config{Home: paths.Home(t.TempDir()), Runner: w, Budget: 10 * time.Minute, Logf: w.logf}
		defer func() {
			w.stop()
			if t.Failed() {
				t.Log("\n" + strings.Join(w.log[max(0, len(w.log)-60):], "\n"))
			}
		}()
		test(w)
	})
}

// start starts the listener, after stopping any earlier one.
func (w *world) start() {
	w.stop()
	l, err := open(w.config)
	if err != nil {
		w.t.Fatal(err)
	}
	client, _ := api.New(api.Config{Base: "https://relay.test"})
	agent := Agent{Home: w.config.Home, Handle: "ada", Client: client}
	loop, err := l.newLoop(agent, w)
	if err != nil {
		w.t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var workers sync.WaitGroup
	workers.Go(func() { loop.serve(ctx, ctx) })
	workers.Go(func() {
		err := (&connection{agent: agent, dial: w.dial, bell: l.bell, resumed: l.resumed, board: l.board, logf: w.logf}).keep(ctx)
		w.logf("connection ended: %v", err)
	})
	w.listener, w.stop = l, func() { cancel(); workers.Wait() }
	synctest.Wait()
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
	w.change(func() { w.onRun = func(Run) behaviour { return b } })
}

func (w *world) logf(format string, args ...any) {
	w.change(func() {
		w.log = append(w.log, time.Now().UTC().Format("02 15:04:05.000 ")+fmt.Sprintf(format, args...))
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

func (w *world) dial(context.Context) (socket, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.dials = append(w.dials, time.Now())
	if err := w.onDial(); err != nil {
		return nil, err
	}
	w.wakes = append(w.wakes, time.Now())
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
		if frame.Type != api.FrameHeartbeat && !frame.System && frame.From != "ada" {
			s.w.change(func() { s.w.wakes = append(s.w.wakes, time.Now()) })
		}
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
	tray := api.TrayCounts{Projects: w.projects, Invites: slices.Clone(w.invites), Truncated: len(w.cards) > w.page}
	for _, id := range slices.Sorted(maps.Keys(w.cards))[:min(w.page, len(w.cards))] {
		tray.Cards = append(tray.Cards, w.cards[id])
	}
	w.mu.Unlock()
	select {
	case <-time.After(delay):
		return tray, err
	case <-ctx.Done():
		return api.TrayCounts{}, ctx.Err()
	}
}

func (w *world) Texts(context.Context, string) (api.Texts, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return api.Texts{WakeInstruction: "wake", InvitePrompt: "invite", ConversationRunTemplate: "<conversation_id> only: <conversation_id>"}, w.onTexts()
}

func (w *world) DismissInvite(_ context.Context, id api.ID) error {
	w.change(func() { w.removeInvite(id) })
	return nil
}

func (w *world) removeInvite(id api.ID) {
	w.invites = slices.DeleteFunc(w.invites, func(invite api.InviteCounts) bool { return invite.InviteID == id })
}

func (w *world) Traits() Traits { return w.traits }

func (w *world) Preflight(context.Context) (Advice, error) { return Advice{}, nil }

func (w *world) Run(ctx context.Context, run Run) Outcome {
	var does behaviour
	w.change(func() {
		if w.running {
			w.t.Error("two runs at once")
		}
		w.running, does = true, w.onRun(run)
		w.runs = append(w.runs, pastRun{Run: run, looked: w.reads[len(w.reads)-1], started: time.Now()})
	})
	select {
	case <-time.After(does.takes):
	case <-time.After(run.Budget):
		does = behaviour{outcome: Outcome{State: TimedOut}}
	case <-ctx.Done():
		does = behaviour{outcome: Outcome{State: Interrupted}}
	}
	w.change(func() {
		w.running = false
		w.runs[len(w.runs)-1].ended, w.runs[len(w.runs)-1].outcome = time.Now(), does.outcome
		if !does.answers {
			return
		}
		for _, card := range run.Owed.Cards {
			if now, ok := w.cards[card.ConversationID]; ok && now.Newest == card.Newest {
				delete(w.cards, card.ConversationID)
			}
		}
		for _, invite := range run.Owed.Invites {
			w.removeInvite(invite.InviteID)
		}
	})
	return does.outcome
}

var errFault = errors.New("injected fault")

func muted(card *api.CardCounts)       { card.Muted = true }
func noticesOnly(card *api.CardCounts) { card.Newest = nil }
func inGroup(card *api.CardCounts)     { card.Type = api.Group }
