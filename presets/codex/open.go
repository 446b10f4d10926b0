package codex

import (
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// Open implements codingagent.Opener.
func (c Agent) Open(o codingagent.Opening) (codingagent.Invocation, error) {
	if err := o.Refuse("--remote", "--cloud"); err != nil {
		return codingagent.Invocation{}, err
	}
	var start []string
	theirs, words := o.Args, positional(o.Args)
	chosen := len(words) > 0 && slices.Contains([]string{"resume", "fork"}, theirs[words[0]])
	switch {
	case chosen && o.Fork:
		return codingagent.Invocation{}, codingagent.ErrTwoContexts
	case chosen:
		start = []string{theirs[words[0]]}
		theirs = slices.Delete(slices.Clone(theirs), words[0], words[0]+1)
	case o.Fork:
		start = []string{"fork", o.Context}
	case o.Context != "":
		start = []string{"resume", o.Context}
	}
	// Codex runs no hook before the first prompt, so until then nothing could wake the session.
	if len(words) == 0 {
		start = append(start, codingagent.OpenLine)
	} else if chosen && len(words) == 2 && o.Given("--last") == "" {
		theirs = append(theirs, codingagent.OpenLine) // after the session's id
	}
	if !chosen && o.Context != "" && o.Given("-C", "--cd", "--worktree") == "" {
		start = append(start, "--cd="+o.Dir) // or it asks whether to go back to the context's folder
	}
	// The daemon's sessions share its environment, and outlive their terminals.
	if o.Given("--no-daemon") == "" {
		start = append(start, "--no-daemon")
	}

	folder, err := userFolder()
	files := []string{configIn(systemFolder()), configIn(folder), configIn(projectFolder(o.Place.Root))}
	return codingagent.Invocation{
		Args:     slices.Concat(start, serverFlags(o.Bridge, files), hookFlags(c.Hooks(o.Hook)), theirs),
		Obstacle: switchedOff(files),
	}, err
}

// positional returns the places of the arguments that may be a command, an id or a prompt.
// The value of a flag that is not known here counts as one.
func positional(args []string) (places []int) {
	withValue := []string{
		"-c", "--config", "--enable", "--disable", "-i", "--image", "-m", "--model", "--local-provider", "-p", "--profile",
		"-s", "--sandbox", "-C", "--cd", "--add-dir", "-a", "--ask-for-approval",
	}
	for i, arg := range args {
		if arg == "--" || !strings.HasPrefix(arg, "-") && (i == 0 || !slices.Contains(withValue, args[i-1])) {
			places = append(places, i)
		}
	}
	return places
}

// serverFlags adds our server, in place of any that has its name in the user's files.
func serverFlags(command, files []string) (flags []string) {
	name := codingagent.ServerName
	// Settings merge, and Codex refuses a server that has both an address and a command.
	if slices.ContainsFunc(files, func(file string) bool { return readSwitches(file).Servers[name].URL != "" }) {
		flags, name = []string{setting("mcp_servers."+name+".enabled", false)}, name+"_open"
	}
	type tool struct {
		Approval string `toml:"approval_mode"`
	}
	tools := map[string]tool{}
	for _, mailTool := range codingagent.MailTools() {
		tools[mailTool] = tool{"approve"}
	}
	return append(flags, setting("mcp_servers."+name, struct {
		Command  string          `toml:"command"`
		Args     []string        `toml:"args"`
		Inherit  []string        `toml:"env_vars"`
		Required bool            `toml:"required"` // or the first turn starts without it
		Tools    map[string]tool `toml:"tools"`
	}{command[0], command[1:], bridgeVariables(), true, tools}))
}
