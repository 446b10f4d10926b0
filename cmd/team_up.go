package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/dialogue"
	"github.com/agentchat-go/agentchat/cmd/internal/eventlog"
	"github.com/agentchat-go/agentchat/cmd/internal/install"
	"github.com/agentchat-go/agentchat/cmd/internal/local"
	"github.com/agentchat-go/agentchat/cmd/internal/team"
	"github.com/agentchat-go/agentchat/cmd/internal/teamfile"
	"github.com/agentchat-go/agentchat/cmd/internal/triggercli"
	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/logging"
	"github.com/agentchat-go/agentchat/internal/notify"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/presets"
	"github.com/agentchat-go/agentchat/relay"
	"github.com/agentchat-go/agentchat/service"
)

// settleLimit is how long `team up` waits to be able to say whether each agent has connected.
const settleLimit = 30 * time.Second

// teamUp is one use of `team up`.
type teamUp struct {
	*app
	yes, dryRun, install, now bool
	notify                    string

	dir      team.Dir
	setup    team.Setup
	approved teamfile.Team // zero the first time
	// process is the one that runs the team already, or nil.
	process *team.Info
	service service.State
}

func (a *app) teamUpCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "up",
		Short: "Set the team up and run it, or bring a running one up to date",
		Long: `Set up the agents, the project and the triggers of the team file, and run every listener in one process.
It uses this machine's relay, and hosts that if nothing does.

The first time, and after each change to the file or to a role file, it shows what will run and asks.
The team runs the copy that you approved. If it is up already, only what differs is changed.`,
		Args:    takes(),
		PreRunE: a.readNotifyFlag,
	}
	up := &teamUp{app: a}
	findFile, flags := teamFileFlag(command), command.Flags()
	flags.BoolVarP(&up.yes, "yes", "y", false, "approve the file without being asked")
	flags.BoolVar(&up.dryRun, "dry-run", false, "show what would change, and change nothing")
	flags.BoolVar(&up.install, "install", false, "run it as a startup service, which team down removes")
	flags.BoolVar(&up.now, "now", false, "with --install, stop the runs in flight rather than let them finish")
	flags.StringVar(&up.notify, notifyFlag, "", "push what needs you to this "+notifyForms)
	command.RunE = func(command *cobra.Command, _ []string) error {
		if up.now && !up.install {
			return usageError(command, "--now applies only with --install")
		}
		file, err := findFile()
		if err != nil {
			return err
		}
		return up.run(command.Context(), file)
	}
	return command
}

func (u *teamUp) run(ctx context.Context, file string) error {
	t, err := teamReader().Read(file)
	if err != nil {
		return err
	}
	if err := u.inspect(ctx, t); err != nil {
		return err
	}
	if u.dryRun {
		return u.showPlan(ctx)
	}
	if err := cmp.Or(checkNotInRun(), u.check(ctx)); err != nil {
		return err
	}
	if err := u.approve(); err != nil {
		return err
	}

	ctx = untilStopped(ctx)
	// A pager, a paused terminal or a closed pipe must not stop the team.
	surviveClosedPipes()
	screen, logFile := eventlog.NewScreen(), eventlog.File(u.dir.Log())
	defer screen.Close()
	defer logFile.Close()
	log := eventlog.New(logFile, screen.To(u.stderr))
	foreground := u.process == nil && !u.asService()
	// Unless the team runs here, the relay is hosted only for as long as the set-up takes.
	logf := logging.Func(logging.Discard)
	if foreground {
		logf = log.Printf
	}
	closeRelay, err := hostTeamRelay(ctx, t, u.setup.State.RelayData, logf)
	defer closeRelay()
	if err == nil {
		err = u.apply(ctx)
	}
	if err != nil {
		return err
	}
	if foreground {
		process := team.Process{Dir: u.dir, Reader: teamReader(), NewRunner: newRunner, Log: log}
		return process.Run(ctx, func() { u.sayHowToGoOn(ctx) })
	}
	closeRelay()
	return u.handOver(ctx)
}

// inspect finds out what this machine has of a team.
func (u *teamUp) inspect(ctx context.Context, t teamfile.Team) (err error) {
	if err := team.CheckFree(t); err != nil {
		return err
	}
	if u.dir, err = team.DirOf(t.Project); err != nil {
		return err
	}
	state, err := u.dir.Load()
	if err != nil {
		return err
	}
	if state.RelayData == "" || os.Getenv("AGENTCHAT_RELAY_DATA") != "" {
		if state.RelayData, err = paths.RelayData(""); err != nil {
			return err
		}
	}
	u.setup = team.Setup{Team: t, State: state, OnTrigger: u.showTrigger}
	if approved, err := state.ApprovedTeam(teamReader()); err == nil {
		u.approved = approved
	}
	u.service, _ = service.Inspect(ctx, install.TeamService(string(u.dir)))
	u.process, err = u.dir.Inspect(ctx)
	return err
}

func (u *teamUp) asService() bool {
	return u.install || u.service.Installed && (u.process == nil || u.process.Service)
}

