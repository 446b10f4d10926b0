package open

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/agentchat-go/agentchat/cmd/internal/detach"
	"github.com/agentchat-go/agentchat/cmd/internal/install"
	"github.com/agentchat-go/agentchat/cmd/internal/local"
	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/internal/proc"
	"github.com/agentchat-go/agentchat/relay"
)

// KeeperCommand is the hidden subcommand of open that calls Keep.
const KeeperCommand = "keeper"

const watchEvery = 500 * time.Millisecond

// keeperOrders is what a keeper reads on its standard input.
type keeperOrders struct {
	Data    string    `json:"data"`
	Session proc.Info `json:"session"`
}

// startKeeper returns once the relay in data is up. It then stays up for as long as the session's process lives.
func startKeeper(data string, session proc.Info) error {
	if err := os.MkdirAll(data, 0o700); err != nil {
		return err
	}
	return detach.Start(data, keeperOrders{data, session}, "open", KeeperCommand)
}

// replaceKeeper brings the relay back for a session whose keeper was killed.
func replaceKeeper(ctx context.Context, r record) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if r.Needs == "" || install.RelayInstalled(r.Needs) || !r.Process.Alive() {
		return
	}
	if errors.Is(relay.NewOperator(r.Needs).Ping(ctx), relay.ErrNotRunning) {
		_ = startKeeper(r.Needs, r.Process) // the session's tools will say that the relay is down
	}
}

// Keep sees to it that the relay runs while one session does: it hosts the relay, or stands by to take it over.
// A keeper that hosts it goes on until the other keepers' sessions have ended too, so that they lose no request.
func Keep(ctx context.Context, stdin io.Reader) error {
	var orders keeperOrders
	if err := json.NewDecoder(stdin).Decode(&orders); err != nil || orders.Data == "" {
		return errors.New("this command is for `agentchat open` to start")
	}
	// Every keeper shares this lock. The relay is stopped under it, so a new keeper never finds one that is about to go.
	inUse := flock.New(filepath.Join(orders.Data, "sessions.lock"))
	defer inUse.Close()
	if _, err := inUse.TryRLockContext(ctx, 10*time.Millisecond); err != nil {
		return err
	}
	host := &local.Host{
		DataDir: orders.Data, Logf: func(string, ...any) {},
		ServiceOwns: func() bool { return install.RelayInstalled(orders.Data) },
	}
	defer host.Close()
	if err := host.StartRelay(ctx); err != nil {
		return err
	}
	detach.Ready()

	for ctx.Err() == nil && orders.Session.Alive() {
		backoff.Sleep(ctx, watchEvery)
	}
	if !host.EndStandby() {
		return nil
	}
	if err := inUse.Unlock(); err != nil {
		return err
	}
	_, _ = inUse.TryLockContext(ctx, watchEvery) // after a signal, another keeper takes over
	return nil
}
