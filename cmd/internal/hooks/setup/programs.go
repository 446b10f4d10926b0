package setup

import (
	"fmt"
	"strings"

	"github.com/agentchat-go/agentchat/presets"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// A Program is a codingagent.Host or an Editor.
type Program interface{ Facts() codingagent.Facts }

// Programs lists all that can be set up.
func Programs() (all []Program) {
	for _, host := range presets.Hosts() {
		all = append(all, host)
	}
	return append(all, cursor(), windsurf())
}

// Names returns those of the Programs.
func Names() (names []string) {
	for _, program := range Programs() {
		names = append(names, string(program.Facts().Name))
	}
	return names
}

// Parse reads a program as people type it.
func Parse(text string) (Program, error) {
	for _, program := range Programs() {
		if program.Facts().IsCalled(text) {
			return program, nil
		}
	}
	return nil, fmt.Errorf("%.40q has no hooks here; use %s or git, or set up another host as docs/hooks.md shows",
		text, strings.Join(Names(), ", "))
}

// Scopes returns those that a program has. The first is the default.
func Scopes(program Program) []codingagent.Scope {
	if editor, ok := program.(Editor); ok && editor.project.servers == "" {
		return []codingagent.Scope{codingagent.User}
	}
	return []codingagent.Scope{codingagent.Project, codingagent.User}
}
