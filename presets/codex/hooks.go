package codex

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/internal/environ"
	"github.com/agentchat-go/agentchat/internal/proc"
	"github.com/agentchat-go/agentchat/presets/codingagent"
	"github.com/agentchat-go/agentchat/presets/hookjson"
)

const editTool = "apply_patch"

func dialect() hookjson.Dialect {
	return hookjson.Dialect{
		Host:      name,
		EditTools: []string{editTool},
		Files:     editedFiles,
		IsWake:    func(prompt string) bool { return prompt == codingagent.WakeLine },
	}
}

func editedFiles(input json.RawMessage) []string {
	var call struct {
		Patch string `json:"command"`
	}
	_ = json.Unmarshal(input, &call) // the host refuses what cannot be read
	return patchPaths(call.Patch)
}

// ReadEvent implements codingagent.Host.
func (Agent) ReadEvent(stdin io.Reader) (codingagent.Event, error) {
	e, err := dialect().Read(stdin)
	e.InTurn = e.Kind == codingagent.Start && !e.Compacted // a session starts only with its first prompt
	e.Unwakeable = e.Kind == codingagent.Halt              // once interrupted, it starts nothing from its queue
	e.Toolless = err == nil && lacksServer(e.Dir)
	return e, err
}

// WriteReply implements codingagent.Host.
func (Agent) WriteReply(stdout io.Writer, e codingagent.Event, r codingagent.Reply) error {
	return hookjson.Write(stdout, e, r)
}

// Audience implements codingagent.Host. Only the start of the transcript tells, and only a script can do without one.
func (Agent) Audience(e codingagent.Event) codingagent.Audience {
	opening := readFirstLine(e.Transcript)
	switch {
	case e.Transcript == "" || strings.Contains(opening, `"source":"exec"`):
		return codingagent.Script
	case strings.Contains(opening, `"originator":"codex-tui"`):
		return codingagent.Terminal
	}
	return codingagent.App
}

func readFirstLine(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 8<<10))
	return firstLineOf(string(head))
}

// Controls implements codingagent.Host.
func (Agent) Controls(s codingagent.Session) codingagent.Controls {
	controls := codingagent.Controls{Wake: func(ctx context.Context) error { return queue(ctx, s.Dir, s.ID) }}
	if s.Audience == codingagent.Terminal {
		// The daemon keeps a session that was quit for another minute, runs no hook until then,
		// and would let a wake start a turn that nobody sees.
		controls.Terminals = func() []proc.Info { return terminals(s.Dir) }
	}
	return controls
}

// terminals returns the programs that may show a session in dir: the ones started there, or failing that all.
func terminals(dir string) []proc.Info {
	all := proc.AtTerminals("codex")
	dir, _ = filepath.EvalSymlinks(dir)
	if here := slices.DeleteFunc(slices.Clone(all), func(p proc.Info) bool { return proc.Dir(p.PID) != dir }); len(here) > 0 {
		return here
	}
	return all
}

// queueLimit bounds `codex queue`, which may have a daemon to start.
const queueLimit = 30 * time.Second

// queue wakes an idle Codex session. The line arrives as its user's own message, so it never varies.
func queue(ctx context.Context, dir, id string) error {
	ctx, cancel := context.WithTimeout(ctx, queueLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, "codex", "queue", "--thread", id, "--message", codingagent.WakeLine)
	// It may start the daemon, whose later sessions are not all this agent's.
	cmd.Dir, cmd.Env = dir, environ.List(os.Environ()).Without("AGENTCHAT_HOME")
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("`codex queue` failed: %w", err)
	}
	return nil
}

// Hooks implements codingagent.SettingsHost.
func (Agent) Hooks(command []string) map[string]codingagent.HookGroup {
	all := dialect().Entries(codingagent.Hook{Type: "command", Command: hookjson.ShellLine(command)})
	all["Interrupt"] = all["SessionEnd"]
	return all
}
