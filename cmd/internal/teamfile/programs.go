package teamfile

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/worktree"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// checkPrograms refuses a `run` agent that a `work` agent could rewrite. A command has no sandbox,
// so that would be a way out of the other's.
func (p *parser) checkPrograms() error {
	for _, writer := range p.team.Agents {
		for _, folder := range writable(writer.Settings) {
			for _, a := range p.team.Agents {
				if used := firstInside(folder, usedBy(a.Settings)); used != "" {
					return &Error{Line: a.Line, Problem: fmt.Sprintf(
						"%s runs a command outside any sandbox, but %s can write to %s; move that out of %s, or give %[2]s worktrees = true",
						a.Handle.At(), writer.Handle.At(), used, folder)}
				}
			}
		}
	}
	return nil
}

// writable lists where an agent's sandbox lets it write.
func writable(s config.Agent) []string {
	if !strings.EqualFold(strings.TrimSpace(s.Profile), string(codingagent.Work)) {
		return nil
	}
	if s.Worktrees {
		user, _ := os.UserHomeDir()
		return append(slices.Clone(s.AllowWrite), worktree.Folder(user))
	}
	return append(slices.Clone(s.AllowWrite), s.Workdir)
}

// usedBy lists what decides which code a `run` agent runs: its work folder, its variables, and each word of
// its command, as a path and as a program on PATH.
func usedBy(s config.Agent) []string {
	if s.Mode != config.Run {
		return nil
	}
	used := []string{s.Workdir, s.EnvFile}
	// A quoted path may have spaces, and a quoted script may hold paths, so both cuts are tried.
	inQuotes := strings.FieldsFunc(s.Command, func(r rune) bool { return r == '"' || r == '\'' })
	bare := strings.FieldsFunc(s.Command, func(r rune) bool { return strings.ContainsRune(" \t\n\"'`;&|<>()=", r) })
	env := s.Environ()
	for _, word := range append(inQuotes, bare...) {
		path, _ := paths.Abs(fromFolder(s.Workdir, os.Expand(word, env.Get)))
		used = append(used, path, env.LookPath(s.Workdir, word))
	}
	return used
}

// firstInside returns the first of some paths that lies in a folder, or leads into it. Neither need exist yet.
func firstInside(folder string, candidates []string) string {
	for _, path := range candidates {
		relative, err := filepath.Rel(folder, path)
		if path != "" && (err == nil && filepath.IsLocal(relative) ||
			paths.Contains(folder, path) || paths.Contains(folder, paths.Real(path))) {
			return path
		}
	}
	return ""
}
