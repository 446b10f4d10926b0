package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/project"
	"github.com/agentchat-go/agentchat/internal/worktree"
)

// A Step finishes or accepts a ticket.
type Step struct {
	Project string
	Ticket  int64
	Action  api.TicketAction
	api.TicketStep
	// ForReview says that a finish must not make the ticket done.
	ForReview bool
	// Override is the reason for which protected paths land without approval. It is logged.
	Override string
}

// Outcome is what a Step came to.
type Outcome struct {
	Ticket api.Ticket
	Landed bool
}

// Conflict is the error of a ticket whose work does not merge into the integration branch.
type Conflict struct {
	Paths    []string
	SentBack bool
}

func (c Conflict) Error() string {
	text := fmt.Sprintf("it conflicts with %s in %s", worktree.Integration, project.Quoted(c.Paths))
	if c.SentBack {
		text += ", so the ticket was sent back"
	}
	return text + "; its owner must call agentchat_sync, resolve the conflicts, commit, and finish it again"
}

// Ends reports whether an action can make a ticket done, and so must be taken by Workplace.Step.
func Ends(action api.TicketAction) bool {
	return action == api.TicketFinish || action == api.TicketAccept
}

// EndsIn reports whether setting a ticket to a state, as typed, amounts to finishing it.
func EndsIn(state string) bool {
	return api.TicketState(state) == api.TicketDone || api.TicketState(state) == api.TicketInReview
}

// Step takes a step, and if that makes the ticket done, first lands the work on its branch. Work that is only offered
// for review must be fit to land too. The landing comes first, so a crash leaves a ticket open, and never done but
// unlanded.
func (w Workplace) Step(ctx context.Context, step Step) (Outcome, error) {
	client := w.Agent.Project(step.Project)
	if step.ForReview {
		if err := checkHasReviewer(ctx, client, step.Ticket); err != nil {
			return Outcome{}, err
		}
		step.Force = false // it would pass the reviewer by
	}
	if w.isIn(step.Project) {
		repository, err := w.open(ctx)
		if err != nil {
			return Outcome{}, err
		}
		defer repository.Close()
		tree := repository.Tree(step.Ticket)
		if tip, err := tree.Tip(ctx); err != nil {
			return Outcome{}, err
		} else if tip != "" {
			return landing{w, client, repository, tree, step}.take(ctx)
		}
	}
	marked, err := worktree.IsMarked(ctx, client, step.Ticket)
	if err != nil {
		return Outcome{}, err
	}
	if marked && !step.Force {
		return Outcome{}, fmt.Errorf("ticket %d was worked on a branch of its own, which cannot be landed from "+
			"this folder; do this in the repository that has it, or use --force to land nothing", step.Ticket)
	}
	ticket, err := client.StepTicket(ctx, step.Ticket, step.Action, step.TicketStep)
	return Outcome{Ticket: ticket}, err
}

func checkHasReviewer(ctx context.Context, client api.ProjectClient, number int64) error {
	ticket, err := client.Ticket(ctx, number)
	if err == nil && ticket.Reviewer == "" {
		return fmt.Errorf("ticket %d has no reviewer, so it cannot be in review; name one, or finish it", number)
	}
	return err
}

// HasBranch reports whether a ticket is worked on a branch of its own, in this repository or another.
func (w Workplace) HasBranch(ctx context.Context, projectName string, ticket int64) (bool, error) {
	marked, err := worktree.IsMarked(ctx, w.Agent.Project(projectName), ticket)
	if marked || err != nil || !w.isIn(projectName) {
		return marked, err
	}
	repository, err := w.open(ctx)
	if err != nil {
		return false, err
	}
	defer repository.Close()
	tip, err := repository.Tree(ticket).Tip(ctx)
	return tip != "", err
}

// landing is a Step on a ticket that has a branch in the repository.
type landing struct {
	Workplace
	client     api.ProjectClient
	repository *worktree.Repository
	tree       worktree.Tree
	step       Step
}

func (l landing) take(ctx context.Context) (outcome Outcome, err error) {
	if err := l.repository.Lock(ctx); err != nil {
		return outcome, err
	}
	ticket, err := l.client.Ticket(ctx, l.step.Ticket)
	if err == nil {
		err = l.tree.Adopt(ctx, ticket)
	}
	if err != nil {
		return outcome, err
	}
	step := l.step.TicketStep
	commit, err := l.unlanded(ctx)
	if err != nil {
		return outcome, err
	}
	if commit != "" {
		step.Commit = commit
		if outcome.Landed, err = l.land(ctx, step); err != nil {
			return outcome, err
		}
	}
	if outcome.Ticket, err = l.client.StepTicket(ctx, l.step.Ticket, l.step.Action, step); err != nil && outcome.Landed {
		return outcome, fmt.Errorf("the work has landed, but the ticket is not done: %w", err)
	} else if err != nil {
		return outcome, err
	}
	_ = l.repository.Tidy(ctx, l.Agent) // each run with worktrees tries again
	return outcome, nil
}

