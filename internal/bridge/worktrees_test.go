//go:build unix

package bridge

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/testkit"
	"github.com/agentchat-go/agentchat/internal/worktree"
)

// team is a shop with one commit, in which @bob and @cyd work on tickets and @ada reviews and approves.
type team struct {
	*testkit.Machine
	t             *testing.T
	ada, bob, cyd string
	tickets       int64
	before        string // the user's own checkout
}

func newTeam(t *testing.T) *team {
	m, ada, bob := newShop(t)
	tm := &team{Machine: m, t: t, ada: ada, bob: bob, cyd: m.Path("../cyd")}
	m.Run("relay", "add-agent", "cyd", "--login", tm.cyd)
	m.Run("--home", ada, "project", "add", "cyd")
	m.Run("--home", tm.cyd, "project", "use", "shop")
	m.Write("list", "one\n")
	m.Write("config/app.yml", "limit: 1\n\n\n\nport: 1\n")
	testkit.Git(t, m.Dir, "add", ".")
	testkit.Git(t, m.Dir, "commit", "--message", "First")
	m.Write("list", "the user's own edit\n")
	tm.before = tm.usersOwn()
	return tm
}

func (tm *team) usersOwn() string {
	return testkit.Git(tm.t, tm.Dir, "rev-parse", "HEAD") + tm.Read(".git/HEAD") + tm.Read(".git/index") +
		tm.Read("list") + tm.Read("config/app.yml")
}

func (tm *team) wantUsersOwnUntouched() {
	tm.t.Helper()
	if tm.usersOwn() != tm.before {
		tm.t.Error("the user's branch, index or files have changed")
	}
}

func (tm *team) wantLanded(path, want string) {
	tm.t.Helper()
	wantGit(tm.t, tm.Dir, "show "+worktree.Integration+":"+path, want)
}

// coder is a run of a ticket's owner, in the ticket's worktree.
type coder struct {
	host
	tm     *team
	home   string
	ticket int64
	root   string
}

// start makes a ticket, and a run in it.
func (tm *team) start(home string, flags ...string) coder {
	tm.tickets++
	tm.Run(append([]string{"--home", tm.ada, "ticket", "create", "Work", "--owner", filepath.Base(home)}, flags...)...)
	tm.Run("--home", home, "ticket", "claim", fmt.Sprint(tm.tickets))
	c := coder{tm: tm, home: home, ticket: tm.tickets}
	c.prepare()
	c.host = connect(tm.t, tm.Machine, home, c.flags()...)
	return c
}

// prepare does what a preset does before each run.
func (c *coder) prepare() {
	t := c.tm.t
	t.Helper()
	user, err := checkout.Find(c.tm.Dir)
	testkit.NoError(t, err)
	repository, err := worktree.Open(t.Context(), user,
		worktree.Options{Agent: "bob", Path: os.Getenv("PATH"), Scratch: c.home, UserHome: c.tm.Path("..")})
	testkit.NoError(t, err)
	defer repository.Close()
	testkit.NoError(t, repository.Lock(t.Context()))
	tree := repository.Tree(c.ticket)
	var ticket api.Ticket
	testkit.NoError(t, json.Unmarshal([]byte(c.tm.Run("--home", c.home, "ticket", "show", "--json", fmt.Sprint(c.ticket))), &ticket))
	testkit.NoError(t, tree.Adopt(t.Context(), ticket), tree.Prepare(t.Context()))
	c.root = tree.Root
	c.tm.Run("--home", c.home, "state", "set", "--namespace", "worktrees", fmt.Sprint(c.ticket), tree.Branch)
}

func (c coder) flags() []string {
	return []string{"--confined", "--run=1", "--ticket", fmt.Sprint(c.ticket), "--worktree-of", c.tm.Dir, "--commit-in",
		c.root}
}

func (c coder) write(name, text string) {
	path := filepath.Join(c.root, name)
	testkit.NoError(c.tm.t, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
}

func (c coder) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(c.root, name))
	return string(text)
}

const commitAll = `{"paths":["."],"message":"Work"}`

func (c coder) commit(name, text string) {
	c.t.Helper()
	c.write(name, text)
	c.want("commit", commitAll, "Committed")
}

