// Package codex holds all that we know of Codex: its command line (check.go, launch.go, config.go, sandbox.go, gate.go),
// its output (output.go, watch.go, rollout.go), its hooks (hooks.go, patch.go, trust.go, open.go) and its
// settings files (settings.go, servers.go, loading.go).
package codex

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/presets/codingagent"
)

const (
	name codingagent.Name = "codex"

	folderVariable = "CODEX_HOME"
)

// Agent is Codex, as a codingagent.Agent and a codingagent.Host.
type Agent struct{}

// Facts implements codingagent.Agent.
func (Agent) Facts() codingagent.Facts {
	return codingagent.Facts{
		Name: name, Title: "Codex", Program: "codex", Oldest: "0.169.0", SignIn: "codex login",
		NPMPackage: "@openai/codex", NPMEntry: "bin/codex.js", VersionLine: `codex-cli (\d+\.\d+\.\d+)`,
		FolderVariable: folderVariable,
		Placeholders:   codingagent.Placeholders{Folder: []string{".agents", ".aws", ".codex", ".git"}},
		Flags: []codingagent.Flag{
			{Name: "--model", Short: "-m"}, {Name: "--oss", Bare: true}, {Name: "--local-provider"},
			{Name: "--config", Short: "-c", Accepts: func(override string) bool {
				key, _, _ := strings.Cut(override, "=")
				return slices.Contains([]string{
					"model", "model_reasoning_effort", "model_reasoning_summary", "model_verbosity", "model_context_window",
					"model_auto_compact_token_limit", "service_tier", "web_search",
				}, strings.TrimSpace(key))
			}},
			{Name: "--profile", Short: "-p", Widens: true}, {Name: "--add-dir", Widens: true},
			{Name: "--enable", Widens: true}, {Name: "--disable", Widens: true},
		},
	}
}

// Secrets implements codingagent.Agent.
func (Agent) Secrets(l *codingagent.Launch) []string {
	user, _ := os.UserHomeDir()
	return []string{l.Getenv(folderVariable), filepath.Join(user, ".codex")}
}
