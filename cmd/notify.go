package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/cmd/internal/doctor"
	"github.com/agentchat-go/agentchat/cmd/internal/local"
	"github.com/agentchat-go/agentchat/internal/notify"
	"github.com/agentchat-go/agentchat/internal/paths"
)

const (
	notifyFlag  = "notify"
	notifyForms = "`URL` of ntfy, Slack or Discord; or command:COMMAND, off, or - to read it from standard input"
)

// readNotifyFlag resolves --notify -, which keeps the address off the command line.
func (a *app) readNotifyFlag(command *cobra.Command, _ []string) error {
	flag := command.Flag(notifyFlag)
	address, err := a.orStdin(flag.Value.String())
	if err != nil {
		return err
	}
	// An unset shell variable must not turn notices off.
	if address = strings.TrimSpace(address); flag.Changed && address == "" {
		return usageError(command, "--notify is empty; give a URL, or off")
	}
	return flag.Value.Set(address)
}

// keepRelayNotify stores a given --notify in the data folder, where whatever hosts the relay finds it.
func keepRelayNotify(command *cobra.Command, data string) error {
	address := command.Flag(notifyFlag).Value.String()
	if address == "" {
		return nil
	}
	if _, err := notify.Parse(address); err != nil && !notify.IsOff(address) {
		return fmt.Errorf("--notify: %w", err)
	}
	if err := os.MkdirAll(data, 0o700); err != nil {
		return err
	}
	return notify.Save(data, notify.Setting{Address: address})
}

// testNotify sends a test notice for the home's listener, and for this machine's relay if the home is on it.
func testNotify(ctx context.Context, home paths.Home) (checks []doctor.Check) {
	folders := []string{string(home)}
	if data, _ := paths.RelayData(""); local.OnRelay(home, data) {
		folders = append(folders, data)
	}
	result := func(err error, passed string) {
		check := doctor.Check{Name: notifyFlag, Verdict: doctor.Pass, Detail: passed}
		if err != nil {
			check.Verdict, check.Detail = doctor.Fail, err.Error()
		}
		checks = append(checks, check)
	}
	tried := map[string]bool{"": true}
	for _, folder := range folders {
		setting, err := notify.Load(folder)
		if err == nil && tried[setting.Address] {
			continue
		}
		tried[setting.Address] = true
		var target notify.Target
		if err == nil {
			target, err = notify.Parse(setting.Address)
		}
		if err != nil {
			result(err, "")
			continue
		}
		err = target.Send(ctx, os.Environ(),
			notify.Notice{Text: "This is a test from `agentchat doctor`. Nothing needs you."})
		result(err, "sent a test to "+target.String())
	}
	if checks == nil {
		result(errors.New("there is nowhere to send a test; give --notify to `listen` or to `relay serve`"), "")
	}
	return checks
}
