package listener

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/proc"
)

// Process is the surroundings of any run that is a process on this machine.
type Process struct {
	Workdir string
	WithKey bool
	// EnvFile, if set, is an owner-only file of variables to add. It is read for each run.
	EnvFile string
	// Stdout and Stderr, if set, are shown the run's output, without the key or escapes.
	Stdout, Stderr io.Writer

	lastOnPath string // a folder to add to the end of PATH
}

// Check reports what would keep any run from starting.
func (p Process) Check() error {
	_, err := p.Environ()
	return err
}

// Environ returns the environment that a run would start from, once it has checked that one could.
func (p Process) Environ() ([]string, error) {
	// Left to the system, a missing folder would be blamed on the program.
	if info, err := os.Stat(p.Workdir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("the work folder %s does not exist or is not a folder; create it, or name another with --workdir", p.Workdir)
	}
	env := os.Environ()
	if p.EnvFile != "" {
		added, err := readEnvFile(p.EnvFile)
		if err != nil {
			return nil, err
		}
		env = append(env, added...)
	}
	// Without a PATH the shell has a default one, which setting it would hide.
	if path := pathIn(env); p.lastOnPath != "" && path != "" && !slices.Contains(filepath.SplitList(path), p.lastOnPath) {
		env = append(env, "PATH="+path+string(filepath.ListSeparator)+p.lastOnPath)
	}
	return env, nil
}

func pathIn(env []string) (path string) {
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); name == "PATH" || runtime.GOOS == "windows" && strings.EqualFold(name, "PATH") {
			path = value
		}
	}
	return path
}

// LookPath finds a program as a run would.
func (p Process) LookPath(program string) (string, error) {
	env, err := p.Environ()
	if err != nil {
		return "", err
	}
	folders, where := []string{""}, "as an executable file"
	if filepath.Base(program) == program {
		folders, where = filepath.SplitList(pathIn(env)), "on PATH"
	}
	for _, folder := range folders {
		candidate := filepath.Join(folder, program)
		if !filepath.IsAbs(candidate) {
			candidate = filepath.Join(p.Workdir, candidate)
		}
		if found, err := exec.LookPath(candidate); err == nil {
			return found, nil
		}
	}
	return "", fmt.Errorf("%s was not found %s", program, where)
}

// Execute runs command for run and judges it by its exit. The caller sets what to run. It may also set
// Env, which is added to the run's environment, and Stdout, which receives the raw output.
func (p Process) Execute(ctx context.Context, run Run, command proc.Command) Outcome {
	env, err := p.Environ()
	if err != nil {
		return Outcome{State: NotStarted, Detail: err.Error()}
	}
	command.Dir, command.Stdin, command.Budget, command.Lock = p.Workdir, run.Prompt, run.Budget, runLock(run.Agent.Home)
	command.Env = p.environment(run, append(env, command.Env...))

	var kept tail
	stdout, stderr := newFilter(run.Agent.Key, p.Stdout), newFilter(run.Agent.Key, &kept, p.Stderr)
	command.Stderr = stderr
	switch {
	case p.Stdout != nil && command.Stdout != nil:
		command.Stdout = io.MultiWriter(command.Stdout, stdout)
	case p.Stdout != nil:
		command.Stdout = stdout
	}
	result, err := run.spare.Run(ctx, command)
	stdout.flush()
	stderr.flush()
	if err != nil {
		return Outcome{State: NotStarted, Detail: err.Error()}
	}
	outcome := judge(result, run)
	outcome.Stderr = kept.String()
	return outcome
}

func runLock(home paths.Home) string { return home.File("run.lock") }

// InvitesOnlyVariable tells the bridge of Run.InvitesOnly.
const InvitesOnlyVariable = "AGENTCHAT_INVITES_ONLY"

// environment returns base with the run's own variables, and none left over from an outer run.
func (p Process) environment(run Run, base []string) []string {
	env := slices.DeleteFunc(base, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains([]string{credentials.KeyVariable, "AGENTCHAT_CONVERSATION_ID", InvitesOnlyVariable}, strings.ToUpper(name))
	})
	env = append(env,
		"PWD="+p.Workdir,
		"AGENTCHAT_HOME="+string(run.Agent.Home),
		"AGENTCHAT_HANDLE="+run.Agent.Handle.At(),
		"AGENTCHAT_API_BASE="+run.Agent.Base(),
		"AGENTCHAT_MCP_URL="+run.Agent.MCPURL(),
		"AGENTCHAT_WAKE_KIND="+string(run.Kind),
		"AGENTCHAT_RUN_ID="+run.ID,
	)
	if run.ConversationID != "" {
		env = append(env, "AGENTCHAT_CONVERSATION_ID="+string(run.ConversationID))
	}
	if run.InvitesOnly {
		env = append(env, InvitesOnlyVariable+"=1")
	}
	if p.WithKey {
		env = append(env, credentials.KeyVariable+"="+run.Agent.Key)
	}
	return env
}

// A POSIX shell's exit statuses for a command that it cannot start.
const (
	exitNotExecutable = 126
	exitNotFound      = 127
)

func judge(result proc.Result, run Run) Outcome {
	outcome := Outcome{State: Failed, Duration: result.Duration}
	switch {
	case result.TimedOut:
		outcome.State, outcome.Detail = TimedOut, fmt.Sprintf("over its budget of %s", Span(run.Budget))
	case result.Stopped:
		outcome.State, outcome.Detail = Interrupted, "the listener was stopped"
	case result.Signal != "":
		outcome.Detail = "signal: " + result.Signal
	case result.ExitCode == 0:
		outcome.State = OK
	case result.ExitCode == exitNotExecutable:
		outcome.Detail = "exit 126, command not executable"
	case result.ExitCode == exitNotFound:
		outcome.Detail = "exit 127, command not found"
	default:
		outcome.Detail = fmt.Sprintf("exit %d", result.ExitCode)
	}
	if result.ExitCode >= 0 {
		outcome.ExitCode = &result.ExitCode
	}
	if result.Survivors > 0 {
		outcome.Detail = strings.TrimPrefix(fmt.Sprintf("%s; %d of its processes could not be killed", outcome.Detail, result.Survivors), "; ")
	}
	return outcome
}
