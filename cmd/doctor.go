package cmd

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/cmd/internal/doctor"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/termtext"
	"github.com/agentchat-go/agentchat/listener/run"
)

func (a *app) doctorCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check everything that a wake depends on, and name each remedy",
		Args:  takes(),
	}
	fix := command.Flags().Bool("fix", false, "first mend file permissions, a wrong handle, and a dead or outdated service")
	test := command.Flags().Bool("test-notify", false, "also send a test notice to each address that --notify has set")
	asJSON := jsonFlag(command)
	command.RunE = a.inHome(func(command *cobra.Command, home paths.Home, _ []string) error {
		d := doctor.Doctor{Home: home, Logf: a.say, Preflight: func(ctx context.Context, saved config.Agent) (run.Advice, error) {
			return preflight(ctx, home, saved)
		}}
		if *fix {
			done, err := d.Fix(command.Context())
			if a.sayAll("fixed: ", done); err != nil {
				a.say("cannot fix: %v", err)
			}
		}
		checks := d.Checks(command.Context())
		if *test {
			checks = append(checks, testNotify(command.Context(), home)...)
		}
		var text strings.Builder
		for _, check := range checks {
			fmt.Fprintf(&text, "%s %s: %s\n", check.Verdict, check.Name, termtext.Line(check.Detail))
		}
		ok := !slices.ContainsFunc(checks, func(check doctor.Check) bool { return check.Verdict == doctor.Fail })
		return a.report(*asJSON, struct {
			OK     bool           `json:"ok"`
			Checks []doctor.Check `json:"checks"`
		}{ok, checks}, text.String(), ok)
	})
	return command
}
