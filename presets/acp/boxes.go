package acp

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/presets/box"
	"github.com/agentchat-go/agentchat/presets/codingagent"
	"github.com/agentchat-go/agentchat/presets/sandbox"
)

// guarded are the names in a work folder from which a shell, an editor or a coding agent would later run something.
func guarded() []string {
	return strings.Fields(`.git/ .gitconfig .gitmodules .bash_profile .bashrc .profile .zprofile .zshrc .ripgreprc
		.idea/ .vscode/ .mcp.json .agents/ .claude/ .codex/ .gemini/ .qwen/ .opencode/ opencode.json opencode.jsonc
		.github/hooks/ .github/extensions/ .github/copilot/`)
}

// toolView returns what a work run sees. For an answer run, which has no shell, it works that out.
func toolView(l *codingagent.Launch) (sandbox.View, error) {
	if l.Profile == codingagent.Work {
		return l.View, nil
	}
	if user(l).Home == "" {
		return sandbox.View{}, errors.New("profile answer cannot tell which folder to hide; set HOME")
	}
	return sandbox.NewView(sandbox.Request{User: user(l), Workdir: l.Workdir, Secrets: l.Secrets})
}

func user(l *codingagent.Launch) sandbox.User {
	home, err := os.UserHomeDir()
	if err != nil {
		return sandbox.User{}
	}
	return sandbox.User{Home: paths.Real(home), Env: l.Env}
}

// ownFolders returns a view with the programs of v, in which only those places can be written.
func ownFolders(v sandbox.View, places ...string) sandbox.View {
	return sandbox.View{Read: v.Read, Hidden: v.Hidden, Write: paths.Outermost(places)}
}

// shellBox returns the box of a work run's commands, which is given no secret and none of the providers' variables.
func shellBox(l *codingagent.Launch, providers []codingagent.Provider) box.Box {
	env := l.Env.Without(sandbox.SecretVariables(l.Env)...)
	env = slices.DeleteFunc(env, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.ContainsFunc(providers, func(p codingagent.Provider) bool { return p.IsSecret(name) })
	})
	for name, value := range l.Variables {
		env = env.With(name, value)
	}
	names := guarded()
	if len(l.View.Repository) == 0 {
		// Go would take an empty folder for a broken repository, and refuse to build. Within one, git minds a file.
		names[slices.Index(names, ".git/")] = ".git"
	}
	return box.Box{
		View: l.View, Dir: l.Workdir, Env: env, Path: l.Getenv("PATH"), Guarded: names,
		Enter: []string{l.Self, Command, EnterCommand, "--"},
	}
}
