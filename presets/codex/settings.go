package codex

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// Settings implements codingagent.Host.
func (Agent) Settings(place codingagent.Place) (codingagent.Settings, error) {
	dir, err := paths.Abs(cmp.Or(os.Getenv(folderVariable), "~/.codex"))
	if place.Scope == codingagent.Project {
		dir = filepath.Join(place.Root, ".codex")
	}
	return codingagent.Settings{
		HooksFile:   filepath.Join(dir, "hooks.json"),
		ServersFile: filepath.Join(dir, "config.toml"),
		ReadServers: readServers,
		Advice:      "Codex runs no hook until you trust it; it asks at its next start",
	}, err
}
