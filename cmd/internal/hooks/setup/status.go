package setup

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"

	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/presets/codingagent"
	"github.com/agentchat-go/agentchat/presets/hookjson"
)

// Status is what a target holds of ours.
type Status struct {
	Target
	Installed bool   `json:"installed"`
	Command   string `json:"command,omitempty"`
	// Problem is why a session would not have both the hooks and the tools.
	Problem string `json:"problem,omitempty"`
	// Pending is what the host will first ask its user for.
	Pending string `json:"pending,omitempty"`
}

// Status reads the target, and checks it against the other scope, since a host runs the hooks of both.
func (t Target) Status() Status {
	status, otherScope := t.ownStatus(), codingagent.User
	if t.Scope == codingagent.User {
		otherScope = codingagent.Project
	}
	other, err := Find(t.host, otherScope)
	if err != nil || !status.Installed || status.Problem != "" {
		return status
	}
	if command := other.ownStatus().Command; command != "" && command != status.Command {
		status.Problem = fmt.Sprintf("%s has our hooks too, with another home, program or flags, and a session here runs both; "+
			"add them alike, or run `%s`",
			other.HooksFile, paths.Command("hooks", "remove", string(t.Host), "--scope", string(otherScope)))
	}
	return status
}

func (t Target) ownStatus() Status {
	e, err := t.loaded()
	if err != nil {
		return Status{Target: t, Problem: err.Error()}
	}
	t.HooksFile, t.ServersFile = e.HooksFile, e.ServersFile
	status := Status{Target: t, Installed: e.installed()}
	if !status.Installed {
		return status
	}
	var command []string
	for _, event := range t.ourEvents() {
		if commands := e.commands(event); len(commands) == 0 {
			status.Problem = "the hook for " + event + " is missing"
		} else if command == nil {
			command = commands[0]
		}
	}
	if command != nil {
		status.Command = hookjson.ShellLine(command)
		if _, err := exec.LookPath(command[0]); err != nil {
			status.Problem = "the program that they run is gone"
		}
	}
	if !e.servers.Has() {
		status.Problem = "the MCP server is not registered"
	}
	if status.Problem != "" {
		status.Problem += "; run `" + paths.Command("hooks", "add", string(t.Host), "--scope", string(t.Scope)) + "` again"
	}
	loading := t.host.Loading(e.Settings, t.place)
	status.Problem = cmp.Or(status.Problem, loading.Obstacle)
	status.Pending = loading.Pending
	return status
}

// loaded opens the pair that a session here loads. An unwanted one still works in its own checkout.
func (t Target) loaded() (*edit, error) {
	for _, pair := range t.pairs {
		if pair.Unwanted && filepath.Dir(pair.ServersFile) == t.place.Root {
			if e, err := t.open(pair); err == nil && e.holdsOurs() && e.installed() {
				return e, nil
			}
		}
	}
	return t.open(t.pairs[0])
}
