package claudecode

import (
	"encoding/json"
	"strings"

	"github.com/agentchat-go/agentchat/listener/run"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// watcher reads a run's events from its standard output, which has them all.
type watcher struct{ emit func(run.Event) }

// Watch implements codingagent.Agent.
func (Agent) Watch(_ *codingagent.Launch, emit func(run.Event)) codingagent.Watcher {
	return watcher{emit}
}

// block is one part of a message.
type block struct {
	Type string `json:"type"`
	Text string `json:"text"`

	// Of a tool_use.
	ID    string          `json:"id"`
	Name  string          `json:"name"`
	Input json.RawMessage `json:"input"`

	// Of a tool_result.
	Call    string              `json:"tool_use_id"`
	Content codingagent.Content `json:"content"`
	IsError bool                `json:"is_error"`
}

type watchedLine struct {
	Type    string `json:"type"`
	Subtype string `json:"subtype"`
	Error   string `json:"error"` // marks a message that is Claude Code's own
	Message struct {
		Content []block `json:"content"`
	} `json:"message"`
	// Edit is set beside the result of a tool that has changed a file.
	Edit struct {
		Type string `json:"type"`
		Path string `json:"filePath"`
	} `json:"tool_use_result"`

	// A refusal has a line of its own. The run's result lists them again, with those that had none.
	Refused  string `json:"tool_use_id"`
	Refusals []struct {
		Call string `json:"tool_use_id"`
	} `json:"permission_denials"`
}

func (w watcher) Read(text []byte) {
	var line watchedLine
	// A field whose type differs is skipped, and the rest is still read.
	_ = json.Unmarshal(text, &line)
	for _, b := range line.Message.Content {
		switch {
		case b.Type == "text" && line.Type == "assistant" && line.Error == "":
			w.emit(run.Event{Kind: run.EventSaid, Text: b.Text})
		case b.Type == "tool_use":
			w.emit(run.Event{Kind: run.EventCall, Call: b.ID, Tool: toolName(b.Name), Input: b.Input})
		case b.Type == "tool_result":
			w.result(b)
		}
	}
	if line.Edit.Path != "" {
		change := run.Modified
		if line.Edit.Type == "create" {
			change = run.Added
		}
		w.emit(run.Event{Kind: run.EventChanged, Path: line.Edit.Path, Change: change})
	}
	if line.Subtype == "permission_denied" {
		w.emit(run.Event{Kind: run.EventDenied, Call: line.Refused})
	}
	for _, refusal := range line.Refusals {
		w.emit(run.Event{Kind: run.EventDenied, Call: refusal.Call})
	}
}

func (w watcher) result(b block) {
	text, isOwn := strings.CutPrefix(string(b.Content), "<tool_use_error>")
	text = strings.TrimSuffix(text, "</tool_use_error>")
	w.emit(run.Event{Kind: run.EventResult, Call: b.Call, Text: text, Failed: b.IsError})
	// That is how a tool which the profile leaves out is refused.
	if isOwn && strings.Contains(text, "No such tool available") {
		w.emit(run.Event{Kind: run.EventDenied, Call: b.Call})
	}
}

func (watcher) Close() {}

func toolName(name string) string {
	switch name {
	case "Bash", "PowerShell":
		return run.ToolShell
	case "Read":
		return run.ToolRead
	case "Glob", "Grep":
		return run.ToolSearch
	case "Edit", "Write", "NotebookEdit":
		return run.ToolEdit
	case "WebSearch":
		return run.ToolWebSearch
	}
	if qualified, isMCP := strings.CutPrefix(name, "mcp__"); isMCP {
		server, tool, _ := strings.Cut(qualified, "__")
		return codingagent.ToolName(server, tool)
	}
	return name
}
