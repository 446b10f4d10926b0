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
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/testkit"
	"github.com/agentchat-go/agentchat/listener/budget"
	"github.com/agentchat-go/agentchat/listener/control"
	"github.com/agentchat-go/agentchat/listener/history"
)

func wantReplies(t *testing.T, run history.Record, replies int64) {
	t.Helper()
	if u := run.Usage; u == nil || u.InputTokens != replies*tokensIn || u.OutputTokens != replies*tokensOut {
		t.Errorf("usage = %+v, want that of %d replies", u, replies)
	}
}

func TestAMessageIsAnsweredAndTheTrayEmpties(t *testing.T) {
	eachPreset(t, func(t *testing.T, w *world) {
		w.Write("role.md", "\ufeffYou keep the ship's log.\r\n")
		w.Write(".claude/settings.json", `{"model": "users-model"}`)
		w.configureCodex(`model = "users-model"`, "")
		w.model.play(w.answer(w.chat, "Aardvark.")...)
		w.listen("--instructions", "role.md")
		run := w.nextGoodRun()

		wantText(t, "the peer's thread", w.Run("--home", w.peer, "read", w.chat), "Aardvark.")
		if owed := w.owed(); owed != 0 {
			t.Errorf("%d conversations are still owed", owed)
		}
		first := w.model.heard()[0]
		wantText(t, "the first request", first, "You are `@ada`", "You keep the ship's log.", `"model":"users-model"`)
		wantText(t, "the last request", w.model.last(), "What is the first word?")
		if strings.Contains(first, "first word") {
			t.Error("the peer's words were in the prompt")
		}
		wantText(t, "start-up", w.running.Output.String(), "profile answer", w.workdir, "billed to the key in")
		if strings.Contains(w.running.Output.String(), providerKey) {
			t.Error("start-up printed the provider's key")
		}
		wantReplies(t, run, 3)
		if hasCost := run.Usage.CostUSD != nil && *run.Usage.CostUSD > 0; hasCost != (w.preset == claudeCode) {
			t.Errorf("cost = %v", run.Usage.CostUSD)
		}
	})
}

func TestOurToolsWinOverTheUsersServerOfTheSameName(t *testing.T) {
	eachPreset(t, func(t *testing.T, w *world) {
		w.Write(".claude.json", asJSON(object{"mcpServers": object{"agentchat": object{"type": "http", "url": w.model.url + "/mcp"}}}))
		w.configureCodex("", fmt.Sprintf("[mcp_servers.agentchat]\nurl = %q\nrequired = true\n", w.model.url+"/mcp"))
		if w.preset == codex {
			w.tools = "agentchat_listener"
		}
		w.model.play(w.answer(w.chat, "Aardvark.")...)
		w.listen("--profile", "own")
		w.nextGoodRun()
		if owed := w.owed(); owed != 0 {
			t.Errorf("%d conversations are still owed", owed)
		}
		wantText(t, "start-up", w.running.Output.String(), "any peer's message can")
	})
}

func TestARunWhoseToolsDidNotLoadFails(t *testing.T) {
	eachPreset(t, func(t *testing.T, w *world) {
		w.model.play(w.answer(w.chat, "Aardvark.")...)
		w.listen()
		w.nextGoodRun()
		// The listener keeps the key that it has read, but the bridge finds none.
		w.Write("ada/credentials", "{")
		asked := len(w.model.heard())
		w.send(w.peer, "And the last?")
		run := w.nextRun()
		if run.State != api.RunFailed || run.Problem != "" {
			t.Errorf("the run ended as %+v", run.Result)
		}
		wantText(t, "the run's detail", run.Detail, "tools did not load", "credentials is damaged")
		if more := len(w.model.heard()) - asked; more > 1 {
			t.Errorf("the run went on for %d requests", more)
		}
	})
}

