package team

import (
	"cmp"
	"fmt"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/install"
	"github.com/agentchat-go/agentchat/cmd/internal/local"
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
		if !RunsHere(t, a) {
			lines = append(lines, fmt.Sprintf("%s does not run here, since this machine has no key for it: %s",
				a.Handle.At(), howToGetKey(t, a, data)))
		}
	}
	return lines
}

func howToGetKey(t teamfile.Team, a teamfile.Agent, data string) string {
	invite := "agentchat team invite " + string(a.Handle)
	switch {
	case local.SignedIn(a.Home):
		return signedInElsewhere(a, t.Relay)
	case HostsRelay(t, data):
		return fmt.Sprintf("`%s` makes it here, and `%s` lets a teammate run it. Then run `%s` here again",
			paths.Command("relay", "add-agent", string(a.Handle), "--named"), invite, paths.Command("team", "up"))
	}
	return fmt.Sprintf("have the relay's operator run `%s`, and give what that prints to `%s`",
		invite, paths.Command("team", "join"))
}

// signedInElsewhere is for an agent whose home names another address than its relay's, as it does once that has TLS.
func signedInElsewhere(a teamfile.Agent, relayURL string) string {
	identity, _ := credentials.Peek(a.Home)
	return fmt.Sprintf("its home is signed in to %s; if that is the relay's old address, run `%s`; if not, run `%s`",
		cmp.Or(identity.APIBase, api.HostedBase), a.Home.Command("login", "--api-base", relayURL), a.Home.Command("logout"))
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
