package presets

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/project"
	"github.com/agentchat-go/agentchat/internal/worktree"
	"github.com/agentchat-go/agentchat/listener/run"
	"github.com/agentchat-go/agentchat/presets/codingagent"
	"github.com/agentchat-go/agentchat/presets/sandbox"
)

// tidyLimit bounds the clearing away of worktrees after a run, which a later run would do too.
const tidyLimit = time.Minute

const (
	worktreeInstruction = `The work folder is this ticket's own git worktree. ` +
		`agentchat_diff shows what the ticket has changed, and agentchat_sync brings in what others have landed. ` +
		`Commit with agentchat_commit. The commits land when the ticket is finished or, if it has a reviewer, accepted.`

	noWorktreeInstruction = `Files are changed only in a ticket's worktree, and this run has none, so change no file. ` +
		`For work that you should do, create or claim a ticket: you will be woken in its worktree.`
)

// place is where one run works.
type place struct {
	ticket int64 // of the checkout's project, if the run is in its thread
	// worktreeOf is the work folder in the user's checkout, if the run has the ticket's worktree in its stead.
	worktreeOf string
	borrowed   worktree.Dependencies
}

// moveIn returns the Runner for one run, which with --worktrees has the ticket's worktree as its work folder.
// The caller calls leave when the run has ended.
func (r *Runner) moveIn(ctx context.Context, spec run.Spec) (moved *Runner, leave func(), err error) {
	moved, leave = new(*r), func() {}
	c, _ := r.checkout()
	if spec.Ticket.Number != 0 && c.Project != "" {
		described, err := spec.Agent.Project(string(spec.Ticket.ProjectID)).Get(ctx)
		if err != nil {
			return nil, nil, api.WithoutWords(err)
		}
		if described.Name == c.Project {
			moved.place.ticket = spec.Ticket.Number
		}
	}
	if !r.settings.Worktrees {
		return moved, leave, nil
	}
	release, err := moved.enterWorktree(ctx, spec)
	if err != nil {
		return nil, nil, api.WithoutWords(err)
	}
	if moved.place.worktreeOf != "" && spec.WorksIn != nil {
		spec.WorksIn(moved.settings.Workdir)
	}
	return moved, func() {
		release()
		r.tidyWorktrees(ctx, spec.Agent)
	}, nil
}

// enterWorktree lets a work run write only where its agent owns, may claim or reviews an open ticket.
// Any other runs as answer, so the user's own files are never written.
func (r *Runner) enterWorktree(ctx context.Context, spec run.Spec) (release func(), err error) {
	release, writes := func() {}, false
	defer func() {
		if r.profile == codingagent.Work && !writes {
			r.profile = codingagent.Answer
		}
	}()
	if r.place.ticket == 0 {
		return release, nil
	}
	repository, err := r.openRepository(ctx, spec.Agent.Handle)
	if err != nil {
		return nil, err
	}
	defer repository.Close()
	if err := repository.Lock(ctx); err != nil {
		return nil, err
	}
	tree := repository.Tree(r.place.ticket)
	client, me := spec.Agent.Project(tree.Project), string(spec.Agent.Handle)
	ticket, err := client.Ticket(ctx, r.place.ticket)
	if err != nil || api.TicketClosed(ticket.State) {
		return release, err
	}
	works := ticket.Owner == me || ticket.Owner == "" && ticket.Reviewer != me
	if works {
		if err := tree.Adopt(ctx, ticket); err != nil {
			return nil, err
		}
		if err := tree.Mark(ctx, client); err != nil {
			return nil, err
		}
		if err := tree.Prepare(ctx); err != nil {
			return nil, err
		}
	}
	if !tree.Exists() {
		return release, nil
	}
	inside, err := repository.Git().Path(r.settings.Workdir, ".")
	if err != nil {
		return nil, err
	}
	folder, err := folderIn(tree, inside)
	if err != nil {
		return nil, err
	}
	if r.place.borrowed, err = tree.Borrow(ctx, inside); err != nil {
		return nil, err
	}
	writes = works || ticket.Reviewer == me
	r.place.worktreeOf, r.settings.Workdir = r.settings.Workdir, folder
	return tree.Use()
}

