package listener

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/paths"
)

func TestParseCaps(t *testing.T) {
	for text, want := range map[string]string{
		"60/h,500/d": "60/h,500/d", "10 / Hour, 20/DAY": "10/h,20/d", "5/d": "5/d", "OFF": "off",
		"": "", "60": "", "0/h": "", "-1/h": "", "1/w": "", "1/h,2/h": "", "1/h,": "",
	} {
		caps, err := ParseCaps(text)
		if (err != nil) != (want == "") || err == nil && caps.String() != want {
			t.Errorf("%q: got %v, %v; want %q", text, caps, err, want)
		}
	}
}

func TestOneLoopCannotUseTheLastFifthOfACap(t *testing.T) {
	inWorld(t, func(w *world) {
		w.config.Caps = Caps{{Runs: 14, Window: time.Hour}}
		w.start()
		for range 30 {
			w.write("loop")
			w.pass(10 * time.Second)
		}
		w.wantRuns(12)
		w.wantSaid("the cap of 14/h runs is reached", 1)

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
		w.config.MaxCostUSD = 2
		costly := diligent
		costly.outcome.Usage = &Usage{CostUSD: new(0.75)}
		w.agentIs(costly)
		w.start()
		for range 2 {
			w.write("bob")
			w.pass(time.Hour)
			w.start()
		}
		w.agentIs(behaviour{takes: time.Hour})
		w.write("bob")
		w.pass(20 * time.Hour)
		w.wantSaid("the cap of $2.00 a day is reached", 1)
		w.agentIs(costly)
		w.pass(day)

		var got []float64
		for _, run := range w.runs {
			got = append(got, run.Allowance)
		}
		// The third run was killed before it told its cost, so it is charged all that it could have spent.
		if want := []float64{2, 1.25, 0.5, 0.75}; !slices.Equal(got, want) {
			t.Errorf("allowances %v, want %v", got, want)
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
		for name, most := range map[string]int{"spend.jsonl": 3*49 + 101, "runs.jsonl": 2 * historySize} {
			text, _ := os.ReadFile(w.config.Home.File(name))
			if lines := strings.Count(string(text), "\n"); lines == 0 || lines > most {
				t.Errorf("%s has %d lines, want 1 to %d", name, lines, most)
			}
		}
		if records, _ := History(w.config.Home); len(records) != historySize || records[historySize-1].ID != w.runs[1499].ID {
			t.Errorf("the history has %d runs, or not the latest", len(records))
		}
	})
}

func TestLedgerSurvivesATornLineAndAClockSetBack(t *testing.T) {
	home := paths.Home(t.TempDir())
	write := func(text string) {
		if err := os.WriteFile(home.File("spend.jsonl"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write(`{"version":1,"entry":{"run_id":"a","at":"2999-01-01T00:00:00Z"}}` + "\n" + `{"version":1,"en`)
	ledger, err := OpenLedger(home)
	if err != nil {
		t.Fatal(err)
	}
	if hold := ledger.hold(Caps{{Runs: 1, Window: time.Hour}}, 0, nil); hold == nil || time.Until(hold.Until) > time.Hour {
		t.Errorf("held by %+v, want for an hour at most", hold)
	}
	if err := ledger.charge("b", nil, 0); err != nil {
		t.Fatal(err)
	}
	if ledger, _ = OpenLedger(home); ledger.Runs(time.Hour) != 2 {
		t.Errorf("%d runs, want 2", ledger.Runs(time.Hour))
	}

	write(`{"version":2,"entry":[]}` + "\n")
	if _, err := OpenLedger(home); err == nil || !strings.Contains(err.Error(), "newer") {
		t.Errorf("a newer ledger gave %v", err)
	}
}
