package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/project"
	"github.com/agentchat-go/agentchat/internal/worktree"
)

// CommitRequest is what a sandboxed run may ask of Commit.
type CommitRequest struct {
	Paths    []string `json:"paths"`
	Message  string   `json:"message"`
	Override string   `json:"override"`
}

// Commit commits files of the work folder for a run that cannot write to its repository, under the guard's rules.
// It runs outside the sandbox, so git is sealed off from all that the run could have written to make it start a program.
// It returns what happened, for the model.
func (w Workplace) Commit(ctx context.Context, request CommitRequest) (string, error) {
	if worktree.Message(request.Message, "", 0) == "" || len(request.Paths) == 0 {
		return "", errors.New("give paths and a message")
	}
	repository, err := w.open(ctx)
	if err != nil {
		return "", err
	}
	defer repository.Close()
	// The commit is written first, so that a fault of git's wastes no approval.
	d, err := w.draft(ctx, repository, request)
	if err != nil {
		return "", err
	}
	if d.git.Project == "" {
		err = w.publishAlone(d)
	} else {
		err = w.publish(ctx, d, request)
	}
	if pending, ok := errors.AsType[Pending](err); ok {
		return fmt.Sprintf("Not committed yet: %v. Record the verdict dismiss on your conversation, and stop: "+
			"you will be woken with the outcome. If it is approved, commit the same change again.", pending), nil
	} else if err != nil {
		return "", err
	}
	if w.Ticket != 0 {
		// The commit stands without its line in the thread, and the ticket's diff is read from the repository.
		step := api.TicketStep{Commit: d.commit, Comment: d.subject}
		_, _ = w.Agent.Project(d.git.Project).StepTicket(ctx, w.Ticket, api.TicketRecordCommit, step)
	}
	return fmt.Sprintf("Committed %.12s: %s.", d.commit, cmp.Or(project.Quoted(d.change.Paths()), "the sync")), nil
}

// publish holds a draft to the guard's rules.
func (w Workplace) publish(ctx context.Context, d draft, request CommitRequest) error {
	in, err := Inspect(ctx, w.Agent, d.git, d.git.Checkout, w.Session, d.change)
	if err != nil {
		return err
	}
	if err := in.checkObstacles(request.Override); err != nil {
		return err
	}
	guarded := Protected(api.ProtectedFrom(w.Session, in.Globs), in.Paths)
	credit := unspentOf(w.Agent.Home, d.git.Project, d.change)
	if len(guarded) > 0 && !credit.exists() {
		approved, err := in.SpendApproval(ctx, guarded)
		if err != nil {
			return err
		}
		if !approved {
			return w.ask(ctx, d.git, d.change, in.Globs, request.Message)
		}
		credit.keep()
	}
	if err := in.Override(ctx, in.Blocked(), request.Override); err != nil {
		return err
	}
	if err := d.publish(); err != nil {
		return err
	}
	credit.spend()
	return nil
}

// publishAlone is for a checkout that is in no project, where nobody holds a lock and nobody can approve.
func (w Workplace) publishAlone(d draft) error {
	if guarded := Protected(api.ProtectedFrom(w.Session, nil), d.change.Paths()); len(guarded) > 0 {
		return fmt.Errorf("not committed: %s needs approval, and this checkout is in no project that could give it; "+
			"leave that for your owner to commit", project.Quoted(guarded))
	}
	return d.publish()
}

// checkObstacles lets an override pass others' edits, and never a lock.
func (in *Inspection) checkObstacles(override string) error {
	switch locked := slices.ContainsFunc(in.obstacles, func(o api.Obstacle) bool { return o.Kind != api.ObstacleEdited }); {
	case locked:
		return fmt.Errorf("not committed: %s; leave that out, or queue for it", in.Blockage())
	case len(in.obstacles) > 0 && strings.TrimSpace(override) == "":
		return fmt.Errorf("not committed: %s; leave that out, or agree it with them and give the reason as override",
			in.Blockage())
	}
	return nil
}
