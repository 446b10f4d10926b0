package claudecode

import (
	"path"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/presets/codingagent"
	"github.com/agentchat-go/agentchat/presets/hostfile"
)

// switches are the settings that can keep our hooks or tools from a session.
type switches struct {
	DisableAllHooks  *bool `json:"disableAllHooks"`
	ManagedHooksOnly bool  `json:"allowManagedHooksOnly"`
	DeniedServers    []struct {
		Name string `json:"serverName"`
	} `json:"deniedMcpServers"`
	Permissions struct {
		Deny []string `json:"deny"`
	} `json:"permissions"`
}

// Loading implements codingagent.SettingsHost.
func (Agent) Loading(_ codingagent.Settings, place codingagent.Place) codingagent.Loading {
	return codingagent.Loading{Obstacle: obstacle(managedFolder(), place)}
}

func managedFolder() string {
	switch runtime.GOOS {
	case "darwin":
		return "/Library/Application Support/ClaudeCode"
	case "windows":
		return `C:\Program Files\ClaudeCode`
	}
	return "/etc/claude-code"
}

func obstacle(managedDir string, place codingagent.Place) string {
	dir, _ := userFolder()
	files := []string{filepath.Join(dir, "settings.json")} // each overrides those before it
	if place.Root != "" {
		files = append(files, filepath.Join(place.Root, ".claude", "settings.json"))
		files = append(files, localSettings(place.Root), localSettings(place.Main))
	}
	managed, _ := filepath.Glob(filepath.Join(managedDir, "managed-settings.d", "*.json"))
	managed = slices.Insert(managed, 0, filepath.Join(managedDir, "managed-settings.json"))

	var hooksOff string
	for _, file := range slices.Concat(files, managed) {
		var s switches
		_ = safefile.ReadJSON(file, &s) // Claude Code passes over a damaged one too
		switch {
		case s.ManagedHooksOnly && slices.Contains(managed, file):
			return file + " sets allowManagedHooksOnly, so Claude Code runs none of these hooks; ask its administrator"
		case s.deniesTools():
			return file + " denies the agentchat tools, so a session cannot answer mail; take that rule out"
		case s.DisableAllHooks == nil:
		case *s.DisableAllHooks:
			hooksOff = file + " sets disableAllHooks, so Claude Code runs none of these hooks; take that out"
		default:
			hooksOff = ""
		}
	}
	if hooksOff == "" && serverIsOff(stateFile(dir), place) {
		return "the agentchat server is disabled in this project; enable it with /mcp in Claude Code"
	}
	return hooksOff
}

func (s switches) deniesTools() bool {
	for _, server := range s.DeniedServers {
		if server.Name == codingagent.ServerName {
			return true
		}
	}
	return slices.ContainsFunc(s.Permissions.Deny, func(rule string) bool {
		matched, _ := path.Match(rule, toolPrefix+"__agentchat_inbox")
		return matched || rule == toolPrefix
	})
}

func serverIsOff(stateFile string, place codingagent.Place) bool {
	state, err := hostfile.ReadDocument(stateFile)
	if err != nil {
		return false
	}
	disabled := hostfile.Elements(state.Find("projects", projectKey(place), "disabledMcpServers"))
	return slices.ContainsFunc(disabled, hostfile.IsString(codingagent.ServerName))
}
