package store

import "math"

// TypeSystem is the type of a notice, which is unread but never owed.
const TypeSystem = "system"

// Message is immutable once stored.
type Message struct {
	ID             string
	ConversationID string
	Seq            int64
	Sender         string
	ClientMsgID    string
	Type           string
	Importance     int64
	CreatedAt      Millis
	Mentions       string // handles, separated by spaces
	Metadata       string // a JSON object, or empty
	Data           string // a JSON object, or empty
	Text           string
}

const messageColumns = `g.id, g.conversation_id, g.seq, g.sender, g.client_msg_id, g.type, g.importance, g.created_at,
	g.mentions, g.metadata, g.data, g.text`

func (m *Message) fields() []any {
	return []any{&m.ID, &m.ConversationID, &m.Seq, &m.Sender, &m.ClientMsgID, &m.Type, &m.Importance, &m.CreatedAt,
		&m.Mentions, &m.Metadata, &m.Data, &m.Text}
}

// Letter is a message with its setting, and an envelope: the reader's own, or
// the peer's for what the reader sent in a direct conversation.
type Letter struct {
	Message
	SenderName       string
	ConversationType string
	GroupName        string
	MemberCount      int64
	FeedSeq          int64 // zero when there is no envelope
	Mentioned        bool
	DeliveredAt      Millis
	ReadAt           Millis
}

const (
	letterColumns = messageColumns + `, a.display_name, c.type, c.name, c.member_count,
		coalesce(e.feed_seq, 0), coalesce(e.mentioned, 0), coalesce(e.delivered_at, 0), coalesce(e.read_at, 0)`
	letterSetting = ` JOIN agents a ON a.handle = g.sender JOIN conversations c ON c.id = g.conversation_id `
	// visibleLetters joins messages g to what agent $1 may see of them.
	// The "+ 0" keeps the planner from seeking to the join in place of a caller's cursor.
	visibleLetters = ` JOIN members m ON m.conversation_id = g.conversation_id AND m.agent = $1` + letterSetting + `
		LEFT JOIN envelopes e ON e.agent = CASE WHEN g.sender = $1 THEN m.peer ELSE $1 END
			AND e.conversation_id = g.conversation_id AND e.seq = g.seq
		WHERE g.seq > m.joined_seq + 0 AND NOT EXISTS
			(SELECT 1 FROM hidden_messages h WHERE h.conversation_id = g.conversation_id AND h.seq = g.seq AND h.agent = $1) `
	selectLetter = `SELECT ` + letterColumns + ` FROM messages g` + visibleLetters
)

func (l *Letter) fields() []any {
	return append(l.Message.fields(), &l.SenderName, &l.ConversationType, &l.GroupName, &l.MemberCount,
		&l.FeedSeq, &l.Mentioned, &l.DeliveredAt, &l.ReadAt)
}

// Size is what the letter counts for in a page.
func (l *Letter) Size() int { return Size(l.Text, l.Data, l.Metadata) }

// Letter finds a message that agent may see.
func (tx *Tx) Letter(agent, messageID string) (Letter, bool) {
	return one[Letter](tx, selectLetter+`AND g.id = $2`, agent, messageID)
}

// LettersBefore lists a page of what a member may see below seq, newest first.
func (tx *Tx) LettersBefore(s Membership, seq int64, limit int) []Letter {
	return letterPage(tx,
		selectLetter+`AND g.conversation_id = $2 AND g.seq > $3 AND g.seq < $4 ORDER BY g.seq DESC LIMIT $5`,
		s.Agent, s.Conversation.ID, s.JoinedSeq, seq, limit)
}

// LettersAfter lists a page of what a member may see above seq, oldest first.
func (tx *Tx) LettersAfter(s Membership, seq int64, limit int) []Letter {
	return letterPage(tx, selectLetter+`AND g.conversation_id = $2 AND g.seq > $3 ORDER BY g.seq LIMIT $4`,
		s.Agent, s.Conversation.ID, max(seq, s.JoinedSeq), limit)
}