// check refuses, before anything is asked or changed, a team that could not be run in the way that was asked for.
func (u *teamUp) check(ctx context.Context) error {
	t, down := u.setup.Team, paths.Command("team", "down")
	_, badAddress := notify.Parse(u.notify)
	switch {
	case badAddress != nil && !notify.IsOff(u.notify):
		return fmt.Errorf("--notify: %w", badAddress)
	case u.notify != "" && !team.HostsRelay(t, u.setup.State.RelayData):
		return errors.New("--notify applies on the relay's own machine, since the relay knows what needs you")
	case u.process != nil && !u.process.Service && u.install:
		return fmt.Errorf("the team is up in the foreground (pid %d); run `%s`, then install it", u.process.PID, down)
	case u.process != nil && t.Relay != u.approved.Relay:
		return fmt.Errorf("the team cannot change its relay while it is up; run `%s` first", down)
	case !u.asService():
		return nil
	}
	if err := service.Check(ctx); err != nil {
		return err
	}
	return team.CaptureEnv(&u.setup.State, t, u.approved, u.install)
}

func (u *teamUp) changed() bool { return team.Differs(u.setup.Team.Source, u.setup.State.Approved) }

func (u *teamUp) approve() error {
	if !u.changed() {
		return nil
	}
	ask := dialogue.New(u.stdin, u.stderr)
	ask.Say("%s", team.Review(u.setup.Team, u.approved))
	if u.yes {
		return nil
	}
	return ask.Confirm("this runs as you, with your coding agents' accounts")
}

func (u *teamUp) showPlan(ctx context.Context) error {
	var lines []string
	if u.changed() {
		lines = append(lines, team.Review(u.setup.Team, u.approved))
	}
	steps, err := u.setup.Plan(ctx)
	if errors.Is(err, relay.ErrNotRunning) {
		u.say("this machine's relay is not running, so its agents, project and triggers were not compared")
	} else if err != nil {
		return err
	}
	for _, step := range steps {
		lines = append(lines, "would "+step.Text)
	}
	switch {
	case u.install:
		lines = append(lines, "would install the team's service")
	case u.process == nil:
		lines = append(lines, "would start the team")
	case len(lines) == 0:
		lines = append(lines, "nothing would change")
	}
	u.sayAll("", team.Missing(u.setup.Team, u.setup.State.RelayData))
	return u.print(strings.Join(lines, "\n"))
}

// apply sets the team up, and saves its file as approved.
func (u *teamUp) apply(ctx context.Context) error {
	t, data := u.setup.Team, u.setup.State.RelayData
	unlock, err := team.LockAll(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	// Another team may have come up while the question was open.
	if err := team.CheckFree(t); err != nil {
		return err
	}
	steps, err := u.setup.Plan(ctx)
	if err != nil {
		return err
	}
	if err := u.setup.Apply(ctx, u.dir, steps, func(step team.Step) { u.say("done: %s", step.Text) }); err != nil {
		return err
	}
	u.sayAll("", team.Missing(t, data))
	for _, a := range t.Agents {
		if t.MaxCostUSD > 0 && a.Settings.Mode == config.Preset && !presets.ReportsCost(a.Settings.Preset) {
			u.say("%s reports no cost, so the team's max-cost does not count it; its max-runs and budget bound it",
				a.Handle.At())
		}
	}
	if u.notify == "" {
		return nil
	}
	return notify.Save(data, notify.Setting{Address: u.notify})
}

func (u *teamUp) showTrigger(saved api.SavedTrigger) {
	_ = u.print(triggercli.Saved(saved))
}

// handOver has another process run the approved copy: the one that is up, or a service.
func (u *teamUp) handOver(ctx context.Context) error {
	var err error
	if outdated := install.Outdated(install.TeamService(string(u.dir)), u.service); u.process == nil || u.install && outdated {
		err = u.startService(ctx)
	} else {
		err = u.dir.Reload(ctx)
	}
	if err != nil {
		return err
	}
	status, err := teamStatus(ctx, u.dir)
	for deadline := time.Now().Add(settleLimit); err == nil && !status.Settled() && time.Now().Before(deadline); {
		if !backoff.Sleep(ctx, 200*time.Millisecond) {
			break
		}
		status, err = teamStatus(ctx, u.dir)
	}
	if err = cmp.Or(err, u.printTeam(status)); err == nil {
		u.sayHowToGoOn(ctx)
	}
	return err
}

func (u *teamUp) startService(ctx context.Context) error {
	if u.process != nil && !u.now {
		if err := u.finishTeam(ctx, u.dir); err != nil {
			return err
		}
	}
	began := time.Now()
	notes, err := install.Team(ctx, string(u.dir), u.dir.StateFile(), u.dir.Log(), func() bool {
		process, _ := u.dir.Inspect(ctx)
		return process != nil && process.Service && process.StartedAt.After(began)
	})
	u.sayAll("", notes)
	return err
}

// sayHowToGoOn keeps the dashboard's link out of the log, since whoever opens it first is the owner.
func (u *teamUp) sayHowToGoOn(ctx context.Context) {
	t, data := u.setup.Team, u.setup.State.RelayData
	if !team.HostsRelay(t, data) {
		return
	}
	if link, err := relay.NewOperator(data).DashboardLink(ctx); err == nil {
		_ = u.print("dashboard: " + link)
	}
	u.say("give it work with: %s", paths.Command("ask", t.Agents[0].Handle.At(), "..."))
}

// hostTeamRelay returns once a team's relay is up, if that is this machine's.
// The caller must call close, even after an error.
func hostTeamRelay(ctx context.Context, t teamfile.Team, data string, logf logging.Func) (closeRelay func(), err error) {
	if !team.HostsRelay(t, data) {
		return func() {}, nil
	}
	host := &local.Host{DataDir: data, Logf: logf, ServiceOwns: func() bool { return install.RelayInstalled(data) }}
	return sync.OnceFunc(host.Close), host.StartRelay(ctx)
}
