package hooks

import (
	"encoding/json"
	"io"
	"strings"
)

// Answer is what a hook tells its host. The zero Answer lets everything be.
type Answer struct {
	// Context is added to the model's, with the authority of the system. It must hold no peer's words.
	Context string `json:"context,omitempty"`
	// Block, unless empty, is the reason to deny an edit, to drop a prompt, or not to stop.
	Block string `json:"block,omitempty"`
	// Warning is shown to the user.
	Warning string `json:"warning,omitempty"`
}

// and returns both answers as one.
func (a Answer) and(b Answer) Answer {
	join := func(first, second string) string { return strings.TrimSpace(first + "\n" + second) }
	return Answer{join(a.Context, b.Context), join(a.Block, b.Block), join(a.Warning, b.Warning)}
}

// Write writes the answer to an event in the form that both hosts read.
func (a Answer) Write(stdout io.Writer, e Event) error {
	if a == (Answer{}) {
		return nil
	}
	type specific struct {
		Event    string `json:"hookEventName"`
		Context  string `json:"additionalContext,omitempty"`
		Decision string `json:"permissionDecision,omitempty"`
		Reason   string `json:"permissionDecisionReason,omitempty"`
	}
	output := struct {
		Specific *specific `json:"hookSpecificOutput,omitempty"`
		Decision string    `json:"decision,omitempty"`
		Reason   string    `json:"reason,omitempty"`
		Warning  string    `json:"systemMessage,omitempty"`
	}{Warning: a.Warning}
	switch {
	case a.Block != "" && e.Kind == BeforeEdit:
		output.Specific = &specific{Event: e.name, Decision: "deny", Reason: a.Block}
	case a.Block != "":
		output.Decision, output.Reason = "block", a.Block
	case a.Context != "":
		output.Specific = &specific{Event: e.name, Context: a.Context}
	}
	return json.NewEncoder(stdout).Encode(output)
}
