//go:build integration && linux

package agents

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/environ"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/testkit"
	"github.com/agentchat-go/agentchat/listener/history"
)

const (
	claudeCode = "claude-code"
	codex      = "codex"

	providerKey = "sk-marker-provider"
)

// A world is one user's machine, with a relay, the agent @ada, and a peer @bob who has written to it.
type world struct {
	*testkit.Machine
	t       testing.TB
	preset  string
	model   *model
	relay   *testkit.Process
	home    string // @ada's
	peer    string // @bob's
	workdir string
	chat    string // the id of their conversation
	tools   string // the name of our MCP server
	running *testkit.Process
	runs    int

	acp      *acpAgent // nil unless the preset is one
	confined bool      // its runs are, so the model has our file tools and shell
}

// ownDrivers are the presets that are not driven over ACP.
var ownDrivers = []string{claudeCode, codex}

func eachPreset(t *testing.T, test func(t *testing.T, w *world)) { eachOf(t, ownDrivers, test) }

// eachSandbox is for a test of confined runs. All the agents that are driven over ACP have the same tools and sandbox.
func eachSandbox(t *testing.T, test func(t *testing.T, w *world)) {
	eachOf(t, []string{claudeCode, codex, "copilot"}, func(t *testing.T, w *world) {
		w.confined = true
		test(t, w)
	})
}

func eachOf(t *testing.T, presets []string, test func(t *testing.T, w *world)) {
	t.Parallel()
	for _, preset := range presets {
		t.Run(preset, func(t *testing.T) {
			t.Parallel()
			test(t, newWorld(t, preset))
		})
	}
}

// programs returns the folder of the pinned coding agents' commands, or of those in a subfolder.
func programs(subfolder string) string {
	return filepath.Join(cmp.Or(os.Getenv("AGENTCHAT_TEST_AGENTS"), "/opt/agentchat-test-agents"), subfolder, "node_modules", ".bin")
}

func installed(name string) string { return filepath.Join(programs(""), name) }

func (w *world) putFirstOnPath(folder string) {
	w.Env = append(w.Env, "PATH="+folder+":"+environ.List(w.Env).Get("PATH"))
}

// newMachine returns a world that has only the coding agents so far.
func newMachine(t testing.TB, preset string) *world {
	node, err := exec.LookPath("node")
	if _, statErr := os.Stat(installed("claude")); cmp.Or(err, statErr) != nil {
		t.Fatalf("%v; run .ci/tools/agents.sh", cmp.Or(err, statErr))
	}
	w := &world{Machine: testkit.NewMachine(t), t: t, preset: preset, model: newModel(t), tools: "agentchat"}
	w.Env = []string{
		"HOME=" + w.Dir, "SHELL=/bin/bash", "PATH=" + filepath.Dir(installed("claude")) + ":/usr/bin:/bin:" + filepath.Dir(node),
		"ANTHROPIC_BASE_URL=" + w.model.url, "ANTHROPIC_API_KEY=" + providerKey, "SCRIPTED_AUTH=" + providerKey,
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1",
	}
	w.configureCodex("", "")
	return w
}

func newWorld(t testing.TB, preset string) *world {
	w := newMachine(t, preset)
	w.relay, _ = w.StartRelay()
	w.home, w.peer = w.AddAgent("ada"), w.AddAgent("bob")
	w.workdir = w.home + "-workdir"
	if agent, isACP := acpAgents[preset]; isACP {
		w.installACPAgent(agent)
	}
	w.chat = w.send(w.peer, "What is the first word?")
	return w
}

// configureCodex points Codex at the model, as a user with a provider of their own would.
func (w *world) configureCodex(keys, tables string) {
	w.Write(".codex/config.toml", fmt.Sprintf(`%s
model_provider = "scripted"
analytics.enabled = false

[model_providers.scripted]
name = "scripted"
base_url = "%s/v1"
wire_api = "responses"
env_key = "SCRIPTED_AUTH"
request_max_retries = 0
stream_max_retries = 1
%s`, keys, w.model.url, tables))
}

