package codex

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/presets/codingagent"
	"github.com/agentchat-go/agentchat/presets/hookjson"
)

// switches are the settings that can keep our hooks or tools from a session.
type switches struct {
	Features struct {
		Hooks *bool `toml:"hooks"`
		Alias *bool `toml:"codex_hooks"`
	} `toml:"features"`
	ManagedHooksOnly bool                    `toml:"allow_managed_hooks_only"`
	Servers          map[string]listedServer `toml:"mcp_servers"`
	Projects         map[string]struct {
		Trust string `toml:"trust_level"`
	} `toml:"projects"`
	Hooks struct {
		// State is keyed by a hook's file, event and position.
		State map[string]enabled `toml:"state"`
	} `toml:"hooks"`
}

type enabled struct {
	Enabled *bool `toml:"enabled"`
}

type listedServer struct {
	enabled
	URL string `toml:"url"`
}

func (e enabled) off() bool { return e.Enabled != nil && !*e.Enabled }

// readSwitches gives none for a file that cannot be read, of which Codex itself complains.
func readSwitches(path string) (s switches) {
	text, _ := safefile.Read(path)
	_ = toml.Unmarshal(text, &s)
	return s
}

// Loading implements codingagent.SettingsHost.
func (Agent) Loading(settings codingagent.Settings, place codingagent.Place) codingagent.Loading {
	folder, _ := userFolder()
	user := readSwitches(configIn(folder))
	files := []string{configIn(systemFolder()), configIn(folder)}
	trust := cmp.Or(user.Projects[place.Root].Trust, user.Projects[place.Main].Trust)
	if trust == "trusted" || trust == "" && place.Root != "" {
		files = append(files, configIn(projectFolder(place.Root)))
	}
	loading := codingagent.Loading{Obstacle: switchedOff(files)}

	hooksFile := settings.HooksFile
	if filepath.Dir(hooksFile) != folder {
		hooksFile = settingsIn(projectFolder(place.Main)).HooksFile
		if trust == "untrusted" {
			loading.Obstacle = configIn(folder) + " marks this project as untrusted, so Codex reads none of its files; " +
				"trust it there, or add the hooks with --scope user"
		}
	}
	for _, key := range stateKeys(hooksFile) {
		if state, asked := user.Hooks.State[key]; !asked {
			loading.Pending = "Codex runs no hook until you trust it; it asks at its next start"
		} else if state.off() {
			loading.Obstacle = cmp.Or(loading.Obstacle, "one of these hooks is switched off; enable it with /hooks in Codex")
		}
	}
	return loading
}

// switchedOff looks through config files, of which each overrides those before it, and then the administrator's rules.
func switchedOff(files []string) string {
	var hooks, server string
	requirements := filepath.Join(systemFolder(), "requirements.toml")
	for _, file := range append(files, requirements) {
		s := readSwitches(file)
		if on := cmp.Or(s.Features.Hooks, s.Features.Alias); on != nil && *on {
			hooks = ""
		} else if on != nil {
			hooks = file + " switches hooks off under [features], so Codex runs none of these; take that out"
		}
		if ours := s.Servers[codingagent.ServerName]; ours.off() {
			server = file + " disables the agentchat server, so a session cannot answer mail; take that out"
		} else if ours.Enabled != nil {
			server = ""
		}
		if s.ManagedHooksOnly && file == requirements {
			hooks = file + " sets allow_managed_hooks_only, so Codex runs none of these hooks; ask its administrator"
		}
	}
	return cmp.Or(hooks, server)
}

// stateKeys returns the names under which Codex remembers its user's choice for each of our hooks in a file.
func stateKeys(hooksFile string) (keys []string) {
	var file struct {
		Hooks map[string][]codingagent.HookGroup `json:"hooks"`
	}
	_ = safefile.ReadJSON(hooksFile, &file)
	for event, groups := range file.Hooks {
		for i, group := range groups {
			for j, hook := range group.Hooks {
				if hookjson.IsOurs(hook, name) {
					keys = append(keys, fmt.Sprintf("%s:%s:%d:%d", hooksFile, stateName(event), i, j))
				}
			}
		}
	}
	return keys
}

// lacksServer reports whether dir is in a worktree that has the main checkout's hooks and no server,
// as one has that was made after `hooks add`.
func lacksServer(dir string) bool {
	c, err := checkout.Find(dir)
	if err != nil || c.GitDir == c.CommonDir {
		return false
	}
	user, _ := userFolder()
	return !slices.ContainsFunc([]string{projectFolder(c.Root), user, systemFolder()}, func(folder string) bool {
		_, listed := readSwitches(configIn(folder)).Servers[codingagent.ServerName]
		return listed
	})
}
