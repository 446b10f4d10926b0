package store

// MarkDelivered marks the first EnvelopeBatch of agent's undelivered envelopes up to a point in its feed
// as delivered, and returns how many.
func (tx *Tx) MarkDelivered(agent string, through int64, now Millis) int64 {
	return tx.change(`UPDATE envelopes SET delivered_at = $3 WHERE agent = $1 AND feed_seq IN
		(SELECT feed_seq FROM envelopes WHERE agent = $1 AND feed_seq <= $2 AND delivered_at = 0 ORDER BY feed_seq LIMIT $4)`,
		agent, through, now, EnvelopeBatch)
}

// MarkMessagesDelivered marks agent's envelopes of some messages as delivered.
func (tx *Tx) MarkMessagesDelivered(agent string, messageIDs []string, now Millis) {
	for _, id := range messageIDs {
		tx.exec(`UPDATE envelopes SET delivered_at = $3 WHERE agent = $1 AND delivered_at + 0 = 0
			AND (conversation_id, seq) = (SELECT conversation_id, seq FROM messages WHERE id = $2)`, agent, id, now)
	}
}

// isOwn is a condition that envelope e is not left over from a group that its agent has left.
const isOwn = ` e.seq + 0 > (SELECT joined_seq FROM members m WHERE m.conversation_id = e.conversation_id AND m.agent = e.agent) `

const selectEnvelope = `SELECT ` + letterColumns + ` FROM envelopes e
	JOIN messages g ON g.conversation_id = e.conversation_id AND g.seq = e.seq` + letterSetting + `
	WHERE e.agent = $1 AND e.feed_seq > $2 AND e.feed_seq <= $3 AND` + isOwn

// Undelivered lists a page of agent's undelivered letters in a range of its feed, in order.
func (tx *Tx) Undelivered(agent string, after, through int64, limit int) []Letter {
	return letterPage(tx, selectEnvelope+`AND e.delivered_at = 0 ORDER BY e.feed_seq LIMIT $4`, agent, after, through, limit)
}

// Pushed lists the letters in a range of agent's feed that its sockets get live.
func (tx *Tx) Pushed(agent string, after, through int64) []Letter {
	return all[Letter](tx, selectEnvelope+`AND e.quiet = 0 ORDER BY e.feed_seq`, agent, after, through)
}
