package codex

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"

	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

func userFolder() (string, error) { return paths.Abs(cmp.Or(os.Getenv(folderVariable), "~/.codex")) }

func projectFolder(root string) string { return filepath.Join(root, ".codex") }

func configIn(folder string) string { return filepath.Join(folder, "config.toml") }

func settingsIn(folder string) codingagent.Settings {
	return codingagent.Settings{
		HooksFile:   filepath.Join(folder, "hooks.json"),
		ServersFile: configIn(folder),
		ReadServers: readServers,
	}
}

// Settings implements codingagent.SettingsHost. A worktree that has a .codex folder takes its servers from there, and
// its hooks from the main checkout's. So each of them gets both files.
func (Agent) Settings(scope codingagent.Scope, place codingagent.Place) ([]codingagent.Settings, error) {
	if scope == codingagent.User {
		folder, err := userFolder()
		return []codingagent.Settings{settingsIn(folder)}, err
	}
	all := []codingagent.Settings{settingsIn(projectFolder(place.Root))}
	for _, root := range place.Checkouts {
		if _, err := os.Stat(projectFolder(root)); root != place.Root && (root == place.Main || err == nil) {
			all = append(all, settingsIn(projectFolder(root)))
		}
	}
	return all, nil
}

// systemFolder holds the settings for all of a machine's users.
func systemFolder() string {
	if runtime.GOOS == "windows" {
		return filepath.Join(os.Getenv("ProgramData"), "OpenAI", "Codex")
	}
	return "/etc/codex"
}