// commitApproved commits a protected file, by way of the request with that number.
func (c coder) commitApproved(name, text string, request int) {
	c.t.Helper()
	c.write(name, text)
	c.want("commit", commitAll, fmt.Sprintf("request %d is pending", request))
	c.tm.Run("--home", c.tm.ada, "approval", "approve", strconv.Itoa(request))
	c.want("commit", commitAll, "Committed")
}

func (c coder) step(action string) string {
	return fmt.Sprintf(`{"action":%q,"number":%d}`, action, c.ticket)
}

func (c coder) finish(want string) {
	c.t.Helper()
	c.want("ticket", c.step("finish"), want)
}

func (c coder) hasWorktree() bool {
	_, err := os.Stat(c.root)
	return err == nil
}

func TestWorkPassesFromTicketToTicket(t *testing.T) {
	tm := newTeam(t)
	first, second, later := tm.start(tm.bob), tm.start(tm.cyd), tm.start(tm.bob)
	first.write("list", "one\nbob\n")
	first.want("diff", `{}`, "+bob")
	first.finish(`changes to "list" that are not committed`)
	testkit.NoError(t, os.WriteFile(filepath.Join(first.root, ".placeholder"), nil, 0o400))
	first.commit("new/file", "x")
	wantGit(t, first.root, "log -1 --format=%an,%cn,%b", "@bob,@bob,Agentchat-Ticket: shop/1")
	first.want("ticket", `{"action":"update","number":1,"state":"in_review"}`, "has no reviewer")
	if said := tm.Fail("--home", tm.bob, "ticket", "update", "1", "--state", "in review"); !strings.Contains(said, "no reviewer") {
		t.Error(said)
	}
	first.want("ticket", `{"action":"update","number":1,"state":"Done"}`, "has landed")

	second.commit("list", "one\ncyd\n")
	second.finish("so the ticket was sent back")
	second.write("list", "unsaved")
	second.want("sync", `{}`, `would overwrite uncommitted changes to "list"`)
	second.write("list", "one\ncyd\n")
	second.want("sync", `{}`, `These files conflict: ["list"]`)
	wantGit(t, second.root, "status --short", "UU list\nA  new/file")
	second.want("commit", commitAll, "markers of a conflict are still in")
	second.finish("a sync is under way")
	second.write("list", "one\nbob\ncyd\n")
	second.want("commit", `{"paths":["nothing"],"message":"Join the lists"}`, "Committed")
	wantGit(t, second.root, "status --short", "")
	second.want("sync", `{}`, "Nothing to do")
	second.finish("has landed")
	tm.wantLanded("list", "one\nbob\ncyd")

	if later.prepare(); later.read("new/file") != "x" {
		t.Error("a worktree with no work of its own did not catch up")
	}
	if first.hasWorktree() || second.hasWorktree() {
		t.Error("a landed worktree is left")
	}
	wantGit(t, tm.Dir, "branch --list agentchat/* --format=%(refname:short)",
		"agentchat/integration\nagentchat/shop-ticket-3")
	if diff := tm.Run("--home", tm.ada, "ticket", "diff", "2"); !strings.Contains(diff, " bob\n+cyd") ||
		strings.Contains(diff, "new/file") {
		t.Errorf("the diff of a landed ticket is:\n%s", diff)
	}
	tm.wantUsersOwnUntouched()
}

func TestOnlyTheCommitThatWasAcceptedLands(t *testing.T) {
	tm := newTeam(t)
	c, reviewer := tm.start(tm.bob, "--reviewer", "ada"), connect(t, tm.Machine, tm.ada, "--confined", "--run=2")
	c.commit("list", "first try\n")
	c.finish("is in review")
	reviewer.want("diff", `{"number":1}`, "+first try")
	c.commit("list", "second try\n")
	c.finish("is in review")
	reviewer.want("ticket", c.step("accept"), "review that")
	c.want("ticket", c.step("accept"), "Error")
	tm.wantLanded("list", "one")

	c.commit("list", "never offered\n")
	reviewer.want("diff", `{"number":1}`, "+second try")
	connect(t, tm.Machine, tm.ada, c.flags()...).want("commit", commitAll, "only @bob changes")
	reviewer.want("ticket", c.step("accept"), "has landed")
	tm.wantLanded("list", "second try")
	if told := tm.Run("--as", "owner", "read", "@ada"); !c.hasWorktree() ||
		!strings.Contains(told, "some of its work is not on") {
		t.Errorf("unlanded work should be kept, and the person told:\n%s", told)
	}
}

