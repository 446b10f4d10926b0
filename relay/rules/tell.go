package rules

import (
	"cmp"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// telling is a direct message from @relay.
type telling struct {
	agent   string
	message store.Message
	place   link
}

// tell sends an agent a direct message from @relay, in the transaction of its
// cause. It wakes the agent like any other, unless its type is system.
func (s *Mail) tell(tx *store.Tx, agent string, m store.Message) {
	lockRelayConversations(tx, agent)
	s.tellAll(tx, []telling{{agent: agent, message: m}})
}

// lockRelayConversations locks those that agents have with @relay, in the order that every write uses.
func lockRelayConversations(tx *store.Tx, agents ...string) {
	agents = sortedSet(agents)
	tx.LockConversations(each(agents, func(agent string) string { return directID(SystemHandle, agent) })...)
}

// tellAll is tell for locked conversations. Its statements grow with the messages for one agent, not with the agents.
func (s *Mail) tellAll(tx *store.Tx, tellings []telling) {
	for len(tellings) > 0 {
		firsts := map[string]telling{} // by conversation
		var drafts []store.Message
		var later []telling
		for _, t := range tellings {
			m := &t.message
			m.ConversationID, m.Sender = directID(SystemHandle, t.agent), SystemHandle
			m.Type, m.Importance = cmp.Or(m.Type, api.MessageText), cmp.Or(m.Importance, normalImportance)
			if _, taken := firsts[m.ConversationID]; taken {
				later = append(later, t)
			} else {
				firsts[m.ConversationID], drafts = t, append(drafts, *m)
			}
		}
		routes := tx.DirectRoutes(drafts, s.now())
		if len(routes) < len(drafts) {
			s.openMissing(tx, firsts, routes)
			routes = tx.DirectRoutes(drafts, s.now())
		}
		postAll(tx, each(routes, func(route store.DirectRoute) posting {
			t := firsts[route.ConversationID]
			posted := s.compose(route.Conversation(), t.message, []store.Recipient{route.Peer})
			posted.placeIn(t.place)
			return posted
		})...)
		tellings = later
	}
}

// openMissing opens the conversations that have no route.
func (s *Mail) openMissing(tx *store.Tx, byConversation map[string]telling, routes []store.DirectRoute) {
	peers := map[string]string{}
	for id, t := range byConversation {
		peers[id] = t.agent
	}
	for _, route := range routes {
		delete(peers, route.ConversationID)
	}
	if _, opens := peers[directID(SystemHandle, api.OwnerHandle)]; opens {
		s.accounts.addOwner(tx)
	}
	tx.AddDirects(SystemHandle, peers, s.now())
}
