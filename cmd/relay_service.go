package cmd

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/agentchat-go/agentchat/cmd/internal/eventlog"
	"github.com/agentchat-go/agentchat/cmd/internal/install"
	"github.com/agentchat-go/agentchat/relay"
	"github.com/agentchat-go/agentchat/service"
)

// relayConfig reads the flags of "relay serve" as they stand.
type relayConfig func(data string) (relay.Config, error)

// asRelay makes command serve in the foreground, be the relay's service, or install or remove that.
func (a *app) asRelay(command *cobra.Command, configure relayConfig) *cobra.Command {
	saveable := pflag.NewFlagSet("", pflag.ContinueOnError)
	saveable.AddFlagSet(command.Flags())
	command.Flags().String(notifyFlag, "", "from now on, push what needs you to this "+notifyForms)
	command.PreRunE = a.readNotifyFlag
	installing, uninstalling := serviceFlags(command)
	asService := command.Flags().Bool(install.ServiceCommand, false, "")
	_ = command.Flags().MarkHidden(install.ServiceCommand)

	command.RunE = a.inData(func(command *cobra.Command, data string, _ []string) error {
		if *uninstalling {
			return a.uninstallRelay(command, data)
		}
		if err := keepRelayNotify(command, data); err != nil {
			return err
		}
		switch {
		case *installing:
			return a.installRelay(command.Context(), data, saveable, configure)
		case *asService:
			return serviceExit(a.runRelayService(command.Context(), data, saveable, configure))
		}
		// A closed pipe or a paused terminal must not stop the relay, or any request that logs.
		surviveClosedPipes()
		out, log := eventlog.NewImpatientScreen(), eventlog.NewImpatientScreen()
		defer out.Close()
		defer log.Close()
		stdout, stderr := a.stdout, a.stderr
		defer func() { a.stdout, a.stderr = stdout, stderr }() // for the error, if there is one
		a.stdout, a.stderr = out.To(stdout), log.To(stderr)
		config, err := configure(data)
		if err != nil {
			return err
		}
		return a.serveRelay(untilStopped(command.Context()), config)
	})
	return command
}

// withSavedFlags gives the flags that were not typed their saved values, and returns the resulting configuration.
func withSavedFlags(data string, flags *pflag.FlagSet, configure relayConfig) (relay.Config, error) {
	saved, err := install.SavedRelay(data)
	if err != nil {
		return relay.Config{}, err
	}
	for name, value := range saved {
		if !flags.Changed(name) {
			if err := flags.Set(name, value); err != nil {
				return relay.Config{}, fmt.Errorf("a flag saved in %s is wrong: %w", data, err)
			}
		}
	}
	config, err := configure(data)
	if err == nil {
		err = config.Validate()
	}
	return config, err
}

func (a *app) installRelay(ctx context.Context, data string, flags *pflag.FlagSet, configure relayConfig) error {
	if database := os.Getenv(relay.DatabaseVariable); database != "" && !flags.Changed("db") {
		_ = flags.Set("db", database)
	}
	if _, err := withSavedFlags(data, flags, configure); err != nil {
		return err
	}
	chosen := map[string]string{}
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			chosen[flag.Name] = flag.Value.String()
		}
	})
	notes, err := install.Relay(ctx, data, chosen, func() bool { return relay.NewOperator(data).Ping(ctx) == nil })
	if a.sayAll("", notes); err != nil {
		return err
	}
	url, err := relay.RecordedURL(data)
	if err != nil {
		return err
	}
	return a.printf("installed and started %s, which logs to %s\nrelay listening on %s",
		install.RelayService(data).Label, install.RelayLog(data), url)
}

func (a *app) uninstallRelay(command *cobra.Command, data string) error {
	if err := onlyFlags(command, "uninstall", "data"); err != nil {
		return err
	}
	removed, err := install.RemoveRelay(command.Context(), data)
	if err != nil {
		return err
	}
	if !removed {
		return a.printf("no service is installed for %s", data)
	}
	return a.printf("removed the service; the relay's data stays in %s", data)
}

func (a *app) runRelayService(ctx context.Context, data string, flags *pflag.FlagSet, configure relayConfig) error {
	file := eventlog.File(install.RelayLog(data))
	defer file.Close()
	a.stdout, a.stderr = file, file
	config, err := withSavedFlags(data, flags, configure)
	if err != nil {
		return err
	}
	logf := func(format string, args ...any) { config.Logger.Error(fmt.Sprintf(format, args...)) }
	return service.Run(ctx, func(ctx context.Context) error {
		return install.Persist(ctx, logf, func(ctx context.Context) error { return a.serveRelay(ctx, config) })
	})
}