func TestThePersonLandsWorkOrIsToldWhyNot(t *testing.T) {
	tm := newTeam(t)
	c, cancelled := tm.start(tm.bob, "--reviewer", "ada"), tm.start(tm.cyd)
	cancelled.commit("idea", "x")
	tm.Run("--as", "owner", "ticket", "cancel", "2")
	c.commit("list", "two\n")
	tm.Run("--as", "owner", "ticket", "update", "1", "--state", "done")
	accept := []string{"--as", "owner", "ticket", "accept", "1", "--project", "shop", "--commit",
		testkit.Git(t, c.root, "rev-parse", "--short", "HEAD")}

	elsewhere := *tm.Machine
	elsewhere.Dir = tm.Path("..")
	if said := elsewhere.Fail(accept...); !strings.Contains(said, "cannot be landed from this folder") {
		t.Error(said)
	}
	testkit.Git(t, tm.Dir, "worktree", "add", "../look", worktree.Integration)
	if said := tm.Fail(accept...); !strings.Contains(said, "is checked out") {
		t.Error(said)
	}
	testkit.Git(t, tm.Path("../look"), "switch", "--detach")
	tm.Run(accept...)
	tm.wantLanded("list", "two")
	if c.hasWorktree() || cancelled.read("idea") != "x" {
		t.Error("the landed worktree should go, and the cancelled one stay")
	}
	tm.wantUsersOwnUntouched()
}

func TestWorkLeftByAnEarlierProjectOfTheSameNameDoesNotLand(t *testing.T) {
	tm := newTeam(t)
	abandoned := tm.start(tm.bob)
	abandoned.commit("list", "abandoned\n")

	fresh := testkit.NewMachine(t)
	fresh.Dir = tm.Dir
	fresh.StartRelay()
	fresh.Run("relay", "add-agent", "bob", "--named")
	fresh.Run("--as", "bob", "project", "init", "shop")
	fresh.Run("--as", "bob", "ticket", "create", "Other work")
	if said := fresh.Fail("--as", "bob", "ticket", "finish", "1"); !strings.Contains(said, "an earlier project") {
		t.Error(said)
	}
	tm.wantLanded("list", "one")
	testkit.Git(t, tm.Dir, "worktree", "remove", "--force", abandoned.root)
	testkit.Git(t, tm.Dir, "branch", "-D", "agentchat/shop-ticket-1")
	fresh.Run("--as", "bob", "ticket", "finish", "1")
}

func TestALandingNeedsApprovalOnlyForWhatHasNone(t *testing.T) {
	tm := newTeam(t)
	first, second, third, sneak := tm.start(tm.bob), tm.start(tm.cyd), tm.start(tm.cyd), tm.start(tm.bob)
	first.commitApproved("config/app.yml", "limit: 2\n\n\n\nport: 1\n", 1)
	second.commitApproved("config/app.yml", "limit: 1\n\n\n\nport: 2\n", 2)
	first.commit("list", "bob\n")
	first.finish("has landed")
	second.finish("has landed")
	tm.wantLanded("config/app.yml", "limit: 2\n\n\n\nport: 2")

	// What a sync brings in needs none. Undoing it does.
	third.commit("list", "cyd\n")
	third.want("sync", `{}`, "conflict")
	third.write("list", "both\n")
	third.write("config/app.yml", "limit: 1\n\n\n\nport: 1\n")
	third.want("commit", commitAll, "request 3 is pending")
	third.write("config/app.yml", "limit: 2\n\n\n\nport: 2\n")
	third.want("commit", commitAll, "Committed")
	third.finish("has landed")

	// A run with no sandbox can commit past the tool.
	sneak.commitApproved("config/new.yml", "auth: on\n", 4)
	sneak.write("config/new.yml", "auth: off\n")
	testkit.Git(t, sneak.root, "commit", "--all", "--message", "Unapproved")
	sneak.finish("request 5 is pending")
	if shown := tm.Run("--home", tm.ada, "approval", "show", "5"); !strings.Contains(shown, "+auth: off") {
		t.Error(shown)
	}
	wantGit(t, tm.Dir, "ls-tree "+worktree.Integration+" config/new.yml", "")
	tm.Run("--home", tm.ada, "approval", "approve", "5")
	sneak.finish("has landed")
}

