package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"time"

	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/internal/claim"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/logging"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/listener/control"
	"github.com/agentchat-go/agentchat/service"
)

// ServiceCommand is the hidden command that an installed service runs.
const ServiceCommand = "run-service"

// connectLimit is how long Listener waits to be able to say whether the service connected.
const connectLimit = 20 * time.Second

// ListenerService describes a home's service. Its label is the Node CLI's, so that one is replaced in place.
func ListenerService(home paths.Home) service.Definition {
	return definition("agentchatd-listener", ".agentchat", "agentchat listener",
		string(home), "--home", string(home), ServiceCommand)
}

// CheckHome refuses a home whose service someone else could redirect.
func CheckHome(home paths.Home) error {
	return checkOwned(trusted(ListenerService(home), config.Path(home)))
}

// RestrictHome mends what CheckHome refuses, where that is ours to mend, and says what it changed.
func RestrictHome(home paths.Home) ([]string, error) {
	return restrict(trusted(ListenerService(home), config.Path(home)))
}

// Listener saves the settings, installs the home's service, and returns its status once it has started.
func Listener(ctx context.Context, home paths.Home, chosen config.Agent) (status *control.Status, notes []string, err error) {
	d := ListenerService(home)
	if err := checkFree(ctx, home, d); err != nil {
		return nil, nil, err
	}
	// Only systemd restarts a service in one step. Elsewhere the stop would end this process before the start.
	if runtime.GOOS != "linux" && inRunOf(home) {
		return nil, nil, errors.New("a run cannot restart its own listener at once on this system; leave out --now")
	}
	began := time.Now()
	if notes, err = register(ctx, d, config.Path(home), func() error { return saveListener(home, chosen) }); err != nil {
		return nil, notes, err
	}
	// What is left of the Node CLI's service. The first would tell that program that it is still installed.
	for _, name := range []string{"always-on.wanted", "always-on.installed-version", "bin/agentchat-listener.mjs"} {
		_ = safefile.Remove(home.File(name))
	}

	err = awaitStart(ctx, d, home.Command("logs"), func() bool {
		status, _ = control.Inspect(ctx, home)
		return status != nil && status.Service && status.StartedAt.After(began) && status.Phase != control.Starting
	})
	if err != nil {
		return nil, notes, err
	}
	deadline := time.Now().Add(connectLimit)
	for status.Socket == control.Connecting && time.Now().Before(deadline) && backoff.Sleep(ctx, 50*time.Millisecond) {
		if status, _ = control.Inspect(ctx, home); status == nil {
			return nil, notes, fmt.Errorf("the service started and then stopped; see `%s`", home.Command("logs"))
		}
	}
	if status.Phase == control.NotReady {
		return nil, notes, fmt.Errorf("the service is installed, "+
			"but cannot run anything in its own environment yet: %s", status.LastError)
	}
	return status, notes, nil
}

// checkFree refuses while someone runs a listener in the foreground, which the service could only wait for.
func checkFree(ctx context.Context, home paths.Home, d service.Definition) error {
	status, err := control.Inspect(ctx, home)
	if status != nil && status.Phase == control.Unresponsive {
		// Only the system can say whether it is the service, which installing replaces.
		state, _ := service.Inspect(ctx, d)
		status.Service = state.Running
	}
	if status != nil && status.Team != "" {
		return fmt.Errorf("team %s serves %s; change its file and run `%s`", status.Team, home, paths.Command("team", "up"))
	}
	if status != nil && !status.Service {
		return fmt.Errorf("a listener (pid %d) is serving %s in the foreground; stop it, then install again",
			status.PID, home)
	}
	if node := claim.OnHome(home).NodeHolder(); node != nil && status == nil {
		if state, _ := service.Inspect(ctx, d); !state.NodeCLI {
			remedy := cmp.Or(state.NodeLauncherHint(), "stop it")
			return fmt.Errorf("%w is serving %s; %s, then install again", node, home, remedy)
		}
	}
	return err
}

// RemoveListener stops and removes the home's service, and reports whether there was one.
func RemoveListener(ctx context.Context, home paths.Home) (bool, error) {
	return unregister(ctx, ListenerService(home))
}

// ErrNothingSaved means that the home has no listener.json.
var ErrNothingSaved = errors.New("no listener is saved")

// SavedListener returns the settings that the home's service runs, if they can be trusted.
func SavedListener(home paths.Home) (config.Agent, error) {
	if err := CheckHome(home); err != nil {
		return config.Agent{}, err
	}
	saved, err := config.Load(home)
	if errors.Is(err, fs.ErrNotExist) {
		return saved, fmt.Errorf("%w in %s; install one with `%s`",
			ErrNothingSaved, home, home.Command("listen", "--run", "COMMAND", "--install"))
	}
	if err != nil && !errors.Is(err, safefile.ErrNewer) {
		err = fmt.Errorf("%w; repair it, or delete it and install again", err)
	}
	return saved, err
}

// Persist calls serve until it ends without an error. A fault that may pass, such as another process in
// the way or a full disk, is waited out here rather than by crashing. Only one that cannot pass is returned.
func Persist(ctx context.Context, logf logging.Func, serve func(context.Context) error) error {
	retry := backoff.Backoff{First: time.Second, Max: 10 * time.Second}
	for said := ""; ; {
		err := serve(ctx)
		if err == nil || errors.Is(err, safefile.ErrNewer) {
			return err
		}
		if err.Error() != said {
			said = err.Error()
			logf("waiting to start: %s", said)
		}
		if !backoff.Sleep(ctx, retry.Next(0)) {
			return nil
		}
	}
}
