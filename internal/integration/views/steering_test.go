//go:build integration

package views_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/integration/browse"
	"github.com/agentchat-go/agentchat/internal/testkit"
)

func TestTheOwnerSteersAnAgentAndReadsItsRunAsItGoes(t *testing.T) {
	t.Parallel()
	tm, b := &team{Machine: testkit.NewMachine(t), t: t}, newBrowser(t)
	tm.Write("shop/limit.txt", "ten\n")
	git := func(args ...string) { testkit.Git(t, tm.Path("shop"), args...) }
	git("init")
	git("add", ".")
	git("commit", "-m", "Start")
	// It goes on when a file appears, and takes that file.
	const script = `echo started; until rm ../go 2>/dev/null; do sleep 0.05; done; echo 'no such table' >&2; exit 4`
	listener := tm.Start("--as", "ada", "listen", "--local", "--transcripts", "--workdir", tm.Path("shop"), "--run", script)
	listener.Await("woken by")
	b.signIn(tm)
	ada := rowOf("ada")

	b.ShowsIn(ada, "running for")
	b.Click(ada + " .last-run a")
	b.ShowsIn(".story", "woken by", "stdout")
	b.Shows("following")
	term := newTerminal(t, tm.Machine, "agentchat top --all")
	term.visit("runs-to-open", "2", `running`)
	term.visit("run", "Enter", `^    started`)
	tm.Write("go", "")
	b.ShowsIn(".story", "no such table", "failed after")
	b.ShowsIn(".facts", "exit 4", "msg_", "1 run", "runs show")
	b.look("run")
	b.Resize(375, 740)
	b.look("run-phone")
	b.Resize(1280, 800)
	term.visit("run-ended", "", `Cause: exit 4`, `no such table`)
	if export := tm.Run("relay", "export", "-"); strings.Contains(export, "no such table") || !strings.Contains(export, "exit 4") {
		t.Error("the relay has stored a run's output, or not how it ended")
	}

	b.visit("team")
	b.Click(ada + " [data-action=wake]")
	b.Click(ada + " [data-action=cancelRun]")
	listener.Await("ended: cancelled")
	b.Click(ada + " [data-action=pause]")
	b.ShowsIn(ada, "paused")
	b.require(`document.activeElement.dataset.action === "resume"`)
	b.Press(browse.Enter)
	b.Until(`document.activeElement.dataset.action === "pause"`)
	term.press("1")
	term.shows(`> @ada`)
	term.press("s", "Enter")
	b.ShowsIn(ada, "paused")

	// The listener's checkout gives a ticket its diff.
	init := tm.Command("--as", "ada", "project", "init", "shop")
	init.Dir = tm.Path("shop")
	testkit.Check(init.Run())
	tm.Run("ticket", "create", "--project", "shop", "Raise the limit")
	tm.Write("shop/limit.txt", "twenty\n")
	git("commit", "-am", "Raise the limit\n\nAgentchat-Ticket: shop/1")
	b.visit("tickets")
	b.Click("a.ticket")
	b.ShowsIn(".diff", "-ten", "+twenty")
	b.look("ticket-diff")
}

func TestTheOwnerLetsAChainGoOnFiresTriggersAndFreesALock(t *testing.T) {
	t.Parallel()
	tm, b, ctx := emptyTeam(t, "--max-chain", "2"), newBrowser(t), t.Context()
	tm.project("ada", "bob")
	var last api.SentMessage
	for _, text := range []string{"Once", "Twice"} {
		run := tm.agents["ada"].Client.InRun(api.RunRef{ID: api.ID(text), WokenBy: api.ID(last.ID)})
		testkit.Check(run.Do(ctx, "POST", "/v1/messages", api.SendRequest{To: "bob", ClientMsgID: text, Content: api.Content{Text: text}}, &last))
	}
	b.signIn(tm)
	b.ShowsIn(".needs", "a chain is held")
	b.Click("[data-action=continueChain]")
	tm.awaitMail("bob", "Twice")

	tm.Run("trigger", "add", "nightly", "--every", "1d", "--to", "ada", "Run the suite")
	tm.Run("trigger", "add", "alerts", "--to", "bob")
	b.visit("triggers")
	b.Click("[data-key=nightly] [data-action=fire]")
	tm.awaitMail("ada", "Run the suite")
	b.Click("[data-key=alerts] summary")
	b.Write("[data-key=alerts] textarea", "The disk is full")
	b.look("firing")
	b.Click("[data-key=alerts] form button")
	b.ShowsIn("tr[data-key=alerts]", "sent")
	tm.awaitMail("bob", "@trigger-alerts")

	for handle, checkout := range map[string]string{"ada": "5ea1/shop-ticket-1", "bob": "5ea1/shop-ticket-2"} {
		testkit.Must(tm.in(handle).Lock(ctx, api.LockRequest{Origin: api.Origin{Checkout: checkout}, Paths: []string{"main.go"}}))
	}
	b.visit("locks")
	b.ShowsIn(".locks", "worktree shop-ticket-1", "worktree shop-ticket-2", "held for")
	b.Write(".filter", "ob")
	b.counts(".locks tbody tr", 1)
	b.Click(".locks summary")
	b.look("releasing")
	b.Write(".confirm input", "stuck"+browse.Enter)
	b.Shows("Released the lock of @bob")
	if told := tm.Run("--home", tm.Path("bob"), "read", "@relay"); !strings.Contains(told, `took away your lock on "main.go"`) {
		t.Errorf("@bob was told: %s", told)
	}

	term := newTerminal(t, tm.Machine, "agentchat top --all")
	term.visit("triggers", "9", `nightly +@ada +schedule +in \d+h +sent`)
	term.visit("needs", "0", `@ada has .* waiting`)
	term.visit("need", "Enter", `start its listener`)
	term.visit("lock-to-free", "4", `shop-ticket-1 main.go +@ada`)
	term.press("x", "Enter")
	term.shows(`Nothing is locked`)
}

