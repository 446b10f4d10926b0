//go:build integration

// Package views_test looks at a real relay through Chromium, Firefox and tmux.
// With AGENTCHAT_TEST_SCREENSHOTS set to a folder, it saves what it sees there.
package views_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// awkward is what an agent might write that is not plain words.
const awkward = `<script>document.title="ran"</script><img src=x onerror="document.title='ran'">` + "\x1b]0;ran\a\x1b[2J\x1b[31m\u202e"

const migration = `diff --git a/db/014_currency.sql b/db/014_currency.sql
@@ -1,2 +1,3 @@
 -- Orders
-ALTER TABLE orders ADD COLUMN note TEXT;
+ALTER TABLE orders ADD COLUMN currency TEXT NOT NULL DEFAULT 'EUR';
+CREATE INDEX orders_by_currency ON orders (currency);
`

func save(name string, content func() []byte) {
	if dir := os.Getenv("AGENTCHAT_TEST_SCREENSHOTS"); dir != "" {
		testkit.Check(os.WriteFile(filepath.Join(dir, name), content(), 0o644))
	}
}

type team struct {
	*testkit.Machine
	t      *testing.T
	relay  *testkit.Process
	url    string
	agents map[string]agent.Agent
	shop   string // the project's group
}

func emptyTeam(t *testing.T, relayFlags ...string) *team {
	tm := &team{Machine: testkit.NewMachine(t), t: t, agents: map[string]agent.Agent{}}
	tm.relay, tm.url = tm.StartRelay(relayFlags...)
	return tm
}

func (tm *team) add(handle string) agent.Agent {
	tm.agents[handle] = testkit.Must(agent.Load(paths.Home(tm.AddAgent(handle))))
	return tm.agents[handle]
}

// project makes the project shop, of new agents.
func (tm *team) project(handles ...string) {
	ctx := tm.t.Context()
	tm.shop = testkit.Must(tm.add(handles[0]).CreateProject(ctx, "shop")).ID
	for _, handle := range handles[1:] {
		testkit.Must(tm.in(handles[0]).Invite(ctx, tm.add(handle).Handle))
		testkit.Must(tm.in(handle).Join(ctx))
	}
}

// newTicket is by @ada.
func (tm *team) newTicket(title string, after ...int64) {
	testkit.Must(tm.in("ada").CreateTicket(tm.t.Context(), api.TicketChange{Title: api.Change{Set: true, Text: title}, DependsOn: after}))
}

func (tm *team) in(handle string) api.ProjectClient { return tm.agents[handle].Project("shop") }

func (tm *team) say(from, to, text string) {
	request := api.SendRequest{To: to, ClientMsgID: uuid.NewString(), Content: api.Content{Text: text}}
	if to == "shop" {
		request.To, request.ConversationID = "", tm.shop
	}
	testkit.Check(tm.agents[from].Do(tm.t.Context(), http.MethodPost, "/v1/messages", request, nil))
}

func (tm *team) awaitMail(handle, text string) {
	tm.t.Helper()
	testkit.Eventually(tm.t, "@"+handle+" to have "+text, func() bool { return strings.Contains(tm.Run("--home", tm.Path(handle), "inbox"), text) })
}

func (tm *team) listen(handle string, args ...string) *testkit.Process {
	process := tm.Start(append([]string{"--home", tm.Path(handle), "listen"}, args...)...)
	process.Await("woken by")
	return process
}

func (tm *team) asksApproval(handle, summary string, changed ...string) api.Approval {
	change := api.ChangeSet{Paths: changed, Digest: uuid.NewString()}
	return testkit.Must(tm.in(handle).RequestApproval(tm.t.Context(), api.ApprovalRequest{Summary: summary, ChangeSet: change}))
}

// busyTeam has real listeners for @backend, which is running, @release, which fails, and @tester, which is at its cap.
// The hour before that is made up.
func busyTeam(t *testing.T) *team {
	tm, ctx := emptyTeam(t), t.Context()
	handles := []string{"planner", "backend", "frontend", "tester", "release", "docs"}
	tm.project(handles...)
	for handle, status := range map[string]string{"backend": "Moving orders to the new schema", "frontend": "Checkout form", "planner": "Sorting the backlog"} {
		testkit.Check(tm.agents[handle].Do(ctx, http.MethodPatch, "/v1/agents/me", map[string]string{"status_line": status}, nil))
	}
	for i, handle := range handles[:5] {
		tm.pastRuns(handle, uint64(i))
	}
	tm.work()
	tm.say("planner", "shop", "The schema lands today. @backend goes first; everyone else, wait for your ticket.")
	tm.say("backend", "shop", "The migration is written and needs an approval, since it touches db/.")
	tm.say("frontend", "backend", "Will order.total still be in cents?")
	tm.say("backend", "frontend", "Yes. It only gains a currency field.")
	tm.say("planner", "release", "Please cut 2.4 once the tests pass.")
	tm.say("backend", "tester", "Can you run the order tests on my branch?")
	tm.listen("backend", "--run", "sleep 600")
	tm.listen("release", "--run", "exit 3").Await("ended: failed")
	capped := tm.listen("tester", "--run", "true", "--max-runs", "1/h")
	capped.Await("ended: ok")
	tm.say("backend", "tester", "And the refund tests too.")
	capped.Await("runs wait until")
	testkit.Check(tm.agents["frontend"].ReportActivity(ctx, "desk", api.ActivityIdle))
	socket := testkit.Must(tm.agents["planner"].Dial(ctx, "planners-listener"))
	t.Cleanup(func() { socket.Close() })
	return tm
}

