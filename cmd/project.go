package cmd

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/projectcli"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/project"
)

// projectCall is one use of a command on a project.
type projectCall struct {
	*app
	api.ProjectClient
	ctx    context.Context
	agent  agent.Agent
	place  project.Place
	args   []string
	asJSON bool
}

// show prints a result as JSON if that was asked for, and otherwise as text.
func (c *projectCall) show(result any, text string, err error) error {
	switch {
	case err != nil:
		return err
	case c.asJSON:
		return c.printJSON(result)
	}
	return c.print(text)
}

// asAgent makes action the command's, and gives it --json.
func (a *app) asAgent(command *cobra.Command, action func(*projectCall) error) *cobra.Command {
	asJSON := jsonFlag(command)
	command.RunE = a.inHome(func(command *cobra.Command, home paths.Home, args []string) error {
		agent, err := agent.Open(home)
		if err != nil {
			return err
		}
		return agent.Explain(action(&projectCall{
			app: a, ctx: command.Context(), agent: agent, args: args, asJSON: *asJSON,
		}))
	})
	return command
}

// inProject is asAgent for a command on the working directory's project, or the one that --project names.
func (a *app) inProject(command *cobra.Command, action func(*projectCall) error) *cobra.Command {
	named := command.Flags().String("project", "", "the project's `name` (default: this checkout's)")
	return a.asAgent(command, func(c *projectCall) error {
		c.place = project.At(".", *named, project.Session(c.agent.Home))
		if c.place.Project == "" {
			return project.Missing(c.ctx, c.agent.Client, c.agent.Home)
		}
		c.ProjectClient = c.agent.Project(c.place.Project)
		return action(c)
	})
}

func (a *app) projectCommand() *cobra.Command {
	return parent("project", "Start, join and set up a project: a group with locks, state, tickets and approvals",
		a.projectInitCommand(), a.projectAddCommand(), a.projectUseCommand(), a.projectShowCommand(),
		a.projectListCommand(), a.projectSetCommand(), a.projectLogCommand())
}

func (a *app) projectShowCommand() *cobra.Command {
	command := &cobra.Command{Use: "show", Short: "Show the project's members and settings", Args: takes()}
	return a.inProject(command, func(c *projectCall) error {
		found, err := c.Get(c.ctx)
		return c.show(found, projectcli.ViewProject(found), err)
	})
}

func (a *app) projectListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List your projects", Args: takes()}
	return a.asAgent(command, func(c *projectCall) error {
		projects, err := c.agent.Projects(c.ctx)
		return c.show(projects, projectcli.ViewProjects(projects), err)
	})
}

func (a *app) projectInitCommand() *cobra.Command {
	command := &cobra.Command{Use: "init NAME", Short: "Make a project, and bind this checkout to it", Args: takes("NAME")}
	return a.asAgent(command, func(c *projectCall) error {
		here, outside := checkout.Find(".")
		if here.Project != "" && !strings.EqualFold(here.Project, c.args[0]) {
			return fmt.Errorf("this checkout belongs to project %s; "+
				"to start another here, first run `git config --unset %s`", here.Project, checkout.ProjectKey)
		}
		created, err := c.agent.CreateProject(c.ctx, c.args[0])
		if err != nil {
			return err
		}
		return c.bind("created", created, here, outside)
	})
}

func (a *app) projectUseCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "use NAME",
		Short: "Accept an invite to a project, and bind this checkout to it",
		Args:  takes("NAME"),
	}
	return a.asAgent(command, func(c *projectCall) error {
		joined, err := c.agent.Project(c.args[0]).Join(c.ctx)
		if err != nil {
			return err
		}
		here, outside := checkout.Find(".")
		return c.bind(c.agent.Handle.At()+" is in", joined, here, outside)
	})
}

