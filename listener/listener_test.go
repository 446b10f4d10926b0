package listener

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/rundir"
	"github.com/agentchat-go/agentchat/listener/history"
	"github.com/agentchat-go/agentchat/listener/run"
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
		w.settings.From = []string{"bob"}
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
		w.settings.From = []string{"bob", "noisy"}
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

func TestALargeTrayIsRunAgainForAsLongAsRunsGetThroughIt(t *testing.T) {
	for name, c := range map[string]struct{ owed, page, clears, runs, left int }{
		"a default page at a time":      {owed: 100, page: 1000, clears: 20, runs: 5},
		"a few at a time":               {owed: 30, page: 1000, clears: 4, runs: 8},
		"behind the service's one page": {owed: 100, page: 50, clears: 20, runs: 5},
		"no progress":                   {owed: 100, page: 1000, runs: 1, left: 100},
		"a small tray was seen whole":   {owed: 3, page: 1000, clears: 2, runs: 1, left: 1},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				does := diligent
				does.clears, does.answers = c.clears, c.clears > 0
				w.agentIs(does)
				w.page = c.page
				for i := range c.owed {
					w.store(api.Handle(fmt.Sprint("peer", i)))
				}
				w.start()
				w.pass(day)
				if w.wantRuns(c.runs); len(w.cards) != c.left {
					t.Errorf("%d cards are left", len(w.cards))
				}
			})
		})
	}
}

func TestMailThatNoRunHasSeenRunsWhateverTheFrameNamed(t *testing.T) {
	for _, perConversation := range []bool{false, true} {
		inWorld(t, func(w *world) {
			w.settings.PerConversation = perConversation
			w.start()
			w.store("bob")
			w.write("noisy", muted)
			if w.wantRuns(1); w.runs[0].Wake.From != "bob" {
				t.Errorf("woken by %s", w.runs[0].Wake)
			}
		})
	}
}

func TestAStreamOfFailingConversationsStarvesNoOther(t *testing.T) {
	inWorld(t, func(w *world) {
		w.settings.PerConversation = true
		w.onRun = func(spec run.Spec) behaviour {
			return map[bool]behaviour{true: diligent, false: broken}[spec.ConversationID == "conv_well"]
		}
		w.store("well")
		for i := range 50 {
			w.store(api.Handle(fmt.Sprint("early", i)))
		}
		w.start()
		for i := range 120 {
			w.write(api.Handle(fmt.Sprint("late", i)))
			w.pass(500 * time.Millisecond)
		}
		if _, owed := w.cards["conv_well"]; owed {
			t.Error("it never ran")
		}
	})
}

func TestAStreamOfNewConversationsStarvesNoOther(t *testing.T) {
	urgent := func(card *api.CardCounts) { card.Importance = "urgent" }
	for name, peer := range map[string]api.Handle{"one that has had a run": "first", "a less important one": "second"} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.settings.PerConversation = true
				w.start()
				w.write("first")
				w.write(peer)
				for i := range 120 {
					w.write(api.Handle(fmt.Sprint("late", i)), urgent)
					w.pass(900 * time.Millisecond)
				}
				if got := w.runs[1].ConversationID; got != "conv_late0" {
					t.Errorf("%s ran before the urgent one", got)
				}
				if _, owed := w.cards[api.ID("conv_"+peer)]; owed {
					t.Error("it never ran")
				}
			})
		})
	}
}

func TestAReceiversWaitIsShownAndTheOwnerMayTryAnyway(t *testing.T) {
	inWorld(t, func(w *world) {
		w.traits = run.Traits{HandsOff: true, Spacing: 2 * time.Second}
		w.agentIs(behaviour{result: run.Result{State: api.RunFailed, Problem: api.WaitRetryAfter, RetryAfter: time.Hour}})
		w.start()
		w.write("bob")
		if wait := w.wantWait(api.WaitRetryAfter); time.Until(wait.Until) != time.Hour {
			t.Errorf("status shows %+v", wait)
		}
		w.write("eve")
		w.pass(59 * time.Minute)
		w.wantRuns(1)
		w.pass(2 * time.Minute)
		w.wantRuns(2)

		w.agentIs(diligent)
		if record := w.wake(); record.State != api.RunOK {
			t.Errorf("the owner's run: %+v", record)
		}
		w.pass(time.Minute)
		w.wantWait(api.WaitIdle)
	})
}

