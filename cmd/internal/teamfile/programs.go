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

// checkPrograms refuses a team in which a `work` agent could rewrite what another agent runs outside
// any sandbox, since that would be a way out of its own.
func (p *parser) checkPrograms() error {
	for _, writer := range p.team.Agents {
		for _, folder := range writable(writer.Settings) {
			for _, a := range p.team.Agents {
				if exposed := p.exposed(a.Settings, folder); exposed != "" {
					fix := "keep the two apart"
					if folder == writer.Settings.Workdir && !writer.Settings.Worktrees {
						fix += ", or give " + writer.Handle.At() + " worktrees = true"
					}
					return &Error{Line: a.Line,
						Problem: fmt.Sprintf("%s can write to %s, and so to what %s runs outside any sandbox, %s; %s",
							writer.Handle.At(), folder, a.Handle.At(), exposed, fix)}
				}
			}
		}
	}
	return nil
}

// exposed says how a writer of a folder could choose what an agent runs, or is "".
func (p *parser) exposed(s config.Agent, folder string) string {
	// A `work` agent sees to its own folders when it starts.
	if s.Mode == config.Forward || slices.Contains(writable(s), folder) {
		return ""
	}
	if used := firstInside(folder, usedBy(s)); used != "" {
		return "through " + used
	}
	if used := firstInside(folder, p.searchPath); used != "" {
		return "through " + used + " on your PATH"
	}
	// A command such as `make` runs files that it does not name. None looks for them among the worktrees.
	if s.Mode == config.Run && folder != worktreesFolder() && firstInside(s.Workdir, []string{folder}) != "" {
		return "through its work folder " + s.Workdir
	}
	return ""
}

func worktreesFolder() string {
	user, _ := os.UserHomeDir()
	return worktree.Folder(user)
}

// writable lists where an agent's sandbox lets it write.
func writable(s config.Agent) []string {
	if !strings.EqualFold(strings.TrimSpace(s.Profile), string(codingagent.Work)) {
		return nil
	}
	if s.Worktrees {
		return append(slices.Clone(s.AllowWrite), worktreesFolder())
	}
	return append(slices.Clone(s.AllowWrite), s.Workdir)
}

// usedBy lists what decides which code an agent runs: its variables and, for a `run` agent, its work folder and
// each word of its command, as a path and as a program on PATH.
func usedBy(s config.Agent) []string {
	if s.Mode != config.Run {
		return []string{s.EnvFile}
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
