package worktree

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/google/uuid"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/agent"
)

// markOf names the key, in the project's state, that says that a ticket's work is on a branch of its own.
// By it, whoever ends the ticket away from that repository knows that there is something to land.
func markOf(ticket int64) api.StateKey {
	return api.StateKey{Namespace: "worktrees", Key: strconv.FormatInt(ticket, 10)}
}

// IsMarked reports whether a ticket has a worktree, in any repository.
func IsMarked(ctx context.Context, client api.ProjectClient, ticket int64) (bool, error) {
	_, err := client.GetState(ctx, markOf(ticket))
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Code == api.CodeKeyNotFound {
		return false, nil
	}
	return err == nil, err
}

// Mark tells the project that the ticket has a worktree.
func (t Tree) Mark(ctx context.Context, client api.ProjectClient) error {
	marked, err := IsMarked(ctx, client, t.Ticket)
	if err == nil && !marked {
		_, err = client.SetState(ctx, api.StateSet{StateKey: markOf(t.Ticket), Value: &t.Branch})
	}
	return err
}

// Tidy removes the worktrees of closed tickets that no run is in and that hold nothing unlanded. If a ticket is done
// and its worktree does hold something, the person is told once. What fails is left for the next time.
func (r *Repository) Tidy(ctx context.Context, a agent.Agent) (err error) {
	for _, t := range r.trees() {
		if !t.inUse() && t.Root != r.git.Root {
			err = errors.Join(err, t.tidy(ctx, a))
		}
	}
	return err
}

func (t Tree) tidy(ctx context.Context, a agent.Agent) error {
	client := a.Project(t.Project)
	ticket, err := client.Ticket(ctx, t.Ticket)
	if err != nil || !api.TicketClosed(ticket.State) {
		return err
	}
	marked, err := IsMarked(ctx, client, t.Ticket)
	if err != nil {
		return err
	}
	kept, _ := t.holdsWork(ctx) // it does, for all that is known, if that fails
	if kept && ticket.State == api.TicketCancelled {
		return nil
	}
	if kept && marked {
		err = t.reportUnlanded(ctx, a)
	}
	if err == nil && marked {
		_, err = client.DeleteState(ctx, api.StateDelete{StateKey: markOf(t.Ticket)})
	}
	if err != nil || kept {
		return err
	}
	return t.remove(ctx)
}

func (t Tree) reportUnlanded(ctx context.Context, a agent.Agent) error {
	text := fmt.Sprintf("Project %s: ticket %d is done, but some of its work is not on %s. "+
		"It is kept in %s, on the branch %s. `agentchat ticket diff %[2]d` shows it. "+
		"To land it, set the ticket to todo and finish it again.",
		t.Project, t.Ticket, Integration, t.Root, t.Branch)
	_, err := a.Send(ctx, api.SendRequest{To: api.OwnerHandle, ClientMsgID: uuid.NewString(),
		Content: api.Content{Text: text}})
	return err
}
