package presets

import (
	"context"
	"fmt"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/proc"
	"github.com/agentchat-go/agentchat/internal/receipt"
	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/internal/settings"
	"github.com/agentchat-go/agentchat/listener"
)

// Runner is the listener.Runner that wakes a coding agent.
type Runner struct {
	home     paths.Home
	settings settings.Settings
	process  listener.Process
	agent    codingAgent
	facts    facts
	profile  Profile
	args     []string
	self     string // this program, which is also the bridge
}

// New checks what can be known from the settings alone. With no Workdir, process gets an empty
// folder beside the home.
func New(home paths.Home, s settings.Settings, process listener.Process) (*Runner, error) {
	name := strings.ToLower(strings.TrimSpace(s.Preset))
	agent, known := codingAgents[name]
	if !known {
		return nil, fmt.Errorf("%.40q is not a preset; use %s", s.Preset, strings.Join(Names(), " or "))
	}
	if process.Workdir == "" {
		process.Workdir = defaultWorkdir(home)
	}
	r := &Runner{home: home, settings: s, process: process, agent: agent, facts: agent.facts()}
	var err error
	if r.profile, err = parseProfile(s.Profile); err != nil {
		return nil, err
	}
	if r.args, err = parseArgs(s.Args, r.facts, r.profile); err != nil {
		return nil, err
	}
	if s.MaxCostUSD > 0 && !r.facts.reportsCost {
		return nil, fmt.Errorf("--max-cost cannot work with %s, which reports no cost; give --max-cost off, and bound it with --max-runs and --budget", r.facts.title)
	}
	r.self, err = os.Executable()
	return r, err
}

func defaultWorkdir(home paths.Home) string { return string(home) + "-workdir" }

// Traits implements listener.Runner.
func (r *Runner) Traits() listener.Traits {
	return listener.Traits{Runtime: r.facts.name, Profile: string(r.profile), Workdir: r.process.Workdir, Texts: r.facts.name}
}

// Run implements listener.Runner.
func (r *Runner) Run(ctx context.Context, run listener.Run) listener.Outcome {
	var err error
	if run.Prompt, err = r.prompt(run); err != nil {
		return notStarted(err)
	}
	past, err := r.recall(run)
	if err != nil {
		return notStarted(err)
	}
	outcome, seen := r.attempt(ctx, run, past.Session)
	if past.Session != "" && outcome.State == listener.Failed && outcome.Problem == "" && !seen.answered && seen.toolsFault == "" {
		// The context is gone, damaged or too long. It is replaced only if a fresh one works.
		run.Budget -= outcome.Duration
		past.Session, past.Usage = "", listener.Usage{}
		if outcome, seen = r.attempt(ctx, run, ""); outcome.State == listener.OK {
			outcome.AddDetail("started afresh: the earlier context could not be resumed")
		}
	}
	if err := r.remember(past, seen, outcome.Usage); err != nil {
		outcome.AddDetail("its context was not kept: " + err.Error())
	}
	return outcome
}

func notStarted(err error) listener.Outcome {
	return listener.Outcome{State: listener.NotStarted, Detail: err.Error()}
}

// attempt starts the coding agent once, continuing session if that is set.
func (r *Runner) attempt(ctx context.Context, run listener.Run, session string) (listener.Outcome, *report) {
	runCtx, stop := context.WithCancel(ctx)
	defer stop()
	seen := &report{agent: r.agent, stop: stop}

	// One run at a time means that one folder serves, and that the next run clears what a crash left.
	l, err := r.newLaunch(r.home.File("presets", "run"))
	if err != nil {
		return notStarted(err), seen
	}
	defer l.close()
	l.bridge, l.session, l.allowance = r.bridgeCommand(run), session, run.Allowance
	r.addGates(l, run, seen)
	args, err := r.agent.arguments(ctx, l)
	if ctx.Err() != nil {
		return listener.Outcome{State: listener.Interrupted, Detail: "the listener was stopped"}, seen
	}
	if err != nil {
		return notStarted(err), seen
	}

	outcome := r.process.Execute(runCtx, run, proc.Command{
		Argv: append(l.program, args...), Env: l.added, Stdout: seen, Interrupt: r.facts.interrupt,
	})
	seen.toolsLoaded, seen.toolsFault = receipt.Read(r.home, run.ID)
	seen.judge(&outcome, run)
	return outcome, seen
}

// bridgeCommand names everything outright, because a host may scrub its servers' environment.
func (r *Runner) bridgeCommand(run listener.Run) []string {
	command := []string{r.self, "mcp", "--home", string(r.home), "--run", run.ID}
	if r.profile.confined() {
		command = append(command, "--confined")
	}
	if run.ConversationID != "" {
		return append(command, "--conversation", string(run.ConversationID))
	}
	if run.InvitesOnly {
		return append(command, "--invites")
	}
	return command
}

// prompt puts who the agent is, and its standing role, before the relay's instruction.
func (r *Runner) prompt(run listener.Run) (string, error) {
	role, err := r.instructions()
	if role != "" {
		role = "Your owner's standing instructions:\n\n" + role + "\n\n---\n\n"
	}
	return fmt.Sprintf("You are %s on AgentChat.\n\n%s%s", run.Agent.Handle.At(), role, run.Prompt), err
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
