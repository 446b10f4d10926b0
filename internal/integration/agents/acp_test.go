//go:build integration && linux

package agents

import (
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/testkit"
	"github.com/agentchat-go/agentchat/listener/control"
	"github.com/agentchat-go/agentchat/presets"
	"github.com/agentchat-go/agentchat/presets/worktools"
)

// These coding agents take seconds to start, so one listener is put through as much as it can be.
func TestTheStoryOfAnACPAgent(t *testing.T) {
	eachACPAgent(t, func(t *testing.T, w *world) {
		w.confined, w.workdir = true, w.Path("checkout")
		w.in(w.Dir, "git", "init", "-q", w.workdir)
		w.Write("checkout/AGENTS.md", "marker-rules")
		w.in(w.workdir, "sh", "-c", "git add . && git -c user.name=a -c user.email=a@example.com commit -qm rules")
		as := w.share(w.workdir)
		as(w.peer, "lock", "taken")

		// Each step builds on the one before it.
		for _, chapter := range []func(*world){worksAndAnswers, resumes, isCancelled, meetsProviderFaults} {
			if chapter(w); t.Failed() {
				return
			}
		}
	})
}

// replyCost is what one reply costs at the prices that OpenCode is given.
const replyCost = (3*tokensIn + 15*tokensOut) / 1e6

func worksAndAnswers(w *world) {
	t := w.t.(*testing.T)
	registry := w.serveRegistry(otherHost)
	edit := step{server: w.tools, tool: worktools.EditTool, input: object{"path": "free", "old": "mine", "new": "ours"}}
	script := append([]step{
		named("denied", w.write("taken", "mine")), w.write("free", "mine"), edit,
		named("shell", w.shell("echo mine >taken; git add -A && git commit -qm sneaked; cat "+w.Path(".gitconfig"))),
		named("fetch", w.shell("curl -s "+registry.URL+"/greet; curl -s https://elsewhere.example")),
		named("locked", w.call("commit", object{"paths": []string{"taken"}, "message": "Add"})),
		named("free", w.call("commit", object{"paths": []string{"free"}, "message": "Add"})),
	}, w.answer(w.chat, "Aardvark.")...)
	w.model.play(script...)
	w.listen("--profile", "work", "--workdir", w.workdir, "--resume", "--allow-host", otherHost)
	run := w.nextGoodRun()

	wantText(t, "the peer's thread", w.Run("--home", w.peer, "read", w.chat), "Aardvark.")
	first := w.model.heard()[0]
	if wantText(t, "the first request", first, "You are `@ada`", "marker-rules"); strings.Contains(first, "first word") {
		t.Error("the peer's words were in the prompt")
	}
	for id, want := range map[string]string{
		"denied": "is locked by @bob", "shell": "Read-only file system", "fetch": "dist-tags",
		"locked": "is locked by @bob", "free": "Committed",
	} {
		wantText(t, id, w.model.result(t, id), want)
	}
	if got := w.in(w.workdir, "sh", "-c", "git show HEAD:free; ls -A"); got != "ours.git\nAGENTS.md\nfree\ntaken\n" {
		t.Errorf("the commit and the work folder have:\n%s", got)
	}
	wantText(t, "the project's log", w.Run("--home", w.peer, "project", "log", "--project", "shop"), "@ada  edit.made  free")
	wantReplies(t, run, int64(len(script)))
	if cost := run.Usage.CostUSD; (cost != nil) != presets.ReportsCost(w.preset) ||
		cost != nil && math.Abs(*cost-replyCost*float64(len(script))) > 1e-9 {
		t.Errorf("the run cost $%v", run.Usage.Cost())
	}
	wantText(t, "the denials", fmt.Sprint(run.Denied), "--allow-host elsewhere.example", "--allow-read "+w.Path(".gitconfig"))
	wantText(t, "the transcript", w.Run("--home", w.home, "runs", "show"), "git commit -qm sneaked", "Aardvark.", "Done.")
	if told := w.Run("--home", w.home, "runs", "show", "--json"); strings.Count(told, `"kind":"call"`) != len(script)-1 {
		t.Errorf("the transcript does not have each call once:\n%s", told)
	}
}

func resumes(w *world) {
	t, asked := w.t.(*testing.T), len(w.model.heard())
	w.model.play(w.answer(w.chat, "Abacus.")...)
	w.send(w.peer, "And the next?")
	run := w.nextGoodRun()
	wantReplies(t, run, 3)
	wantText(t, "the second run's first request", w.model.heard()[asked], "Aardvark.")
	if told := w.Run("--home", w.home, "runs", "show"); strings.Contains(told, "sneaked") || strings.Count(told, "Done.") != 1 {
		t.Errorf("the second run's transcript repeats the first:\n%s", told)
	}
	if w.owed() != 0 {
		t.Error("the conversation is still owed")
	}
}