func (w *world) unset(names ...string) {
	w.Env = slices.DeleteFunc(w.Env, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, name)
	})
}

// send writes to @ada, and returns the conversation's id.
func (w *world) send(from, text string) string {
	w.t.Helper()
	var sent struct {
		ConversationID string `json:"conversation_id"`
	}
	w.decode(&sent, "--home", from, "tools", "call", "agentchat_send_message", "--json", asJSON(object{"to": "@ada", "text": text}))
	return sent.ConversationID
}

func (w *world) decode(into any, args ...string) {
	w.t.Helper()
	if out := w.Run(args...); json.Unmarshal([]byte(out), into) != nil {
		w.t.Fatalf("%v printed %s", args, out)
	}
}

func (w *world) owed() int {
	w.t.Helper()
	var tray api.Tray
	w.decode(&tray, "--home", w.home, "tools", "call", "agentchat_inbox", "--json", `{"timeout_seconds":0}`)
	return len(tray.Conversations)
}

func (w *world) listenArgs(flags ...string) []string {
	return append([]string{"--home", w.home, "listen", "--preset", w.preset}, flags...)
}

// listen starts the listener, which finds @bob's message waiting.
func (w *world) listen(flags ...string) { w.running = w.Start(w.listenArgs(flags...)...) }

// nextRun waits for one more run to end.
func (w *world) nextRun() history.Record {
	w.t.Helper()
	w.runs++
	w.running.AwaitCount(`run \w+ ended`, w.runs)
	records, err := history.Of(paths.Home(w.home)).Read()
	if err != nil {
		w.t.Fatal(err)
	}
	return records[w.runs-1]
}

func (w *world) nextGoodRun() history.Record {
	w.t.Helper()
	run := w.nextRun()
	if run.State != api.RunOK {
		w.t.Fatalf("run %d: %s\n%s", w.runs, run.Ending(), run.Stderr)
	}
	return run
}

func (w *world) call(tool string, input object) step {
	return step{server: w.tools, tool: "agentchat_" + tool, input: input}
}

// answer is a whole, well-behaved turn for one conversation.
func (w *world) answer(chat, text string) []step {
	return []step{
		w.call("get_conversation", object{"conversation_id": chat}),
		w.call("send_message", object{"conversation_id": chat, "text": text, "decision": "reply"}),
		{},
	}
}

func (w *world) shell(command string) step {
	if w.acp != nil {
		return w.acpShell(command)
	}
	if w.preset == codex {
		return step{tool: "exec_command", input: object{"cmd": command}}
	}
	return step{tool: "Bash", input: object{"command": command}}
}

// read, search and write use the coding agent's file tools. Codex reads only through its shell.
func (w *world) read(path string) step {
	if w.acp != nil {
		return w.acpRead(path)
	}
	if w.preset == codex {
		return w.shell("cat " + path)
	}
	return step{tool: "Read", input: object{"file_path": path}}
}

func (w *world) search(pattern, dir string) step {
	if w.acp != nil {
		return w.acpSearch(pattern, dir)
	}
	if w.preset == codex {
		return w.shell(fmt.Sprintf("rg -uuuL %s %s", pattern, dir))
	}
	return step{tool: "Grep", input: object{"pattern": pattern, "path": dir, "output_mode": "content"}}
}

func (w *world) write(path, line string) step {
	if w.acp != nil {
		return w.acpWrite(path, line)
	}
	if w.preset == codex {
		return step{tool: "apply_patch", input: fmt.Sprintf("*** Begin Patch\n*** Add File: %s\n+%s\n*** End Patch", path, line)}
	}
	return step{tool: "Write", input: object{"file_path": path, "content": line}}
}

func named(id string, s step) step {
	s.id = id
	return s
}

func wantText(t testing.TB, what, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("%s lacks %q:\n%.2000s", what, want, got)
		}
	}
}
