package install

import (
	"context"
	"os"

	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/logging"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/rundir"
	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/internal/words"
	"github.com/agentchat-go/agentchat/listener/control"
	"github.com/agentchat-go/agentchat/service"
)

// liveService returns the status of the home's listener if that is a service and answers, or else nil.
func liveService(ctx context.Context, home paths.Home) *control.Status {
	if status, _ := control.Inspect(ctx, home); status != nil && status.Service {
		return status
	}
	return nil
}

// FinishRuns returns once the home's service has no run in flight. It then starts none before it is stopped.
func FinishRuns(ctx context.Context, home paths.Home, say logging.Func) error {
	status := liveService(ctx, home)
	if status == nil {
		return nil
	}
	if count := len(status.InFlight); count > 0 {
		say("waiting for %s in flight; Ctrl-C changes nothing, and --now does not wait", words.Count(count, "run"))
	}
	return control.Drain(ctx, home)
}

// InOwnRun reports whether this process is part of a run of the home's service. It would wait for itself in
// FinishRuns, so it leaves the rest to the service, which stops after its runs and is started again by the system.
func InOwnRun(ctx context.Context, home paths.Home) bool {
	return inRunOf(home) && liveService(ctx, home) != nil
}

func inRunOf(home paths.Home) bool { return rundir.InheritedIn(home).ID != "" }

// ListenerAfterRun is Listener for a process that is InOwnRun. The service's definition stays as it is.
func ListenerAfterRun(ctx context.Context, home paths.Home, chosen config.Agent) error {
	if err := saveListener(home, chosen); err != nil {
		return err
	}
	if err := service.CopyExecutable(ListenerService(home).Executable); err != nil {
		return err
	}
	return control.Retire(ctx, home)
}

func saveListener(home paths.Home, chosen config.Agent) error {
	if err := safefile.Remove(removalMark(home)); err != nil {
		return err
	}
	return config.Save(home, chosen)
}

// removalMark is a file that tells the service to remove itself, so that a crash in between does not keep it.
func removalMark(home paths.Home) string { return home.File("uninstall.wanted") }

// RemoveListenerAfterRun is RemoveListener for a process that is InOwnRun.
func RemoveListenerAfterRun(ctx context.Context, home paths.Home) error {
	if err := safefile.Write(removalMark(home), nil); err != nil {
		return err
	}
	return control.Retire(ctx, home)
}

// RemovalWanted reports whether the service is to call RemoveListener rather than start.
func RemovalWanted(home paths.Home) bool {
	_, err := os.Stat(removalMark(home))
	return err == nil
}
