package run

import (
	"encoding/json"
	"fmt"
)

// EventKind says what an Event is.
type EventKind string

// The kinds of event that a Runner emits.
const (
	EventNote    EventKind = "note"   // a line in our own words, for the listener's log too
	EventStdout  EventKind = "stdout" // of a command; a coding agent's output becomes the kinds below
	EventStderr  EventKind = "stderr"
	EventSaid    EventKind = "said"   // one whole message of the model's
	EventCall    EventKind = "call"   // of a tool
	EventResult  EventKind = "result" // of a call
	EventDenied  EventKind = "denied"
	EventSent    EventKind = "sent"    // a message that the relay took
	EventChanged EventKind = "changed" // a file
)

// The tools that every coding agent has under a name of its own. Any other tool keeps its name.
const (
	ToolShell     = "shell"
	ToolRead      = "read"
	ToolSearch    = "search"
	ToolEdit      = "edit"
	ToolWebSearch = "web_search"
)

// Change is what became of a file.
type Change string

// The kinds of change.
const (
	Added    Change = "added"
	Modified Change = "modified"
	Deleted  Change = "deleted"
)

// Event is something that happens during a run, in one form for all runners. A Runner may emit events from any
// goroutine. The listener takes the key and terminal escapes out of each, so a text is emitted whole, never in parts.
type Event struct {
	Kind EventKind `json:"kind"`
	// Text is what was said, printed or sent. For a call it is what the tool was given, for a denial the reason.
	Text string `json:"text,omitempty"`

	// Call is the id that ties a result or a denial to its call.
	Call   string `json:"call,omitempty"`
	Tool   string `json:"tool,omitempty"`
	Failed bool   `json:"failed,omitempty"` // of a result
	// Input is a call's arguments as the model gave them. It is not kept.
	Input json.RawMessage `json:"-"`

	Denial Denial `json:"denial,omitzero"`
	To     string `json:"to,omitempty"` // an @handle, or a conversation's id
	Path   string `json:"path,omitempty"`
	Change Change `json:"change,omitempty"`
}

// Guard is what can deny a run something.
type Guard string

// The guards.
const (
	BySandbox     Guard = "sandbox"
	ByCodingAgent Guard = "coding_agent" // its permissions, or its hooks
	ByReach       Guard = "reach"        // the bridge
)

// Access is what can be denied.
type Access string

// The kinds of access, with what their target is.
const (
	Read    Access = "read"    // a path
	Write   Access = "write"   // a path
	Connect Access = "connect" // a host
	Send    Access = "send"    // an @handle
	Use     Access = "use"     // a tool
)

// Denial is one thing that was kept from a run.
type Denial struct {
	By     Guard  `json:"by"`
	Access Access `json:"access"`
	Target string `json:"target"`
	Flag   string `json:"flag,omitempty"` // that would allow what a sandbox denied; keys have none
}

func (d Denial) String() string {
	why := d.Flag + " would allow it"
	switch {
	case d.By == ByReach:
		why = "that is beyond the run's reach"
	case d.By == ByCodingAgent:
		why = "the coding agent refused it"
	case d.Flag == "":
		why = "no flag allows that, since it holds keys"
	}
	return fmt.Sprintf("denied: %s %s; %s", d.Access, d.Target, why)
}
