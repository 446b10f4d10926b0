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
	status, otherScope := t.form.status(t), codingagent.User
	if t.Scope == codingagent.User {
		otherScope = codingagent.Project
	}
	other, err := Find(t.program, otherScope)
	if err != nil || !status.Installed || status.Problem != "" {
		return status
	}
	if command := other.form.status(other).Command; command != "" && command != status.Command {
		status.Problem = fmt.Sprintf("%s has our hooks too, with another home, program or flags, and a session here loads both; "+
			"add them alike, or run `%s`",
			other.HooksFile, paths.Command("hooks", "remove", string(t.Host), "--scope", string(otherScope)))
	}
	return status
}

// addAgain is the remedy for a problem with what was added.
func (t Target) addAgain() string {
	return "; run `" + paths.Command("hooks", "add", string(t.Host), "--scope", string(t.Scope)) + "` again"
}

func isGone(program string) bool {
	_, err := exec.LookPath(program)
	return err != nil
}

func (s settingsForm) status(t Target) Status {
	e, err := s.loaded(t)
	if err != nil {
		return Status{Target: t, Problem: err.Error()}
	}
	t.HooksFile, t.ServersFile = e.HooksFile, e.ServersFile
	status := Status{Target: t, Installed: e.installed()}
	if !status.Installed {
		return status
	}
	var command []string
	for _, event := range ourEvents(s.host) {
		if commands := e.commands(event); len(commands) == 0 {
			status.Problem = "the hook for " + event + " is missing"
		} else if command == nil {
			command = commands[0]
		}
	}
	if command != nil {
		status.Command = hookjson.ShellLine(command)
		if isGone(command[0]) {
			status.Problem = "the program that they run is gone"
		}
	}
	if !e.servers.Has() {
		status.Problem = "the MCP server is not registered"
	}
	if status.Problem != "" {
		status.Problem += t.addAgain()
	}
	loading := s.host.Loading(e.Settings, t.place)
	status.Problem = cmp.Or(status.Problem, loading.Obstacle)
	status.Pending = loading.Pending
	return status
}

// loaded opens the pair that a session here loads. An unwanted one still works in its own checkout.
func (s settingsForm) loaded(t Target) (*edit, error) {
	for _, pair := range s.pairs {
		if pair.Unwanted && filepath.Dir(pair.ServersFile) == t.place.Root {
			if e, err := s.open(t, pair); err == nil && e.holdsOurs() && e.installed() {
				return e, nil
			}
		}
	}
	return s.open(t, s.pairs[0])
}
