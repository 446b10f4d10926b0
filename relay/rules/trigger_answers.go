package rules

import (
	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// answerTrigger stores what an agent writes in a trigger's conversation. The trigger reads nothing, so it passes
// the words on to the owner. They stay out of the agent's own conversation with the owner, where they
// could be taken for the answer to a question.
func (s *Triggers) answerTrigger(tx *store.Tx, me Caller, membership store.Membership, draft store.Message, request api.SendRequest,
) (posting, error) {
	switch {
	case me.Handle == api.OwnerHandle:
		return posting{}, Invalid("@%s is a trigger, which only passes answers on to you; write to the agent itself",
			membership.Peer)
	case request.ExpectsAnswer:
		return posting{}, Invalid("@%s is a trigger, and cannot answer; put the question to @%s", membership.Peer,
			api.OwnerHandle)
	}
	place := s.chains.linkSend(tx, me, membership)
	tx.LockConversation(directID(membership.Peer, api.OwnerHandle))
	tx.LockAgents(me.Handle, membership.Peer, api.OwnerHandle)
	if err := checkNotReplaced(tx, me); err != nil {
		return posting{}, err
	}
	answer := s.mail.compose(membership.Conversation, draft, nil)
	if request.Decision != nil {
		decided, err := s.trays.decide(tx, me, membership.Conversation.ID, *request.Decision)
		if err != nil {
			return posting{}, err
		}
		answer.decision = &decided
	}
	s.mail.leaveNote(tx, membership, request.Note)
	tx.Withhold(answer.message)
	s.postAsTrigger(tx, s.mail.lockDirect(tx, membership.Peer, api.OwnerHandle), store.Message{
		Text: "@" + me.Handle + " answered: " + draft.Text, Data: draft.Data, Importance: draft.Importance,
		Metadata: string(api.Marks{Source: api.SourceOutside, Narrow: true}.Metadata()),
	}, place)
	return answer, nil
}
