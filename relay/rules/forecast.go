package rules

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// Forecast says whom a message of the operator's would wake now. It sends nothing.
func (s *Mail) Forecast(ctx context.Context, request api.SendRequest) (api.Forecast, error) {
	return read(ctx, s.db, func(tx *store.Tx) (api.Forecast, error) {
		p, err := s.rehearse(tx, request)
		forecast := api.Forecast{Woken: []string{}, Others: []api.Recipient{}, UnknownMentions: p.unknownMentions}
		for _, recipient := range p.recipients {
			if recipient.MentionsOnly && !slices.Contains(strings.Fields(p.message.Mentions), recipient.Handle) {
				continue
			}
			if answer := s.willWake(p, recipient); answer.State == api.RecipientListening {
				forecast.Woken = append(forecast.Woken, answer.Handle)
			} else {
				forecast.Others = append(forecast.Others, answer)
			}
		}
		return forecast, err
	})
}

// rehearse is as much of the operator's posting as decides who is woken.
func (s *Mail) rehearse(tx *store.Tx, request api.SendRequest) (posting, error) {
	const me = api.OwnerHandle
	p := posting{message: store.Message{Sender: me}}
	to := strings.ToLower(strings.TrimPrefix(strings.TrimSpace(request.To), "@"))
	if agent, found := tx.Agent(to); found && agent.RemovedAt == 0 {
		p.conversation.Type = api.Direct
		if p.recipients = s.recipients(tx, directID(me, to), me); len(p.recipients) == 0 {
			p.recipients = []store.Recipient{{Handle: to, Listening: agent.Listening, Terms: tx.Lease(to).Terms}}
		}
		return p, nil
	}
	group := cmp.Or(request.ConversationID, tx.ProjectID(to))
	if group == "" {
		return p, noAgent(to)
	}
	project, ticket, isThread := s.projects.enterThread(tx, Operator(), group)
	if isThread {
		group = project.ID
	}
	p.recipients = s.recipients(tx, group, me)
	var mentioned []string
	if mentioned, p.unknownMentions = resolveMentions(request.Content.Text, me, p.recipients); isThread {
		mentioned = project.addressees(ticket, request.Content.Text)
		p.recipients = among(p.recipients, mentioned)
	}
	p.message.Mentions = strings.Join(mentioned, " ")
	return p, nil
}
