package cmd

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/projectcli"
	"github.com/agentchat-go/agentchat/internal/project"
)

// exitPending ends a command whose outcome the agent will be woken with.
const exitPending = 3

type lockOptions struct {
	reason            string
	ttl, timeout      projectcli.Seconds
	wait, queue, wide bool
}

func (a *app) lockCommand() *cobra.Command {
	var o lockOptions
	command := &cobra.Command{
		Use:   "lock PATH... [-- COMMAND...]",
		Short: "Lock files or folders, all or none",
		Long: `Lock files or folders, all or none. A folder covers what is beneath it.
With a command, hold the lock until that ends, and exit as it did.

It exits 1 if the paths are taken, and 3 if it leaves a place in the queue: the agent is then
woken when its turn comes, and takes it by locking the same paths again.`,
		Example: `  agentchat lock src/api --reason 'renaming the routes'
  agentchat lock go.mod go.sum --wait -- go mod tidy`,
		Args: takes("PATH..."),
	}
	flags := command.Flags()
	flags.StringVar(&o.reason, "reason", "", "`why`, for those who find the paths taken")
	flags.Var(&o.ttl, "ttl", "how long it lasts unless renewed (default 15m; a run's lasts as long as the run)")
	flags.BoolVar(&o.wait, "wait", false, "queue for the paths if they are taken, and wait")
	flags.Var(&o.timeout, "timeout", "wait, but no longer than this")
	flags.BoolVar(&o.queue, "queue", false, "queue for the paths if they are taken, and exit")
	flags.BoolVar(&o.wide, "project-wide", false, "lock them in every checkout, not only this one")
	return a.inProject(command, func(c *projectCall) error {
		o.wait = o.wait || o.timeout > 0
		switch dash := command.ArgsLenAtDash(); {
		case o.queue && o.wait:
			return usageError(command, "--queue does not wait; give it, or --wait or --timeout")
		case dash < 0:
			return c.lock(o)
		case dash == 0 || dash == len(c.args):
			return usageError(command, "give paths before -- and a command after it")
		case o.queue || o.ttl > 0 || c.asJSON:
			return usageError(command, "--queue, --ttl and --json do not apply with a command")
		default:
			return c.lockFor(o, c.args[:dash], c.args[dash:])
		}
	})
}

// acquire asks for paths, and waits if the options say so. A refusal is an error.
func (c *projectCall) acquire(o lockOptions, typed []string) (result api.LockResult, err error) {
	request := api.LockRequest{Reason: o.reason, TTLSeconds: int64(o.ttl), Queue: o.queue || o.wait}
	if c.place, request.Paths, err = c.place.Locate(typed); err != nil {
		return result, err
	}
	request.Origin = c.place.Origin()
	if o.wide {
		request.Checkout = ""
	}
	if o.wait {
		request.WaitMS = 1 // so that a turn which comes at once does not wake the agent
	}
	result, err = c.Lock(c.ctx, request)
	if err == nil && o.wait && result.Outcome == api.LockQueued {
		ctx, stop := signal.NotifyContext(c.ctx, os.Interrupt, syscall.SIGTERM)
		defer stop()
		c.say("waiting: %s", projectcli.InTheWay(result, c.agent.Handle))
		result, err = project.AwaitTurn(ctx, c.ProjectClient, request, result, time.Duration(o.timeout)*time.Second)
	}
	if err == nil && result.Outcome == api.LockRefused {
		remedy := cmp.Or(result.CannotQueue, "add --wait to wait your turn, or --queue to be woken for it")
		err = fmt.Errorf("%s; %s", projectcli.InTheWay(result, c.agent.Handle), remedy)
	}
	if result.Holds() && result.Lock.Note != "" {
		c.say("%s", result.Lock.Note)
	}
	return result, err
}

func (c *projectCall) lock(o lockOptions) error {
	result, err := c.acquire(o, c.args)
	if c.asJSON && result.Outcome != "" {
		err = cmp.Or(err, c.printJSON(result))
	}
	switch {
	case err != nil:
		return err
	case result.Outcome == api.LockQueued:
		c.say("queued: %s; %s is woken when its turn comes, and `unlock` with these paths gives up the place",
			projectcli.InTheWay(result, c.agent.Handle), c.agent.Handle.At())
		return exitError{code: exitPending}
	case c.asJSON:
		return nil
	}
	return c.printf("locked %s %s", project.Some(result.Lock.Paths), projectcli.Lasting(*result.Lock))
}

func (c *projectCall) lockFor(o lockOptions, typed, argv []string) error {
	command := exec.Command(argv[0], argv[1:]...)
	if command.Err != nil {
		return fmt.Errorf("%s was not found on PATH; give its full path", argv[0])
	}
	command.Stdin, command.Stdout, command.Stderr = c.stdin, c.stdout, c.stderr
	c.place.Session = cmp.Or(c.place.Session, project.NewSession())
	o.reason = cmp.Or(o.reason, fmt.Sprintf("running %.100s", argv[0]))
	result, err := c.acquire(o, typed)
	if err != nil {
		return err
	}
	if !result.Holds() {
		// Its turn would wake the agent for a command that is gone.
		_, err := c.Unlock(c.ctx, api.UnlockRequest{Origin: c.place.Origin(), ID: result.Lock.ID})
		obstacle := projectcli.InTheWay(result, c.agent.Handle)
		return cmp.Or(err, fmt.Errorf("%s, so the command was not run; try again later", obstacle))
	}
	code, err := project.Hold(c.ctx, c.agent.Client, c.place, result, command)
	return exitError{code, err}
}

func (a *app) unlockCommand() *cobra.Command {
	var request api.UnlockRequest
	command := &cobra.Command{
		Use:   "unlock [PATH...]",
		Short: "Release locks, or give up a place in the queue",
		Long: "Release the locks on these paths, or give up a place in their queue.\n" +
			"Without paths, release all that this run, session or shell holds.",
	}
	command.Flags().StringVar(&request.Note, "note", "", "`what` changed, for those who wait")
	command.Flags().BoolVar(&request.Force, "force", false,
		"release another session's lock, or as an admin another agent's; it is logged, and they are told")
	wide := command.Flags().Bool("project-wide", false, "release them in every checkout, not only this one")
	return a.inProject(command, func(c *projectCall) (err error) {
		if c.place, request.Paths, err = c.place.Locate(c.args); err != nil {
			return err
		}
		request.Origin = c.place.Origin()
		if *wide {
			request.Checkout = ""
		}
		result, err := c.Unlock(c.ctx, request)
		return c.show(result, projectcli.ViewReleased(result.Released), err)
	})
}

func (a *app) locksCommand() *cobra.Command {
	command := &cobra.Command{Use: "locks", Short: "List the project's locks and who waits for them", Args: takes()}
	return a.inProject(command, func(c *projectCall) error {
		locks, err := c.Locks(c.ctx)
		return c.show(locks.Items, projectcli.ViewLocks(c.place, locks.Items), err)
	})
}
