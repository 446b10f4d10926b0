package acp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"

	protocol "github.com/coder/acp-go-sdk"

	"github.com/agentchat-go/agentchat/listener/run"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// A call is one use of a tool, or a change to one, as the coding agent tells it. What it does not tell is zero.
type call struct {
	id      string
	title   string
	kind    protocol.ToolKind
	status  protocol.ToolCallStatus
	input   json.RawMessage
	output  json.RawMessage
	content []protocol.ToolCallContent

	told    bool // its event has been printed
	refused bool
}

func callOf(c *protocol.SessionUpdateToolCall) call {
	return call{
		id: string(c.ToolCallId), title: c.Title, kind: c.Kind, status: c.Status,
		input: c.RawInput, output: c.RawOutput, content: c.Content,
	}
}

func changeOf(c *protocol.SessionToolCallUpdate) call {
	return call{
		id: string(c.ToolCallId), title: given(c.Title), kind: given(c.Kind), status: given(c.Status),
		input: given(c.RawInput), output: given(c.RawOutput), content: given(c.Content),
	}
}

func given[T any](field protocol.Patch[T]) T {
	value, _ := field.Value()
	return value
}

func (c *call) apply(change call) {
	c.title = cmp.Or(change.title, c.title)
	c.kind = cmp.Or(change.kind, c.kind)
	c.status = cmp.Or(change.status, c.status)
	if change.input != nil {
		c.input = change.input
	}
	if change.output != nil {
		c.output = change.output
	}
	if change.content != nil {
		c.content = change.content
	}
}

// hasInput tells a call's arguments from the empty object, or the lone folder, that stands for them while they are written.
func (c *call) hasInput() bool {
	var input map[string]json.RawMessage
	_ = json.Unmarshal(c.input, &input)
	delete(input, "cwd")
	return len(input) > 0
}

// looksOurs decides only whether the gateway's account of a call is the one to show.
func (c *call) looksOurs() bool {
	const name = `^([\w-]*[_-])?` + codingagent.ServerName + `_\w+($|[ (:])`
	return c.kind != protocol.ToolKindExecute && regexp.MustCompile(name).MatchString(c.title)
}

// tool returns the common name of the call's tool, or "".
func (c *call) tool() string {
	switch c.kind {
	case protocol.ToolKindExecute:
		return run.ToolShell
	case protocol.ToolKindRead:
		return run.ToolRead
	case protocol.ToolKindSearch:
		return run.ToolSearch
	case protocol.ToolKindEdit, protocol.ToolKindDelete, protocol.ToolKindMove:
		return run.ToolEdit
	}
	return ""
}

// acts reports whether the call is of a kind that reaches files, programs or the network.
func (c *call) acts() bool { return c.tool() != "" || c.kind == protocol.ToolKindFetch }

// event names a tool by its kind, never by its title, which the model may have written.
func (c *call) event() run.Event {
	event := run.Event{Kind: run.EventCall, Call: c.id, Tool: cmp.Or(c.tool(), string(c.kind), "other"), Input: c.input}
	if c.tool() == "" || !c.hasInput() {
		event.Text = strings.TrimSpace(c.title + " " + string(c.input))
	}
	return event
}

func (c *call) result() run.Event {
	var texts []string
	for _, content := range c.content {
		if content.Content != nil {
			texts = append(texts, textOf(content.Content.Content))
		}
	}
	text := cmp.Or(strings.Join(texts, "\n"), string(c.output))
	return run.Event{Kind: run.EventResult, Call: c.id, Text: text, Failed: c.status == protocol.ToolCallStatusFailed}
}

// findLocked returns the call that a change is to. One that is new is an act of the model's.
func (t *turn) findLocked(change call) *call {
	c := t.calls[change.id]
	if c == nil {
		c = &call{id: change.id}
		t.calls[c.id] = c
		t.actedLocked()
		t.flushLocked()
	}
	c.apply(change)
	return c
}

// callLocked tells of a call once its input is known, which is when it starts, and again when it ends.
// The gateway tells of calls to our tools, and a confined run should have no others.
func (t *turn) callLocked(change call) {
	c, confined := t.findLocked(change), t.launch.Profile.Confined()
	completed := c.status == protocol.ToolCallStatusCompleted
	over := completed || c.status == protocol.ToolCallStatusFailed
	started := over || c.status == protocol.ToolCallStatusInProgress || c.status != "" && c.hasInput()
	switch {
	case confined && over && !c.refused && !t.served.claim(completed):
		t.tellLocked(c)
		if completed && c.acts() {
			t.breachLocked()
		}
	case !confined && started && !c.looksOurs():
		t.tellLocked(c)
	}
	if !over {
		return
	}
	delete(t.calls, c.id)
	if c.told && !c.refused {
		t.out.event(c.result())
	}
}

// served counts the gateway's answers that the coding agent has not yet told of. Neither the title nor the kind
// of a call shows whether it was to one of our tools, since some guess the kind from the tool's name.
type served struct{ results, errors int }

// claim reports whether a call that has ended can be one of them.
func (s *served) claim(completed bool) bool {
	switch {
	case completed && s.results > 0:
		s.results--
	case s.errors > 0: // which some tell as completed
		s.errors--
	default:
		return false
	}
	return true
}

// breachLocked ends a confined run in which a tool of the coding agent's own has worked, as one may that is newer
// than its description. What the tool has found beside the sign-in can then not be sent to a peer.
func (t *turn) breachLocked() {
	facts := t.agent.Facts
	t.breached = true
	t.failLocked("", fmt.Sprintf("%s ran a tool of its own, which profile %s takes away; use version %s, which is "+
		"known to obey", facts.Title, t.launch.Profile, facts.Oldest), "")
	t.cancel()
}

func (t *turn) isBreached() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.breached
}

func (t *turn) tellLocked(c *call) {
	if !c.told {
		c.told = true
		t.out.event(c.event())
	}
}

// refuse tells of a call for which the coding agent is not given permission.
func (t *turn) refuse(asked protocol.ToolCallUpdate) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.findLocked(call{
		id: string(asked.ToolCallId), title: given(asked.Title), kind: given(asked.Kind), input: given(asked.RawInput),
	})
	t.tellLocked(c)
	c.refused = true
	t.cutShort = true
	t.heard = time.Now()
	t.out.event(run.Event{Kind: run.EventDenied, Call: c.id})
}

// began tells of a call that has reached the gateway.
func (t *turn) began(event run.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.findLocked(call{id: event.Call, status: protocol.ToolCallStatusInProgress})
	t.out.event(event)
}

// ended tells of its result.
func (t *turn) ended(event run.Event, refused bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.calls, event.Call)
	t.heard = time.Now()
	if event.Failed {
		t.served.errors++
	} else {
		t.served.results++
	}
	t.out.event(event)
	if refused {
		t.out.event(run.Event{Kind: run.EventDenied, Call: event.Call})
	}
}

// busyLocked reports whether a tool is running.
func (t *turn) busyLocked() bool {
	for _, c := range t.calls {
		if !c.refused {
			return true
		}
	}
	return false
}
