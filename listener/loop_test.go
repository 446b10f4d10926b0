package listener

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/api"
)

func TestWakesDuringARunEarnExactlyOneMore(t *testing.T) {
	inWorld(t, func(w *world) {
		w.agentIs(idle)
		w.start()
		w.write("bob")
		w.wantRuns(1)
		for range 100 {
			w.write("bob")
		}
		w.pass(day)
		w.wantRuns(2)
		w.wantSaid("left the tray as it was", 1)
	})
}

func TestWakesDuringARunEarnNothingIfItAnsweredThem(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start()
		w.write("bob")
		w.rewake()
		w.pass(day)
		w.wantRuns(1)
		w.wantSaid("left the tray", 0)
	})
}

func TestTheBacklogAfterAConnectIsNotRunTwice(t *testing.T) {
	inWorld(t, func(w *world) {
		w.agentIs(idle)
		backlog := []api.Signal{w.store("bob"), w.store("bob"), w.store("eve")}
		w.start()
		for _, frame := range backlog {
			w.send(frame)
		}
		w.pass(day)
		w.wantRuns(1)
	})
}

func TestWhatIsNoWakeDoesNotEvenReadTheTray(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start()
		w.store("bob")
		for _, frame := range []api.Signal{
			{Type: api.FrameMessage, From: "ada"}, {Type: api.FrameMessage, From: "bob", System: true},
			{Type: api.FrameHeartbeat}, {Type: "presence.update"},
		} {
			w.send(frame)
		}
		w.pass(day)
		if len(w.reads) != 1 {
			t.Errorf("%d reads, want only the connect's", len(w.reads))
		}
		w.send(api.Signal{Type: api.FrameWake, Reason: "added_later"})
		w.wantRuns(1)
	})
}

func TestFromLimitsWhatIsOwed(t *testing.T) {
	inWorld(t, func(w *world) {
		w.config.From = []api.Handle{"bob"}
		w.start()
		for i, step := range []struct {
			event func()
			runs  int
		}{
			{func() { w.write("eve") }, 0},
			{func() { w.invite("gri_1", "eve") }, 0},
			{func() { w.write("bob") }, 1},
			{func() { w.invite("gri_2", "bob") }, 2},
			{func() { w.write("mallory", inGroup) }, 3},
		} {
			step.event()
			if w.pass(time.Minute); len(w.runs) != step.runs {
				t.Fatalf("after step %d: %d runs, want %d", i, len(w.runs), step.runs)
			}
		}
		if len(w.invites) != 1 {
			t.Errorf("the unlisted peer's invite was not left alone: %v", w.invites)
		}
	})
}

func TestMailThatIsNotOwedBuysNoRunForMailThatIs(t *testing.T) {
	inWorld(t, func(w *world) {
		w.config.From = []api.Handle{"bob", "noisy"}
		w.agentIs(idle)
		w.start()
		w.write("bob")
		for range 5 {
			w.write("eve")
			w.write("noisy", muted)
			w.invite("gri_1", "eve")
			w.pass(time.Minute)
		}
		w.wantRuns(1)
	})
}

func TestATruncatedTrayIsLookedAtAgainOnlyAfterProgress(t *testing.T) {
	for name, c := range map[string]struct {
		agent behaviour
		runs  int
	}{"progress": {diligent, 3}, "none": {idle, 1}} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.agentIs(c.agent)
				for i := range 2*api.TrayPage + 1 {
					w.store(api.Handle(fmt.Sprint("peer", i)))
				}
				w.start()
				w.pass(day)
				w.wantRuns(c.runs)
			})
		})
	}
}

func TestAPageFullOfMutedCardsIsWarnedOfOnce(t *testing.T) {
	inWorld(t, func(w *world) {
		w.page = 1
		w.start()
		for _, peer := range []api.Handle{"a", "b", "c"} {
			w.write(peer, muted)
		}
		w.wantRuns(0)
		w.wantSaid("may hide what is owed", 1)
	})
}

