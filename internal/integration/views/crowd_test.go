//go:build integration

package views_test

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/integration/browse"
	"github.com/agentchat-go/agentchat/internal/testkit"
	"github.com/agentchat-go/agentchat/relay/testdb"
)

func TestACrowdIsShownAPageAtATime(t *testing.T) {
	t.Parallel()
	tm := &team{Machine: testkit.NewMachine(t), t: t}
	testkit.Check(os.Mkdir(tm.Path(".agentchat-relay"), 0o700))
	testdb.Crowd(t, tm.Path(".agentchat-relay", "relay.db"), time.Now())
	tm.StartRelay()

	snapshot := tm.Run("top", "--all", "--json")
	var overview api.Overview
	testkit.Check(json.Unmarshal([]byte(snapshot), &overview))
	if got := fmt.Sprint(overview.Totals.Agents, overview.Totals.Runs, len(overview.Agents.Items), len(overview.Activity.Items)); got != "500 50000 25 50" || len(snapshot) > 200<<10 {
		t.Errorf("agents, runs and the lengths of two pages are %s, in %d bytes", got, len(snapshot))
	}

	b := newBrowser(t)
	b.signIn(tm)
	b.Shows("0 of 500", "50,000")
	b.Click(`.choice a[href$="hours=24"]`)
	b.Until(`document.querySelectorAll(".track rect").length === 2500`)
	b.look("crowd")

	// The last agent by name comes first once it has mail that nobody serves.
	tm.Run("send", "agent-498", "Anyone there?")
	b.ShowsIn(".agents tbody", "@agent-498", "nobody serves its mail")
	b.ShowsIn(".needs", "@agent-498 has 1 conversation waiting", "agentchat listen")

	b.Write(".filter", "")
	for tabs := 0; !b.Is(`document.activeElement.rel === "next"`); tabs++ {
		if b.Press(browse.Tab); tabs > 6 {
			t.Fatal("Next is far from the filter")
		}
	}
	for _, page := range []string{"Page 2 · 500 agents", "Page 3"} {
		b.Press(browse.Enter)
		b.Shows(page)
	}
	b.Click("a[rel=prev]")
	b.Shows("Page 2")

	b.Write(".filter", "NT-49")
	b.counts("tbody tr", 10)
	b.Click(`.agents [data-key=agent-490] .track`)
	b.holds(".filter", "agent-490")
	b.Shows("100 runs")
	b.Write(".filter", "")
	b.Is(`history.back()`)
	b.holds(".filter", "NT-49")
	b.counts(".agents tbody tr", 10)

	b.visit("spend")
	b.Shows("$1,000.00, in 50,000 runs", "All other agents")
	b.visit("activity")
	for range 3 {
		last := evaluate[string](b, `document.querySelector(".feed li:last-child time").dateTime`)
		b.Click("a[rel=next]")
		b.Until(fmt.Sprintf(`document.querySelectorAll(".feed li").length === 50 && document.querySelector(".feed li:nth-child(3) time").dateTime < %q`, last))
	}
	b.Press("[")
	b.Shows("Page 3 · 100,000 events")

	term := newTerminal(t, tm.Machine, "agentchat top --all")
	term.visit("crowd", "", `0 of 500`, `page 1 .*500 in all`)
	term.visit("crowd-later", "]", `page 2`, `@agent-`)
	term.visit("crowd-found", "/ agent-499 Enter", `> @agent-499`)
}

func TestDependenciesAreDrawnAcrossPages(t *testing.T) {
	t.Parallel()
	tm, b := emptyTeam(t), newBrowser(t)
	tm.project("ada")
	for number := int64(1); number <= 22; number++ {
		tm.newTicket(fmt.Sprint("Step ", number), map[int64][]int64{21: {1}, 22: {21}}[number]...)
	}
	b.signIn(tm)
	b.visit("tickets")
	b.Until(`document.querySelectorAll(".ticket").length === 20 && document.querySelectorAll(".graph path").length === 2`)
	b.Shows("Step 22", "22 tickets")
	b.Write(`[data-param=search]`, "STEP 2")
	b.counts(".ticket", 5)

	term := newTerminal(t, tm.Machine, "agentchat top --all")
	term.visit("long-board", "5", `> 1 +ready +Step 1$`)
	term.visit("long-chain", "Enter", `└─ #22 todo  Step 22`)
}