func (c *projectCall) bind(did string, p api.Project, here checkout.Checkout, outside error) error {
	use := c.agent.Home.Command("project", "use", p.Name)
	if outside != nil {
		c.say("%v, so none is bound; run `%s` in one, or give commands --project %s", outside, use, p.Name)
		return c.show(p, did+" project "+p.Name, nil)
	}
	if here.Project != "" && here.Project != p.Name {
		// Every agent in the repository would leave that project's locks and protected paths behind.
		c.say("this checkout stays bound to project %s; to move it, run `git config --unset %s` and then `%s`",
			here.Project, checkout.ProjectKey, use)
		return c.show(p, did+" project "+p.Name, nil)
	}
	if err := project.Bind(c.ctx, here, p.Name); err != nil {
		return fmt.Errorf("%s project %s, but %w; repair that and run `%s`", did, p.Name, err, use)
	}
	return c.show(p, fmt.Sprintf("%s project %s; %s and its worktrees are bound to it", did, p.Name, here.Root), nil)
}

func (a *app) projectAddCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "add HANDLE...",
		Short: "Invite agents to the project; @owner adds them outright",
		Args:  takes("HANDLE..."),
	}
	return a.inProject(command, func(c *projectCall) error {
		var results []api.AddResult
		for _, typed := range projectcli.Words(c.args) {
			handle, err := api.ParseHandle(typed)
			if err != nil {
				return err
			}
			result, err := c.Invite(c.ctx, handle)
			if err != nil {
				return fmt.Errorf("cannot add %s: %w", handle.At(), err)
			}
			results = append(results, result)
			if c.asJSON {
				continue
			}
			text := handle.At() + " is a member"
			if result.InviteID != "" {
				text = fmt.Sprintf("invited %s, who joins with `agentchat project use %s`", handle.At(), c.place.Project)
			}
			if err := c.print(text); err != nil {
				return err
			}
		}
		return c.show(results, "", nil)
	})
}

func (a *app) projectSetCommand() *cobra.Command {
	var protected, approvers []string
	var timeout projectcli.Seconds
	command := &cobra.Command{
		Use: "set", Short: "Set which paths need whose approval", Args: takes(),
		Example: `  agentchat project set --protected 'config/**,**/*.sql' --approvers @ada,@dee`,
	}
	command.Flags().StringArrayVar(&protected, "protected", nil,
		"all the `globs` whose change needs approval, from the repository's root, or none")
	command.Flags().StringArrayVar(&approvers, "approvers", nil, "the `handles` that may approve, or none for the admins")
	command.Flags().Var(&timeout, "approval-timeout", "reject a request that is unanswered for this long")
	return a.inProject(command, func(c *projectCall) error {
		if protected == nil && approvers == nil && timeout == 0 {
			return usageError(command, "nothing to set")
		}
		changed, err := c.Configure(c.ctx, api.ProjectChange{
			Protected:              projectcli.Globs(protected),
			Approvers:              projectcli.Words(approvers),
			ApprovalTimeoutSeconds: int64(timeout),
		})
		return c.show(changed, projectcli.ViewProject(changed), err)
	})
}

func (a *app) projectLogCommand() *cobra.Command {
	var query api.LogQuery
	command := &cobra.Command{Use: "log", Short: "Show the project's events, a line each", Args: takes()}
	after := command.Flags().Int64("after", 0, "show all events after the one with this `number`, instead of the latest")
	follow := command.Flags().BoolP("follow", "f", false, "keep showing new events")
	command.Flags().IntVar(&query.Limit, "limit", 50, "how many of the latest to show")
	command.Flags().StringVar(&query.Kind, "kind", "",
		"show only the kinds with this `prefix`, such as lock or ticket.ready")
	command.MarkFlagsMutuallyExclusive("after", "limit")
	return a.inProject(command, func(c *projectCall) error {
		query.After = given(command, "after", after)
		return project.Follow(untilStopped(c.ctx), c.ProjectClient, query, *follow, c.showEvent)
	})
}

func (c *projectCall) showEvent(event api.Event) error {
	return c.printLine(c.asJSON, event, projectcli.ViewEvent(event))
}

// given returns a flag's value, or nil if it was not given.
func given[T any](command *cobra.Command, flag string, value *T) *T {
	if command.Flags().Changed(flag) {
		return value
	}
	return nil
}
