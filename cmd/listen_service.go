package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/cmd/internal/eventlog"
	"github.com/agentchat-go/agentchat/cmd/internal/install"
	"github.com/agentchat-go/agentchat/cmd/internal/local"
	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/listener"
	"github.com/agentchat-go/agentchat/listener/control"
	"github.com/agentchat-go/agentchat/service"
)

func serviceFlags(command *cobra.Command) (installing, uninstalling *bool) {
	installing = command.Flags().Bool("install", false,
		"run it as a startup service; other flags change only what they name of the saved settings")
	uninstalling = command.Flags().Bool("uninstall", false, "stop and remove the service, keeping its settings and secrets")
	return installing, uninstalling
}

func (a *app) installListener(command *cobra.Command, home paths.Home, bind binder, now bool) error {
	notes, err := install.RestrictHome(home)
	if a.sayAll("", notes); err != nil {
		return err
	}
	saved, err := install.SavedListener(home)
	if err != nil && (!errors.Is(err, install.ErrNothingSaved) || modesGiven(command) == nil) {
		return err
	}
	if saved.Warning != "" {
		a.say("warning: %s", saved.Warning)
	}
	chosen, err := applyFlags(command, bind, saved)
	if err != nil {
		return err
	}
	if chosen.Env == nil || modesGiven(command) != nil {
		install.CaptureEnv(&chosen)
	} else if install.MendPath(&chosen) {
		a.say("mended the saved PATH")
	}
	if err := install.CheckProvider(chosen); err != nil {
		return err
	}
	if _, err := agent.Open(home); err != nil && !errors.Is(err, credentials.ErrSignedOut) {
		return err
	}
	if chosen.Local {
		if err := (&local.Host{Home: home, DataDir: chosen.RelayData, Handle: chosen.Handle}).Check(); err != nil {
			return err
		}
	}
	if _, err := preflight(command.Context(), home, chosen); err != nil {
		return err
	}

	if !now {
		if install.InOwnRun(command.Context(), home) {
			if err := install.ListenerAfterRun(command.Context(), home, chosen); err != nil {
				return err
			}
			return a.print("saved; the service restarts when this run has ended")
		}
		if err := install.FinishRuns(command.Context(), home, a.say); err != nil {
			return err
		}
	}
	return a.startService(command, home, chosen)
}

func (a *app) startService(command *cobra.Command, home paths.Home, chosen config.Agent) error {
	status, notes, err := install.Listener(command.Context(), home, chosen)
	if a.sayAll("", notes); err != nil {
		return err
	}
	connection := "connected as " + status.Handle.At()
	if status.Socket != control.Ready {
		connection = "not connected yet: " + cmp.Or(status.LastError, "the relay has not answered")
	}
	a.sayAll("warning: ", status.Warnings)
	if dropped := install.DroppedVariables(chosen); chosen.Mode == config.Run && len(dropped) > 0 {
		a.say("warning: the service does not have this shell's %s; if the command needs that, give it with --env-file",
			strings.Join(dropped, ", "))
	}
	started := fmt.Sprintf("installed and started %s (pid %d)", install.ListenerService(home).Label, status.PID)
	return a.print(strings.Join(append([]string{started, connection}, status.Notes...), "\n"))
}

func (a *app) uninstallListener(command *cobra.Command, home paths.Home, now bool) error {
	if err := onlyFlags(command, "uninstall", "now"); err != nil {
		return err
	}
	if !now {
		if install.InOwnRun(command.Context(), home) {
			if err := install.RemoveListenerAfterRun(command.Context(), home); err != nil {
				return err
			}
			return a.print("the service is removed when this run has ended")
		}
		if err := install.FinishRuns(command.Context(), home, a.say); err != nil {
			return err
		}
	}
	removed, err := install.RemoveListener(command.Context(), home)
	if err != nil {
		return err
	}
	if !removed {
		return a.printf("no service is installed for %s", home)
	}
	return a.printf("removed the service; its settings are kept, so `%s` brings it back",
		home.Command("listen", "--install"))
}

// runServiceCommand is what the system starts. Any error is permanent, and its exit code says to stay down.
func (a *app) runServiceCommand() *cobra.Command {
	return &cobra.Command{
		Use: install.ServiceCommand, Hidden: true, Args: takes(),
		RunE: a.inHome(func(command *cobra.Command, home paths.Home, _ []string) error {
			// A home that others can write is not even safe to log in.
			if err := credentials.CheckOwned(string(home)); err != nil {
				return serviceExit(err)
			}
			return runLogged(home.Log(), func(log *eventlog.Log) error {
				return runListenerService(command.Context(), home, log)
			})
		}),
	}
}

// serviceExit ends a service's program with the code that tells the system whether to restart it.
func serviceExit(fault error) error { return exitError{code: service.ExitCode(fault), cause: fault} }

// runLogged runs a service's program with its log, and puts there the fault that ends it.
func runLogged(path string, program func(*eventlog.Log) error) error {
	file := eventlog.File(path)
	defer file.Close()
	log := eventlog.New(file)
	err := program(log)
	if err != nil {
		log.Printf("cannot run: %v", err)
	}
	return serviceExit(err)
}

func runListenerService(ctx context.Context, home paths.Home, log *eventlog.Log) error {
	if install.RemovalWanted(home) {
		log.Printf("removing the service, as one of its runs asked")
		_, err := install.RemoveListener(ctx, home)
		return err
	}
	saved, err := install.SavedListener(home)
	if err != nil {
		return err
	}
	if saved.Warning != "" {
		log.Printf("warning: %s", saved.Warning)
	}
	runner, err := newRunner(home, saved)
	if err != nil {
		return fmt.Errorf("%s: %w", config.Path(home), err)
	}
	options := listener.Options{
		Home: home, Settings: saved, Runner: runner, Unattended: true, Logf: log.Printf, Stdout: log, Stderr: log,
	}
	return service.Run(ctx, func(ctx context.Context) error {
		return install.Persist(ctx, log.Printf, func(ctx context.Context) error { return serve(ctx, options) })
	})
}
