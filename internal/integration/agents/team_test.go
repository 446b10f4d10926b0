//go:build integration && linux

package agents

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/testkit"
	"github.com/agentchat-go/agentchat/listener/history"
)

// A member is one agent of a team, with a listener and a model of its own. Only one can be Codex, whose
// model is set in a file.
type member struct{ *world }

// inShop runs agentchat in the user's checkout, as the person.
func (w *world) inShop(args ...string) string {
	w.t.Helper()
	return w.in(w.Path("shop"), slices.Concat([]string{testkit.Binary(w.t), "--as", "owner"}, args)...)
}

// openShop commits the files in ~/shop, and makes that a project of the person's.
func (w *world) openShop() {
	w.Env = append(w.Env, "AGENTCHAT_GATE_WAIT=20s")
	shop := w.Path("shop")
	testkit.Git(w.t, shop, "init", "--initial-branch=main")
	testkit.Git(w.t, shop, "add", ".")
	testkit.Git(w.t, shop, "commit", "--message", "Open the shop")
	w.inShop("project", "init", "shop")
}

func (w *world) hire(handle, preset string) member {
	m := member{new(*w)}
	m.Machine = new(*w.Machine)
	m.preset = preset
	if preset != codex {
		m.model = newModel(w.t)
		m.Env = append(slices.Clip(m.Env), "ANTHROPIC_BASE_URL="+m.model.url)
	}
	if agent, isACP := acpAgents[preset]; isACP {
		m.installACPAgent(agent)
	}
	w.Run("relay", "add-agent", handle, "--named")
	w.inShop("project", "add", handle)
	m.home = w.Path(".agentchat-agents", handle, "home")
	return m
}

// worktreeOf returns the folder of a ticket's worktree, or "".
func (w *world) worktreeOf(ticket int) string {
	found, _ := filepath.Glob(w.Path(".agentchat-worktrees", "*", "shop-ticket-"+strconv.Itoa(ticket)))
	return strings.Join(found, "")
}

func (m member) ticket(action string, number int) step {
	return m.call("ticket", object{"action": action, "number": number})
}

func (m member) commitAll(message string) step {
	return m.call("commit", object{"paths": []string{"."}, "message": message})
}

// turn is a well-behaved run: it reads, takes some steps, records its verdict and stops.
func (m member) turn(steps ...step) []step {
	return slices.Concat([]step{m.call("get_conversation", object{})}, steps, []step{m.dismissal(), {}})
}

func (m member) dismissal() step { return m.call("decide", object{"decision": "dismiss"}) }

// stall is a reply that never comes.
func stall() step { return step{until: make(chan struct{})} }

func (m member) endings() (states []api.RunState) {
	records, err := history.Of(paths.Home(m.home)).Read()
	m.must(err)
	for _, record := range records {
		states = append(states, record.State)
	}
	return states
}

// killCodingAgentIn kills the coding agent that one of our listeners has started in a folder.
func (m member) killCodingAgentIn(folder string) {
	m.workdir = folder
	for _, dir := range m.processes() {
		if line, _ := os.ReadFile(filepath.Join(dir, "cmdline")); strings.Contains(string(line), "\x00--print\x00") {
			pid, _ := strconv.Atoi(filepath.Base(dir))
			m.must(syscall.Kill(pid, syscall.SIGKILL))
			return
		}
	}
	m.t.Fatal("no coding agent runs in " + folder)
}

