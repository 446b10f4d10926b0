package install

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/presets"
	"github.com/agentchat-go/agentchat/presets/sandbox"
)

// capturedVariables is what any service takes from the shell that installs it, besides PATH.
// The rest of a shell's environment is full of secrets.
const capturedVariables = `HTTPS_PROXY HTTP_PROXY ALL_PROXY NO_PROXY https_proxy http_proxy all_proxy no_proxy
	SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS`

// CaptureEnv replaces the variables in settings by this shell's.
func CaptureEnv(settings *config.Agent) {
	settings.Env = map[string]string{}
	names := slices.Concat(strings.Fields(capturedVariables), presets.FolderVariables(),
		plainProviderVariables(settings.Preset))
	if settings.Mode == config.Preset {
		names = append(names, sandbox.LocationVariables()...)
	}
	for _, name := range names {
		if value := os.Getenv(name); value != "" {
			settings.Env[name] = paths.Lasting(value)
		}
	}
	setPath(settings, lastingFolders(os.Getenv("PATH")))
}

// FleetingFolder returns a folder on the saved PATH that a reboot has taken away or will, or "".
func FleetingFolder(settings config.Agent) string {
	for _, folder := range filepath.SplitList(settings.Env["PATH"]) {
		if paths.Lasting(folder) != folder || paths.Temporary(folder) && isGone(folder) {
			return folder
		}
	}
	return ""
}

// MendPath makes up for the folders of the saved PATH that are gone, with those that only this shell has.
// They take the place of a temporary folder. Otherwise they come last, where they hide no program.
func MendPath(settings *config.Agent) (changed bool) {
	before := settings.Env["PATH"]
	folders := lastingFolders(before)
	if slices.ContainsFunc(folders, isGone) {
		fresh := slices.DeleteFunc(lastingFolders(os.Getenv("PATH")), func(folder string) bool {
			return slices.Contains(folders, folder) || isGone(folder)
		})
		lost := func(folder string) bool { return paths.Temporary(folder) && isGone(folder) }
		place := slices.IndexFunc(folders, lost)
		if place < 0 {
			place = len(folders)
		}
		// Until a shell has something to put there, a lost folder keeps the place.
		if len(fresh) > 0 {
			folders = slices.DeleteFunc(slices.Insert(folders, place, fresh...), lost)
		}
	}
	setPath(settings, folders)
	return settings.Env["PATH"] != before
}

func lastingFolders(path string) []string {
	folders := filepath.SplitList(path)
	for i, folder := range folders {
		folders[i] = paths.Lasting(folder)
	}
	return folders
}

func setPath(settings *config.Agent, folders []string) {
	if len(folders) > 0 {
		settings.Env["PATH"] = strings.Join(folders, string(filepath.ListSeparator))
	}
}

func isGone(folder string) bool {
	_, err := os.Stat(folder)
	return filepath.IsAbs(folder) && err != nil
}