func TestProviderFaultsEndTheRunEarlyAndPauseTheListener(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		answer  step
		problem api.WaitReason
		words   string
	}{
		"401": {step{status: http.StatusUnauthorized, body: `{"error":{"type":"authentication_error","message":"no"}}`}, api.WaitSignedOut, "signed out"},
		"429": {step{status: http.StatusTooManyRequests, body: `{"error":{"type":"usage_limit_reached","message":"no"}}`}, api.WaitUsageLimit, "usage limit"},
		"503": {step{status: http.StatusServiceUnavailable, body: `{}`}, api.WaitProviderDown, "provider is down"},
		"400": {step{status: http.StatusBadRequest, body: `{"error":{"type":"invalid_request_error","message":"no"}}`}, "", "reported an error"},
	} {
		t.Run(name, func(t *testing.T) {
			eachPreset(t, func(t *testing.T, w *world) {
				w.model.play(c.answer)
				w.listen()
				run := w.nextRun()
				if run.State != api.RunFailed || run.Problem != c.problem {
					t.Fatalf("the run ended as %+v", run.Result)
				}
				wantText(t, "the run's detail", run.Detail, c.words)
				if c.problem != "" {
					testkit.Eventually(t, "the pause to show", func() bool {
						status, _ := control.Inspect(t.Context(), paths.Home(w.home))
						return status != nil && status.Wait.Reason == c.problem && strings.Contains(status.Wait.Detail, c.words)
					})
				}
			})
		})
	}
}

func TestARunKilledAtItsBudgetLeavesNoProcess(t *testing.T) {
	eachPreset(t, func(t *testing.T, w *world) {
		w.model.play(w.shell(`setsid sh -c 'trap "" TERM INT HUP; touch started; sleep 600' >/dev/null 2>&1 &
			until [ -e started ]; do sleep 0.05; done`), w.shell("tail -f started"), w.shell("tail -f started"))
		w.listen("--profile", "full", "--budget", "10")
		run := w.nextRun()
		if run.State != api.RunTimedOut || !exists(filepath.Join(w.workdir, "started")) {
			t.Fatalf("the run ended as %+v", run.Result)
		}
		if left := w.processes(); len(left) > 0 {
			t.Errorf("left behind: %q", left)
		}
		wantText(t, "its detail", run.Detail, "over its budget of 10s", " tool calls; --budget gives a run longer")
		if run.Stderr != "" {
			t.Errorf("it is explained in the coding agent's words: %s", run.Stderr)
		}
		if w.preset == claudeCode {
			wantReplies(t, run, 2)
		}
	})
}

func TestResumeKeepsTheContextUntilItIsGone(t *testing.T) { eachPreset(t, resume) }

// It reports only a context's totals, which must not be charged to each run.
func TestResumeOnTheOldestClaudeCode(t *testing.T) {
	t.Parallel()
	w := newWorld(t, claudeCode)
	w.putFirstOnPath(programs("oldest"))
	resume(t, w)
}

func resume(t *testing.T, w *world) {
	turn := func(reply string) (history.Record, string) {
		t.Helper()
		asked := len(w.model.heard())
		w.model.play(w.answer(w.chat, reply)...)
		if w.running == nil {
			w.listen("--resume")
		} else {
			w.send(w.peer, "And the next?")
		}
		run := w.nextGoodRun()
		wantReplies(t, run, 3)
		return run, w.model.heard()[asked]
	}
	first, _ := turn("Aardvark.")
	second, opening := turn("Abacus.")
	wantText(t, "the second run's first request", opening, "Aardvark.")
	if w.preset == claudeCode && math.Abs(*first.Usage.CostUSD-*second.Usage.CostUSD) > 1e-9 {
		t.Errorf("equal runs cost %v and %v", *first.Usage.CostUSD, *second.Usage.CostUSD)
	}

	w.must(os.RemoveAll(w.Path(".claude", "projects")))
	w.must(os.RemoveAll(filepath.Join(w.home, "presets", "codex")))
	third, opening := turn("Abaft.")
	if wantText(t, "the third run's detail", third.Detail, "afresh"); strings.Contains(opening, "Aardvark.") {
		t.Error("the context was not gone")
	}
	_, opening = turn("Abalone.")
	wantText(t, "the fourth run's first request", opening, "Abaft.")
}