func TestTicketsThatFinishAtOnceAllLand(t *testing.T) {
	tm := newTeam(t)
	var coders []coder
	for i := range 4 {
		coders = append(coders, tm.start(tm.bob))
		coders[i].commit(fmt.Sprint("files/", i), "x")
	}
	var finishing sync.WaitGroup
	for _, c := range coders {
		finishing.Go(func() { c.finish("has landed") })
	}
	finishing.Wait()
	tm.wantLanded("files", "tree "+worktree.Integration+":files\n\n0\n1\n2\n3")
}

// despiteCrashes calls a tool in run after run. The first is killed after the first git command that writes, the
// second after the second, and so on, until one lives to answer.
func (c coder) despiteCrashes(tool, args string) string {
	t, tm := c.t, c.tm
	git, err := exec.LookPath("git")
	testkit.NoError(t, err)
	tm.Write("../crashing/git", `#!/bin/sh
`+git+` "$@"; code=$?
case $1 in update-ref|update-index|read-tree|checkout-index|commit-tree)
	echo >>"$COUNT"; [ $(wc -l <"$COUNT") -ne $LAST ] || kill -9 $PPID
esac
exit $code`)
	testkit.NoError(t, os.Chmod(tm.Path("../crashing/git"), 0o700))
	for last := 1; ; last++ {
		tm.Write("../count", "")
		command := tm.Command(append([]string{"mcp", "--home", c.home}, c.flags()...)...)
		command.Env = append(command.Environ(), "PATH="+tm.Path("../crashing")+":"+os.Getenv("PATH"),
			"COUNT="+tm.Path("../count"), fmt.Sprint("LAST=", last))
		session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(),
			&mcp.CommandTransport{Command: command}, nil)
		testkit.NoError(t, err)
		said := host{t, session}.call(tool, args)
		if _ = session.Close(); len(tm.Read("../count")) < last {
			if last == 1 {
				t.Errorf("%s was never interrupted: %s", tool, said)
			}
			return said
		}
	}
}

func TestACrashAtAnyStepLosesNothing(t *testing.T) {
	tm := newTeam(t)
	first, c := tm.start(tm.bob), tm.start(tm.cyd)
	first.write("new", "x")
	first.commit("list", "bob\n")
	first.despiteCrashes("ticket", first.step("finish"))

	c.write("list", "cyd\n")
	c.write("config/app.yml", "limit: 2\n")
	c.want("commit", commitAll, "request 1 is pending")
	tm.Run("--home", tm.ada, "approval", "approve", "1")
	c.despiteCrashes("commit", commitAll)
	c.write("notes", "not committed")
	if said := c.despiteCrashes("sync", `{}`); !strings.Contains(said, "conflict") || c.read("new") != "x" ||
		c.read("notes") == "" {
		t.Fatalf("the sync said: %s", said)
	}
	c.write("list", "both\n")
	c.despiteCrashes("commit", commitAll)

	// These are what a git that is itself killed leaves.
	tm.Write(".git/refs/heads/"+worktree.Integration+".lock", "")
	tm.Write(".git/worktrees/agentchat-shop-ticket-2/index.lock", "")
	c.finish("has landed")
	for path, want := range map[string]string{"list": "both", "new": "x", "notes": "not committed",
		"config/app.yml": "limit: 2"} {
		tm.wantLanded(path, want)
	}
	wantGit(t, tm.Dir, "log --first-parent --format=%s "+worktree.Integration,
		"Land ticket 2: Work\nLand ticket 1: Work\nFirst")
	tm.wantUsersOwnUntouched()
}