func TestAPauseThatEndsOnAnEmptyTrayLeavesTheStatus(t *testing.T) {
	inWorld(t, func(w *world) {
		w.agentIs(behaviour{answers: true, result: run.Result{State: api.RunFailed, Problem: api.WaitProviderDown}})
		w.start()
		w.write("bob")
		w.pass(time.Until(w.wantWait(api.WaitProviderDown).Until))
		w.wantWait(api.WaitIdle)
		w.wantRuns(1)
	})
}

func TestTheOwnersRequestsQueueBehindARunAndCanBeWithdrawn(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start()
		w.write("bob")
		impatient, giveUp := context.WithTimeout(w.t.Context(), time.Millisecond)
		defer giveUp()
		if _, err := w.listener.Wake(impatient, ""); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		if record := w.wake(); record.Reason != api.WakeOwner || record.ID != w.runs[1].ID {
			t.Errorf("got %+v", record)
		}
		w.pass(day)
		w.wantRuns(2)
	})
}

func TestTheRunOfAKilledListenerIsAwaitedAndRecorded(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start()
		w.write("bob")
		w.kill(time.Minute, true)
		w.start()
		w.pass(59 * time.Second)
		w.wantRuns(1)
		w.pass(time.Minute)
		w.wantRuns(2)
		records, _ := history.Of(w.home).Read()
		if len(records) != 2 || records[0].Detail != "the listener was killed" || len(rundir.All(w.home)) > 0 {
			t.Errorf("history %+v, folders %v", records, rundir.All(w.home))
		}
	})
}

func TestAnInvitesSecondChanceComesAMinuteAfterItsFirst(t *testing.T) {
	inWorld(t, func(w *world) {
		w.agentIs(idle)
		w.start()
		w.invite("gri_1", "bob")
		for range 11 {
			w.pass(5 * time.Second)
			w.write("eve")
		}
		if w.pass(5 * time.Second); len(w.invites) != 1 {
			t.Fatal("it was dismissed within its first minute")
		}
		w.rewake()
		if w.pass(5 * time.Second); len(w.invites) != 0 {
			t.Error("a run that started 60 s after the first did not count")
		}
	})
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
		w.traits = run.Traits{HandsOff: true, Spacing: 2 * time.Second}
		w.agentIs(behaviour{result: run.Result{State: api.RunOK}})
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
		w.settings.Settle = 2000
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
		w.settings.PerConversation = true
		w.onRun = func(spec run.Spec) behaviour {
			return map[bool]behaviour{true: broken, false: idle}[spec.ConversationID == "conv_a"]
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
		if first := w.runs[0]; first.Kind != run.KindConversation || first.Prompt != "conv_a only: conv_a" {
			t.Errorf("first run: %s, %q", first.Kind, first.Prompt)
		}
	})
}

func TestAProblemPausesRunsAndTheListenerResumesByItself(t *testing.T) {
	inWorld(t, func(w *world) {
		w.agentIs(behaviour{result: run.Result{State: api.RunFailed, Problem: api.WaitUsageLimit, Detail: "the usage limit is reached"}})
		w.start()
		for range 3600 {
			w.write("bob")
			w.pass(time.Second)
		}
		if len(w.runs) < 6 || len(w.runs) > 7 {
			t.Errorf("%d runs in an hour, want pauses that double from a minute", len(w.runs))
		}
		w.wantWait(api.WaitUsageLimit)
		w.agentIs(diligent)
		w.pass(2 * time.Hour)
		if w.wantWait(api.WaitIdle); len(w.cards) != 0 {
			t.Errorf("tray %v", w.cards)
		}
	})
}

func TestAVerdictThatStopsShortEarnsARunForTheRest(t *testing.T) {
	inWorld(t, func(w *world) {
		w.settings.PerConversation = true
		w.onRun = func(run.Spec) behaviour {
			card := w.cards["conv_bob"]
			card.Unread = max(1, card.Unread-2)
			w.cards["conv_bob"] = card
			return idle
		}
		w.start()
		w.write("bob", func(card *api.CardCounts) { card.Unread = 5 })
		w.pass(day)
		w.wantRuns(3)
	})
}
