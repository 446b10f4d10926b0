package codingagent

import "github.com/agentchat-go/agentchat/presets/hostfile"

// Scope says which of a host's sessions get the hooks.
type Scope string

// The scopes.
const (
	Project Scope = "project"
	User    Scope = "user"
)

// Place is a project's folders. Their paths hold no links, and are empty outside any project.
type Place struct {
	// Root is the checkout, or else the folder, that a command was given in.
	Root string
	// Main is the checkout that Root is a worktree of, or else Root.
	Main string
	// Repository is Main, or the bare repository that stands in its place.
	Repository string
	// Checkouts lists Main, Root and the other worktrees.
	Checkouts []string
}

// Settings are a pair of a host's files: one for the hooks, and one for the server whose tools they name.
type Settings struct {
	HooksFile   string
	ServersFile string
	// ReadServers opens the file that lists MCP servers.
	ReadServers func(path string) (ServerList, error)
	// Permissions are the strings that lists in HooksFile need for our tools, by the list's path with slashes.
	Permissions map[string][]string
	// Unwanted says that ours do not belong here. They are only looked for, and taken out.
	Unwanted bool
}

// Loading is what a host makes of our hooks and server, once they are in its files.
type Loading struct {
	// Obstacle names a setting that switches either off, and how to mend that.
	Obstacle string
	// Pending names what the host will first ask its user for.
	Pending string
}

// ServerList is where a host lists its MCP servers. In its methods, theirs names what was there before us.
type ServerList interface {
	// Has reports whether a server has our name.
	Has() bool
	// LooksOurs reports whether that server is as Put writes it.
	LooksOurs() bool
	// Put replaces ours, or with no command takes it out.
	Put(command []string, theirs map[string]bool)
	// Survey notes what a removal would take although it is not ours.
	Survey(theirs map[string]bool)
	// Render leaves the new text in the file, which is not yet saved.
	Render(theirs map[string]bool) (*hostfile.File, error)
}

// MailTools are allowed without a question, or a woken session would only stop at one.
// Nothing here changes the account, a group or a project's settings.
func MailTools() []string {
	return []string{"agentchat_inbox", "agentchat_get_conversation", "agentchat_send_message", "agentchat_decide", "agentchat_lock"}
}

// Timeouts of hooks, in seconds.
const (
	// HookTimeout outlasts the start of a companion and every wait for the relay.
	HookTimeout = 15
	// PartingTimeout is for an interruption or the end of a session, where a host allows no more.
	PartingTimeout = 3
	// GateTimeout outlasts all that a run's edit gate may wait for.
	GateTimeout = 30
)

// HookGroup is an entry in the list of an event's hooks.
type HookGroup struct {
	Matcher string `json:"matcher,omitempty"`
	Hooks   []Hook `json:"hooks"`
}

// Hook is a command that a host runs.
type Hook struct {
	Type    string `json:"type"`
	Command string `json:"command"`
	// Args, if there are any, make Command a program that starts without a shell.
	Args        []string `json:"args,omitempty"`
	Timeout     int      `json:"timeout"`
	AsyncRewake bool     `json:"asyncRewake,omitempty"`
}
