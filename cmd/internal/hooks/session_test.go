package hooks

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/claim"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/proc"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// world is a relay and a Codex session in virtual time.
type world struct {
	t       *testing.T
	home    paths.Home
	session *session
	choices Choices
	bypass  bool
	hosted  bool

	mu                     sync.Mutex
	cards                  []api.CardCounts
	socket                 *fakeSocket
	down                   bool
	messages, reads, wakes int
	readErr, queueErr      error
	lease                  *api.Lease // nil for a relay without
}

func inWorld(t *testing.T, test func(w *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, home: paths.Home(t.TempDir())}
		w.session = newSession(w.home, true, w, "ada", func() (err error) {
			w.change(func() { w.wakes, err = w.wakes+1, w.queueErr })
			return err
		})
		ctx, stop := context.WithCancel(t.Context())
		var following sync.WaitGroup
		defer following.Wait()
		defer stop()
		w.hook(codingagent.Event{Kind: codingagent.Start, InTurn: true})
		following.Go(func() { w.session.follow(ctx) })
		w.pass(time.Second)
		test(w)
	})
}

func (w *world) change(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

func (w *world) TrayCounts(context.Context) (tray api.TrayCounts, err error) {
	w.change(func() { w.reads, tray.Cards, err = w.reads+1, slices.Clone(w.cards), w.readErr })
	w.change(func() {
		if tray.Projects = !w.hosted; w.lease != nil {
			tray.Lease = new(*w.lease)
		}
	})
	return tray, err
}

func (w *world) AskLease(_ context.Context, request api.LeaseRequest) (lease api.Lease, _ error) {
	w.change(func() {
		if w.lease.Holder == "" {
			w.lease = &api.Lease{Holder: request.Holder, Kind: request.Kind}
		}
		lease = *w.lease
	})
	return lease, nil
}

func (w *world) ReleaseLease(_ context.Context, holder api.ID) error {
	w.change(func() {
		if w.lease.Holder == holder {
			w.lease = &api.Lease{}
		}
	})
	return nil
}

func (w *world) Projects(context.Context) ([]api.Project, error) {
	return []api.Project{{Members: []api.GroupMember{{Handle: "bob"}, {Handle: "cyd"}, {Handle: "eve"}}}}, nil
}

func (w *world) Base() string { return "https://relay.test" }

func (w *world) Dial(context.Context, string) (api.Socket, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.down {
		return nil, api.ErrUnreachable
	}
	w.socket = &fakeSocket{frames: make(chan api.Signal, 100)}
	return w.socket, nil
}

// setDown drops the socket and refuses new ones, or takes them again.
func (w *world) setDown(down bool) {
	w.change(func() {
		if w.down = down; down {
			close(w.socket.frames)
			w.socket = nil
		}
	})
	synctest.Wait()
}

type fakeSocket struct {
	api.Socket // a session acknowledges nothing
	frames     chan api.Signal
}

func (s *fakeSocket) Next(ctx context.Context) (api.Signal, error) {
	select {
	case frame, open := <-s.frames:
		if open {
			return frame, nil
		}
	case <-ctx.Done():
	}
	return api.Signal{}, api.ErrUnreachable
}

func (*fakeSocket) Ping(context.Context) error { return nil }
func (*fakeSocket) Close()                     {}

func (w *world) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (w *world) write(from api.Handle, importance api.ID) { w.writeCard(from, importance, "") }

func (w *world) writeCard(from api.Handle, importance api.ID, source api.Source) {
	w.change(func() {
		w.messages++
		card := api.CardCounts{ConversationID: api.ID("conv_" + from), Type: api.Direct, Unread: 1, Importance: importance}
		card.Newest = &api.Anchor{MessageID: api.ID(fmt.Sprint("msg_", w.messages)), Sender: from}
		card.Source = source
		w.cards = append(slices.DeleteFunc(w.cards, func(c api.CardCounts) bool { return c.ConversationID == card.ConversationID }), card)
		if w.socket != nil {
			w.socket.frames <- api.Signal{Type: api.FrameMessage, From: from, ConversationID: card.ConversationID}
		}
	})
	synctest.Wait()
}

func (w *world) answer() {
	w.change(func() { w.cards = nil })
	w.hook(codingagent.Event{Kind: codingagent.AfterTool, OurTool: true})
}

// hook returns all that the model or the host is told.
func (w *world) hook(e codingagent.Event) string {
	defer synctest.Wait()
	e.Bypass = new(w.bypass)
	answer := w.session.handle(context.Background(), e, w.choices)
	return answer.Context + answer.Block
}

func (w *world) tells(e codingagent.Event, want string) string {
	w.t.Helper()
	got := w.hook(e)
	if !strings.Contains(got, want) || want == "" && got != "" {
		w.t.Fatalf("%s told %q, want %q", e.Kind, got, want)
	}
	return got
}

// want checks the wakes so far, and whether the session keeps the turn from a listener.
func (w *world) want(wakes int, serving bool) {
	w.t.Helper()
	other := claim.OnMail(w.home)
	defer other.Release()
	w.change(func() {
		w.t.Helper()
		if held := !other.TakeForSession(); w.wakes != wakes || held != serving {
			w.t.Fatalf("%d wakes and serving is %v, want %d and %v", w.wakes, held, wakes, serving)
		}
	})
}

var (
	afterTool = codingagent.Event{Kind: codingagent.AfterTool}
	stop      = codingagent.Event{Kind: codingagent.Stop}
	stopAgain = codingagent.Event{Kind: codingagent.Stop, Prolonged: true}
	woken     = codingagent.Event{Kind: codingagent.Prompt, Woken: true}
)

func TestEachItemIsNoticedOnceUrgentFirstWithoutARequest(t *testing.T) {
	inWorld(t, func(w *world) {
		w.write("bob", "normal")
		w.write("cyd", "urgent")
		reads := w.reads
		w.tells(codingagent.Event{Kind: codingagent.AfterTool, Subagent: true}, "")
		w.tells(afterTool, "@cyd, importance urgent\n- 1 unread in conversation conv_bob")
		if w.tells(afterTool, ""); w.reads != reads {
			t.Error("a tool call's hook read the tray")
		}
		w.write("bob", "normal")
		if notice := w.tells(afterTool, "@bob"); strings.Contains(notice, "@cyd") {
			t.Errorf("noticed again: %s", notice)
		}
		w.tells(codingagent.Event{Kind: codingagent.Start, Compacted: true}, "@cyd")
		w.want(0, true)
	})
}

func TestKeepingGoingIsBounded(t *testing.T) {
	inWorld(t, func(w *world) {
		w.write("bob", "")
		w.tells(stop, "still owed")
		w.tells(stopAgain, "still owed")
		w.tells(stopAgain, "")
		w.tells(stop, "") // nor is the user's next turn prolonged for it
		w.pass(silenceLimit - time.Second)
		w.want(0, true)
		w.pass(2 * time.Second)
		w.want(0, false)

		w.hook(codingagent.Event{Kind: codingagent.Prompt})
		for i := range maxProlongs + 1 {
			w.write("bob", "")
			if told := w.hook(codingagent.Event{Kind: codingagent.Stop, Prolonged: i > 0}); (told != "") != (i < maxProlongs) {
				t.Errorf("stop %d told %q", i, told)
			}
		}
		w.want(1, true)
	})
}

func TestAnIdleSessionIsWokenOnceAndServesOn(t *testing.T) {
	inWorld(t, func(w *world) {
		w.tells(stop, "")
		w.pass(time.Hour)
		w.write("bob", "")
		w.write("cyd", "")
		w.want(1, true)
		w.tells(woken, "@cyd")
		w.answer()
		w.tells(stop, "")
		w.pass(time.Hour)
		w.want(1, true)
		w.write("bob", "")
		w.want(2, true)
	})
}

func TestAnInterruptedSessionIsWokenAfterAPause(t *testing.T) {
	inWorld(t, func(w *world) {
		before := time.Now()
		w.hook(codingagent.Event{Kind: codingagent.Asking})
		w.write("bob", "")
		w.session.fellIdle(before)
		w.pass(time.Minute)
		w.session.fellIdle(time.Now())
		w.pass(haltPause - time.Second)
		w.want(0, true)
		w.pass(2 * time.Second)
		w.want(1, true)
		w.hook(codingagent.Event{Kind: codingagent.Halt, Unwakeable: true})
		w.want(1, false)
	})
}

func TestAWakeThatGoesUnheededHandsOver(t *testing.T) {
	inWorld(t, func(w *world) {
		w.hook(stop)
		for range 3 {
			w.write("bob", "")
			w.pass(silenceLimit/3 + time.Second)
		}
		w.want(1, false)
		run := claim.OnMail(w.home)
		run.TakeForSession()
		defer run.Release()
		w.tells(woken, "not woken")
	})
}

func TestAPermissionPromptHandsOverAndNothingIsNoticedDuringTheRun(t *testing.T) {
	inWorld(t, func(w *world) {
		w.write("bob", "")
		w.tells(afterTool, "@bob")
		w.hook(codingagent.Event{Kind: codingagent.Asking})
		if got := w.session.state().Activity; got != api.ActivityWaiting {
			t.Errorf("activity %s", got)
		}
		w.pass(silenceLimit + time.Second)
		run := claim.OnMail(w.home)
		if !run.TakeForSession() {
			t.Fatal("the session kept the turn")
		}
		w.write("cyd", "")
		w.tells(afterTool, handedOverNote)
		w.tells(afterTool, "")
		w.tells(stop, "")
		w.change(func() { w.cards = nil })
		run.Release()
		w.pass(2 * time.Second)
		w.want(0, true)
		w.tells(codingagent.Event{Kind: codingagent.Prompt}, "")
	})
}

func TestASubagentsWorkDoesNotKeepMailWaiting(t *testing.T) {
	inWorld(t, func(w *world) {
		w.write("bob", "")
		for range 3 {
			w.pass(silenceLimit / 2)
			w.hook(codingagent.Event{Kind: codingagent.AfterTool, Subagent: true})
		}
		w.want(0, false)
		w.tells(afterTool, "@bob") // no listener came
	})
}

func TestBypassModeIsNotWokenUnlessAsked(t *testing.T) {
	inWorld(t, func(w *world) {
		w.bypass = true
		w.write("bob", "")
		w.tells(woken, "not woken")
		w.tells(stop, "")
		w.want(0, false)
		w.choices.WakeBypass = true
		w.tells(stop, "still owed")
		w.answer()
		w.hook(stopAgain)
		w.write("bob", "")
		w.want(1, true)
	})
}

func TestTheListenersFromAndCapsApply(t *testing.T) {
	inWorld(t, func(w *world) {
		if err := config.Save(w.home, config.Agent{Mode: config.Preset, Preset: "codex", From: []string{"@Bob"}, MaxRuns: "1/h"}); err != nil {
			t.Fatal(err)
		}
		w.write("eve", "urgent")
		w.tells(afterTool, "")
		w.tells(stop, "")
		w.want(0, true)
		w.write("bob", "")
		w.want(1, true)
		w.hook(woken)
		w.tells(stop, "")
		w.write("bob", "")
		w.pass(50 * time.Minute)
		w.want(1, false)
		w.pass(11*time.Minute + 30*time.Second)
		w.want(2, true)
	})
}

func TestASessionThatCannotHearOrBeWokenLetsGo(t *testing.T) {
	inWorld(t, func(w *world) {
		w.hook(stop)
		w.setDown(true)
		w.want(0, false)
		w.setDown(false)
		w.pass(2 * time.Second)
		w.want(0, true)

		w.change(func() { w.readErr = api.ErrUnreachable })
		w.write("bob", "")
		w.want(0, false)
		w.change(func() { w.readErr, w.queueErr = nil, errors.New("no codex") })
		w.pass(10 * time.Second)
		w.want(1, false)
		w.tells(codingagent.Event{Kind: codingagent.Prompt}, "@bob") // the wake that failed told it nothing
	})
}

func TestOnlyTheNewestWaiterWakes(t *testing.T) {
	inWorld(t, func(w *world) {
		w.session.change(func() { w.session.queue = nil })
		w.hook(stop)
		results := make(chan bool, 2)
		for range 2 {
			go func() { results <- w.session.await(w.t.Context()) }()
			synctest.Wait()
		}
		w.pass(time.Hour)
		w.write("bob", "")
		if first, second := <-results, <-results; first || !second {
			t.Errorf("the waiters were told %v and %v", first, second)
		}
		w.answer()
		w.hook(codingagent.Event{Kind: codingagent.Halt})
		w.pass(waiterGrace + time.Second)
		w.want(0, false)
	})
}

func TestMailOutsideASessionsFromIsLeftToTheListener(t *testing.T) {
	inWorld(t, func(w *world) {
		w.choices.From = []string{"bob"}
		w.hook(stop)
		w.write("cyd", "")
		w.want(0, false)
		w.change(func() { w.cards = nil })
		w.pass(rereadEvery + time.Second)
		w.want(0, true)

		// With no listener to answer it, that mail does not keep the session from its own.
		w.write("cyd", "")
		w.pass(time.Hour)
		w.write("bob", "")
		w.want(1, true)
		if notice := w.tells(woken, "@bob"); strings.Contains(notice, "@cyd") {
			t.Errorf("told %s", notice)
		}
	})
}

func TestABriefLossOfTheRelayDoesNotHandOverMailThatIsBeingAnswered(t *testing.T) {
	inWorld(t, func(w *world) {
		w.write("bob", "")
		w.tells(afterTool, "@bob")
		w.setDown(true)
		w.pass(silenceLimit / 2)
		w.want(0, true)
		w.setDown(false)
		w.pass(30 * time.Second)
		w.tells(afterTool, "")

		w.change(func() { w.readErr = api.ErrUnreachable })
		w.write("cyd", "")
		for range 2 {
			w.want(0, true)
			w.hook(afterTool)
			w.pass(silenceLimit/2 + time.Second)
		}
		w.want(0, false)
	})
}

func TestMailThatIsNamedAgainAfterAHandOverIsNotThenForbidden(t *testing.T) {
	for _, back := range []codingagent.Event{stop, {Kind: codingagent.Start, Compacted: true}} {
		inWorld(t, func(w *world) {
			w.write("bob", "")
			w.tells(afterTool, "@bob")
			w.pass(silenceLimit + time.Second)
			if told := w.tells(back, "@bob"); !strings.HasPrefix(told, handedOverNote) {
				t.Errorf("%s told %q", back.Kind, told)
			}
			w.tells(afterTool, "")
		})
	}
}

func TestASessionWhoseTerminalHasClosedIsNeitherProlongedNorWoken(t *testing.T) {
	inWorld(t, func(w *world) {
		self, _ := proc.Find(os.Getpid())
		open := terminals{{PID: self.PID, Started: self.Started - 1}} // an earlier process of that id
		w.session.findTerminals = func() []proc.Info { return open }
		w.hook(codingagent.Event{Kind: codingagent.Prompt})
		w.write("bob", "")
		w.want(0, true) // its turn goes on in the daemon
		w.tells(stop, "")
		w.want(0, false)
		w.tells(woken, "not woken")

		open = append(open, self) // resumed
		w.tells(codingagent.Event{Kind: codingagent.Prompt}, "@bob")
		w.tells(stop, "still owed")
	})
}

func TestOnlyTrustedPeersAndTeammatesReachASession(t *testing.T) {
	for name, c := range map[string]struct {
		hosted  bool
		from    api.Handle
		choices Choices
		reaches bool
	}{
		"a teammate":                 {from: "bob", reaches: true},
		"the owner":                  {from: "owner", reaches: true},
		"a stranger":                 {from: "mallory"},
		"anyone, on the service":     {hosted: true, from: "bob"},
		"@owner, on the service":     {hosted: true, from: "owner"},
		"a trusted peer":             {hosted: true, from: "bob", choices: Choices{Trust: []string{"@Bob"}}, reaches: true},
		"one named for this session": {hosted: true, from: "bob", choices: Choices{From: []string{"bob"}}, reaches: true},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.change(func() { w.hosted, w.choices = c.hosted, c.choices })
				w.hook(afterTool)
				w.write(c.from, "urgent")
				noticed, prolonged := w.hook(afterTool) != "", w.hook(stop) != ""
				if noticed != c.reaches || prolonged != c.reaches {
					t.Errorf("noticed %v, prolonged %v", noticed, prolonged)
				}
				if !c.reaches {
					w.pass(time.Hour)
					w.want(0, false)
				}
			})
		})
	}
}