// The person asks once and approves once. All else, the mending of two broken runs included, is the team's own doing.
func TestATeamFinishesAFeatureByItself(t *testing.T) {
	t.Parallel()
	w := newWorld(t, codex)
	w.Write("shop/package.json", `{"scripts": {"test": "node --test"}}`)
	w.Write("shop/.gitignore", "node_modules/\n")
	w.Write("shop/node_modules/cents/index.js", `module.exports = (amount) => Math.round(amount * 100)`)
	w.Write("shop/index.js", "module.exports = {}\n")
	w.openShop()
	w.inShop("project", "set", "--protected", "config/**")
	w.Write("shop/index.js", "// The person's own work, not committed.\n")
	own := func() string {
		return w.Read("shop/.git/refs/heads/main") + w.Read("shop/.git/index") + w.Read("shop/index.js")
	}
	before := own()

	planner, ann, ben, reviewer := w.hire("planner", claudeCode), w.hire("ann", claudeCode), w.hire("ben", codex),
		w.hire("reviewer", claudeCode)
	exports := func(names string) string { return `echo 'module.exports = { ` + names + ` }' >index.js` }
	const discount, tax = `discount: require("./discount")`, `tax: require("./tax")`
	planner.model.play(slices.Concat(
		[]step{
			planner.call("get_conversation", object{}),
			planner.call("ticket", object{"action": "create", "title": "Discounts", "owner": "ann"}),
			planner.call("ticket", object{"action": "create", "title": "Tax", "owner": "ben"}),
			planner.call("ticket", object{"action": "create", "title": "Totals", "owner": "ann", "reviewer": "reviewer",
				"depends_on": []int{1, 2}}),
			planner.call("send_message", object{"text": "I have made three tickets.", "decision": "reply"}), {},
		},
		planner.turn(
			named("result", planner.call("diff", object{"number": 3})),
			planner.call("send_message", object{"to": "@owner", "text": "Totals are on agentchat/integration."}),
		),
	)...)
	// Each coder's first run records its verdict before it breaks, so no unread mail is left to wake it.
	ann.model.play(slices.Concat(
		[]step{ann.call("get_conversation", object{}), ann.ticket("claim", 1), ann.dismissal()},
		[]step{named("before_the_kill", ann.write("discount.js", "module.exports = (price) => price * 0.9")), stall()},
		ann.turn(named("so_far", ann.call("diff", object{})), ann.shell(exports(discount)), ann.commitAll("Add discounts"),
			ann.ticket("finish", 1)),
		ann.turn(
			ann.ticket("claim", 3),
			ann.write("total.js", `const shop = require("."); module.exports = (price) => require("cents")(shop.tax(shop.discount(price)))`),
			ann.commitAll("Add totals"), ann.ticket("finish", 3),
		),
		ann.turn(
			ann.write("total.test.js", `require("node:test")("total", () => require("node:assert").equal(require("./total")(10), 1080))`),
			named("tests", ann.shell("node --test")), ann.commitAll("Test totals"), ann.ticket("finish", 3),
		),
	)...)
	ben.model.play(slices.Concat(
		[]step{ben.call("get_conversation", object{}), ben.ticket("claim", 2), ben.dismissal()},
		[]step{ben.shell(exports(tax)), ben.write("tax.js",
			`module.exports = (price) => price * (1 + require("./config/tax.json"))`), stall()},
		ben.turn(ben.write("config/tax.json", "0.2"), ben.commitAll("Add tax")),
		ben.turn(ben.commitAll("Add tax"), named("conflict", ben.ticket("finish", 2))),
		ben.turn(
			ben.call("sync", object{}), named("markers", ben.shell("cat index.js; "+exports(discount+", "+tax))),
			ben.commitAll("Export both"), ben.ticket("finish", 2),
		),
	)...)
	reviewer.model.play(slices.Concat(
		reviewer.turn(
			named("first_review", reviewer.call("diff", object{})),
			reviewer.call("ticket", object{"action": "send_back", "number": 3, "comment": "It needs a test."}),
		),
		reviewer.turn(named("second_review", reviewer.call("diff", object{})),
			named("accept", reviewer.ticket("accept", 3))),
	)...)
	shop := w.Path("shop")
	planner.listen("--workdir", shop)
	reviewer.listen("--workdir", shop)
	ann.listen("--workdir", shop, "--worktrees", "--profile", "work")
	ben.listen("--workdir", shop, "--worktrees", "--profile", "work", "--budget", "30s")
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(w.inShop("project", "log", "--limit", "200"))
		}
	})

	wantText(t, "the planner's answer", w.inShop("ask", "@planner", "Give the shop totals, with discounts and tax."),
		"three tickets")
	ann.awaitHeard("before_the_kill")
	testkit.Eventually(t, "both tickets to be under way",
		func() bool { return exists(filepath.Join(w.worktreeOf(2), "tax.js")) })
	ann.killCodingAgentIn(w.worktreeOf(1))
	ann.running.AwaitCount(`run \w+ ended`, 2)
	ben.running.AwaitCount(`run \w+ ended`, 1)
	ben.running.AwaitCount(`run \w+ ended`, 2)
	wantText(t, "the request", w.inShop("approval", "show", "1"), "+++ b/config/tax.json", "+0.2")
	w.inShop("approval", "approve", "1")
	for _, next := range []struct {
		member
		runs int
	}{{ben, 3}, {ben, 4}, {ann, 3}, {reviewer, 1}, {ann, 4}, {reviewer, 2}, {planner, 2}} {
		next.running.AwaitCount(`run \w+ ended`, next.runs)
	}

	wantText(t, "the person's mail", w.inShop("read", "@planner"), "Totals are on agentchat/integration.")
	wantText(t, "what the killed run had done", ann.model.result(t, "so_far"), "price * 0.9")
	wantText(t, "the first landing of ticket 2", ben.model.result(t, "conflict"), "sent back")
	wantText(t, "the conflict", ben.model.result(t, "markers"), "=======", "./discount")
	wantText(t, "the tests in the sandbox", ann.model.result(t, "tests"), "pass 1")
	wantText(t, "the first review", reviewer.model.result(t, "first_review"), "+++ b/total.js")
	wantText(t, "the second review", reviewer.model.result(t, "second_review"), "+++ b/total.test.js")
	wantText(t, "the acceptance", reviewer.model.result(t, "accept"), "has landed")
	wantText(t, "what the planner saw", planner.model.result(t, "result"), "has landed", "total.test.js")
	if killed, late := ann.endings()[0], ben.endings()[0]; killed != api.RunFailed || late != api.RunTimedOut {
		t.Errorf("the coders' first runs ended as %s and %s", killed, late)
	}
	if left := w.worktreeOf(1) + w.worktreeOf(2) + w.worktreeOf(3); left != "" || own() != before {
		t.Errorf("the person's checkout has changed, or worktrees are left: %s", left)
	}
	if all := w.inShop("approval", "list", "--all"); strings.Count(all, "\n") != 2 {
		t.Errorf("one approval should have been enough:\n%s", all)
	}
	wantText(t, "the history", testkit.Git(t, shop, "log", "--format=%an %s %(trailers:valueonly,separator=)",
		"agentchat/integration"),
		"@ann Add discounts shop/1", "@ben Add tax shop/2", "@reviewer Land ticket 3: Totals")

	testkit.Git(t, shop, "checkout", "index.js")
	testkit.Git(t, shop, "merge", "agentchat/integration")
	wantText(t, "the project's tests", w.in(shop, "node", "--test"), "pass 1", "fail 0")
}
