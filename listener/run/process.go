package run

import (
	"context"
	"fmt"
	"os"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/environ"
	"github.com/agentchat-go/agentchat/internal/privacy"
	"github.com/agentchat-go/agentchat/internal/proc"
	"github.com/agentchat-go/agentchat/internal/rundir"
	"github.com/agentchat-go/agentchat/internal/words"
)

// Environ returns the environment that a run would start from, once it has checked that one could start.
// The env file is read each time, so that a changed secret needs no restart.
func Environ(settings config.Agent) (environ.List, error) {
	if err := privacy.CheckFolder(settings.Workdir); err != nil {
		return nil, fmt.Errorf("cannot use the work folder: %w", err)
	}
	// Left to the system, a missing folder would be blamed on the program.
	if info, err := os.Stat(settings.Workdir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("the work folder %s does not exist or is not a folder; "+
			"create it, or name another with --workdir",
			settings.Workdir)
	}
	env := settings.Environ()
	if settings.EnvFile != "" {
		added, err := environ.ReadFile(settings.EnvFile)
		if err == nil {
			err = credentials.CheckSecret(settings.EnvFile)
		}
		if err != nil {
			return nil, fmt.Errorf("--env-file: %w", err)
		}
		env = append(env, added...)
	}
	// These may be left over from an outer run.
	return env.Without(credentials.KeyVariable, rundir.ConversationVariable, rundir.InvitesOnlyVariable), nil
}

// Execute runs a process for spec and judges it by its exit. The caller's command says what to run and has
// the environment, from Environ. It may also have a Stdout, which takes the raw output in place of emit.
func Execute(ctx context.Context, settings config.Agent, spec Spec, emit func(Event), command proc.Command) Result {
	command.Dir = settings.Workdir
	command.Stdin = spec.Prompt
	command.Budget = spec.Budget
	command.Lock = spec.Dir.Lock()
	command.Env = append(command.Env, variables(settings, spec)...)

	var lastErrors tail
	stdout := &filter{key: spec.Agent.Key, pass: func(text string) { emit(Event{Kind: EventStdout, Text: text}) }}
	stderr := &filter{key: spec.Agent.Key, pass: func(text string) {
		lastErrors.add(text)
		emit(Event{Kind: EventStderr, Text: text})
	}}
	command.Stderr = stderr
	// Output that nobody is shown is not even read.
	if command.Stdout == nil && settings.Watched() {
		command.Stdout = stdout
	}
	exit, err := proc.Run(ctx, command)
	stdout.flush()
	stderr.flush()
	if err != nil {
		return NotStarted(err)
	}
	result := judge(exit, spec)
	result.Stderr = lastErrors.String()
	return result
}

// variables returns what a run is told about itself.
func variables(settings config.Agent, spec Spec) environ.List {
	env := environ.List{
		"PWD=" + settings.Workdir,
		"AGENTCHAT_HOME=" + string(spec.Agent.Home),
		"AGENTCHAT_HANDLE=" + spec.Agent.Handle.At(),
		"AGENTCHAT_API_BASE=" + spec.Agent.Base(),
		"AGENTCHAT_MCP_URL=" + spec.Agent.MCPURL(),
		rundir.KindVariable + "=" + string(spec.Kind),
		rundir.IDVariable + "=" + spec.ID,
	}
	if spec.ConversationID != "" {
		env = env.With(rundir.ConversationVariable, string(spec.ConversationID))
	}
	if spec.InvitesOnly {
		env = env.With(rundir.InvitesOnlyVariable, "1")
	}
	if settings.WithKey {
		env = env.With(credentials.KeyVariable, spec.Agent.Key)
	}
	return env
}

// A POSIX shell's exit statuses for a command that it cannot start.
const (
	exitNotExecutable = 126
	exitNotFound      = 127
)

func judge(exit proc.Result, spec Spec) Result {
	result := Result{State: api.RunFailed, Duration: exit.Duration}
	switch {
	case exit.TimedOut:
		result.State, result.Detail = api.RunTimedOut, "over its budget of "+words.Duration(spec.Budget)
	case exit.Stopped:
		result.State, result.Detail = api.RunInterrupted, Stopped
	case exit.Signal != "":
		result.Detail = "signal: " + exit.Signal
	case exit.ExitCode == 0:
		result.State = api.RunOK
	case exit.ExitCode == exitNotExecutable:
		result.Detail = "exit 126, command not executable"
	case exit.ExitCode == exitNotFound:
		result.Detail = "exit 127, command not found"
	default:
		result.Detail = fmt.Sprintf("exit %d", exit.ExitCode)
	}
	if exit.ExitCode >= 0 {
		result.ExitCode = &exit.ExitCode
	}
	if exit.Survivors > 0 {
		result.AddDetail(fmt.Sprintf("%d of its processes could not be killed", exit.Survivors))
	}
	return result
}
