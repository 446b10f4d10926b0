package rules

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// Direct messages that come together are stored together, by one transaction with a fixed number of statements.
// A batch takes only the usual case and waits for no lock. Whatever it leaves is sent by a transaction of its own.
const (
	maxSendBatch = 64
	// maxBatchedMessage keeps a batch short, since everyone in it waits for all of it.
	maxBatchedMessage = 4 << 10
)

// outgoing is a send on its way.
type outgoing struct {
	draft   store.Message
	replyTo string

	// What a batch made of it. Neither is set if the batch left it.
	posted *posting
	err    error
}

func (o *outgoing) fitsBatch() bool {
	m := o.draft
	texts := []string{m.Text, m.Data, m.Metadata, m.ClientMsgID, m.ConversationID, o.replyTo}
	return IsDirectID(m.ConversationID) && store.Size(texts...) <= maxBatchedMessage &&
		!slices.ContainsFunc(texts, func(text string) bool { return !store.ValidText(text) })
}

func (s *Mail) sendBatch(batch func() []*outgoing) {
	var sends map[string]*outgoing
	var postings []posting
	err := s.db.Write(store.Reserved(context.Background()), func(tx *store.Tx) error {
		var drafts []store.Message
		sends, drafts = distinctSends(batch())
		postings = nil
		for _, route := range tx.LockDirectRoutes(drafts, s.now()) {
			send := sends[route.ConversationID]
			conversation := route.Conversation()
			membership := store.Membership{Conversation: conversation, JoinedSeq: route.JoinedSeq}
			if isUsual(route) && (send.replyTo == "" || tx.SeqOf(membership, send.replyTo) != 0) {
				postings = append(postings, s.compose(conversation, send.draft, []store.Recipient{route.Peer}))
			}
		}
		deliver(tx, postings...)
		return nil
	})
	switch {
	case err == nil:
		for i, posted := range postings {
			sends[posted.conversation.ID].posted = &postings[i]
		}
	case errors.Is(err, store.ErrUnavailable):
		for _, send := range batch() {
			send.err = err
		}
	}
}

// distinctSends leaves out each send that shares a conversation or a client id with an earlier one.
// It returns the others by conversation, and their drafts.
func distinctSends(batch []*outgoing) (map[string]*outgoing, []store.Message) {
	sends := map[string]*outgoing{}
	var drafts []store.Message
	for _, send := range batch {
		m := send.draft
		clashes := func(other store.Message) bool {
			return other.ConversationID == m.ConversationID || other.Sender == m.Sender && other.ClientMsgID == m.ClientMsgID
		}
		if !slices.ContainsFunc(drafts, clashes) {
			sends[m.ConversationID] = send
			drafts = append(drafts, m)
		}
	}
	return sends, drafts
}

// isUsual reports that a send is no repeat and for no trigger, and that
// admitDirect would neither refuse it nor write anything.
func isUsual(route store.DirectRoute) bool {
	peer := route.Peer
	return !route.Repeated && route.HasWritten && peer.Handle != SystemHandle && !peer.Removed && !peer.Blocked &&
		(peer.InboxMode != contactsOnly || peer.HasWritten) && !strings.HasPrefix(peer.Handle, api.TriggerPrefix)
}
