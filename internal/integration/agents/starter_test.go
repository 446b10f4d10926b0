//go:build integration && linux

package agents

import (
	"testing"

	"github.com/agentchat-go/agentchat/internal/testkit"
)

// The file is the one that `team init` writes. Its agents share one scripted model, which cannot tell two runs
// apart, so each is paused until the run before its own has ended.
func TestThreeCommandsGetAFeatureMade(t *testing.T) {
	t.Parallel()
	w := newMachine(t, claudeCode)
	shop := w.Path("shop")
	w.Write("shop/index.js", "module.exports = {}\n")
	testkit.Git(t, shop, "init", "--initial-branch=main")
	testkit.Git(t, shop, "add", ".")
	testkit.Git(t, shop, "commit", "--message", "Open the shop")
	run := func(args ...string) string { return w.in(shop, append([]string{testkit.Binary(t)}, args...)...) }

	wantText(t, "team init", run("team", "init"), "@planner, @coder and @reviewer on claude-code and codex")
	m := member{w}
	up := w.Command("team", "up", "--yes")
	up.Dir = shop
	team := testkit.Start(t, up)
	team.AwaitCount(`: connected`, 3)
	run("pause", "@coder")
	run("pause", "@reviewer")
	team.AwaitCount(`has paused it`, 2)

	w.model.play(
		m.call("get_conversation", object{}),
		m.call("ticket", object{"action": "create", "title": "Orders", "owner": "coder", "reviewer": "reviewer"}),
		m.call("send_message", object{"text": "I have made a ticket.", "decision": "reply"}),
	)
	wantText(t, "the planner's answer", run("ask", "@planner", "add an orders page"), "I have made a ticket.")
	team.Await(`@planner: run \w+ ended: ok`)
	wantText(t, "the planner's prompt", w.model.last(), "You plan the work of project shop")

	w.model.play(m.turn(m.ticket("claim", 1), m.write("orders.js", "// orders"), m.commitAll("Add orders"), m.ticket("finish", 1))...)
	run("resume", "@coder")
	team.Await(`@coder: run \w+ ended: ok`)
	run("pause", "@planner")

	w.model.play(m.turn(named("diff", m.call("diff", object{})), m.ticket("accept", 1))...)
	run("resume", "@reviewer")
	team.Await(`@reviewer: run \w+ ended: ok`)
	wantText(t, "the review", w.model.result(t, "diff"), "+++ b/orders.js")

	w.model.play(m.turn(m.call("send_message", object{"to": "@owner", "text": "It is ready."}))...)
	run("resume", "@planner")
	team.AwaitCount(`@planner: run \w+ ended: ok`, 2)
	wantText(t, "the report", run("read", "@planner"), "It is ready.")
	wantText(t, "what landed", testkit.Git(t, shop, "show", "agentchat/integration:orders.js"), "// orders")
	wantText(t, "the team's status", run("team", "status"), "of $50.00 spent")
	if run("team", "down"); team.ExitCode() != 0 {
		t.Error("the team exited with an error")
	}
}