// folderIn returns a folder of a worktree, given from its root, and makes it if no commit has.
func folderIn(tree worktree.Tree, inside string) (string, error) {
	root, err := os.OpenRoot(tree.Root)
	if err != nil {
		return "", err
	}
	defer root.Close()
	// A run that was given the whole repository may have made a link of it.
	folder := filepath.Join(tree.Root, inside)
	if root.MkdirAll(inside, 0o777) != nil || paths.Real(folder) != filepath.Join(paths.Real(tree.Root), inside) {
		return "", fmt.Errorf("the work folder %s is not a plain folder; repair it", folder)
	}
	return folder, nil
}

func (r *Runner) openRepository(ctx context.Context, as api.Handle) (*worktree.Repository, error) {
	c, _ := r.checkout()
	if c.Project == "" {
		return nil, fmt.Errorf("--worktrees needs a work folder in a project's checkout; "+
			"give --workdir, and run `%s` there", r.home.Command("project", "use", "NAME"))
	}
	env, err := run.Environ(r.settings)
	if err != nil {
		return nil, err
	}
	writable := sandbox.View{Write: paths.Outermost(r.settings.AllowWrite)}
	return worktree.Open(ctx, c, worktree.Options{Agent: as, Path: writable.SafePath(env), Scratch: string(r.home)})
}

// tidyWorktrees removes those whose tickets have landed, also after a run that was stopped.
func (r *Runner) tidyWorktrees(ctx context.Context, a agent.Agent) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyLimit)
	defer cancel()
	repository, err := r.openRepository(ctx, a.Handle)
	if err != nil {
		return
	}
	defer repository.Close()
	if repository.Lock(ctx) == nil {
		_ = repository.Tidy(ctx, a)
	}
}

// checkWorktrees says why --worktrees could not work.
func (r *Runner) checkWorktrees(ctx context.Context) error {
	if !r.settings.Worktrees {
		return nil
	}
	repository, err := r.openRepository(ctx, "")
	if err != nil {
		return err
	}
	defer repository.Close()
	return repository.Check(ctx)
}

// addPlace tells the bridge and the run's shell where the run works, and as whom.
func (r *Runner) addPlace(l *codingagent.Launch, me api.Handle) {
	if r.place.ticket != 0 {
		l.Bridge = append(l.Bridge, "--ticket", strconv.FormatInt(r.place.ticket, 10))
	}
	if r.place.worktreeOf != "" {
		l.Bridge = append(l.Bridge, "--worktree-of", r.place.worktreeOf)
	}
	if r.profile.Confined() {
		return
	}
	l.Env = append(l.Env, project.Authorship(me)...)
	if r.place.worktreeOf != "" {
		l.Bridge = append(l.Bridge, "--commit-in", l.Workdir)
	}
	if path := r.pythonPath(l); path != "" {
		l.Setenv(pythonPathVariable, path)
	}
}

const pythonPathVariable = "PYTHONPATH"

// pythonPath returns "" if the run needs no other than the user's.
func (r *Runner) pythonPath(l *codingagent.Launch) string {
	own := r.place.borrowed.PythonPath
	if len(own) == 0 {
		return ""
	}
	return strings.Join(slices.Concat(own, filepath.SplitList(l.Getenv(pythonPathVariable))),
		string(filepath.ListSeparator))
}

// placeInstruction returns what a run must know of worktrees, or "".
func (r *Runner) placeInstruction() string {
	switch {
	case r.place.worktreeOf != "":
		return worktreeInstruction
	case r.settings.Worktrees:
		return noWorktreeInstruction
	}
	return ""
}
