package store

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Delivery is a new message, and who gets it.
type Delivery struct {
	Message
	To []Envelope // every member but the sender
	// About, if set, is the member that is left out instead. The sender is then no member.
	About string
}

// Envelope is one recipient's copy of a message.
type Envelope struct {
	Agent     string
	Mentioned bool
	// Quiet keeps the message from the agent's sockets, and from bringing back a deferred card.
	Quiet bool
}

// Deliver appends each message to its conversation, and puts it in its recipients' feeds and on their cards.
// The conversations differ, and the caller has locked them. The number of statements is fixed.
func (tx *Tx) Deliver(deliveries ...Delivery) {
	tx.addMessages(deliveries)
	tx.addEnvelopes(deliveries)
	tx.addToCards(deliveries)
}

// Withhold is Deliver for messages that go in no feed and on no card.
func (tx *Tx) Withhold(messages ...Message) {
	deliveries := make([]Delivery, len(messages))
	for i, m := range messages {
		deliveries[i].Message = m
	}
	tx.addMessages(deliveries)
}

// DeliverLate does for a message that was withheld what Deliver would have. Newer ones may be on the cards by now.
func (tx *Tx) DeliverLate(d Delivery, now Millis) {
	tx.addEnvelopes([]Delivery{d})
	cards := given{columns: "handle, mentioned, quiet"}
	for _, e := range d.To {
		cards.add(e.Agent, e.Mentioned, e.Quiet)
	}
	const isOldest = `unread = 0 OR oldest_unread_seq > $2`
	tx.execGiven(cards, `UPDATE members SET unread = unread + 1,
		oldest_unread_seq = CASE WHEN `+isOldest+` THEN $2 ELSE oldest_unread_seq END,
		oldest_unread_at = CASE WHEN `+isOldest+` THEN $3 ELSE oldest_unread_at END,
		newest_unread_seq = CASE WHEN newest_unread_seq < $2 THEN $2 ELSE newest_unread_seq END,
		preview_seq = CASE WHEN preview_seq < $2 THEN $2 ELSE preview_seq END, preview_at = $4,
		mention_at = CASE WHEN given.mentioned = 1 THEN $4 ELSE mention_at END,
		importance = CASE WHEN importance < $5 THEN $5 ELSE importance END,
		defer_step = CASE WHEN given.quiet = 1 THEN defer_step ELSE 0 END,
		reminded_at = CASE WHEN given.quiet = 1 THEN reminded_at ELSE 0 END
		FROM given WHERE conversation_id = $1 AND agent = given.handle`, d.ConversationID, d.Seq, d.CreatedAt, now, d.Importance)
}

func (tx *Tx) addMessages(deliveries []Delivery) {
	const columns = `id, conversation_id, seq, sender, client_msg_id, type, importance, created_at, mentions, metadata, data, text`
	messages := given{columns: columns}
	ends := given{columns: "id, seq, at"}
	senders := given{columns: "id, sender, seq, at"}
	for _, m := range deliveries {
		messages.add(m.ID, m.ConversationID, m.Seq, m.Sender, m.ClientMsgID, m.Type, m.Importance, m.CreatedAt,
			m.Mentions, m.Metadata, m.Data, m.Text)
		ends.add(m.ConversationID, m.Seq, m.CreatedAt)
		if m.Type != TypeSystem {
			senders.add(m.ConversationID, m.Sender, m.Seq, m.CreatedAt)
		}
	}
	tx.execGiven(messages, `INSERT INTO messages (`+columns+`) SELECT * FROM given`)
	tx.execGiven(ends, `UPDATE conversations SET last_seq = given.seq, last_message_at = given.at
		FROM given WHERE conversations.id = given.id`)
	tx.execGiven(senders, `UPDATE members SET last_sent_seq = given.seq, last_sent_at = given.at
		FROM given WHERE conversation_id = given.id AND agent = given.sender`)
}

func (tx *Tx) addEnvelopes(deliveries []Delivery) {
	envelopes := given{columns: "agent, place, id, seq, mentioned, quiet"}
	added := map[string]int64{}
	for _, d := range deliveries {
		for _, e := range d.To {
			added[e.Agent]++
			envelopes.add(e.Agent, added[e.Agent], d.ConversationID, d.Seq, e.Mentioned, e.Quiet)
		}
	}
	agents := slices.Sorted(maps.Keys(added))
	tx.LockAgents(agents...)
	tx.execGiven(envelopes, `INSERT INTO envelopes (agent, feed_seq, conversation_id, seq, mentioned, quiet)
		SELECT agent, (SELECT feed_seq FROM agents WHERE handle = given.agent) + place, id, seq, mentioned, quiet FROM given`)
	counts := given{columns: "agent, added"}
	for _, agent := range agents {
		counts.add(agent, added[agent])
	}
	tx.execGiven(counts, `UPDATE agents SET feed_seq = feed_seq + given.added FROM given WHERE handle = given.agent`)
	tx.moved = append(tx.moved, agents...)
}

