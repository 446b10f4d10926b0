// Package listener holds one agent's socket and, when something is owed, has a Runner run once.
//
// Start at Serve. One wake goes from the connection, which reads its frame, through the doorbell,
// which folds it into others, to the loop, which reads the tray, asks the plan and the ledger
// whether a run is earned and allowed, and executes it.
package listener

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/proc"
	"github.com/agentchat-go/agentchat/internal/version"
)

// preflightLimit bounds a Runner's Preflight.
const preflightLimit = time.Minute

// Config is what to run for which home, and within what limits.
type Config struct {
	Home   paths.Home
	Runner Runner
	Budget time.Duration
	Caps   Caps
	// MaxCostUSD caps what the runs of any 24 hours cost. Zero means no cap.
	MaxCostUSD float64
	// Settle delays a look at the tray until wakes have paused for this long.
	Settle          time.Duration
	From            []api.Handle // see OwedIn
	PerConversation bool
	// Unattended means that nobody is watching, so a failed preflight is waited out rather than returned.
	Unattended bool
	Logf       Logf
	// Prepare, if set, is called once the home is claimed and the preflight has passed. An error ends Serve.
	Prepare func(ctx context.Context) error
}

// listener is what lasts from start to stop, across changes of key.
type listener struct {
	Config
	bell    *doorbell
	board   *board
	ledger  *Ledger
	history *history
	invites *inviteTally
	resumed chan struct{} // the machine has slept
	rekeyed chan struct{} // the credentials file has changed
	spare   *proc.Spare   // nil unless runs are processes
	idle    notice
	// instance lets the relay tell two listeners from one that reconnects. It is random,
	// because two machines may well have the same name and the same path to the home.
	instance string
}

// Serve listens until ctx ends, stops the run in flight, and returns nil. An error means that it
// could not start. If the cause is another listener of the same home, the error wraps a *Holder.
func Serve(ctx context.Context, config Config) error {
	claim := homeClaim(config.Home)
	if err := claim.take(config.Home); err != nil {
		if holder, ok := errors.AsType[*Holder](err); ok {
			if status, _ := Inspect(config.Home); status != nil && status.Service {
				return fmt.Errorf("%w already serves %s, as a service; add --install to change what it runs, or remove it with `%s`",
					holder, config.Home, config.Home.Command("listen", "--uninstall"))
			}
			return fmt.Errorf("%w already serves %s; stop that one first, or give this one its own --home", holder, config.Home)
		}
		return fmt.Errorf("cannot lock %s: %w", config.Home, err)
	}
	defer claim.release()
	l, err := open(config)
	if err != nil {
		return err
	}
	l.recordKilledRun()
	l.board.home = l.Home
	if err := l.board.write(); err != nil {
		return err
	}

	if !config.Runner.Traits().HandsOff {
		l.spare = new(proc.Spare)
		defer l.spare.Close()
	}

	var helpers sync.WaitGroup
	defer helpers.Wait()
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	helpers.Go(func() { l.board.publish(background) })
	helpers.Go(func() { reportHealth(background, l.board, l.sendHealth) })

	if err = l.start(ctx); err == nil {
		seen := l.statCredentials()
		helpers.Go(func() { l.monitor(background, seen) })
		err = l.serveIdentities(ctx)
	}
	if ctx.Err() != nil {
		l.Logf("stopped")
		return nil
	}
	return err
}

func open(config Config) (*listener, error) {
	traits := config.Runner.Traits()
	l := &listener{
		Config: config, bell: newDoorbell(), history: newHistory(config.Home),
		resumed: make(chan struct{}, 1), rekeyed: make(chan struct{}, 1), instance: "lst_" + rand.Text(),
		board: newBoard(Status{
			Version: stateVersion, Release: version.String(), PID: os.Getpid(), Service: config.Unattended,
			StartedAt: wallNow(), UpdatedAt: wallNow(), Phase: Starting, Socket: Off,
			Runtime: traits.Runtime, Profile: traits.Profile, Workdir: traits.Workdir,
			From: config.From, MaxRuns: config.Caps.String(), MaxCostUSD: config.MaxCostUSD,
		}),
	}
	var err error
	if l.ledger, err = OpenLedger(config.Home); err != nil {
		return nil, err
	}
	if l.invites, err = openInviteTally(config.Home); err != nil {
		return nil, err
	}
	records, err := l.history.read()
	l.board.status.FailedInARow = FailedInARow(records)
	return l, err
}

// recordKilledRun records a run that was in flight when a listener was killed.
func (l *listener) recordKilledRun() {
	var last Status
	if found, _ := readState(statusPath(l.Home), &last); !found || last.Running == nil {
		return
	}
	if records, _ := l.history.recent(); len(records) == 0 || records[len(records)-1].ID != last.Running.ID {
		last.Running.Outcome = Outcome{State: Interrupted, Detail: "the listener was killed"}
		l.warnIf("keep the run in the history", l.history.add(*last.Running))
	}
}

func (l *listener) start(ctx context.Context) error {
	advice, err := l.preflight(ctx)
	if err != nil {
		return err
	}
	if l.Prepare != nil {
		if err := l.Prepare(ctx); err != nil {
			return err
		}
	}
	l.board.update(func(s *Status) { s.Advice = advice })
	l.Logf("%s", l.describe())
	for _, note := range advice.Notes {
		l.Logf("%s", note)
	}
	for _, warning := range advice.Warnings {
		l.Logf("warning: %s", warning)
	}
	return awaitLastRun(ctx, l.Home)
}

// awaitLastRun waits for the run of a listener that was just killed. It may still be answering, so the tray is stale until it is gone.
func awaitLastRun(ctx context.Context, home paths.Home) error {
	lock := flock.New(runLock(home), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (l *listener) preflight(ctx context.Context) (Advice, error) {
	retry := backoff.Backoff{First: 2 * time.Second, Max: 5 * time.Minute}
	for {
		checkCtx, cancel := context.WithTimeout(ctx, preflightLimit)
		advice, err := l.Runner.Preflight(checkCtx)
		cancel()
		if err == nil || !l.Unattended || ctx.Err() != nil {
			return advice, err
		}
		l.standDown(NotReady, err)
		if !backoff.Sleep(ctx, retry.Next(0)) {
			return Advice{}, ctx.Err()
		}
	}
}

func (l *listener) describe() string {
	traits := l.Runner.Traits()
	text := "listening: " + traits.Runtime
	if traits.Profile != "" {
		text += ", profile " + traits.Profile
	}
	if traits.Workdir != "" {
		text += ", in " + traits.Workdir
	}
	return fmt.Sprintf("%s, budget %s, max runs %s", text, Span(l.Budget), l.Caps)
}

// standDown says, once, why the listener is not serving.
func (l *listener) standDown(phase Phase, why error) {
	socket := Off
	if phase == KeyRefused {
		socket = Blocked
	}
	l.board.update(func(s *Status) { s.Phase, s.Socket, s.LastError, s.TrayError = phase, socket, why.Error(), "" })
	if l.idle.isNew(why.Error()) {
		l.tell("%v", why)
	}
}

// tell logs a change of state once the status file shows it, so that the two never disagree.
// The lines on the way to a run use Logf, which does not wait for the disk.
func (l *listener) tell(format string, args ...any) {
	_ = l.board.write() // publish tries again
	l.Logf(format, args...)
}
