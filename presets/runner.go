package presets

import (
	"context"
	"fmt"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/mailbox"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/proc"
	"github.com/agentchat-go/agentchat/internal/reach"
	"github.com/agentchat-go/agentchat/internal/rundir"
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
	place    place // of one run
	sweeper  *sweeper
}

// New checks what can be known from the settings alone. With no Workdir, runs get an empty folder beside the home.
func New(home paths.Home, s config.Agent) (*Runner, error) {
	agent := find(s.Preset)
	if agent == nil {
		return nil, fmt.Errorf("%.40q is not a preset; use %s", s.Preset, Choice())
	}
	if s.Workdir == "" {
		s.Workdir = defaultWorkdir(home)
	}
	r := &Runner{home: home, settings: s, agent: agent, facts: agent.Facts(), sweeper: &sweeper{home: home}}
	var err error
	if r.profile, err = parseProfile(s.Profile); err != nil {
		return nil, err
	}
	if err := checkAllowances(s, r.profile); err != nil {
		return nil, err
	}
	if err := r.chooseCommand(); err != nil {
		return nil, err
	}
	if s.MaxCostUSD > 0 && !r.facts.ReportsCost {
		return nil, fmt.Errorf("--max-cost cannot work with %s, which reports no cost; "+
			"give --max-cost off, and bound it with --max-runs and --budget", r.facts.Title)
	}
	return r, nil
}

// ReportsCost reports whether there is a preset of that name, and its coding agent says what a run cost.
func ReportsCost(name string) bool {
	agent := find(name)
	return agent != nil && agent.Facts().ReportsCost
}

func defaultWorkdir(home paths.Home) string { return string(home) + "-workdir" }

// Traits implements run.Runner.
func (r *Runner) Traits() run.Traits {
	return run.Traits{
		Runtime:     string(r.facts.Name),
		Profile:     string(r.profile),
		Workdir:     r.settings.Workdir,
		ReportsCost: r.facts.ReportsCost,
	}
}

// job is a run, with what is worked out for it before the coding agent starts.
type job struct {
	run.Spec
	reach reach.Reach
	// contextFolder is empty unless the context is to be kept.
	contextFolder string
}

// Run implements run.Runner.
func (r *Runner) Run(ctx context.Context, spec run.Spec, emit func(run.Event)) run.Result {
	j := job{Spec: spec}
	defer r.sweeper.enter()()
	var err error
	if j.reach, err = r.reachOf(ctx, spec); err != nil {
		return run.NotStarted(fmt.Errorf("cannot tell who woke it: %w", api.WithoutWords(err)))
	}
	r, leave, err := r.moveIn(ctx, spec)
	if err != nil {
		return run.NotStarted(fmt.Errorf("cannot prepare the ticket's work folder: %w", err))
	}
	defer leave()
	past, err := r.recall(j)
	if err != nil {
		return run.NotStarted(err)
	}
	j.contextFolder = past.folder
	result, seen := r.attempt(ctx, j, emit, past.Context)
	unexplained := result.State == api.RunFailed && result.Problem == "" && seen.toolsFault == ""
	if past.Context != "" && unexplained && !seen.Answered {
		// The context is gone, damaged or too long. It is replaced only if a fresh one works.
		j.Budget -= result.Duration
		past.Context, past.Usage = "", run.Usage{}
		if result, seen = r.attempt(ctx, j, emit, ""); result.State == api.RunOK {
			result.AddDetail("started afresh: the earlier context could not be resumed")
		}
	}
	if err := r.remember(past, seen, result.Usage); err != nil {
		result.AddDetail("its context was not kept: " + err.Error())
	}
	return result
}