// addToCards changes all the cards of a conversation at once.
func (tx *Tx) addToCards(deliveries []Delivery) {
	const count = `UPDATE members SET unread = unread + 1, newest_unread_seq = given.seq,
		oldest_unread_seq = CASE WHEN unread = 0 THEN given.seq ELSE oldest_unread_seq END,
		oldest_unread_at = CASE WHEN unread = 0 THEN given.at ELSE oldest_unread_at END`
	const recipients = ` FROM given WHERE conversation_id = given.id AND agent <> given.sender`
	notices := given{columns: "id, sender, seq, at"}
	messages := given{columns: "id, sender, seq, at, rank, mentioned, quiet"}
	for _, d := range deliveries {
		if d.Type == TypeSystem {
			notices.add(d.ConversationID, cmp.Or(d.About, d.Sender), d.Seq, d.CreatedAt)
			continue
		}
		var mentioned, quiet []string
		for _, e := range d.To {
			if e.Mentioned {
				mentioned = append(mentioned, e.Agent)
			}
			if e.Quiet {
				quiet = append(quiet, e.Agent)
			}
		}
		messages.add(d.ConversationID, cmp.Or(d.About, d.Sender), d.Seq, d.CreatedAt, d.Importance,
			strings.Join(mentioned, " "), strings.Join(quiet, " "))
	}
	tx.execGiven(notices, count+recipients)
	isQuiet := tx.lists("given.quiet", "agent")
	tx.execGiven(messages, count+`, preview_seq = given.seq, preview_at = given.at,
		mention_at = CASE WHEN `+tx.lists("given.mentioned", "agent")+` THEN given.at ELSE mention_at END,
		importance = CASE WHEN importance < given.rank THEN given.rank ELSE importance END,
		defer_step = CASE WHEN defer_step > 0 AND `+isQuiet+` THEN defer_step ELSE 0 END,
		reminded_at = CASE WHEN reminded_at > 0 AND `+isQuiet+` THEN reminded_at ELSE 0 END`+recipients)
}

// lists is a condition that a text of handles, separated by spaces, has one.
func (tx *Tx) lists(handles, handle string) string {
	find := "instr"
	if tx.postgres {
		find = "strpos"
	}
	return "(" + handles + " <> '' AND " + find + "(' ' || " + handles + " || ' ', ' ' || " + handle + " || ' ') > 0)"
}

// DirectRoute is all that a send needs to know of a direct conversation.
type DirectRoute struct {
	ConversationID string
	LastSeq        int64
	LastMessageAt  Millis
	JoinedSeq      int64 // of the sender
	HasWritten     bool  // the sender has
	Repeated       bool  // the sender has used the message's client id before
	Peer           Recipient
}

func (r *DirectRoute) fields() []any {
	own := []any{&r.ConversationID, &r.LastSeq, &r.LastMessageAt, &r.JoinedSeq, &r.HasWritten, &r.Repeated}
	return append(own, r.Peer.fields()...)
}

// Conversation is as much of the route's conversation as a send needs.
func (r DirectRoute) Conversation() Conversation {
	return Conversation{ID: r.ConversationID, Type: "direct", LastSeq: r.LastSeq, LastMessageAt: r.LastMessageAt}
}

// LockDirectRoutes locks the direct conversations that drafts are for, and their recipients. The conversations
// differ. It waits for no lock: it leaves out those that another transaction
// holds, as it does those that the sender is not in.
func (tx *Tx) LockDirectRoutes(drafts []Message, now Millis) []DirectRoute {
	if tx.postgres {
		drafts = tx.tryLockRoutes(drafts)
	}
	routes := tx.DirectRoutes(drafts, now)
	for _, route := range routes {
		tx.noteLocked(route.Peer.Handle)
	}
	return routes
}

// DirectRoutes describes those of the drafts' direct conversations that their senders are in.
func (tx *Tx) DirectRoutes(drafts []Message, now Millis) []DirectRoute {
	wanted := given{columns: "id, sender, client_id"}
	for _, m := range drafts {
		wanted.add(m.ConversationID, m.Sender, m.ClientMsgID)
	}
	return allGiven[DirectRoute](tx, wanted, `SELECT c.id, c.last_seq, c.last_message_at, own.joined_seq, own.last_sent_seq > 0,
		EXISTS (SELECT 1 FROM messages g WHERE g.sender = given.sender AND g.client_msg_id = given.client_id),
		`+recipientColumns("given.id", "given.sender", "$1")+`
		FROM given CROSS JOIN conversations c CROSS JOIN members own CROSS JOIN members m CROSS JOIN agents a
		WHERE c.id = given.id AND own.conversation_id = given.id AND own.agent = given.sender
			AND m.conversation_id = given.id AND m.agent = own.peer AND a.handle = own.peer`, now)
}

func (tx *Tx) tryLockRoutes(drafts []Message) []Message {
	wanted := given{columns: "id, sender"}
	for _, m := range drafts {
		wanted.add(m.ConversationID, m.Sender)
	}
	query, args := tx.with(wanted, `SELECT id FROM given WHERE pg_try_advisory_xact_lock(hashtextextended(id, 0))
		AND EXISTS (SELECT 1 FROM agents WHERE handle =
			(SELECT peer FROM members WHERE conversation_id = given.id AND agent = given.sender) FOR UPDATE SKIP LOCKED)`)
	locked := column[string](tx, query, args...)
	return slices.DeleteFunc(slices.Clone(drafts), func(m Message) bool {
		return !slices.Contains(locked, m.ConversationID)
	})
}