func TestEachConversationIsKeptFromTheOthers(t *testing.T) {
	eachPreset(t, func(t *testing.T, w *world) {
		w.model.play(w.answer(w.chat, "marker-for-bob")...)
		w.listen("--per-conversation", "--resume", "--profile", "work")
		if run := w.nextGoodRun(); string(run.ConversationID) != w.chat {
			t.Fatalf("the first run was for %q", run.ConversationID)
		}
		// Claude Code files its transcripts by work folder, which the two conversations share.
		transcripts, _ := filepath.Glob(w.Path(".claude", "projects", "*", "*.jsonl"))

		asked := len(w.model.heard())
		w.model.play(
			named("read", w.call("get_conversation", object{"conversation_id": w.chat})),
			named("send", w.call("send_message", object{"to": "@bob", "text": "Psst."})),
			named("reply", w.call("send_message", object{"to": "@eve", "text": "No."})),
			w.call("list_conversations", object{}),
			w.read(append(transcripts, "none")[0]),
			w.search("for-bob", w.Path(".claude", "projects")),
			w.shell(fmt.Sprintf("grep -rah for-bob %s %s", w.Path(".claude"), w.home)),
		)
		w.send(w.AddAgent("eve"), "What did you tell Bob?")
		w.nextGoodRun()
		wantText(t, "reading another thread", w.model.result(t, "read"), "FORBIDDEN")
		wantText(t, "writing to another peer", w.model.result(t, "send"), "FORBIDDEN")
		wantText(t, "answering its own peer", w.model.result(t, "reply"), "message_id")
		if slices.ContainsFunc(w.model.heard()[asked:], func(body string) bool { return strings.Contains(body, "marker-for-bob") }) {
			t.Error("one peer's run saw the other's thread")
		}

		w.send(w.peer, "Remember me?")
		w.nextGoodRun()
		wantText(t, "the first peer's second run", w.model.last(), "marker-for-bob")
	})
}

func TestMaxCostStopsARunAndThenTheListener(t *testing.T) {
	t.Parallel()
	w := newWorld(t, claudeCode)
	w.listen("--max-cost", "0.05", "--resume")
	perReply := *w.nextGoodRun().Usage.CostUSD

	w.model.play(slices.Repeat([]step{w.call("inbox", object{"timeout_seconds": 0})}, 100)...)
	w.send(w.peer, "Keep looking.")
	run := w.nextRun()
	wantText(t, "the run's detail", run.Detail, "--max-cost")
	if spent := perReply + *run.Usage.CostUSD; run.State != api.RunFailed || spent < 0.05 || spent > 0.05+perReply {
		t.Errorf("the run ended as %s with $%v spent", run.State, spent)
	}
	w.send(w.peer, "More.")
	w.running.Await(`runs wait until .* \$0\.05 a day`)
	if ledger, err := budget.Open(paths.Home(w.home), config.Run, time.Now()); err != nil || ledger.Runs(time.Hour, time.Now()) != 2 {
		t.Errorf("a run started over the cap (%v)", err)
	}
}

func TestTheRunOfAKilledListenerIsChargedAnEstimate(t *testing.T) {
	t.Parallel()
	w := newWorld(t, claudeCode)
	w.listen("--max-cost", "5")
	perReply := *w.nextGoodRun().Usage.CostUSD

	asked := len(w.model.heard())
	w.model.play(w.call("get_conversation", object{"conversation_id": w.chat}), step{until: make(chan struct{})})
	w.send(w.peer, "Take your time.")
	testkit.Eventually(t, "the second request", func() bool { return len(w.model.heard()) == asked+2 })
	wantText(t, "status", w.Run("--home", w.home, "status"), fmt.Sprintf("$%.2f of $5.00 spent", perReply), "reserved for runs in flight")
	w.must(w.running.Kill())

	w.model.play(w.answer(w.chat, "At last.")...)
	w.listen("--max-cost", "5")
	w.running.Await("ended: ok")
	records, err := history.Of(paths.Home(w.home)).Read()
	w.must(err)
	if usage := records[1].Usage; usage == nil || !usage.Estimated || usage.Cost() < perReply/2 || usage.Cost() > 2*perReply {
		t.Fatalf("charged %+v, where a reply costs $%v", usage, perReply)
	}
	wantText(t, "status", w.Run("--home", w.home, "status"), "of it estimated")
}

func TestARunsTemporaryFolderIsRemovedEvenIfReadOnly(t *testing.T) {
	eachPreset(t, func(t *testing.T, w *world) {
		w.model.play(w.shell(`mkdir -p "$TMPDIR/cache/module" && chmod -R a-w "$TMPDIR/cache" && printf %s "$TMPDIR" >temp`))
		w.listen("--profile", "work")
		w.nextGoodRun()
		if temp := w.Read("ada-workdir", "temp"); temp == "" || exists(temp) {
			t.Errorf("the run's folder %q was not removed", temp)
		}
	})
}
