package listener

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/internal/claim"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/logging"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/version"
	"github.com/agentchat-go/agentchat/internal/words"
	"github.com/agentchat-go/agentchat/listener/budget"
	"github.com/agentchat-go/agentchat/listener/control"
	"github.com/agentchat-go/agentchat/listener/history"
	"github.com/agentchat-go/agentchat/listener/inbox"
	"github.com/agentchat-go/agentchat/listener/lease"
	"github.com/agentchat-go/agentchat/listener/pause"
	"github.com/agentchat-go/agentchat/listener/run"
)

// preflightLimit bounds a Runner's Preflight.
const preflightLimit = time.Minute

// Options is what to run for which home. Many listeners can share a process.
type Options struct {
	Home     paths.Home
	Settings config.Agent // valid ones
	Runner   run.Runner
	// Unattended means that nobody is watching, so a failed preflight is waited out rather than returned.
	Unattended bool
	Logf       logging.Func
	// Stdout and Stderr are where Settings.ShowOutput shows a run's output.
	Stdout, Stderr io.Writer
	// Prepare, if set, is called once the home is claimed and the preflight has passed. An error ends Serve.
	Prepare func(ctx context.Context) error

	Team Team // zero for a listener with a process of its own

	outside *outside // nil is the real thing
}

// Team is what a listener has of the team whose process it shares.
type Team struct {
	Project string
	Budget  *budget.Team
	// Retired is closed when the listener is to stop after its runs.
	Retired <-chan struct{}
}

// outside is all that a listener waits on but time, so that a test can play days in a second.
type outside struct {
	relayOf      func(agent.Agent) relay
	serveControl func(paths.Home, control.Listener) (stop func(), err error)
	pollEvery    time.Duration
}

// relay is the part of an api.Client that a listener uses.
type relay interface {
	inbox.Relay
	lease.Relay
	api.Renewer
	api.Reporter
	EndSession(ctx context.Context, session string) error
	Texts(ctx context.Context, runtime string) (api.Texts, error)
	DismissInvite(ctx context.Context, invite api.ID) error
	ReportRuns(ctx context.Context, runs []api.Run) error
	ReportListener(ctx context.Context, health api.ListenerHealth) error
}

// listener is what lasts from start to stop, across changes of key.
type listener struct {
	Options
	traits run.Traits
	limits budget.Limits
	from   []api.Handle
	// instance lets the relay tell two listeners from one that reconnects.
	instance api.ID
	// These are the instances that had this one's claims before it, and so are gone. A lease of theirs is free to take.
	lastOfHome, lastOfAgent api.ID

	status    *liveStatus
	ledger    *budget.Ledger
	history   *history.File
	invites   *inviteTally
	cancelled *cancelledFile
	stoodDown logging.Once

	requests    chan request
	clockJumped chan struct{} // as when the machine has slept
	keyChanged  chan struct{}
	stopping    <-chan struct{}
	stop        func() // makes Serve return

	current atomic.Pointer[loop] // the latest, which may have ended
	drains  atomic.Int32         // how many callers want no run to start
}

// Serve listens until ctx ends or it is told to retire, stops the runs in flight, and returns nil. An error
// means that it could not start. If the cause is another listener of the same home, the error wraps a *claim.Holder.
func Serve(ctx context.Context, options Options) error {
	homeClaim, instance := claim.OnHome(options.Home), lease.NewHolder()
	if err := homeClaim.Take(options.Home, instance); err != nil {
		return explainClaim(ctx, options.Home, err)
	}
	defer homeClaim.Release()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	l, err := newListener(options, instance, ctx.Done())
	if err != nil {
		return err
	}
	l.stop = stop
	// A copy of a home names the listener of the original, which may be alive.
	if homeClaim.Previous.Home == options.Home {
		l.lastOfHome = homeClaim.Previous.Instance
	}
	// Waking matters more than being asked about it, and some file systems cannot hold a socket.
	if stop, err := l.outside.serveControl(l.Home, l); err != nil {
		l.Logf("warning: `status`, `wake` and `runs cancel` cannot reach this listener: %v", err)
	} else {
		defer stop()
	}

	var helpers sync.WaitGroup
	defer helpers.Wait()
	background, stopHelpers := context.WithCancel(context.WithoutCancel(ctx))
	defer stopHelpers()
	helpers.Go(func() { l.reportHealth(background) })
	helpers.Go(func() { l.notifyOwner(background) })
	helpers.Go(func() {
		select {
		case <-l.Team.Retired:
			l.Retire()
		case <-background.Done():
		}
	})

	if err = l.start(ctx); err == nil {
		key := l.keyStamp()
		helpers.Go(func() { l.poll(background, key) })
		err = l.serveIdentities(ctx)
	}
	if ctx.Err() != nil {
		l.Logf("stopped")
		return nil
	}
	return err
}

