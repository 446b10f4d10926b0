package gate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/worktree"
)

// A Workplace is who acts on a repository, and from where.
type Workplace struct {
	Agent   agent.Agent
	Session string
	// Folder is the work folder, in the user's own checkout.
	Folder string
	// Ticket is the one that the run is for, if any.
	Ticket int64
	// WorktreeFolder is the work folder in that ticket's worktree, if the run works there.
	WorktreeFolder string
}

// open returns the repository around the work folder, which the caller must close.
func (w Workplace) open(ctx context.Context) (*worktree.Repository, error) {
	c, err := checkout.Find(w.Folder)
	if err != nil {
		return nil, err
	}
	return worktree.Open(ctx, c, worktree.Options{
		Agent: w.Agent.Handle, Path: os.Getenv("PATH"), Scratch: string(w.Agent.Home),
	})
}

// isIn reports whether the work folder is in a checkout of a project.
func (w Workplace) isIn(projectName string) bool {
	c, _ := checkout.Find(w.Folder)
	return c.Project != "" && c.Project == projectName
}

// WholeCommit spells out HEAD or an abbreviated hash. It returns anything else as it is, for the relay to judge.
func (w Workplace) WholeCommit(ctx context.Context, typed string) string {
	name := strings.ToLower(strings.TrimSpace(typed))
	isHead := name == "head" && w.WorktreeFolder == ""
	isAbbreviated := name != "" && strings.Trim(name, "0123456789abcdef") == "" && !checkout.IsObjectID(name)
	if !isHead && !isAbbreviated {
		return typed
	}
	repository, err := w.open(ctx)
	if err != nil {
		return typed
	}
	defer repository.Close()
	if isHead {
		name = "HEAD"
	}
	whole, _ := repository.Git().Lookup(ctx, "rev-parse", "--quiet", "--verify", name+"^{commit}")
	if whole == "" || isAbbreviated && !strings.HasPrefix(whole, name) { // a branch may have that name
		return typed
	}
	return whole
}

// ownTree locks the repository, and returns the worktree of the run's ticket if that is the agent's to change.
func (w Workplace) ownTree(ctx context.Context, repository *worktree.Repository) (worktree.Tree, error) {
	tree := repository.Tree(w.Ticket)
	ticket, err := w.Agent.Project(tree.Project).Ticket(ctx, w.Ticket)
	switch {
	case err != nil:
		return tree, err
	case ticket.Owner == "":
		return tree, fmt.Errorf("nobody owns ticket %d; claim it first", w.Ticket)
	case ticket.Owner != string(w.Agent.Handle):
		return tree, fmt.Errorf("only @%s changes the branch of ticket %d; comment on the ticket instead", ticket.Owner,
			w.Ticket)
	case !tree.Exists():
		return tree, fmt.Errorf("the worktree of ticket %d is gone; stop, and the next run will have a new one", w.Ticket)
	}
	return tree, repository.Lock(ctx)
}

// Sync brings the integration branch into the run's worktree. It returns what happened, for the model.
func (w Workplace) Sync(ctx context.Context) (string, error) {
	repository, err := w.open(ctx)
	if err != nil {
		return "", err
	}
	defer repository.Close()
	tree, err := w.ownTree(ctx, repository)
	if err != nil {
		return "", err
	}
	switch m, err := tree.Sync(ctx); {
	case errors.Is(err, worktree.ErrUpToDate):
		return "Nothing to do: " + err.Error() + ".", nil
	case err != nil:
		return "", err
	case len(m.Conflicts) > 0:
		return fmt.Sprintf("These files conflict: %.200q. Between the markers, your side comes first and what has landed "+
			"second. Make each file right, and then call agentchat_commit, which completes the sync.", m.Conflicts), nil
	}
	return "Brought in " + worktree.Integration + ", with no conflicts.", nil
}

// Diff returns a ticket's work. With confined set, that is only what lies in the work folder.
// The paths, if any, are from the repository's root, as the diff gives them.
func (w Workplace) Diff(
	ctx context.Context, projectName string, number int64, query worktree.DiffQuery, confined bool,
) (worktree.Changes, error) {
	if !w.isIn(projectName) {
		return worktree.Changes{}, fmt.Errorf("this folder is in no checkout of %s, and a diff is read from one",
			projectName)
	}
	ticket, err := w.Agent.Project(projectName).Ticket(ctx, number)
	if err != nil {
		return worktree.Changes{}, err
	}
	repository, err := w.open(ctx)
	if err != nil {
		return worktree.Changes{}, err
	}
	defer repository.Close()
	if confined {
		if query.Folder, err = repository.Git().Path(w.Folder, "."); err != nil {
			return worktree.Changes{}, err
		}
	}
	query.InCheckout = w.WorktreeFolder == "" && number == w.Ticket &&
		ticket.Owner == string(w.Agent.Handle) && ticket.State == api.TicketInProgress
	return repository.Diff(ctx, ticket, query)
}
