//go:build integration

package views_test

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/testkit"
	"github.com/agentchat-go/agentchat/relay/testdb"
)

func TestACrowdIsShownAPageAtATime(t *testing.T) {
	tm := &team{Machine: testkit.NewMachine(t), t: t}
	check(os.Mkdir(tm.Path(".agentchat-relay"), 0o700))
	testdb.Crowd(t, tm.Path(".agentchat-relay", "relay.db"), time.Now())
	tm.StartRelay()

	snapshot := tm.Run("top", "--all", "--json")
	var overview api.Overview
	check(json.Unmarshal([]byte(snapshot), &overview))
	if got := fmt.Sprint(overview.Totals.Agents, overview.Totals.Runs, len(overview.Agents.Items), len(overview.Activity.Items)); got != "500 50000 25 50" || len(snapshot) > 200<<10 {
		t.Errorf("agents, runs and the lengths of two pages are %s, in %d bytes", got, len(snapshot))
	}

	b := newBrowser(t)
	b.signIn(tm)
	b.shows("0 of 500", "50,000")
	b.click(`.choice a[href$="hours=24"]`)
	b.until(`document.querySelectorAll(".track rect").length === 2500`)
	b.look("crowd")
	b.write(".filter", "@agent-49")
	b.until(`document.querySelectorAll("tbody tr").length === 10`)
	b.visit("activity")
	for range 3 {
		last := evaluate[string](b, `document.querySelector(".feed li:last-child time").dateTime`)
		b.click("a[rel=next]")
		b.until(fmt.Sprintf(`document.querySelectorAll(".feed li").length === 50 && document.querySelector(".feed li:nth-child(3) time").dateTime < %q`, last))
	}

	term := newTerminal(t, tm.Machine, "agentchat top --all")
	term.visit("crowd", "", `0 of 500`, `page 1`)
	term.visit("crowd-later", "]", `page 2`, `@agent-`)
	term.visit("crowd-found", "/ agent-499 Enter", `> @agent-499`)
}

func TestDependenciesAreDrawnAcrossPages(t *testing.T) {
	tm, b := emptyTeam(t), newBrowser(t)
	must(tm.add("ada").CreateProject(t.Context(), "shop"))
	for number := int64(1); number <= 22; number++ {
		after := map[int64][]int64{21: {1}, 22: {21}}[number]
		must(tm.in("ada").CreateTicket(t.Context(), api.TicketChange{Title: api.Change{Set: true, Text: fmt.Sprint("Step ", number)}, DependsOn: after}))
	}
	b.signIn(tm)
	b.visit("tickets")
	b.until(`document.querySelectorAll(".ticket").length === 20 && document.querySelectorAll(".graph path").length === 2`)
	b.shows("Step 22")

	term := newTerminal(t, tm.Machine, "agentchat top --all")
	term.visit("long-board", "5", `> 1 +ready +Step 1$`)
	term.visit("long-chain", "Enter", `└─ #22 todo  Step 22`)
}
