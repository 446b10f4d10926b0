package codingagent

import (
	"context"
	"io"
	"time"

	"github.com/agentchat-go/agentchat/internal/proc"
)

// A Host is a coding agent whose open sessions can run our hooks.
type Host interface {
	Facts() Facts

	// ReadEvent reads a hook's standard input. An event that means nothing to us is Ignored, and no error.
	ReadEvent(stdin io.Reader) (Event, error)
	// WriteReply writes a hook's standard output.
	WriteReply(stdout io.Writer, e Event, r Reply) error
	// Audience tells, in a hook's process, who has the event's session open.
	Audience(e Event) Audience
	// Controls returns the ways to watch and wake a session from outside its hooks.
	Controls(s Session) Controls
}

// A SettingsHost takes hooks as entries in its settings files.
type SettingsHost interface {
	Host
	// Settings says where the hooks and the MCP server go. A session in place.Root loads the first.
	Settings(scope Scope, place Place) ([]Settings, error)
	// Loading says whether a session in place.Root would load what is in settings.
	Loading(settings Settings, place Place) Loading
	// Hooks returns our entries for the hooks file, by event. Each runs command.
	Hooks(command []string) map[string]HookGroup
}

// A PluginHost takes one file of ours, which runs the hooks and registers the MCP server.
type PluginHost interface {
	Host
	PluginFile(scope Scope, place Place) string
	// Plugin returns the file's text, given the commands of the hook and the server.
	Plugin(hook, server []string) []byte
	// PluginCommands reads those back. A file that is not ours has none.
	PluginCommands(plugin []byte) (hook, server []string)
	// WakeAdvice says what it takes for mail to wake its sessions.
	WakeAdvice() string
}

// Audience is who has a session open.
type Audience string

// The audiences.
const (
	// Script is whatever is not known to be a person. It may have a job of its own, which mail would spoil.
	Script Audience = "script"
	// Terminal is a person at the host's terminal program.
	Terminal Audience = "terminal"
	// App is a person in an editor or an app.
	App Audience = "app"
)

// Session is an open session.
type Session struct {
	ID       string
	Dir      string
	PID      int // the host's
	Audience Audience
}

// Controls are what a host offers for one session. Each is nil if the host has no need of it.
type Controls struct {
	// Wake starts a turn with WakeLine. Without it, a hook that waits in the background does that.
	Wake func(ctx context.Context) error
	// Terminals returns the programs that may be showing a session which can outlive them.
	Terminals func() []proc.Info
	// IdleSince returns when the session fell idle, or zero, for turns that end without a hook.
	IdleSince func() time.Time
}
