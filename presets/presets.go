// Package presets wakes a coding agent headless, confined to a profile.
//
// [Runner] is what all coding agents share: the work folder, the places to keep out of reach, the
// bridge that gives a run its tools, and the judging of a run. All that is particular to one of them
// is in a package of its own, which [All] lists; claudecode is the one to read first.
package presets

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/internal/environ"
	"github.com/agentchat-go/agentchat/presets/claudecode"
	"github.com/agentchat-go/agentchat/presets/codex"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// All lists the coding agents.
func All() []codingagent.Agent { return []codingagent.Agent{claudecode.Agent{}, codex.Agent{}} }

// Names returns the presets there are.
func Names() (names []string) {
	for _, agent := range All() {
		names = append(names, string(agent.Facts().Name))
	}
	return names
}

// Providers returns those of a preset. Any other name has none.
func Providers(preset string) []codingagent.Provider {
	if agent := find(preset); agent != nil {
		return agent.Providers()
	}
	return nil
}

// find returns nil for a name that is no preset's.
func find(preset string) codingagent.Agent {
	if i := slices.Index(Names(), strings.ToLower(strings.TrimSpace(preset))); i >= 0 {
		return All()[i]
	}
	return nil
}

// FolderVariables returns the variables that move the coding agents' settings.
func FolderVariables() (names []string) {
	for _, agent := range All() {
		names = append(names, agent.Facts().FolderVariable)
	}
	return names
}

// Hosts lists the coding agents whose open sessions can run our hooks.
func Hosts() (hosts []codingagent.Host) {
	for _, agent := range All() {
		if host, ok := agent.(codingagent.Host); ok {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

// HostNames returns the names of the Hosts.
func HostNames() (names []string) {
	for _, host := range Hosts() {
		names = append(names, string(host.Facts().Name))
	}
	return names
}

// ParseHost reads a host as people type it: by its name, its title or its program.
func ParseHost(text string) (codingagent.Host, error) {
	for _, host := range Hosts() {
		if host.Facts().IsCalled(text) {
			return host, nil
		}
	}
	return nil, fmt.Errorf("%.40q has no hooks here; use %s or git, or set up another host as docs/hooks.md shows",
		text, strings.Join(HostNames(), ", "))
}

// Workers returns the presets that are installed, and can change code inside a sandbox.
func Workers(env environ.List) (names []string) {
	for _, agent := range All() {
		if facts := agent.Facts(); env.LookPath("", facts.Program) != "" {
			names = append(names, string(facts.Name))
		}
	}
	return names
}

// Profiles returns the profiles there are.
func Profiles() []string {
	return []string{string(codingagent.Answer), string(codingagent.Work), string(codingagent.Full), string(codingagent.Own)}
}

func parseProfile(text string) (codingagent.Profile, error) {
	switch profile := codingagent.Profile(strings.ToLower(strings.TrimSpace(text))); profile {
	case "":
		return codingagent.Answer, nil
	case codingagent.Answer, codingagent.Work, codingagent.Full, codingagent.Own:
		return profile, nil
	}
	return "", fmt.Errorf("%.40q is not a profile; use answer, work, full or own", text)
}
