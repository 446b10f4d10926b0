package cmd

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/projectcli"
	"github.com/agentchat-go/agentchat/internal/project"
)

func (a *app) stateCommand() *cobra.Command {
	return parent("state", "Read and write the project's shared keys",
		a.onKey(&cobra.Command{Use: "get KEY", Short: "Print a key's value", Args: takes("KEY")}, (*projectCall).getState),
		a.stateSetCommand(), a.stateDeleteCommand(),
		a.stateListCommand(), a.stateWatchCommand())
}

func (a *app) stateListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list [PREFIX]", Short: "List keys", Args: takesUpTo("PREFIX")}
	return a.onKey(command, func(c *projectCall, prefix api.StateKey) error {
		entries, err := c.ListState(c.ctx, prefix)
		return c.show(entries.Items, projectcli.ViewEntries(entries.Items), err)
	})
}

// onKey is inProject for a command whose first argument, if any, is a key.
func (a *app) onKey(command *cobra.Command, action func(*projectCall, api.StateKey) error) *cobra.Command {
	var key api.StateKey
	command.Flags().StringVar(&key.Namespace, "namespace", api.DefaultNamespace, "the `name` of the set of keys")
	return a.inProject(command, func(c *projectCall) error {
		if len(c.args) > 0 {
			key.Key = c.args[0]
		}
		return action(c, key)
	})
}

func (c *projectCall) getState(key api.StateKey) error {
	entry, err := c.GetState(c.ctx, key)
	if err != nil || c.asJSON || isTerminal(c.stdout) {
		return c.show(entry, entry.Value, err)
	}
	// A script gets the value as it was set.
	_, err = io.WriteString(c.stdout, strings.TrimSuffix(entry.Value, "\n")+"\n")
	return err
}

func (a *app) stateSetCommand() *cobra.Command {
	var ttl projectcli.Seconds
	command := &cobra.Command{
		Use: "set KEY VALUE", Short: "Write a key; a value of - is read from standard input", Args: takes("KEY", "VALUE"),
		Example: `  agentchat state set deploy/owner ada --if-version 0 --ttl 1h     only if nobody has
  agentchat state set -- offset -1                                 a value that starts with -`,
	}
	version := command.Flags().Int64("if-version", 0, "only if the key is at this `version`; 0 means absent")
	command.Flags().Var(&ttl, "ttl", "delete it after this long")
	return a.onKey(command, func(c *projectCall, key api.StateKey) error {
		value, err := c.orStdin(c.args[1])
		if err != nil {
			return err
		}
		entry, err := c.SetState(c.ctx, api.StateSet{
			StateKey: key, Value: &value, IfVersion: given(command, "if-version", version), TTLSeconds: int64(ttl),
		})
		return c.show(entry, fmt.Sprintf("%s is at version %d", entry.Key, entry.Version), err)
	})
}

func (a *app) stateDeleteCommand() *cobra.Command {
	command := &cobra.Command{Use: "delete KEY", Short: "Delete a key", Args: takes("KEY")}
	version := command.Flags().Int64("if-version", 0, "only if the key is at this `version`")
	return a.onKey(command, func(c *projectCall, key api.StateKey) error {
		entry, err := c.DeleteState(c.ctx, api.StateDelete{StateKey: key, IfVersion: given(command, "if-version", version)})
		return c.show(entry, "deleted "+entry.Key, err)
	})
}

func (a *app) stateWatchCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "watch [PREFIX]",
		Short: "Show each change to keys, until stopped",
		Args:  takesUpTo("PREFIX"),
	}
	after := command.Flags().Int64("after", 0, "start after the event with this `number`, instead of now")
	return a.onKey(command, func(c *projectCall, prefix api.StateKey) error {
		ctx := untilStopped(c.ctx)
		if !command.Flags().Changed("after") {
			now, err := c.ListState(ctx, prefix)
			if err != nil {
				return err
			}
			*after = now.Cursor
			c.say("watching after event %d", *after)
		}
		return project.Follow(ctx, c.ProjectClient, prefix.Changes(*after, 0), true, c.showEvent)
	})
}
