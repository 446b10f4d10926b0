package team

import (
	"fmt"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/install"
	"github.com/agentchat-go/agentchat/cmd/internal/teamfile"
	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/paths"
)

// RunsHere reports whether this machine runs one of a team's agents. With relay = URL that takes its key.
func RunsHere(t teamfile.Team, a teamfile.Agent) bool {
	identity, _ := credentials.Peek(a.Home)
	return t.Relay == "" || identity.APIBase == t.Relay
}

// Missing says, for each agent that this machine has no key for, how to get one.
func Missing(t teamfile.Team, data string) (lines []string) {
	for _, a := range t.Agents {
		if RunsHere(t, a) {
			continue
		}
		invite := "agentchat team invite " + string(a.Handle)
		how := fmt.Sprintf("have the relay's operator run `%s`, and give what that prints to `%s`", invite, paths.Command("team", "join"))
		if HostsRelay(t, data) {
			how = fmt.Sprintf("`%s` makes it here, and `%s` lets a teammate run it",
				paths.Command("relay", "add-agent", string(a.Handle), "--named"), invite)
		}
		lines = append(lines, fmt.Sprintf("%s does not run here, since this machine has no key for it: %s", a.Handle.At(), how))
	}
	return lines
}

// CaptureEnv gives a State what a service needs of this shell's environment. Unless afresh is set, an agent
// keeps what it has, as long as its preset is the one that it was approved with.
func CaptureEnv(state *State, t, approved teamfile.Team, afresh bool) error {
	presets := map[api.Handle]string{}
	for _, a := range approved.Agents {
		presets[a.Handle] = a.Settings.Preset
	}
	captured := map[api.Handle]map[string]string{}
	for _, a := range t.Agents {
		settings := a.Settings
		settings.Env = state.Env[a.Handle]
		if afresh || settings.Env == nil || presets[a.Handle] != settings.Preset {
			install.CaptureEnv(&settings)
			if err := install.CheckProvider(settings); err != nil && RunsHere(t, a) {
				return fmt.Errorf("%s: %w", a.Handle.At(), err)
			}
		}
		captured[a.Handle] = settings.Env
	}
	state.Env = captured
	return nil
}
