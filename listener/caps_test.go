package listener

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/listener/budget"
	"github.com/agentchat-go/agentchat/listener/history"
	"github.com/agentchat-go/agentchat/listener/run"
)

func TestOneLoopCannotUseTheLastFifthOfACap(t *testing.T) {
	inWorld(t, func(w *world) {
		w.settings.MaxRuns = "14/h"
		w.start()
		for range 30 {
			w.write("loop")
			w.pass(10 * time.Second)
		}
		w.wantRuns(12)
		w.wantSaid("the last 2 runs of the cap of 14/h are reserved", 1)

		w.start()
		w.wantRuns(12)
		for _, step := range []struct {
			peer api.Handle
			runs int
		}{{"bob", 13}, {"bob", 13}, {"eve", 14}, {"carol", 14}} {
			w.write(step.peer)
			w.pass(10 * time.Second)
			w.wantRuns(step.runs)
		}

		w.pass(day)
		w.wantRuns(15)
		if waited := w.runs[14].started.Sub(w.runs[0].started); waited != time.Hour {
			t.Errorf("ran again %v after the first run, want as soon as that left the window", waited)
		}
	})
}

func TestTheCostCapGivesEachRunTheRemainder(t *testing.T) {
	inWorld(t, func(w *world) {
		w.settings.MaxCostUSD = 2
		costly := diligent
		costly.result.Usage = &run.Usage{CostUSD: new(0.75)}
		w.agentIs(costly)
		w.start()
		for range 2 {
			w.write("bob")
			w.pass(time.Hour)
			w.start()
		}
		w.agentIs(behaviour{result: run.Result{State: api.RunFailed, Usage: &run.Usage{CostUSD: new(0.5), Estimated: true}}})
		w.write("bob")
		w.pass(20 * time.Hour)
		w.wantSaid("the cap of $2.00 a day is reached", 1)
		w.agentIs(costly)
		w.pass(day)

		var got []float64
		for _, run := range w.runs {
			got = append(got, run.Allowance)
		}
		// The third run died, and its estimate counts like any other cost.
		if want := []float64{2, 1.25, 0.5, 0.75}; !slices.Equal(got, want) {
			t.Errorf("allowances %v, want %v", got, want)
		}
	})
}

func TestTheDefaultCostCapAppliesWhereCostIsReported(t *testing.T) {
	for _, c := range []struct {
		reports bool
		chosen  config.Dollars
		want    float64
	}{{true, 0, 25}, {true, config.NoMaxCost, 0}, {true, 3, 3}, {false, 0, 0}} {
		inWorld(t, func(w *world) {
			w.traits.ReportsCost, w.settings.MaxCostUSD = c.reports, c.chosen
			w.start()
			w.write("bob")
			if w.wantRuns(1); w.runs[0].Allowance != c.want {
				t.Errorf("%+v: the allowance is %v", c, w.runs[0].Allowance)
			}
			w.wantSaid(fmt.Sprintf("max cost $%.2f a day", c.want), min(int(c.want), 1))
		})
	}
}

func TestTheRunOfAKilledListenerIsChargedWhatItHadShown(t *testing.T) {
	inWorld(t, func(w *world) {
		spend := func() budget.Spend {
			ledger, err := budget.Open(w.home, config.Run, time.Now())
			w.must(err)
			return ledger.Spend(time.Now())
		}
		w.settings.MaxCostUSD = 5
		w.agentIs(behaviour{takes: time.Hour})
		w.start()
		w.write("bob")
		if got := spend(); got != (budget.Spend{Reserved: 5}) {
			t.Errorf("during the run: %+v", got)
		}
		w.must(run.Usage{CostUSD: new(0.25), Estimated: true}.Keep(w.runs[0].Dir))
		reserved, err := os.ReadFile(w.home.File("spend.jsonl"))
		w.must(err)
		w.kill(time.Second, true)
		w.must(os.WriteFile(w.home.File("spend.jsonl"), reserved, 0o600))
		w.agentIs(diligent)
		w.start()
		w.pass(time.Minute)
		if w.wantRuns(2); spend() != (budget.Spend{Spent: 0.25, Estimated: 0.25}) {
			t.Errorf("afterwards: %+v", spend())
		}
	})
}

func TestOnePeersInvitesAndGroupsLeaveTheReserveToOthers(t *testing.T) {
	inWorld(t, func(w *world) {
		w.settings.MaxRuns, w.settings.PerConversation = "10/h", true
		w.start()
		for i := range 10 {
			w.invite(api.ID(fmt.Sprint("gri_", i)), "eve")
			w.pass(2 * time.Second)
			w.send(w.store("eve", inGroup, func(card *api.CardCounts) { card.ConversationID = api.ID(fmt.Sprint("grp_", i)) }))
			w.pass(2 * time.Second)
		}
		shared := w.settings.Caps()[0].Shared()
		w.wantRuns(shared)
		w.write("bob")
		w.wantRuns(shared + 1)
	})
}

func TestDeliveriesLeaveASessionsCapAlone(t *testing.T) {
	inWorld(t, func(w *world) {
		w.settings, w.traits.HandsOff = config.Agent{Mode: config.Forward}, true
		w.start()
		w.write("bob")
		w.pass(time.Minute)
		w.wantRuns(1)
		oneRun := budget.LimitsOf(config.Agent{MaxRuns: "1/h"}, false)
		w.must(budget.ChargeSession(w.home, oneRun, nil))
		if budget.ChargeSession(w.home, oneRun, nil) == nil {
			t.Error("the session's own turn was not counted")
		}
	})
}