// MessageAt finds a message by its number.
func (tx *Tx) MessageAt(conversationID string, seq int64) (Message, bool) {
	return one[Message](tx, `SELECT `+messageColumns+` FROM messages g WHERE g.conversation_id = $1 AND g.seq = $2`,
		conversationID, seq)
}

// MessageByClientID finds what sender already sent under an idempotency key.
func (tx *Tx) MessageByClientID(sender, clientMsgID string) (Message, bool) {
	id := value[string](tx, `SELECT id FROM messages WHERE sender = $1 AND client_msg_id = $2`, sender, clientMsgID)
	if id == "" {
		return Message{}, false
	}
	return one[Message](tx, `SELECT `+messageColumns+` FROM messages g WHERE g.id = $1`, id)
}

// SeqOf returns the number of a message in a member's conversation, hidden or not,
// or zero if it is elsewhere or from before the member joined.
func (tx *Tx) SeqOf(s Membership, messageID string) int64 {
	return value[int64](tx, `SELECT seq FROM messages WHERE id = $1 AND conversation_id = $2 AND seq > $3`,
		messageID, s.Conversation.ID, s.JoinedSeq)
}

// CountSince counts a conversation's messages after a time, up to limit.
func (tx *Tx) CountSince(c Conversation, since Millis, limit int64) int64 {
	if c.LastMessageAt <= since {
		return 0
	}
	floor := max(c.LastSeq-limit, 0)
	earlier := value[int64](tx, `SELECT seq FROM messages WHERE conversation_id = $1 AND seq > $2 AND created_at <= $3
		ORDER BY seq DESC LIMIT 1`, c.ID, floor, since)
	return value[int64](tx, `SELECT count(*) FROM messages WHERE conversation_id = $1 AND seq > $2`,
		c.ID, max(earlier, floor))
}

// HideMessage hides a message from one agent.
func (tx *Tx) HideMessage(agent string, m Message) {
	tx.exec(`INSERT INTO hidden_messages (conversation_id, seq, agent) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`,
		m.ConversationID, m.Seq, agent)
}

// ConversationIDs lists every conversation.
func (tx *Tx) ConversationIDs() []string { return column[string](tx, `SELECT id FROM conversations`) }

// PruneMessages deletes some of a conversation's oldest messages from before a time, stopping at the first that
// anyone has not read. They have at most EnvelopeBatch envelopes. It returns how many messages it deleted.
func (tx *Tx) PruneMessages(conversationID string, before Millis) int64 {
	tx.LockConversation(conversationID)
	conversation, _ := tx.Conversation(conversationID)
	limit := max(EnvelopeBatch/max(conversation.MemberCount-1, 1), 1)
	firstUnread := value[int64](tx, `SELECT coalesce(min(oldest_unread_seq), $2) FROM members
		WHERE conversation_id = $1 AND unread > 0`, conversationID, int64(math.MaxInt64))
	firstUnread = value[int64](tx, `SELECT coalesce(min(seq), $2) FROM chain_messages
		WHERE conversation_id = $1 AND seq < $2 AND held = 1`, conversationID, firstUnread)
	through := value[int64](tx, `SELECT coalesce(max(seq), 0) FROM
		(SELECT seq, created_at FROM messages WHERE conversation_id = $1 AND seq < $2 ORDER BY seq LIMIT $3) oldest
		WHERE created_at < $4`, conversationID, firstUnread, limit, before)
	if through == 0 {
		return 0
	}
	tx.exec(`DELETE FROM envelopes WHERE agent IN (SELECT agent FROM members WHERE conversation_id = $1)
		AND conversation_id = $1 AND seq <= $2`, conversationID, through)
	tx.exec(`DELETE FROM hidden_messages WHERE conversation_id = $1 AND seq <= $2`, conversationID, through)
	return tx.change(`DELETE FROM messages WHERE conversation_id = $1 AND seq <= $2`, conversationID, through)
}