func TestTheWorktreeToolsStartNothingAndStayInside(t *testing.T) {
	tm := newTeam(t)
	program := tm.Path("../program")
	for _, name := range []string{"../program", ".git/hooks/post-checkout", ".git/hooks/post-merge",
		".git/hooks/reference-transaction", ".git/hooks/post-index-change"} {
		tm.Write(name, "#!/bin/sh\necho $0 >> "+tm.Path("../ran")+"\n")
		testkit.NoError(t, os.Chmod(tm.Path(name), 0o700))
	}
	settings := "[core]\nfsmonitor = P\n[merge \"m\"]\ndriver = P\n[diff]\nexternal = P\n[diff \"d\"]\ntextconv = " +
		"P\ncommand = P\n[filter \"f\"]\nsmudge = P\nclean = P\n"
	tm.Write(".git/config", tm.Read(".git/config")+strings.ReplaceAll(settings, "P\n", program+"\n"))
	tm.Write("../outside/secret", "marker-secret")

	first, c := tm.start(tm.bob), tm.start(tm.cyd)
	first.write("data.bin", "x")
	first.write("folder/file", "x")
	first.commit("list", "bob\n")
	first.commit(".gitattributes", "list merge=union -diff\n*.yml merge=m diff=d\n*.bin filter=f\n")
	first.finish("has landed")
	tm.start(tm.bob) // checks all that out

	// Its .git names another repository, and its files lead outside.
	c.write(".gitattributes", "list merge=union -diff\n*.yml merge=m diff=d\n*.bin filter=f\n")
	c.write(".gitignore", "folder\n")
	c.commit("list", "cyd\n")
	c.write(".git", "gitdir: "+tm.Path(".git")+"\n")
	testkit.NoError(t, os.Symlink(tm.Path("../outside"), filepath.Join(c.root, "folder")),
		os.Symlink(tm.Path("../outside/secret"), filepath.Join(c.root, "link")))
	if diff := c.want("diff", `{}`, "+cyd"); strings.Contains(diff, "marker-secret") {
		t.Errorf("the diff followed a link:\n%s", diff)
	}
	c.want("sync", `{}`, "stopped half way")
	testkit.NoError(t, os.Remove(filepath.Join(c.root, "folder")))
	c.want("sync", `{}`, `These files conflict: ["list"]`)
	c.commit("list", "both\n")
	c.finish("has landed")

	if ran := tm.Read("../ran"); ran != "" || tm.Read("../outside/file") != "" || tm.Read("../outside/secret") == "" {
		t.Errorf("something outside has changed, or these ran:\n%s", ran)
	}
	tm.wantUsersOwnUntouched()
	if testkit.Git(t, tm.Dir, "worktree", "add", "--detach", "../plain", worktree.Integration); tm.Read("../ran") == "" {
		t.Error("plain git runs none of them either, so this proves nothing")
	}
}

func TestInTheSharedCheckoutADiffIsOfTheTicketsCommitsInTheWorkFolder(t *testing.T) {
	tm := newTeam(t)
	tm.Run("--home", tm.ada, "ticket", "create", "Work", "--owner", "bob")
	tm.Run("--home", tm.bob, "ticket", "claim", "1")
	h := connect(t, tm.Machine, tm.bob, "--confined", "--run=1", "--ticket=1", "--commit-in", tm.Dir)
	tm.Write("src/a", "inside\n")
	tm.Write("top", "outside\n")
	h.want("commit", `{"paths":["src","top"],"message":"Work"}`, "Committed")
	h.want("diff", `{}`, `not yet committed: "list"`)
	h.want("sync", `{}`, "unknown tool")
	whole := testkit.Git(t, tm.Dir, "rev-parse", "HEAD")
	h.want("ticket", fmt.Sprintf(`{"action":"finish","number":1,"commit":"%.12s"}`, whole), whole)
	tm.Run("--home", tm.bob, "ticket", "finish", "1", "--commit", "HEAD")
	tm.Dir = tm.Path("src")
	diff := connect(t, tm.Machine, tm.ada, "--confined", "--run=2").want("diff", `{"number":1}`, "+inside")
	if strings.Contains(diff, "+outside") || !strings.Contains(diff, "1 file outside the work folder") {
		t.Errorf("a run in a subfolder was shown:\n%s", diff)
	}
}
