package claudecode

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// Open implements codingagent.Opener.
func (c Agent) Open(o codingagent.Opening) (codingagent.Invocation, error) {
	// A second --settings would replace ours, and a session in the background does not get our environment.
	if err := o.Refuse("--settings", "--bare", "--safe-mode", "--bg", "--background"); err != nil {
		return codingagent.Invocation{}, err
	}
	settingsFile, serversFile := filepath.Join(o.Scratch, "settings.json"), filepath.Join(o.Scratch, "mcp.json")
	args := []string{"--settings=" + settingsFile, "--mcp-config=" + serversFile, "--name=" + o.Name}
	switch chosen := o.Given("--resume", "-r", "--continue", "-c", "--from-pr", "--session-id") != ""; {
	case chosen && o.Fork:
		return codingagent.Invocation{}, codingagent.ErrTwoContexts
	case o.Fork:
		args = append(args, "--resume="+o.Context, "--fork-session")
	case !chosen && o.Context != "":
		args = append(args, "--resume="+o.Context)
	}

	var settings struct {
		Hooks       map[string][]codingagent.HookGroup `json:"hooks"`
		Permissions struct {
			Allow []string `json:"allow"`
		} `json:"permissions"`
	}
	settings.Permissions.Allow = mailToolRules()
	settings.Hooks = map[string][]codingagent.HookGroup{}
	for event, group := range c.Hooks(o.Hook) {
		settings.Hooks[event] = []codingagent.HookGroup{group}
	}
	servers := map[string]map[string]stdioServer{"mcpServers": {codingagent.ServerName: serverFor(o.Bridge)}}
	err := errors.Join(safefile.WriteJSON(settingsFile, settings), safefile.WriteJSON(serversFile, servers))
	return codingagent.Invocation{Args: slices.Concat(args, o.Args), Obstacle: obstacle(managedFolder(), o.Place)}, err
}
