package codex

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/listener/run"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// rollout turns the lines of a thread's file into events.
//
// A call of the model's is there with the output that the model was given. If the tool got as far as running, there is
// also a completed item with the same id, which says more. A call that a script makes has only such an item.
type rollout struct {
	since time.Time // earlier lines are those of the runs that this one resumes
	emit  func(run.Event)
	// awaited has each call so far, and whether its result is still to come.
	awaited map[string]bool
}

func newRollout(since time.Time, emit func(run.Event)) rollout {
	return rollout{since: since.Truncate(time.Millisecond), emit: emit, awaited: map[string]bool{}}
}

type payload struct {
	Type string `json:"type"`

	Role    string              `json:"role"`
	Content codingagent.Content `json:"content"`

	Call      string              `json:"call_id"`
	Namespace string              `json:"namespace"`
	Name      string              `json:"name"`
	Arguments string              `json:"arguments"` // as JSON
	Input     string              `json:"input"`     // of a tool that takes free text
	Output    codingagent.Content `json:"output"`
	Action    json.RawMessage     `json:"action"` // of a web search

	Item item `json:"item"`
}

type item struct {
	Type   string `json:"type"`
	ID     string `json:"id"`
	Status string `json:"status"`

	Command  []string `json:"command"`
	Output   string   `json:"aggregated_output"`
	ExitCode int      `json:"exit_code"`

	Server    string          `json:"server"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	Result    struct {
		Content codingagent.Content `json:"content"`
	} `json:"result"`
	Error struct {
		Message string `json:"message"`
	} `json:"error"`

	Changes map[string]struct {
		Type    string `json:"type"`
		MovedTo string `json:"move_path"`
	} `json:"changes"`
	Stdout string `json:"stdout"`
	Stderr string `json:"stderr"`
}

func (r rollout) read(text []byte) {
	var line struct {
		At      time.Time `json:"timestamp"`
		Payload payload   `json:"payload"`
	}
	// A field whose type differs is skipped, and the rest is still read.
	if _ = json.Unmarshal(text, &line); line.At.Before(r.since) {
		return
	}
	switch p := line.Payload; p.Type {
	case "message":
		if p.Role == "assistant" {
			r.emit(run.Event{Kind: run.EventSaid, Text: string(p.Content)})
		}
	case "function_call":
		r.call(run.Event{Call: p.Call, Tool: toolName(p.Namespace, p.Name), Input: json.RawMessage(p.Arguments)})
	case "custom_tool_call":
		r.call(freeFormCall(p))
	case "web_search_call":
		r.emit(run.Event{Kind: run.EventCall, Tool: run.ToolWebSearch, Input: p.Action})
	case "function_call_output", "custom_tool_call_output":
		r.output(p.Call, string(p.Output))
	case "item_completed":
		r.completed(p.Item)
	}
}

func freeFormCall(p payload) run.Event {
	if p.Name == editTool {
		return editCall(p.Call, patchPaths(p.Input))
	}
	return run.Event{Call: p.Call, Tool: toolName(p.Namespace, p.Name), Text: p.Input}
}

func editCall(id string, paths []string) run.Event {
	input, _ := json.Marshal(struct {
		Path string `json:"path"`
	}{append(paths, "")[0]})
	return run.Event{Call: id, Tool: run.ToolEdit, Text: strings.Join(paths, ", "), Input: input}
}

func toolName(namespace, name string) string {
	if server, isMCP := strings.CutPrefix(namespace, "mcp__"); isMCP {
		return codingagent.ToolName(server, name)
	}
	switch name {
	case "exec_command", "shell", "shell_command":
		return run.ToolShell
	case "exec":
		return "script"
	}
	return name
}

// call emits a call, unless it is known already.
func (r rollout) call(event run.Event) {
	if _, known := r.awaited[event.Call]; !known {
		r.awaited[event.Call] = true
		event.Kind = run.EventCall
		r.emit(event)
	}
}

func (r rollout) result(call, text string, failed bool) {
	r.awaited[call] = false
	r.emit(run.Event{Kind: run.EventResult, Call: call, Text: text, Failed: failed})
}

// output takes in what the model was told of a call. Unless the tool never ran, a header comes before "Output:".
func (r rollout) output(call, text string) {
	if !r.awaited[call] {
		return
	}
	if isRefusal(text) {
		r.result(call, text, true)
		r.emit(run.Event{Kind: run.EventDenied, Call: call})
		return
	}
	header, body, ran := strings.Cut(text, "\nOutput:\n")
	if !ran {
		r.result(call, text, strings.Contains(firstLineOf(text), "failed"))
		return
	}
	if strings.Contains(header, "Process running") {
		body = strings.TrimSpace(body + "\n(still running)")
	}
	var code int
	if _, status, exited := strings.Cut(header, "Process exited with code "); exited {
		_, _ = fmt.Sscan(status, &code)
	}
	r.result(call, withExitCode(body, code), code != 0 || strings.HasPrefix(header, "Script failed"))
}

func firstLineOf(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// isRefusal goes by Codex's words, since it gives a refusal no code.
func isRefusal(output string) bool {
	// A refusal ends the script that made the call.
	if _, cause, found := strings.Cut(output, "Script error:\n"); found && strings.HasPrefix(output, "Script failed") {
		output = cause
	}
	opening := strings.ToLower(firstLineOf(output))
	return slices.ContainsFunc([]string{
		"rejected", "unsupported call", "unsupported custom tool call", "blocked by", "approval policy is",
	}, func(phrase string) bool { return strings.Contains(opening, phrase) })
}

func withExitCode(output string, code int) string {
	if code == 0 {
		return output
	}
	return fmt.Sprintf("Exit code %d\n%s", code, output)
}

func (r rollout) completed(it item) {
	failed := it.Status != "completed"
	switch it.Type {
	case "CommandExecution":
		// The last word is the script that a shell was given.
		r.call(run.Event{Call: it.ID, Tool: run.ToolShell, Text: strings.Join(it.Command[max(0, len(it.Command)-1):], "")})
		r.result(it.ID, withExitCode(it.Output, it.ExitCode), failed)
	case "McpToolCall":
		r.call(run.Event{Call: it.ID, Tool: codingagent.ToolName(it.Server, it.Tool), Input: it.Arguments})
		r.result(it.ID, cmp.Or(string(it.Result.Content), it.Error.Message), failed)
	case "FileChange":
		r.call(editCall(it.ID, slices.Sorted(maps.Keys(it.Changes))))
		r.result(it.ID, it.Stdout+it.Stderr, failed)
		if !failed {
			r.changed(it)
		}
	}
	if it.Status == "declined" {
		r.emit(run.Event{Kind: run.EventDenied, Call: it.ID})
	}
}

func (r rollout) changed(it item) {
	emit := func(path string, change run.Change) {
		r.emit(run.Event{Kind: run.EventChanged, Path: path, Change: change})
	}
	for _, path := range slices.Sorted(maps.Keys(it.Changes)) {
		switch change := it.Changes[path]; {
		case change.Type == "add":
			emit(path, run.Added)
		case change.Type == "delete":
			emit(path, run.Deleted)
		case change.MovedTo != "":
			emit(path, run.Deleted)
			emit(change.MovedTo, run.Added)
		default:
			emit(path, run.Modified)
		}
	}
}
