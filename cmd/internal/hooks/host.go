package hooks

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/internal/hostsession"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

// Host is a coding agent that has hooks.
type Host string

// The hosts.
const (
	ClaudeCode Host = "claude-code"
	Codex      Host = "codex"
)

// Hosts lists them.
func Hosts() []Host { return []Host{ClaudeCode, Codex} }

// ParseHost reads a host's name as people type it.
func ParseHost(text string) (Host, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "claude-code", "claude code", "claude":
		return ClaudeCode, nil
	case "codex":
		return Codex, nil
	}
	return "", fmt.Errorf("%.40q has no hooks here; use claude-code, codex or git, or set up another host as docs/hooks.md shows", text)
}

// attended reports whether a person has the session open. A script's `claude -p` or `codex exec` has a job
// of its own, and its output would be spoilt by answering mail.
func attended(e Event) bool {
	if e.Host == ClaudeCode {
		return os.Getenv("CLAUDE_CODE_SESSION_ATTENDED") != "0" && !strings.HasPrefix(os.Getenv("CLAUDE_CODE_ENTRYPOINT"), "sdk-")
	}
	// Only the start of Codex's transcript tells, and only an unattended session can do without one.
	return e.transcript != "" && !transcriptOpensWith(e, `"source":"exec"`)
}

// inCodexTerminal tells a session of Codex's terminal program from one in an editor or an app.
func inCodexTerminal(e Event) bool {
	return e.Host == Codex && transcriptOpensWith(e, `"originator":"codex-tui"`)
}

// transcriptOpensWith reports whether the first line of a session's transcript has a field.
func transcriptOpensWith(e Event, field string) bool {
	transcript, err := os.Open(e.transcript)
	if err != nil {
		return false
	}
	defer transcript.Close()
	head, _ := io.ReadAll(io.LimitReader(transcript, 8<<10))
	head, _, _ = bytes.Cut(head, []byte("\n"))
	return bytes.Contains(head, []byte(field))
}

// idleSince returns when a Claude Code session fell idle, or zero if it is busy or does not say. No hook follows
// a turn that its user interrupts, so this reads the file in which it lists itself. That is no contract: without
// it, an interrupted session counts as silent.
func idleSince(entry hostsession.Entry) time.Time {
	dir, _ := paths.Abs(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), "~/.claude"))
	var listed struct {
		ID     string `json:"sessionId"`
		Status string `json:"status"`
		Since  int64  `json:"statusUpdatedAt"`
	}
	_ = safefile.ReadJSON(filepath.Join(dir, "sessions", fmt.Sprint(entry.Process.PID, ".json")), &listed)
	if listed.ID != entry.ID || listed.Status != "idle" {
		return time.Time{}
	}
	return time.UnixMilli(listed.Since)
}

// queueLimit bounds `codex queue`, which may have a daemon to start.
const queueLimit = 30 * time.Second

// queue wakes an idle Codex session. The line arrives as its user's own message, so it never varies.
func queue(ctx context.Context, dir, id string) error {
	ctx, cancel := context.WithTimeout(ctx, queueLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, "codex", "queue", "--thread", id, "--message", WakeLine)
	cmd.Dir = dir
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("`codex queue` failed: %w", err)
	}
	return nil
}