// attempt starts the coding agent once, continuing the context with that id if it is set.
func (r *Runner) attempt(ctx context.Context, j job, emit func(run.Event), resumed string) (run.Result, *report) {
	spec := j.Spec
	runCtx, stop := context.WithCancel(ctx)
	defer stop()
	seen := &report{agent: r.agent, stop: stop, dir: spec.Dir}

	l, err := r.newLaunch(spec.Dir.Scratch())
	if err != nil {
		return run.NotStarted(err), seen
	}
	defer clean(l)
	rules, noRules := r.rules(ctx, l)
	if spec.Prompt, err = r.prompt(spec, rules); err != nil {
		return run.NotStarted(err), seen
	}
	l.Context = resumed
	args, err := r.arguments(ctx, l, j, seen)
	if ctx.Err() != nil {
		return run.Result{State: api.RunInterrupted, Detail: run.Stopped}, seen
	}
	if err != nil {
		return run.NotStarted(err), seen
	}

	release, err := r.expectLitter(ctx, l)
	defer release()
	if err != nil {
		return run.NotStarted(err), seen
	}
	events := newEventWriter(l, spec, emit)
	if r.profile != codingagent.Answer && r.settings.Watched() {
		defer events.watchFiles()()
	}
	seen.watcher = r.agent.Watch(l, events.tell)
	// What the coding agent writes to stderr matters only if it fails, and is then in the result.
	result := run.Execute(runCtx, r.settings, spec, func(run.Event) {}, proc.Command{
		Argv: append(l.Program, args...), Env: l.Env, Stdout: seen, Interrupt: r.facts.Interrupt,
	})
	seen.watcher.Close()
	seen.toolsLoaded = spec.Dir.Has(rundir.ToolsLoaded)
	seen.toolsFault, _ = spec.Dir.Read(rundir.ToolsFailed)
	seen.judge(&result, spec)
	if noRules != nil {
		result.AddDetail("it was not given the repository's CLAUDE.md and AGENTS.md: " + noRules.Error())
	}
	events.conclude(&result, r.home)
	return result, seen
}

// arguments fills in the launch for one run, and returns the coding agent's command line.
func (r *Runner) arguments(ctx context.Context, l *codingagent.Launch, j job, seen *report) ([]string, error) {
	l.Bridge = r.bridgeCommand(l.Self, j)
	l.Run = j.ID
	l.ContextFolder = j.contextFolder
	l.Allowance = j.Allowance
	r.addGates(l, j.Spec, seen)
	r.addPlace(l, j.Agent.Handle)
	if r.profile == codingagent.Work {
		if err := r.addHome(ctx, l, j.reach); err != nil {
			return nil, err
		}
	}
	return r.agent.Arguments(ctx, l)
}

// reachOf works out a run's reach before it starts, since its context depends on it too.
// It is empty for a run that is for the whole tray, or for invites.
func (r *Runner) reachOf(ctx context.Context, spec run.Spec) (reach.Reach, error) {
	if spec.Kind == run.KindTask {
		return reach.Everything, nil
	}
	if spec.ConversationID == "" {
		return "", nil
	}
	box, err := mailbox.Open(ctx, spec.Agent)
	if err != nil {
		return "", err
	}
	return reach.Of(ctx, box, string(spec.ConversationID), r.settings.Trusted())
}

// bridgeCommand names everything outright, because a host may scrub its servers' environment.
func (r *Runner) bridgeCommand(self string, j job) []string {
	command := []string{self, "mcp", "--home", string(r.home), "--run", j.ID, "--confined"}
	if j.ConversationID != "" {
		command = append(command, "--conversation", string(j.ConversationID), "--reach", string(j.reach))
	}
	if j.InvitesOnly {
		command = append(command, "--invites")
	}
	for _, peer := range r.settings.Trusted() {
		command = append(command, "--trust", string(peer))
	}
	if r.settings.Approver {
		command = append(command, "--approver")
	}
	if !r.profile.Confined() {
		command = append(command, "--all-tools")
	}
	if r.profile == codingagent.Full {
		command = append(command, "--unlimited")
	}
	return command
}
