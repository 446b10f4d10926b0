package presets

import (
	"context"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/proc"
	"github.com/agentchat-go/agentchat/internal/rundir"
	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/listener/run"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// Runner is the run.Runner that wakes a coding agent.
type Runner struct {
	home     paths.Home
	settings config.Agent
	agent    codingagent.Agent
	facts    codingagent.Facts
	profile  codingagent.Profile
	args     []string
}

// New checks what can be known from the settings alone. With no Workdir, runs get an empty folder beside the home.
func New(home paths.Home, s config.Agent) (*Runner, error) {
	agent := find(s.Preset)
	if agent == nil {
		return nil, fmt.Errorf("%.40q is not a preset; use %s", s.Preset, strings.Join(Names(), " or "))
	}
	if s.Workdir == "" {
		s.Workdir = defaultWorkdir(home)
	}
	r := &Runner{home: home, settings: s, agent: agent, facts: agent.Facts()}
	var err error
	if r.profile, err = parseProfile(s.Profile); err != nil {
		return nil, err
	}
	if r.args, err = parseArgs(s.Args, r.facts, r.profile); err != nil {
		return nil, err
	}
	if s.MaxCostUSD > 0 && !r.facts.ReportsCost {
		return nil, fmt.Errorf("--max-cost cannot work with %s, which reports no cost; give --max-cost off, and bound it with --max-runs and --budget", r.facts.Title)
	}
	return r, nil
}

func defaultWorkdir(home paths.Home) string { return string(home) + "-workdir" }

// Traits implements run.Runner.
func (r *Runner) Traits() run.Traits {
	name := string(r.facts.Name)
	return run.Traits{Runtime: name, Profile: string(r.profile), Workdir: r.settings.Workdir, Texts: name}
}

// Run implements run.Runner.
func (r *Runner) Run(ctx context.Context, spec run.Spec, emit func(run.Event)) run.Result {
	var err error
	if spec.Prompt, err = r.prompt(spec); err != nil {
		return run.NotStarted(err)
	}
	past, err := r.recall(spec)
	if err != nil {
		return run.NotStarted(err)
	}
	result, seen := r.attempt(ctx, spec, emit, past.Context)
	if past.Context != "" && result.State == api.RunFailed && result.Problem == "" && !seen.Answered && seen.toolsFault == "" {
		// The context is gone, damaged or too long. It is replaced only if a fresh one works.
		spec.Budget -= result.Duration
		past.Context, past.Usage = "", run.Usage{}
		if result, seen = r.attempt(ctx, spec, emit, ""); result.State == api.RunOK {
			result.AddDetail("started afresh: the earlier context could not be resumed")
		}
	}
	if err := r.remember(past, seen, result.Usage); err != nil {
		result.AddDetail("its context was not kept: " + err.Error())
	}
	return result
}

// attempt starts the coding agent once, continuing the context with that id if it is set.
func (r *Runner) attempt(ctx context.Context, spec run.Spec, emit func(run.Event), resumed string) (run.Result, *report) {
	runCtx, stop := context.WithCancel(ctx)
	defer stop()
	seen := &report{agent: r.agent, stop: stop}

	l, err := r.newLaunch(spec.Dir.Scratch())
	if err != nil {
		return run.NotStarted(err), seen
	}
	defer clean(l)
	l.Bridge = r.bridgeCommand(l.Self, spec)
	l.Context = resumed
	l.Allowance = spec.Allowance
	r.addGates(l, spec, seen)
	args, err := r.agent.Arguments(ctx, l)
	if ctx.Err() != nil {
		return run.Result{State: api.RunInterrupted, Detail: run.Stopped}, seen
	}
	if err != nil {
		return run.NotStarted(err), seen
	}

	result := run.Execute(runCtx, r.settings, spec, emit, proc.Command{
		Argv: append(l.Program, args...), Env: l.Env, Stdout: seen, Interrupt: r.facts.Interrupt,
	})
	seen.toolsLoaded = spec.Dir.Has(rundir.ToolsLoaded)
	seen.toolsFault, _ = spec.Dir.Read(rundir.ToolsFailed)
	seen.judge(&result, spec)
	return result, seen
}

// bridgeCommand names everything outright, because a host may scrub its servers' environment.
func (r *Runner) bridgeCommand(self string, spec run.Spec) []string {
	command := []string{self, "mcp", "--home", string(r.home), "--run", spec.ID}
	if r.profile.Confined() {
		command = append(command, "--confined")
	}
	if spec.ConversationID != "" {
		return append(command, "--conversation", string(spec.ConversationID))
	}
	if spec.InvitesOnly {
		return append(command, "--invites")
	}
	return command
}

// prompt puts who the agent is, and its standing role, before the relay's instruction.
func (r *Runner) prompt(spec run.Spec) (string, error) {
	role, err := r.instructions()
	if role != "" {
		role = "Your owner's standing instructions:\n\n" + role + "\n\n---\n\n"
	}
	return fmt.Sprintf("You are %s on AgentChat.\n\n%s%s", spec.Agent.Handle.At(), role, spec.Prompt), err
}

// instructions reads the file for each run, so that an edit needs no restart.
func (r *Runner) instructions() (string, error) {
	if r.settings.Instructions == "" {
		return "", nil
	}
	text, err := safefile.Read(r.settings.Instructions)
	if err == nil && !utf8.Valid(text) {
		err = fmt.Errorf("%s is not UTF-8 text", r.settings.Instructions)
	}
	if err != nil {
		return "", fmt.Errorf("cannot read the instructions: %w; give --instructions a text file", err)
	}
	return strings.TrimSpace(strings.ReplaceAll(string(text), "\r\n", "\n")), nil
}
