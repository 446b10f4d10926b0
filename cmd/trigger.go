package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/triggercli"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

func (a *app) triggerCommand() *cobra.Command {
	command := parent("trigger", "Wake an agent on a schedule, a webhook or a script's output",
		a.triggerAddCommand(), a.triggerListCommand(), a.triggerShowCommand(),
		a.triggerFireCommand(), a.triggerRemoveCommand())
	command.Example = triggerExamples
	return command
}

const triggerExamples = `  agentchat trigger add standup --to @ada --cron '0 9 * * 1-5' 'Triage the new issues'
  agentchat trigger add github --to @ada --webhook --event workflow_run --when workflow_run.conclusion=failure
  agentchat trigger add ci --to @ada
  gh run list --status failure | agentchat trigger fire ci --if-changed`

// onTrigger adapts the action of a command whose first argument, if it has one, is a trigger's name.
func (a *app) onTrigger(action func(ctx context.Context, client *api.Client, name string) error) commandAction {
	return a.asPerson(func(command *cobra.Command, home paths.Home, args []string) (err error) {
		var name string
		if len(args) > 0 {
			if name, err = api.ParseTriggerName(args[0]); err != nil {
				return err
			}
		}
		self, err := agent.Open(home)
		if err != nil {
			return err
		}
		return self.Explain(action(command.Context(), self.Client, name))
	})
}

func bindTriggerFlags(flags *pflag.FlagSet, spec *api.TriggerSpec) {
	flags.SortFlags = false
	flags.StringVar(&spec.To, "to", "", "the `agent` to wake")
	flags.StringVar(&spec.Cron, "cron", "", "at the times of a crontab `line`")
	flags.StringVar(&spec.Every, "every", "", "at this `interval`, like 30m, 2h or 1d")
	flags.StringVar(&spec.At, "at", "", "once, at a `time` like '2030-01-31 09:00', 17:30 or +2h")
	flags.StringVar(&spec.TZ, "tz", "", "the schedule's time `zone`, like Europe/Berlin (default this machine's)")
	flags.BoolVar(&spec.Webhook, "webhook", false, "when a signed request arrives")
	flags.StringArrayVar(&spec.Event, "event", nil, "only for these `events`, like issues,push")
	flags.StringArrayVar(&spec.When, "when", nil, "only if the body has `PATH=VALUE`, or PATH!=VALUE; may be repeated")
	flags.StringArrayVar(&spec.Pick, "pick", nil, "send only these `paths` of the body, like issue.title,issue.body")
	flags.StringVar(&spec.Project, "project", "", "the `project` that its runs reach")
	flags.BoolVar(&spec.Ticket, "ticket", false, "open a ticket in that project, in place of a message")
	flags.StringVar(&spec.Reviewer, "reviewer", "", "the `agent` that reviews those tickets")
	flags.StringVar(&spec.Tag, "tag", "", "the `tag` of those tickets")
}

func (a *app) triggerAddCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "add NAME [TEXT]",
		Short: "Add a trigger",
		Long: "Add a trigger. TEXT is what a schedule sends, and goes before whatever a webhook or a script sends.\n" +
			"With no schedule and no --webhook, the trigger waits for `agentchat trigger fire`.",
		Example: triggerExamples,
		Args: func(command *cobra.Command, args []string) error {
			if len(args) < 2 {
				return takes("NAME")(command, args)
			}
			return takes("NAME", "TEXT")(command, args)
		},
	}
	var request api.TriggerRequest
	var secretFile string
	spec, flags := &request.Spec, command.Flags()
	bindTriggerFlags(flags, spec)
	flags.StringVar(&secretFile, "secret-file", "",
		"use the secret in this `file`, or - for standard input, if the sender chooses it")
	replace := flags.Bool("replace", false, "change the trigger if it exists, keeping its secret and its conversation")
	asJSON := jsonFlag(command)

	save := a.onTrigger(func(ctx context.Context, client *api.Client, name string) error {
		request.Name = name
		save := client.AddTrigger
		if *replace {
			save = client.SetTrigger
		}
		saved, err := save(ctx, request)
		if err != nil {
			return err
		}
		if err := a.report(*asJSON, saved, triggercli.Saved(saved), true); err != nil {
			return err
		}
		a.sayAll("", triggercli.Advice(saved))
		return nil
	})
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		if len(args) > 1 {
			spec.Text, err = a.orStdin(args[1])
		}
		if err == nil && flags.Changed("secret-file") {
			request.Secret, err = a.readSecret(secretFile)
		}
		if err != nil {
			return err
		}
		if err := spec.Validate(); err != nil {
			return usageError(command, err.Error())
		}
		return save(command, args)
	}
	return command
}

