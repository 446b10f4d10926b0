//go:build integration && unix

package views_test

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/agentchat-go/agentchat/internal/testkit"

	"github.com/agentchat-go/agentchat/api"
)

func TestThePageTellsWhatHasBecomeOfAListener(t *testing.T) {
	t.Parallel()
	tm, b := emptyTeam(t), newBrowser(t)
	tm.project("ada", "bob", "cyd")
	b.signIn(tm)
	ada := rowOf("ada")

	tm.say("bob", "ada", "Start")
	b.ShowsIn(".agents tbody tr", "@ada", "nobody serves its mail")
	listener := tm.listen("ada", "--run", "agentchat lock --project shop src; sleep 600")
	b.ShowsIn(ada, "working", "running for")
	b.visit("locks")
	if text := b.ShowsIn(".locks", "held for", "while its holder runs"); strings.Contains(text, "left") {
		t.Errorf("a live holder's lock counts down: %s", text)
	}
	b.visit("team")

	// The listener is kept from reconnecting until the page has shown that it is expected to.
	b.Is(`new MutationObserver(() => { window.sawLoss ||= /lost in a run|nobody serves it\b.*ada|@ada has/.test(document.body.innerText); })
		.observe(document.body, { childList: true, subtree: true, characterData: true })`)
	testkit.Check(tm.relay.Signal(os.Interrupt))
	tm.relay.ExitCode()
	testkit.Check(listener.Signal(syscall.SIGSTOP))
	tm.relay = tm.Start("relay", "serve")
	b.ShowsIn(ada, "reconnecting", "running for")
	testkit.Check(tm.relay.Kill())
	b.Shows("Stale")
	tm.relay = tm.Start("relay", "serve")
	b.Shows("Live")
	b.ShowsIn(ada, "reconnecting")
	b.require(`!window.sawLoss`)
	testkit.Check(listener.Signal(syscall.SIGCONT))
	b.ShowsIn(ada, "working")

	testkit.Check(listener.Kill())
	if text := b.ShowsIn(ada, "listener lost in a run"); !strings.Contains(text, "offline") {
		t.Errorf("the row of a killed listener is: %s", text)
	}
	b.require(`document.querySelector(".tiles").innerText.includes("0 of 3")`)
	b.ShowsIn(".tiles", "1 failed")
	b.Click(`.needs li a`)
	b.visit("runs")
	b.Click(`.choice a[href$="trouble=true"]`)
	b.ShowsIn(".runs tbody", "@ada", "lost")

	tm.say("bob", "cyd", "Start")
	tm.listen("cyd", "--run", "true")
	tm.Run("relay", "rotate-key", "cyd")
	b.visit("team")
	b.ShowsIn(rowOf("cyd"), "nobody serves its mail")
}

func TestAFailingAgentAtItsCapShowsBothAndTheHoldEndsWithItsListener(t *testing.T) {
	t.Parallel()
	tm, b := emptyTeam(t), newBrowser(t)
	tm.project("ada", "bob")
	tm.say("bob", "ada", "One")
	capped := tm.listen("ada", "--run", "no-such-command", "--max-runs", "1/h")
	capped.Await("ended: failed")
	tm.say("bob", "ada", "Two")
	b.signIn(tm)
	b.ShowsIn(rowOf("ada"), "failed: exit 127", "held: run cap reached", "to go")
	b.Click(rowOf("ada") + " .last-run a")
	b.ShowsIn(".facts", "command not found", "unknown", "--as ada runs show")
	b.Shows("It is on the agent's machine")
	b.look("run-elsewhere")
	b.visit("runs")
	b.ShowsIn(".runs", "to go")

	testkit.Check(capped.Kill())
	tm.listen("ada", "--run", "true", "--max-runs", "9/h")
	if text := b.ShowsIn(".runs:has(.good)", "held"); strings.Contains(text, "to go") {
		t.Errorf("the hold goes on: %s", text)
	}
	b.visit("team")
	b.require(`!document.querySelector(".agents").innerText.includes("run cap")`)
}

func TestAFrozenRelayIsStaleBeforeAnyRequestHasTimedOut(t *testing.T) {
	t.Parallel()
	tm, b := emptyTeam(t), newBrowser(t)
	term := newTerminal(t, tm.Machine, "agentchat top --all")
	term.shows(`live \d`)
	b.signIn(tm)
	b.Is(`((fetch) => window.fetch = (...request) => fetch(...request).catch((error) => { window.gaveUp = true; throw error; }))(fetch)`)
	testkit.Check(tm.relay.Signal(syscall.SIGSTOP))
	b.Shows("Stale", "Lost the relay")
	b.require(`!window.gaveUp`)
	term.shows(`STALE since`, `it does not answer`)
	testkit.Check(tm.relay.Signal(syscall.SIGCONT))
	b.Shows("Live")
	term.shows(`live \d`)
}

func TestAnArrowPassesBehindNoTicket(t *testing.T) {
	t.Parallel()
	tm, b := emptyTeam(t), newBrowser(t)
	tm.project("ada")
	for _, after := range [][]int64{nil, nil, {1}, {1}, {2, 3}, {1, 2, 4, 5}} {
		tm.newTicket("Step", after...)
	}
	b.signIn(tm)
	b.visit("tickets")
	b.counts(".graph path", 8)
	b.look("graph")
	b.require(`document.querySelector('.graph path[data-key="2 5"]')`)
	b.require(`[...document.querySelectorAll(".graph path")].every((path) => [...document.querySelectorAll("foreignObject")].every((node) => {
		const { x, y, width, height } = node.getBBox();
		return Array.from({ length: path.getTotalLength() }, (_, i) => path.getPointAtLength(i))
			.every((point) => point.x <= x + 1 || point.x >= x + width - 1 || point.y < y || point.y > y + height);
	}))`)
}

func TestDecidingTheLastRequestOfAPageShowsTheOthers(t *testing.T) {
	t.Parallel()
	tm, b := emptyTeam(t), newBrowser(t)
	tm.project("ada", "bob")
	for path := range strings.FieldsSeq("a b c d e f g h i j k") {
		tm.asksApproval("bob", "Change "+path, path)
	}
	b.signIn(tm)
	b.visit("approvals")
	b.Click("a[rel=next]")
	b.counts(".approval", 1)
	b.Click("[data-action=approve]")
	b.counts(".approval", 10)

	// Another approver is first, while a reason with a digit in it is being typed.
	b.Write(".verdict input", "see ticket ")
	testkit.Must(tm.in("ada").Rule(t.Context(), 1, "approve", api.Ruling{}))
	b.counts(".approval", 9)
	b.Press("3")
	b.require(`location.hash === "#/approvals" && document.activeElement !== document.body`)
}
