package presets

import (
	"fmt"
	"strings"

	"github.com/agentchat-go/agentchat/internal/environ"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// OpenerNames returns the names of the coding agents that `agentchat open` can start.
func OpenerNames() (names []string) {
	for _, agent := range All() {
		if _, ok := agent.(codingagent.Opener); ok {
			names = append(names, string(agent.Facts().Name))
		}
	}
	return names
}

// ParseOpener reads one of them as people type it: by its name, its title or its program.
func ParseOpener(text string) (codingagent.Opener, error) {
	for _, agent := range All() {
		if opener, ok := agent.(codingagent.Opener); ok && agent.Facts().IsCalled(text) {
			return opener, nil
		}
	}
	return nil, fmt.Errorf("%.40q cannot be opened; use one of %s", text, strings.Join(OpenerNames(), ", "))
}

// Program returns what starts a coding agent, as found on the PATH in env.
func Program(agent codingagent.Facts, env environ.List) ([]string, error) {
	l := codingagent.Launch{Env: env}
	err := findProgram(&l, agent)
	return l.Program, err
}