func TestPromptAndKindFollowWhatIsOwed(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start()
		w.write("bob")
		w.pass(time.Minute)
		w.invite("gri_1", "bob")
		w.pass(time.Minute)
		w.store("bob")
		w.invite("gri_2", "bob")
		var got []string
		for _, run := range w.runs {
			got = append(got, string(run.Kind)+": "+run.Prompt)
		}
		if want := []string{"wake: wake", "invite: invite", "wake: wake\n\ninvite"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestAnInviteThatTwoCompletedRunsLeftIsDismissed(t *testing.T) {
	inWorld(t, func(w *world) {
		w.agentIs(broken)
		w.start()
		w.invite("gri_1", "bob")
		w.pass(time.Minute)
		w.agentIs(idle)
		w.rewake()
		w.pass(time.Minute)
		if len(w.invites) != 1 {
			t.Fatal("a failed run was counted")
		}
		w.start()
		w.pass(time.Minute)
		w.rewake()
		w.wantRuns(3)
		if len(w.invites) != 0 {
			t.Error("the count did not survive the restart")
		}
	})
}

func TestARunnerThatHandsOffNeverDismissesAndKeepsItsSpacing(t *testing.T) {
	inWorld(t, func(w *world) {
		w.traits = Traits{HandsOff: true, Spacing: 2 * time.Second}
		w.agentIs(behaviour{outcome: Outcome{State: OK}})
		w.start()
		w.invite("gri_1", "bob")
		w.wantRuns(1)
		for range 45 {
			w.pass(100 * time.Millisecond)
			w.write("bob")
		}
		w.pass(day)
		w.wantRuns(4)
		w.wantSaid("left the tray", 0)
		if len(w.invites) != 1 {
			t.Error("the invite was dismissed")
		}
	})
}

func TestAFailedRunIsRecheckedHourly(t *testing.T) {
	inWorld(t, func(w *world) {
		w.agentIs(broken)
		w.start()
		w.write("bob")
		w.pass(59 * time.Minute)
		w.wantRuns(1)
		w.pass(2 * time.Hour)
		w.wantRuns(3)
		w.agentIs(diligent)
		w.pass(day)
		w.wantRuns(4)
	})
}

func TestAFailedReadStartsNoRunAndIsRetriedAsTheRelayAsks(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start()
		w.onRead = func() (time.Duration, error) { return 0, &api.Error{Status: 429, RetryAfter: 10 * time.Minute} }
		for range 59 {
			w.write("bob")
			w.pass(10 * time.Second)
		}
		if len(w.reads) != 2 {
			t.Errorf("%d reads, want the connect's and the refused one", len(w.reads))
		}
		w.wantRuns(0)
		w.change(func() { w.onRead = func() (time.Duration, error) { return 0, nil } })
		w.pass(2 * time.Minute)
		w.wantRuns(1)
	})
}

func TestTextsAreNeededOnceAndThenComeFromTheDisk(t *testing.T) {
	inWorld(t, func(w *world) {
		failure := errFault
		w.onTexts = func() error { return failure }
		w.store("bob")
		w.start()
		w.pass(time.Hour)
		w.wantRuns(0)
		w.wantSaid("cannot fetch the wake instruction", 1)
		w.change(func() { failure = nil })
		w.pass(2 * time.Minute)
		w.wantRuns(1)

		w.change(func() { failure = errFault })
		w.start()
		w.write("bob")
		w.wantRuns(2)
		if w.runs[1].Prompt != "wake" {
			t.Errorf("prompt is %q", w.runs[1].Prompt)
		}
	})
}

func TestSettleWaitsForAPauseButNotForEver(t *testing.T) {
	inWorld(t, func(w *world) {
		w.config.Settle = 2 * time.Second
		w.start()
		w.pass(time.Minute)
		for burst, want := range map[int]time.Duration{2: 3 * time.Second, 20: 6 * time.Second} {
			first, began := len(w.runs), time.Now()
			for range burst {
				w.write("bob")
				w.pass(time.Second)
			}
			w.pass(time.Minute)
			if got := w.runs[first].started.Sub(began); got != want {
				t.Errorf("a burst of %d ran after %v, want %v", burst, got, want)
			}
		}
	})
}

func TestPerConversationRunsEachOnceWithFailuresLast(t *testing.T) {
	inWorld(t, func(w *world) {
		w.config.PerConversation = true
		w.onRun = func(run Run) behaviour {
			return map[bool]behaviour{true: broken, false: idle}[run.ConversationID == "conv_a"]
		}
		w.store("a")
		w.store("b")
		w.store("gone")
		w.start()
		w.change(func() { delete(w.cards, "conv_gone") })
		w.invite("gri_1", "b")
		w.pass(time.Minute)
		w.write("c")
		w.pass(time.Minute)
		w.rewake()
		w.pass(time.Minute)
		var got []api.ID
		for _, run := range w.runs {
			got = append(got, run.ConversationID)
		}
		if want := []api.ID{"conv_a", "conv_b", "", "conv_c", "conv_b", "", "conv_c", "conv_a"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
		if run := w.runs[0]; run.Kind != KindConversation || run.Prompt != "conv_a only: conv_a" {
			t.Errorf("first run: %s, %q", run.Kind, run.Prompt)
		}
	})
}

func TestAProblemPausesRunsAndTheListenerResumesByItself(t *testing.T) {
	inWorld(t, func(w *world) {
		w.agentIs(behaviour{outcome: Outcome{State: Failed, Problem: UsageLimit, Detail: "the usage limit is reached"}})
		w.start()
		for range 3600 {
			w.write("bob")
			w.pass(time.Second)
		}
		if len(w.runs) < 6 || len(w.runs) > 7 {
			t.Errorf("%d runs in an hour, want pauses that double from a minute", len(w.runs))
		}
		if hold := w.listener.board.snapshot().Hold; hold == nil || hold.Kind != HoldKind(UsageLimit) {
			t.Errorf("status shows %+v", hold)
		}
		w.agentIs(diligent)
		w.pass(2 * time.Hour)
		if hold := w.listener.board.snapshot().Hold; len(w.cards) != 0 || hold != nil {
			t.Errorf("tray %v, hold %+v", w.cards, hold)
		}
	})
}