func TestFilesStayBoundedOverThousandsOfRuns(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start()
		for range 1500 {
			w.write("bob")
			w.pass(30 * time.Minute)
		}
		for name, most := range map[string]int{"spend.jsonl": 3*49 + 101, "runs.jsonl": 2 * history.Size} {
			text, _ := os.ReadFile(w.home.File(name))
			if lines := strings.Count(string(text), "\n"); lines == 0 || lines > most {
				t.Errorf("%s has %d lines, want 1 to %d", name, lines, most)
			}
		}
		if records, _ := history.Of(w.home).Read(); len(records) != history.Size || records[history.Size-1].ID != w.runs[1499].ID {
			t.Errorf("the history has %d runs, or not the latest", len(records))
		}
	})
}

func TestAWrongClockCostsOneWindowHoweverOftenTheListenerRestarts(t *testing.T) {
	inWorld(t, func(w *world) {
		w.settings.MaxRuns = "60/h"
		ahead := time.Now().Add(30 * day)
		ledger, err := budget.Open(w.home, config.Run, ahead)
		w.must(err)
		for i := range 59 {
			w.must(ledger.Reserve(fmt.Sprint(i), nil, 0, ahead))
		}
		w.store("bob")
		w.start()
		w.pass(time.Minute)
		w.wantRuns(1)
		w.store("eve")
		for range 5 {
			w.start()
			w.wantWait(api.WaitRunCap)
			w.pass(10 * time.Minute)
		}
		w.pass(10 * time.Minute)
		w.wantRuns(2)
	})
}

func TestARunThatCannotBeCountedWaitsAndSaysWhy(t *testing.T) {
	for _, blocked := range []string{"spend.jsonl", "running"} {
		inWorld(t, func(w *world) {
			w.settings.MaxRuns = "3/h"
			w.start()
			// A link to nowhere can be neither written nor made.
			w.must(os.Symlink(w.home.File("no", "such"), w.home.File(blocked)))
			for range 4 {
				w.write("bob")
				w.pass(time.Minute)
			}
			w.wantRuns(0)
			w.wantWait(api.WaitDiskError)
			w.wantSaid("cannot keep count of a run", 1)
			if record := w.wake(); !record.Declined {
				t.Errorf("the owner was told %+v", record)
			}
			w.must(os.Remove(w.home.File(blocked)))
			w.pass(time.Minute)
			w.wantRuns(1)
		})
	}
}

func TestWhatAPowerCutLeavesInTheFilesIsSkipped(t *testing.T) {
	for _, damage := range []string{strings.Repeat("\x00", 64<<10), strings.Repeat("x", 1<<20), `{"version":1,"en`} {
		inWorld(t, func(w *world) {
			w.settings.MaxRuns = "2/h"
			for range 3 {
				w.store("bob")
				w.start()
				w.pass(time.Minute)
				w.stop()
				for _, name := range []string{"spend.jsonl", "runs.jsonl"} {
					text, err := os.ReadFile(w.home.File(name))
					w.must(errors.Join(err, os.WriteFile(w.home.File(name), append(text, damage...), 0o600)))
				}
			}
			w.wantRuns(2)
			if records, err := history.Of(w.home).Read(); len(records) != 2 {
				t.Errorf("the history has %d runs: %v", len(records), err)
			}
		})
	}
}

func TestAFileOfANewerReleaseIsRefused(t *testing.T) {
	home := paths.Home(t.TempDir())
	if err := os.WriteFile(home.File("spend.jsonl"), []byte(`{"version":2,"entry":[]}`+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := budget.Open(home, config.Run, time.Now()); !errors.Is(err, safefile.ErrNewer) {
		t.Errorf("got %v", err)
	}
}

func TestATeamsCapCountsWhatItsOtherAgentsSpend(t *testing.T) {
	inWorld(t, func(w *world) {
		other := paths.Home(t.TempDir())
		theirs, err := budget.Open(other, config.Run, time.Now())
		w.must(err)
		w.must(theirs.Reserve("first", nil, 4, time.Now()))
		w.team.Budget, w.traits.ReportsCost = new(budget.Team), true
		w.team.Budget.Set(4, map[paths.Home]int{w.home: 1, other: 1})
		costly := diligent
		costly.result.Usage = &run.Usage{CostUSD: new(1.5)}
		w.agentIs(costly)
		w.start()

		// What another agent's run has reserved is not ours, until that run turns out cheaper.
		w.write("bob")
		w.pass(time.Hour)
		w.wantRuns(0)
		w.must(theirs.Settle("first", budget.Cost{USD: 1}, time.Now()))
		for range 3 {
			w.pass(time.Minute)
			w.write("bob")
		}
		w.pass(20 * time.Hour)
		w.wantRuns(2)
		if first, second := w.runs[0].Allowance, w.runs[1].Allowance; first != 1.5 || second != 0.75 {
			t.Errorf("allowances of %v and %v, want half of what was left each time", first, second)
		}
		if wait := w.listener.Status().Wait; !strings.Contains(wait.Detail, "the team's cap of $4.00") {
			t.Errorf("waits for %+v", wait)
		}
		w.pass(4 * time.Hour)
		w.wantRuns(3)
	})
}