func explainClaim(ctx context.Context, home paths.Home, err error) error {
	holder, held := errors.AsType[*claim.Holder](err)
	if !held {
		return fmt.Errorf("cannot lock %s: %w", home, err)
	}
	status, _ := control.Inspect(ctx, home)
	if status != nil && status.Team != "" {
		return fmt.Errorf("%w already serves %s, in team %s; change its file and run `%s`",
			holder, home, status.Team, paths.Command("team", "up"))
	}
	if status != nil && status.Service {
		return fmt.Errorf("%w already serves %s, as a service; "+
			"add --install to change what it runs, or remove it with `%s`",
			holder, home, home.Command("listen", "--uninstall"))
	}
	return fmt.Errorf("%w already serves %s; stop that one first, or give this one its own --home", holder, home)
}

func newListener(options Options, instance api.ID, stopping <-chan struct{}) (*listener, error) {
	if options.outside == nil {
		options.outside = &outside{
			relayOf:      func(a agent.Agent) relay { return a.Client },
			serveControl: control.Serve,
			pollEvery:    time.Second,
		}
	}
	l := &listener{
		Options:     options,
		traits:      options.Runner.Traits(),
		limits:      budget.LimitsOf(options.Settings, options.Runner.Traits().ReportsCost),
		from:        options.Settings.Peers(),
		instance:    instance,
		history:     history.Of(options.Home),
		requests:    make(chan request),
		clockJumped: make(chan struct{}, 1),
		keyChanged:  make(chan struct{}, 1),
		stopping:    stopping,
	}
	if !l.traits.ReportsCost {
		l.Team.Budget = nil // its runs would add nothing to the sum
	}
	var err error
	if l.ledger, err = budget.Open(l.Home, l.Settings.Mode, wallNow()); err != nil {
		return nil, err
	}
	if l.invites, err = openInviteTally(l.Home, l.Logf); err != nil {
		return nil, err
	}
	if l.cancelled, err = openCancelled(l.Home); err != nil {
		return nil, err
	}
	if _, err := pause.Read(l.Home); err != nil {
		return nil, err
	}
	records, err := l.history.Read()
	l.status = &liveStatus{changed: make(chan struct{}, 1), status: control.Status{
		Release:      version.String(),
		PID:          os.Getpid(),
		Service:      l.Unattended && l.Team.Project == "",
		Team:         l.Team.Project,
		StartedAt:    wallNow(),
		Runtime:      l.traits.Runtime,
		Profile:      l.traits.Profile,
		Workdir:      l.traits.Workdir,
		From:         l.from,
		Trust:        l.Settings.Trusted(),
		MaxRuns:      l.limits.Runs.String(),
		MaxCostUSD:   l.limits.CostUSD,
		Instance:     instance,
		Phase:        control.Starting,
		Socket:       control.Off,
		FailedInARow: history.FailedInARow(0, records...),
	}}
	return l, err
}

func (l *listener) start(ctx context.Context) error {
	if err := l.clearKilledRuns(ctx); err != nil {
		return err
	}
	advice, err := l.preflight(ctx)
	if err != nil {
		return err
	}
	if l.Prepare != nil {
		if err := l.Prepare(ctx); err != nil {
			return err
		}
	}
	l.status.change(func(s *control.Status) { s.Advice = advice })
	l.Logf("%s", l.describe())
	for _, note := range advice.Notes {
		l.Logf("%s", note)
	}
	for _, warning := range advice.Warnings {
		l.Logf("warning: %s", warning)
	}
	return nil
}

func (l *listener) preflight(ctx context.Context) (run.Advice, error) {
	retry := backoff.Backoff{First: 2 * time.Second, Max: 5 * time.Minute}
	for {
		attempt, cancel := context.WithTimeout(ctx, preflightLimit)
		advice, err := l.Runner.Preflight(attempt)
		cancel()
		if err == nil || !l.Unattended || ctx.Err() != nil {
			return advice, err
		}
		l.standDown(control.NotReady, err)
		if !backoff.Sleep(ctx, retry.Next(0)) {
			return run.Advice{}, ctx.Err()
		}
	}
}

func (l *listener) describe() string {
	text := "listening: " + l.traits.Runtime
	if l.traits.Profile != "" {
		text += ", profile " + l.traits.Profile
	}
	if l.traits.Workdir != "" {
		text += ", in " + l.traits.Workdir
	}
	if l.Settings.Worktrees {
		text += ", a worktree for each ticket"
	}
	text += fmt.Sprintf(", budget %s, max runs %s", words.Duration(l.Settings.RunBudget()), l.limits.Runs)
	if slots := l.Settings.Slots(); slots > 1 {
		text += fmt.Sprintf(", %d at once", slots)
	}
	if l.limits.CostUSD > 0 {
		text += fmt.Sprintf(", max cost $%.2f a day", l.limits.CostUSD)
	}
	return text
}