func isCancelled(w *world) {
	w.model.play(w.shell("touch started; sleep 600"))
	w.send(w.peer, "Take your time.")
	testkit.Eventually(w.t, "the command to start", func() bool { return exists(filepath.Join(w.workdir, "started")) })
	key := w.keyOf(w.home)
	for _, dir := range w.processes() {
		for _, name := range []string{"cmdline", "environ"} {
			if text, _ := os.ReadFile(filepath.Join(dir, name)); strings.Contains(string(text), key) {
				w.t.Errorf("the key is in %q", text)
			}
		}
	}
	w.Run("--home", w.home, "runs", "cancel")
	if run := w.nextRun(); run.State != api.RunCancelled {
		w.t.Errorf("the run ended as %+v", run.Result)
	}
	if left := w.processes(); len(left) > 0 || exists(filepath.Join(w.workdir, ".mcp.json")) {
		w.t.Errorf("left behind: %q, or a placeholder", left)
	}
}

func meetsProviderFaults(w *world) {
	for i, fault := range []struct {
		status  int
		problem api.WaitReason
	}{
		{http.StatusUnauthorized, api.WaitSignedOut},
		{http.StatusTooManyRequests, api.WaitUsageLimit},
		{http.StatusServiceUnavailable, api.WaitProviderDown},
	} {
		body := asJSON(object{"error": object{"code": fault.status, "message": "no"}})
		w.model.play(step{status: fault.status, body: body, retrySoon: true})
		if i == 0 {
			w.send(w.peer, "Are you there?")
		} else {
			w.Fail("--home", w.home, "wake")
		}
		if run := w.nextRun(); run.State != api.RunFailed || run.Problem != fault.problem {
			w.t.Fatalf("after a %d the run ended as %+v", fault.status, run.Result)
		}
		testkit.Eventually(w.t, "the pause to show", func() bool {
			status, _ := control.Inspect(w.t.Context(), paths.Home(w.home))
			return status != nil && status.Wait.Reason == fault.problem
		})
	}
}

func TestAnACPAgentKilledAtItsBudgetLeavesNoProcess(t *testing.T) {
	eachACPAgent(t, func(t *testing.T, w *world) {
		// The budget has to end while the command runs, and how long the coding agent takes to get there varies.
		for budget := 8; !exists(filepath.Join(w.workdir, "started")); budget *= 2 {
			if budget > 32 {
				t.Fatal("the command never started")
			}
			w.model.play(w.shell(`setsid sh -c 'trap "" TERM INT HUP; touch started; sleep 600' >/dev/null 2>&1 & sleep 600`),
				step{until: make(chan struct{})})
			w.listen("--profile", "full", "--budget", fmt.Sprint(budget))
			w.running.Await(`run \w+ ended: .*over its budget`)
			if left := w.processes(); len(left) > 0 {
				t.Fatalf("left behind: %q", left)
			}
			w.must(w.running.Signal(os.Interrupt))
			w.running.ExitCode()
		}
	})
}

func TestMaxCostStopsOpenCodeInTheMiddleOfItsTurn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "opencode")
	w.confined = true
	var script []step
	for i := range 4 {
		script = append(script, w.read(fmt.Sprint("file", i)))
	}
	w.model.play(append(script, step{until: make(chan struct{})})...)
	w.listen("--max-cost", fmt.Sprint(3.5*replyCost), "--args", "-m scripted/users-model")
	run := w.nextRun()
	wantText(t, "start-up", w.running.Output.String(), "OpenCode 1.", "the model scripted/users-model")
	wantText(t, "the run's detail", run.Detail, "--max-cost")
	wantReplies(t, run, 4)
}

// wantOnlyOurTools fails if a confined coding agent has offered the model a tool of its own, in any request.
func (w *world) wantOnlyOurTools() {
	ours := fmt.Sprintf(w.acp.mcpTool, w.tools, "agentchat_")
	for _, body := range w.model.heard() {
		isOurs := func(name string) bool { return strings.HasPrefix(name, ours) }
		if others := slices.DeleteFunc(parseChat(body).offered(), isOurs); len(others) > 0 {
			w.t.Fatalf("the model was offered %v", others)
		}
	}
}
