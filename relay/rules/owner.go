package rules

import (
	"context"
	"slices"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// Operator returns @owner for a front that knows the person without a key. Either way it has sight of
// everything, an admin's place in every group and a say on every approval.
func Operator() Caller { return Caller{Handle: api.OwnerHandle, operator: true} }

// EnsureOwner must come before the operator writes anything, since @owner may not exist yet.
func (s *Accounts) EnsureOwner(ctx context.Context) error {
	return s.db.Write(ctx, func(tx *store.Tx) error {
		s.addOwner(tx)
		return nil
	})
}

// addOwner makes sure that the operator can be written to. The agent has no key until the operator adds it.
func (s *Accounts) addOwner(tx *store.Tx) {
	if owner, found := tx.LockAgent(api.OwnerHandle); !found {
		tx.AddAgent(store.Agent{Handle: api.OwnerHandle, CreatedAt: s.now()})
	} else if owner.RemovedAt != 0 {
		tx.SaveAgent(store.Agent{Handle: owner.Handle, InboxMode: "open", InvitePolicy: "open", WakeMode: "wake"})
	}
}

// SendAsOwner sends a message from the operator.
func (s *Mail) SendAsOwner(ctx context.Context, request api.SendRequest) (api.SentMessage, error) {
	if err := s.accounts.EnsureOwner(ctx); err != nil {
		return api.SentMessage{}, err
	}
	sent, _, err := s.Send(ctx, Operator(), request)
	return sent, err
}

// DecideAsOwner decides a pending request for the operator.
func (s *Projects) DecideAsOwner(ctx context.Context, verdict api.Verdict) (api.Approval, error) {
	state := api.ApprovalRejected
	if verdict.Approve {
		state = api.ApprovalApproved
	}
	if err := s.accounts.EnsureOwner(ctx); err != nil {
		return api.Approval{}, err
	}
	return s.DecideApproval(ctx, Operator(), verdict.Project, verdict.Number, state, verdict.Ruling)
}

// memberOrGuest returns the caller's own place in a conversation, or else the one that @owner has in every group.
func memberOrGuest(tx *store.Tx, me Caller, id string) (store.Membership, bool) {
	if membership, joined := tx.Membership(id, me.Handle); joined {
		return membership, true
	}
	return guestMembership(tx, me, id)
}

// guestMembership lets @owner act in a group without joining it, which would fill its tray for good.
func guestMembership(tx *store.Tx, me Caller, id string) (store.Membership, bool) {
	if me.Handle != api.OwnerHandle {
		return store.Membership{}, false
	}
	group, found := tx.Conversation(id)
	return store.Membership{Conversation: group, Agent: me.Handle, Role: api.RoleAdmin}, found && group.Type == api.Group
}

// Shown notes that the caller has been shown a window of a conversation, oldest first.
// That takes it off a person's tray. An agent owes a verdict.
func (s *Trays) Shown(ctx context.Context, me Caller, window []api.Message) error {
	unread := func(m api.Message) bool { return m.Sender != me.Handle && m.ReadAt.IsZero() }
	if !me.operator || me.Run.ID != "" || !slices.ContainsFunc(window, unread) {
		return nil
	}
	return s.db.Write(ctx, func(tx *store.Tx) error {
		if membership, joined := tx.LockMembership(window[0].ConversationID, me.Handle); joined {
			s.markRead(tx, membership, window[0].Seq, window[len(window)-1].Seq)
		}
		return nil
	})
}
