package codingagent

import (
	"strings"

	"github.com/agentchat-go/agentchat/api"
)

// WakeLine starts the turn of an idle session. It has no character that a shell or a host would alter.
const WakeLine = "AgentChat: you have mail. Deal with what the notices list, and leave any other mail alone."

// Kind is what happened in a session, whatever its host calls it.
type Kind string

// The kinds of Event.
const (
	Ignored    Kind = ""
	Start      Kind = "start" // of the session, of a subagent, or of a context after compaction
	Prompt     Kind = "prompt"
	BeforeEdit Kind = "before_edit"
	AfterEdit  Kind = "after_edit"
	AfterTool  Kind = "after_tool" // any other tool
	Asking     Kind = "asking"     // a person is asked for permission
	Stop       Kind = "stop"       // the turn would end
	Halt       Kind = "halt"       // it has ended, and no hook can prolong it
	End        Kind = "end"
)

// Event is one call of a hook. What a model or a peer may have written is only in Files, which stays in the hook's process.
type Event struct {
	Host     Name   `json:"host"`
	Kind     Kind   `json:"kind"`
	Session  string `json:"session"` // the host's id, which fits api.ValidID
	Dir      string `json:"dir"`
	Subagent bool   `json:"subagent,omitempty"`
	// Bypass says whether permissions are switched off. It is nil if the host did not say.
	Bypass     *bool `json:"bypass,omitempty"`
	Compacted  bool  `json:"compacted,omitempty"`  // of a Start: the session goes on as it was
	InTurn     bool  `json:"in_turn,omitempty"`    // of a Start: it comes with a prompt
	Woken      bool  `json:"woken,omitempty"`      // of a Prompt: it is WakeLine
	Opening    bool  `json:"opening,omitempty"`    // of a Prompt: it is OpenLine
	Prolonged  bool  `json:"prolonged,omitempty"`  // of a Stop: a hook has kept this turn going
	OurTool    bool  `json:"our_tool,omitempty"`   // of an AfterTool: it may have changed the tray
	Unwakeable bool  `json:"unwakeable,omitempty"` // of a Halt: only a person can start the next turn

	// Toolless says that the host runs our hooks in this folder, but will not have loaded our server.
	Toolless bool `json:"-"`

	Files  []string `json:"-"` // that an edit writes
	Failed bool     `json:"-"` // of an AfterEdit or AfterTool, if the host tells

	Name       string `json:"-"` // the host's own word for it
	Transcript string `json:"-"` // the file in which the host keeps the session, if it tells
	Context    string `json:"-"` // the id by which it resumes the session, if that is not Session
	AtTerminal bool   `json:"-"` // for the Host's own Audience
}

// Holder returns the session's name on the relay, which with the agent makes a lock's holder.
func (e Event) Holder() string { return api.ProcessSession + string(e.Host) + ":" + e.Session }

// Reply is what a hook tells its host. The zero Reply lets everything be.
type Reply struct {
	// Context is added to the model's, with the authority of the system. It must hold no peer's words.
	Context string `json:"context,omitempty"`
	// Block, unless empty, is the reason to deny an edit, to drop a prompt, or not to stop.
	Block string `json:"block,omitempty"`
	// Warning is shown to the user.
	Warning string `json:"warning,omitempty"`
}

// And returns both replies as one.
func (r Reply) And(other Reply) Reply {
	join := func(first, second string) string { return strings.TrimSpace(first + "\n" + second) }
	return Reply{join(r.Context, other.Context), join(r.Block, other.Block), join(r.Warning, other.Warning)}
}
