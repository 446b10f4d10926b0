// Package presets wakes a coding agent headless, confined to a profile.
//
// [Runner] is what all coding agents share: the work folder, the places to keep out of reach, the
// bridge that gives a run its tools, and the judging of a run. All that is particular to one of them
// is in a package of its own, which [All] lists; claudecode is the one to read first. Those that speak
// ACP are only described, and package acp drives them.
package presets

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/internal/environ"
	"github.com/agentchat-go/agentchat/presets/acp"
	"github.com/agentchat-go/agentchat/presets/claudecode"
	"github.com/agentchat-go/agentchat/presets/codex"
	"github.com/agentchat-go/agentchat/presets/codingagent"
	"github.com/agentchat-go/agentchat/presets/copilot"
	"github.com/agentchat-go/agentchat/presets/gemini"
	"github.com/agentchat-go/agentchat/presets/opencode"
	"github.com/agentchat-go/agentchat/presets/qwen"
)

// All lists the coding agents.
func All() []codingagent.Agent {
	return []codingagent.Agent{
		claudecode.Agent{}, codex.Agent{}, opencode.New(), copilot.New(), gemini.New(), qwen.New(), acp.Other(),
	}
}

// Names returns the presets there are.
func Names() (names []string) {
	for _, agent := range All() {
		names = append(names, string(agent.Facts().Name))
	}
	return names
}

// Choice lists the presets for a sentence.
func Choice() string {
	names := Names()
	return strings.Join(names[:len(names)-1], ", ") + " or " + names[len(names)-1]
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
		if name := agent.Facts().FolderVariable; name != "" {
			names = append(names, name)
		}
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
	return nil, fmt.Errorf("%.40q has no hooks here; use one of %s", text, strings.Join(HostNames(), ", "))
}

// Workers returns the presets that are installed, and can change code inside a sandbox.
func Workers(env environ.List) (names []string) {
	for _, agent := range All() {
		if facts := agent.Facts(); CanWork(string(facts.Name)) && env.LookPath("", facts.Program) != "" {
			names = append(names, string(facts.Name))
		}
	}
	return names
}

// CanWork reports whether there is a preset of that name, and it has profile work.
func CanWork(name string) bool {
	agent := find(name)
	return agent != nil && slices.Contains(agent.Facts().Profiles(), codingagent.Work)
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
