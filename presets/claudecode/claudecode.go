// Package claudecode holds all that we know of Claude Code: its command line (launch.go, sandbox.go), its output
// (output.go, watch.go), its hooks (hooks.go) and its settings files (settings.go, servers.go, loading.go).
package claudecode

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

const (
	name codingagent.Name = "claude-code"

	folderVariable = "CLAUDE_CONFIG_DIR"
	tempVariable   = "CLAUDE_CODE_TMPDIR"
)

// Agent is Claude Code, as a codingagent.Agent and a codingagent.Host.
type Agent struct{}

// Facts implements codingagent.Agent.
func (Agent) Facts() codingagent.Facts {
	return codingagent.Facts{
		Name: name, Title: "Claude Code", Program: "claude", Oldest: "2.1.302", SignIn: "claude auth login",
		NPMPackage: "@anthropic-ai/claude-code", NPMEntry: "bin/claude.exe",
		VersionLine:    `(\d+\.\d+\.\d+)\S* \(Claude Code\)`,
		FolderVariable: folderVariable,
		ReportsCost:    true, Interrupt: true,
		Placeholders: placeholders(),
		Flags: []codingagent.Flag{
			{Name: "--model"}, {Name: "--fallback-model"}, {Name: "--effort"}, {Name: "--max-turns"}, {Name: "--autocompact"},
			{Name: "--betas"}, {Name: "--append-system-prompt"}, {Name: "--disallowedTools", Short: "--disallowed-tools"},
			{Name: "--allowedTools", Short: "--allowed-tools", Widens: true}, {Name: "--add-dir", Widens: true},
			{Name: "--agent", Widens: true}, {Name: "--plugin-dir", Widens: true}, {Name: "--system-prompt", Widens: true},
		},
	}
}

// Secrets implements codingagent.Agent.
func (Agent) Secrets(l *codingagent.Launch) []string {
	user, _ := os.UserHomeDir()
	places := []string{l.Getenv(folderVariable), filepath.Join(user, ".claude"), filepath.Join(user, ".claude.json")}
	// Its sessions keep their commands' output here.
	for _, temp := range []string{"/tmp", l.Getenv(tempVariable)} {
		places = append(places, filepath.Join(temp, fmt.Sprint("claude-", os.Getuid())))
	}
	return places
}

// userFolder returns the folder of the user's settings, as this process's environment has it.
func userFolder() (string, error) { return paths.Abs(cmp.Or(os.Getenv(folderVariable), "~/.claude")) }