func (tm *team) pastRuns(handle string, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 1))
	var runs []api.Run
	for ago := time.Hour; ; {
		length := time.Duration(10+random.IntN(130)) * time.Second
		if ago -= time.Duration(170+random.IntN(400)) * time.Second; ago < 3*time.Minute {
			break
		}
		run := api.Run{
			ID: api.ID(uuid.NewString()), State: api.RunOK, Reason: "messages", From: "docs", StartedAt: api.Time{Time: time.Now().Add(-ago)},
			DurationMS: length.Milliseconds(), InputTokens: length.Milliseconds() / 3, OutputTokens: length.Milliseconds() / 40, CostUSD: new(length.Minutes() / 9),
			CachedTokens: length.Milliseconds(),
		}
		if ticket := map[string]int64{"planner": 1, "backend": 2, "frontend": 3}[handle]; ticket != 0 {
			run.ConversationID = api.ID(api.TicketRef{ProjectID: api.ID(tm.shop), Number: ticket}.Thread())
		}
		if handle == "release" && ago < 22*time.Minute {
			run.State, run.ExitCode, run.DurationMS = api.RunFailed, new(3), 4000
		}
		runs = append(runs, run)
	}
	testkit.Check(tm.agents[handle].ReportRuns(tm.t.Context(), runs))
}

func (tm *team) work() {
	ctx := tm.t.Context()
	for _, ticket := range []struct {
		title, owner, state string
		after               []int64
	}{
		{"Design the orders schema", "planner", api.TicketDone, nil},
		{"Migrate the orders table", "backend", api.TicketInProgress, []int64{1}},
		{"Show currency at checkout", "frontend", api.TicketInProgress, []int64{1}},
		{"Test refunds in two currencies", "tester", api.TicketTodo, []int64{2, 3}},
		{"Document the new fields", "", api.TicketTodo, []int64{1}},
		{"Release 2.4", "release", api.TicketTodo, []int64{4}},
		{"Renew the signing certificate", "release", api.TicketBlocked, nil},
	} {
		testkit.Must(tm.in("planner").CreateTicket(ctx, api.TicketChange{
			Title: api.Change{Set: true, Text: ticket.title}, Owner: api.Change{Set: true, Text: ticket.owner}, State: ticket.state, DependsOn: ticket.after,
		}))
	}
	testkit.Must(tm.in("planner").Configure(ctx, api.ProjectChange{Protected: []string{"db/**"}}))
	testkit.Must(tm.in("backend").Lock(ctx, api.LockRequest{Paths: []string{"src/orders"}, Reason: "Renaming the total column"}))
	testkit.Must(tm.in("backend").Lock(ctx, api.LockRequest{Paths: []string{"db/014_currency.sql"}}))
	testkit.Must(tm.in("docs").Lock(ctx, api.LockRequest{Paths: []string{"docs/api.md", "docs/orders.md"}}))
	testkit.Must(tm.in("frontend").Lock(ctx, api.LockRequest{Paths: []string{"src/orders/types.ts"}, Reason: "Adding the currency field", Queue: true}))
	testkit.Must(tm.in("backend").RequestApproval(ctx, api.ApprovalRequest{
		Summary: "Add a currency column to orders", ChangeSet: api.ChangeSet{Paths: []string{"db/014_currency.sql"}, Digest: "d"},
		Diff: api.Diff{Text: migration},
	}))
	tm.Run("trigger", "add", "nightly-tests", "--cron", "0 3 * * *", "--to", "tester", "Run the whole suite, and report what fails")
}

// awkwardTeam has awkward text wherever an agent can put any.
func awkwardTeam(t *testing.T) *team {
	tm, ctx := emptyTeam(t), t.Context()
	oneLine := strings.Split(awkward, "\x1b")[0] + strings.Repeat("W", 100)
	tm.project("ada", "bob")
	testkit.Check(tm.agents["ada"].Do(ctx, http.MethodPatch, "/v1/agents/me", map[string]string{"status_line": awkward + strings.Repeat("界", 90)}, nil))
	testkit.Check(tm.agents["ada"].Do(ctx, http.MethodPatch, "/v1/groups/"+tm.shop, map[string]string{"name": awkward}, nil))
	for i := range int64(2) {
		testkit.Must(tm.in("ada").CreateTicket(ctx, api.TicketChange{
			Title: api.Change{Set: true, Text: oneLine}, Body: api.Change{Set: true, Text: awkward}, DependsOn: []int64{1}[:i],
		}))
	}
	testkit.Must(tm.in("bob").Lock(ctx, api.LockRequest{Paths: []string{strings.ReplaceAll(oneLine, "/", "")}, Reason: oneLine}))
	tm.asksApproval("bob", awkward+strings.Repeat("W", 300), fmt.Sprint("a/", strings.Repeat("W", 200)))
	tm.Run("trigger", "add", "odd", "--to", "ada", oneLine)
	tm.say("ada", "shop", strings.Repeat("W", 30_000)+"\n"+awkward)
	return tm
}