// unlanded returns the commit that the step is about, or "" if the integration branch has all of the ticket's.
func (l landing) unlanded(ctx context.Context) (string, error) {
	if l.step.Action == api.TicketFinish {
		if err := l.checkCommitted(ctx); err != nil {
			return "", err
		}
	}
	tip, err := l.tree.Tip(ctx)
	if tip == "" || err != nil {
		return "", err
	}
	if landed, err := l.repository.HasLanded(ctx, tip); landed || err != nil {
		return "", err
	}
	named := strings.ToLower(strings.TrimSpace(l.step.Commit))
	if l.step.Action == api.TicketFinish {
		if !strings.HasPrefix(tip, named) {
			return "", fmt.Errorf("a ticket is finished with all of its branch, which ends at %s; name no commit", tip)
		}
		return tip, nil
	}
	// The relay accepts nothing but the commit on offer.
	if !checkout.IsObjectID(named) {
		return "", nil
	}
	if own, _ := l.repository.Contains(ctx, tip, named); !own {
		return "", fmt.Errorf("commit %s is not on the branch %s; review the commit that the ticket offers", named,
			l.tree.Branch)
	}
	if landed, err := l.repository.HasLanded(ctx, named); landed || err != nil {
		return "", err
	}
	return named, nil
}

func (l landing) checkCommitted(ctx context.Context) error {
	if sync, err := l.tree.Syncing(ctx); sync != nil || err != nil {
		return cmp.Or(err, errors.New("a sync is under way in the ticket's worktree; resolve its conflicts, and commit"))
	}
	uncommitted, err := l.tree.Uncommitted(ctx)
	if err == nil && len(uncommitted) > 0 && !l.step.Force {
		err = fmt.Errorf("the ticket's worktree has changes to %s that are not committed; commit them, or undo them",
			project.Quoted(uncommitted))
	}
	return err
}

// land checks that the step's commit can land, and lands it if the step would make the ticket done.
func (l landing) land(ctx context.Context, step api.TicketStep) (landed bool, err error) {
	step.CheckOnly = true
	ticket, err := l.client.StepTicket(ctx, l.step.Ticket, l.step.Action, step)
	if err != nil {
		return false, err
	}
	m, err := l.repository.Rehearse(ctx, step.Commit)
	if err != nil {
		return false, err
	}
	if len(m.Conflicts) > 0 {
		comment := fmt.Sprintf("Commit %.12s cannot land: %v.", step.Commit, Conflict{Paths: m.Conflicts})
		_, err := l.client.StepTicket(ctx, l.step.Ticket, api.TicketSendBack, api.TicketStep{Comment: comment})
		return false, Conflict{m.Conflicts, err == nil}
	}
	if err := l.checkProtected(ctx, ticket, m); err != nil || ticket.State != api.TicketDone {
		return false, err
	}
	err = l.repository.Land(ctx, ticket, m)
	return err == nil, err
}

// checkProtected holds a landing to the guard's rule for protected paths, and asks for any approval that it lacks.
func (l landing) checkProtected(ctx context.Context, ticket api.Ticket, m worktree.Merge) error {
	described, err := l.client.Get(ctx)
	if err != nil {
		return err
	}
	git := l.repository.Git()
	git.GitDir = l.tree.GitDir // approvals are the worktree's, whether or not its folder is still there
	change, err := git.Between(ctx, m.Ours, m.Tree)
	if err != nil {
		return err
	}
	change = change.Only(api.ProjectSettings{Protected: api.ProtectedFrom(l.Session, described.Protected)}.Protector())
	if len(change.Files) == 0 {
		return nil
	}
	approved, err := l.approvedDigests(ctx)
	if err != nil {
		return err
	}
	if change, err = l.unapproved(ctx, m, change, approved); err != nil || len(change.Files) == 0 {
		return err
	}
	in := Inspection{ProjectClient: l.client, origin: Origin(l.tree.Checkout, l.Session), change: change}
	switch {
	case approved[change.Digest()]:
		_, err = in.SpendApproval(ctx, change.Paths()) // so that no commit can use it as well
		return err
	case strings.TrimSpace(l.step.Override) != "":
		return in.Override(ctx, change.Paths(), l.step.Override)
	}
	return l.ask(ctx, git, change, described.Protected, fmt.Sprintf("Land ticket %d: %s", ticket.Number, ticket.Title))
}

// approvedDigests returns the changes that an approver has allowed in the ticket's worktree, whoever asked.
func (l landing) approvedDigests(ctx context.Context) (map[string]bool, error) {
	approvals, err := l.client.Approvals(ctx, api.ApprovalFilter{Checkout: l.tree.ID()})
	digests := map[string]bool{}
	for _, a := range approvals.Items {
		if (a.State == api.ApprovalApproved || a.State == api.ApprovalUsed) && a.DecidedBy != api.RelayHandle {
			digests[a.Digest] = true
		}
	}
	return digests, err
}

// unapproved returns change without the files that only approved commits have touched. A file that no commit
// touched stays in, since a merge follows renames.
func (l landing) unapproved(
	ctx context.Context, m worktree.Merge, change project.Change, approved map[string]bool,
) (project.Change, error) {
	commits, err := l.repository.Brought(ctx, m)
	cleared, tainted := map[string]bool{}, map[string]bool{}
	for _, commit := range commits {
		touched := tainted
		if approved[commit.Digest()] {
			touched = cleared
		}
		for _, f := range commit.Files {
			touched[f.Path] = true
		}
	}
	return change.Only(func(path string) bool { return tainted[path] || !cleared[path] }), err
}