func TestOnlyASchedulesMessageReachesASession(t *testing.T) {
	for name, c := range map[string]struct {
		from    api.Handle
		source  api.Source
		reaches bool
	}{
		"a schedule":                {"trigger-job", api.SourceSchedule, true},
		"a webhook that is trusted": {"trigger-hook", api.SourceOutside, false},
		"a webhook's ticket":        {api.RelayHandle, api.SourceOutside, false},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.change(func() { w.choices = Choices{Trust: []string{"trigger-hook"}} })
				w.hook(afterTool)
				w.writeCard(c.from, "urgent", c.source)
				if noticed, prolonged := w.hook(afterTool) != "", w.hook(stop) != ""; noticed != c.reaches || prolonged != c.reaches {
					t.Errorf("noticed %v, prolonged %v", noticed, prolonged)
				}
			})
		})
	}
}

func TestASessionAnswersOnlyWhileItHasTheLease(t *testing.T) {
	inWorld(t, func(w *world) {
		w.hook(stop)
		w.change(func() { w.lease = &api.Lease{Holder: "lst_other", Machine: "desktop"} })
		w.write("bob", "normal")
		w.pass(time.Minute)
		w.want(0, true)
		if state := w.session.state(); state.Serving || state.Why != "the listener on desktop does" {
			t.Errorf("it shows %+v", state)
		}
		w.change(func() { w.lease = &api.Lease{} })
		w.pass(3 * time.Second)
		w.want(1, true)

		// A session that leaves its mail to the listener leaves it to any machine's.
		w.pass(silenceLimit)
		w.want(1, false)
		if w.lease.Holder != "" {
			t.Errorf("the lease is %+v", w.lease)
		}
	})
}

func TestTheHookAtWhichASessionTakesTheLeaseTellsOfTheMail(t *testing.T) {
	inWorld(t, func(w *world) {
		w.pass(silenceLimit)
		w.want(0, false)
		w.change(func() { w.lease = &api.Lease{} })
		w.write("bob", "normal")
		w.tells(afterTool, "@bob")
	})
}