func TestTheOwnerPlansWithTickets(t *testing.T) {
	t.Parallel()
	tm, b, ctx := emptyTeam(t), newBrowser(t), t.Context()
	tm.project("ada", "bob")
	testkit.Must(tm.agents["ada"].CreateProject(ctx, "attic"))
	tm.newTicket("Design the schema")
	b.signIn(tm)
	b.visit("tickets")
	b.Click(`.choice a[href$="project=shop"]`)
	b.Shows("Design the schema")
	b.visit("team")
	b.visit("tickets")
	b.Shows("Design the schema")

	b.Click(".changes summary")
	b.Write("[name=title]", "Write the migration")
	b.Write("[name=body]", "Use `goose`.")
	b.Write("[name=depends_on]", "#1, two")
	b.Reload()
	b.Write("[name=owner]", "@b")
	b.look("new-ticket")
	b.Click(".ticket-form button")
	b.Shows(`"two" is no ticket's number`)
	b.Write("[name=depends_on]", "")
	b.PressWithCtrl("a")
	b.Press("#1" + browse.Enter)
	b.Shows("Created shop #2", "waits on #1")
	b.holds("[name=title]", "")

	b.Click(`.board [data-key="2"] a`)
	b.ShowsIn(".facts", "@bob", "#1 Design the schema", "no run has been for it")
	b.Shows("agentchat ticket diff 2")
	b.Click(".changes summary")
	b.Write("[name=reviewer]", "@a")
	testkit.Must(tm.in("bob").UpdateTicket(ctx, 2, api.TicketChange{Title: api.Change{Set: true, Text: "Write both migrations"}}))
	b.Click(".ticket-form button")
	b.ShowsIn(".facts", "Reviewer")
	b.send("Mind the index, @bob.")
	b.ShowsIn(".message.own", "Mind the index")
	tm.awaitMail("bob", "Mind the index")
	ticket := testkit.Must(tm.in("ada").Ticket(ctx, 2))
	if got := fmt.Sprintln(ticket.Title, ticket.Body, ticket.Owner, ticket.Reviewer, ticket.DependsOn); got != "Write both migrations Use `goose`. bob ada [1]\n" {
		t.Errorf("the ticket is %s", got)
	}

	testkit.Check(tm.agents["bob"].ReportRuns(ctx, []api.Run{
		{ID: "priced", State: api.RunOK, StartedAt: ticket.UpdatedAt, ConversationID: api.ID(ticket.Thread), CostUSD: new(0.42)},
	}))
	b.ShowsIn(".facts", "$0.42, in 1 run")
	b.Click(`[data-key^=cancel] summary`)
	b.Write(".confirm input", "not this year"+browse.Enter)
	b.ShowsIn(".facts", "cancelled", "not this year")
	b.Click("[data-action=reopenTicket]")
	b.ShowsIn(".facts", "todo")

	term := newTerminal(t, tm.Machine, "agentchat top --all")
	term.visit("attic", "5", `No tickets in attic`)
	term.visit("plan", "P", `Design the schema`)
	term.press("n", "Ship it", "Enter")
	term.shows(`3 +ready +Ship it`)
	term.press("End", "d", "#2", "Enter")
	term.shows(`Ship it +#2`)
	term.press("o", "@ada", "Enter")
	term.shows(`Ship it +@ada`)
	term.press("x", "Enter")
	term.shows(`cancelled +Ship it`)
	term.visit("found", "S both Enter", `> 2 .*Write both`)
	term.visit("ticket-in-full", "Enter", `\$0\.42`)
	term.visit("ticket-thread", "End", `Mind the index`)
	term.visit("spend", "8", `agent +bob .*\$0\.42`, `ticket +shop #2`)
}

func TestUnderTeamUpEveryAgentsTranscriptIsShownAndOutlivesACrash(t *testing.T) {
	t.Parallel()
	tm, b := emptyTeam(t), newBrowser(t) // which gives the relay a port of its own
	testkit.Check(tm.relay.Signal(os.Interrupt))
	tm.relay.ExitCode()
	tm.Write("shop/agentchat.toml", `project = "shop"
[defaults]
transcripts = true
[agents.ada]
run = "true"
[agents.bob]
run = "echo halfway; sleep 600"
`)
	testkit.Git(t, tm.Path("shop"), "init")
	up := func() *testkit.Process {
		command := tm.Command("team", "up", "--yes")
		command.Dir = tm.Path("shop")
		return testkit.Start(t, command)
	}
	team := up()
	b.Open(team.Await(`^dashboard: (\S+)\n`)[1])
	b.Click(`a[title="Write to @bob"]`)
	b.send("Start")
	b.Shows("Wakes @bob.")
	b.counts(".message.own", 1)
	b.visit("runs")
	b.Click(".runs a:has(.busy)")
	b.ShowsIn(".story", "halfway")

	testkit.Check(team.Kill())
	b.Shows("Lost the relay")
	up()
	b.ShowsIn(".facts", "lost", "the listener was killed")
	b.ShowsIn(".story", "halfway", "interrupted")
}
