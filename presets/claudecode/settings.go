package claudecode

import (
	"os"
	"path/filepath"
	"runtime"

	"github.com/agentchat-go/agentchat/presets/codingagent"
)

const toolPrefix = "mcp__" + codingagent.ServerName

// Settings implements codingagent.SettingsHost. A project's server goes where `claude mcp add` puts it: in the user's
// own file, under the repository's path. All worktrees load that, as they do the main checkout's hooks.
func (Agent) Settings(scope codingagent.Scope, place codingagent.Place) ([]codingagent.Settings, error) {
	dir, err := userFolder()
	allowed := mailToolRules()
	wanted := codingagent.Settings{
		HooksFile:   filepath.Join(dir, "settings.json"),
		ServersFile: stateFile(dir),
		ReadServers: serversUnder(),
		Permissions: map[string][]string{"permissions/allow": allowed},
	}
	if scope == codingagent.User {
		return []codingagent.Settings{wanted}, err
	}

	wanted.HooksFile = localSettings(place.Main)
	if runtime.GOOS == "windows" {
		wanted.HooksFile = localSettings(place.Root) // a checkout's own file is loaded on every system
	}
	wanted.ReadServers = serversUnder("projects", projectKey(place))
	all := []codingagent.Settings{wanted}
	// People commit .mcp.json, and each worktree has its own.
	for _, root := range place.Checkouts {
		all = append(all, codingagent.Settings{
			HooksFile:   localSettings(root),
			ServersFile: filepath.Join(root, ".mcp.json"),
			ReadServers: serversUnder(),
			Permissions: map[string][]string{"permissions/allow": allowed, "enabledMcpjsonServers": {codingagent.ServerName}},
			Unwanted:    true,
		})
	}
	return all, err
}

func mailToolRules() (rules []string) {
	for _, tool := range codingagent.MailTools() {
		rules = append(rules, toolPrefix+"__"+tool)
	}
	return rules
}

func localSettings(root string) string { return filepath.Join(root, ".claude", "settings.local.json") }

func projectKey(place codingagent.Place) string { return filepath.ToSlash(place.Repository) }

// stateFile returns .claude.json, which lies beside the default folder and within any other.
func stateFile(userFolder string) string {
	if os.Getenv(folderVariable) == "" {
		return userFolder + ".json"
	}
	return filepath.Join(userFolder, ".claude.json")
}
