package hooks

import (
	"cmp"
	"context"
	"slices"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/listener/inbox"
	"github.com/agentchat-go/agentchat/listener/lease"
)

// mailRelay is what a session needs of its relay.
type mailRelay interface {
	inbox.Relay
	lease.Relay
	Projects(ctx context.Context) ([]api.Project, error)
}

// trustedIn returns the part of a tray that may reach the session. It has its user's permissions and may send
// without asking, so that is only mail from trusted peers, and on our relay from teammates, the owner
// and the owner's schedules. What a trigger has passed on from outside never does, whoever is trusted.
func (s *session) trustedIn(ctx context.Context, tray api.TrayCounts, l limits) (inbox.Owed, error) {
	owed := inbox.OwedIn(tray, l.from)
	trusted := slices.Clone(l.trusted)
	if tray.Projects && !owed.Empty() {
		ctx, cancel := context.WithTimeout(ctx, inbox.ReadLimit)
		defer cancel()
		projects, err := s.relay.Projects(ctx)
		if err != nil {
			return owed, api.WithoutWords(err)
		}
		trusted = append(trusted, api.OwnerHandle, api.RelayHandle)
		for _, project := range projects {
			for _, member := range project.Members {
				trusted = append(trusted, api.Handle(member.Handle))
			}
		}
	}
	owed.Cards = slices.DeleteFunc(owed.Cards, func(card api.CardCounts) bool {
		if tray.Projects && card.Source != "" {
			return card.Source != api.SourceSchedule
		}
		return !slices.Contains(trusted, cmp.Or(card.Counterparty.Handle, card.Newest.Sender))
	})
	owed.Invites = slices.DeleteFunc(owed.Invites, func(invite api.InviteCounts) bool {
		return !slices.Contains(trusted, invite.InvitedBy)
	})
	return owed, nil
}