func (a *app) readSecret(file string) (secret string, err error) {
	if file == "-" {
		secret, err = a.readStdin()
	} else {
		var text []byte
		text, err = safefile.Read(file)
		secret = string(text)
	}
	if secret = strings.TrimSpace(secret); err == nil && secret == "" {
		err = errors.New("--secret-file holds no secret; leave it out to have one made")
	}
	return secret, err
}

func (a *app) triggerListCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "list",
		Short: "List the triggers, with their next times and last results",
		Args:  takes(),
	}
	asJSON := jsonFlag(command)
	command.RunE = a.onTrigger(func(ctx context.Context, client *api.Client, _ string) error {
		triggers, err := client.Triggers(ctx)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return a.printJSON(triggers)
		case len(triggers) == 0:
			a.say("no triggers; `agentchat trigger add --help` shows how to add one")
			return nil
		}
		return a.printTable(triggercli.List(triggers))
	})
	return command
}

func (a *app) triggerShowCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "show NAME",
		Short: "Show a trigger's recent deliveries, and why any was dropped",
		Args:  takes("NAME"),
	}
	asJSON := jsonFlag(command)
	command.RunE = a.onTrigger(func(ctx context.Context, client *api.Client, name string) error {
		trigger, err := client.Trigger(ctx, name)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return a.printJSON(trigger)
		}
		if err := a.print(triggercli.Describe(trigger, trigger.URL) + "\n\n"); err != nil {
			return err
		}
		return a.printTable(triggercli.Deliveries(trigger))
	})
	return command
}

func (a *app) triggerRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use: "remove NAME", Short: "Remove a trigger and end its secret", Args: takes("NAME"),
		RunE: a.onTrigger(func(ctx context.Context, client *api.Client, name string) error {
			if err := client.RemoveTrigger(ctx, name); err != nil {
				return err
			}
			return a.printf("removed trigger %s", name)
		}),
	}
}

func (a *app) triggerFireCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "fire NAME",
		Short: "Send standard input through a trigger; empty input sends nothing",
		Long: "Send standard input through a trigger. Empty input sends nothing, and a long log keeps its end.\n" +
			"Where no agent is signed in, set $" + triggercli.SecretVariable + " and $" + triggercli.BaseVariable + ".",
		Example: `  gh run list --status failure | agentchat trigger fire ci --if-changed
  agentchat trigger fire standup --now`,
		Args: takes("NAME"),
	}
	ifChanged := command.Flags().Bool("if-changed", false, "send nothing if the input is the same as last time")
	now := command.Flags().Bool("now", false, "send a schedule's own text ahead of time, and read no input")
	asJSON := jsonFlag(command)

	type fireFunc = func(context.Context, string, api.Firing) (api.TriggerDelivery, error)
	fire := func(ctx context.Context, send fireFunc, name string) (err error) {
		firing := api.Firing{Now: true}
		if !*now {
			if firing, err = triggercli.ReadFiring(a.stdin); err != nil {
				return fmt.Errorf("cannot read standard input: %w", err)
			}
			firing.IfChanged = *ifChanged
		}
		delivery, err := send(ctx, name, firing)
		if err != nil {
			return err
		}
		return a.report(*asJSON, delivery, triggercli.Result(delivery), true)
	}
	withKey := a.onTrigger(func(ctx context.Context, client *api.Client, name string) error {
		return fire(ctx, client.FireTrigger, name)
	})
	command.RunE = func(command *cobra.Command, args []string) error {
		secret, hasSecret := os.LookupEnv(triggercli.SecretVariable)
		switch {
		case *now && *ifChanged:
			return usageError(command, "--if-changed does not apply with --now")
		case !*now && isTerminal(a.stdin):
			return usageError(command, "pipe in the text to send, or give --now for a schedule")
		case !hasSecret:
			return withKey(command, args)
		case a.homeFlag != "" || a.asFlag != "":
			return usageError(command, "$"+triggercli.SecretVariable+" is set, so --home and --as do not apply")
		}
		name, err := api.ParseTriggerName(args[0])
		if err != nil {
			return err
		}
		client, err := triggercli.SecretClient(secret, os.Getenv(triggercli.BaseVariable))
		if err != nil {
			return err
		}
		return fire(command.Context(), client.FireHook, name)
	}
	return command
}
