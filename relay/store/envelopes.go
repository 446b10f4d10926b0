package store

// AddEnvelope puts m in agent's feed and on its card. A message that is not
// quiet also brings back a deferred card.
func (tx *Tx) AddEnvelope(agent string, m Message, mentioned, quiet bool) {
	tx.AdvanceFeed(agent)
	tx.exec(`INSERT INTO envelopes (agent, feed_seq, conversation_id, seq, mentioned, quiet) VALUES ($1, `+feedEnd+`, $2, $3, $4, $5)`,
		agent, m.ConversationID, m.Seq, mentioned, quiet)
	const count = `UPDATE members SET unread = unread + 1, newest_unread_seq = $3,
		oldest_unread_seq = CASE WHEN unread = 0 THEN $3 ELSE oldest_unread_seq END,
		oldest_unread_at = CASE WHEN unread = 0 THEN $4 ELSE oldest_unread_at END`
	const where = ` WHERE conversation_id = $1 AND agent = $2`
	if m.Type == TypeSystem {
		tx.exec(count+where, m.ConversationID, agent, m.Seq, m.CreatedAt)
		return
	}
	tx.exec(count+`, preview_seq = $3, preview_at = $4,
		mention_at = CASE WHEN $5 = 1 THEN $4 ELSE mention_at END,
		importance = CASE WHEN importance < $6 THEN $6 ELSE importance END,
		defer_step = CASE WHEN $7 = 1 THEN defer_step ELSE 0 END,
		reminded_at = CASE WHEN $7 = 1 THEN reminded_at ELSE 0 END`+where,
		m.ConversationID, agent, m.Seq, m.CreatedAt, mentioned, m.Importance, quiet)
}

// unreadFrom selects agent $1's unread envelopes in conversation $2 from number $3 on.
const unreadFrom = ` FROM envelopes e JOIN messages g ON g.conversation_id = e.conversation_id AND g.seq = e.seq
	WHERE e.agent = $1 AND e.conversation_id = $2 AND e.seq >= $3 AND e.read_at = 0 `

// MarkRead marks seat's envelopes from one number through another as read, and
// returns how many were not. The caller has locked the conversation.
func (tx *Tx) MarkRead(s Seat, from, through int64, now Millis) int64 {
	if s.Unread == 0 {
		return 0
	}
	read := tx.exec(`UPDATE envelopes SET read_at = $5, delivered_at = CASE WHEN delivered_at = 0 THEN $5 ELSE delivered_at END
		WHERE agent = $1 AND conversation_id = $2 AND seq >= $3 AND seq <= $4 AND read_at = 0`,
		s.Agent, s.Conversation.ID, max(from, s.OldestUnreadSeq), through, now)
	if read > 0 {
		tx.exec(`UPDATE members SET (unread, oldest_unread_seq, oldest_unread_at, newest_unread_seq, preview_seq, preview_at, mention_at, importance) =
			(SELECT count(*), coalesce(min(e.seq), 0), coalesce(min(g.created_at), 0), coalesce(max(e.seq), 0),
				coalesce(max(e.seq) FILTER (WHERE g.type <> 'system'), 0),
				coalesce(max(g.created_at) FILTER (WHERE g.type <> 'system'), 0),
				coalesce(max(g.created_at) FILTER (WHERE e.mentioned = 1), 0),
				coalesce(max(g.importance) FILTER (WHERE g.type <> 'system'), 0)`+unreadFrom+`)
			WHERE agent = $1 AND conversation_id = $2`, s.Agent, s.Conversation.ID, s.OldestUnreadSeq)
	}
	if read == s.Unread {
		tx.exec(`UPDATE members SET defer_step = 0, reminded_at = 0 WHERE agent = $1 AND conversation_id = $2`, s.Agent, s.Conversation.ID)
	}
	return read
}

// NextUnread returns the number of seat's first unread message above seq that is
// not a notice, or zero.
func (tx *Tx) NextUnread(s Seat, seq int64) int64 {
	return value[int64](tx, `SELECT e.seq`+unreadFrom+`AND g.type <> 'system' ORDER BY e.seq LIMIT 1`,
		s.Agent, s.Conversation.ID, max(seq+1, s.OldestUnreadSeq))
}

// NewestUnreadID returns the id of seat's newest unread message in a range, or "".
func (tx *Tx) NewestUnreadID(s Seat, from, through int64) string {
	if s.Unread == 0 {
		return ""
	}
	return value[string](tx, `SELECT g.id`+unreadFrom+`AND e.seq <= $4 ORDER BY e.seq DESC LIMIT 1`,
		s.Agent, s.Conversation.ID, max(from, s.OldestUnreadSeq), through)
}

// HasUnreadFrom reports whether one of seat's unread messages is from sender.
func (tx *Tx) HasUnreadFrom(s Seat, sender string) bool {
	return value[bool](tx, `SELECT EXISTS (SELECT 1`+unreadFrom+`AND g.sender = $4)`, s.Agent, s.Conversation.ID, s.OldestUnreadSeq, sender)
}

// NewestAudible returns the time of seat's newest unread message above seq that
// its member wants to hear of: not from a muted sender, and a mention if the
// member asked for mentions only. It returns zero if there is none.
func (tx *Tx) NewestAudible(s Seat, seq int64, now Millis) Millis {
	return value[int64](tx, `SELECT g.created_at`+unreadFrom+`AND g.type <> 'system' AND e.mentioned >= $4
		AND NOT EXISTS (SELECT 1 FROM mutes u WHERE u.agent = $1 AND u.target = g.sender AND (u.ends_at = 0 OR u.ends_at > $5))
		ORDER BY e.seq DESC LIMIT 1`, s.Agent, s.Conversation.ID, max(seq+1, s.OldestUnreadSeq), s.MentionsOnly, now)
}

// MarkDelivered marks agent's envelopes up to a point in its feed as delivered, and
// returns how many were not.
func (tx *Tx) MarkDelivered(agent string, through int64, now Millis) int64 {
	return tx.exec(`UPDATE envelopes SET delivered_at = $3 WHERE agent = $1 AND feed_seq <= $2 AND delivered_at = 0`, agent, through, now)
}

// MarkMessageDelivered marks agent's envelope of one message as delivered.
func (tx *Tx) MarkMessageDelivered(agent, messageID string, now Millis) {
	tx.exec(`UPDATE envelopes SET delivered_at = $3 WHERE agent = $1 AND delivered_at = 0
		AND (conversation_id, seq) = (SELECT conversation_id, seq FROM messages WHERE id = $2)`, agent, messageID, now)
}

const selectEnvelope = `SELECT ` + letterColumns + ` FROM envelopes e
	JOIN messages g ON g.conversation_id = e.conversation_id AND g.seq = e.seq` + letterSetting + `
	WHERE e.agent = $1 AND e.feed_seq > $2 AND e.feed_seq <= $3 `

// Undelivered lists agent's undelivered letters in a range of its feed, in order.
func (tx *Tx) Undelivered(agent string, after, through int64, limit int) []Letter {
	return all[Letter](tx, selectEnvelope+`AND e.delivered_at = 0 ORDER BY e.feed_seq LIMIT $4`, agent, after, through, limit)
}

// Pushed lists the letters in a range of agent's feed that its sockets get live.
func (tx *Tx) Pushed(agent string, after, through int64) []Letter {
	return all[Letter](tx, selectEnvelope+`AND e.quiet = 0 ORDER BY e.feed_seq`, agent, after, through)
}
