package store

// MarkDelivered marks the first EnvelopeBatch of agent's undelivered envelopes up to a point in its feed
// as delivered, and returns how many.
func (tx *Tx) MarkDelivered(agent string, through int64, now Millis) int64 {
	return tx.change(`UPDATE envelopes SET delivered_at = $3 WHERE agent = $1 AND feed_seq IN
		(SELECT feed_seq FROM envelopes WHERE agent = $1 AND feed_seq <= $2 AND delivered_at = 0 ORDER BY feed_seq LIMIT $4)`,
		agent, through, now, EnvelopeBatch)
}

// Ack says that an agent has had a message.
type Ack struct{ Agent, MessageID string }

// MarkMessagesDelivered marks some envelopes as delivered. It waits for no lock, and so needs no order of them:
// a write that holds an envelope is itself marking it or deleting it.
func (tx *Tx) MarkMessagesDelivered(acks []Ack, now Millis) {
	acked := given{columns: "handle, id"}
	for _, ack := range acks {
		acked.add(ack.Agent, ack.MessageID)
	}
	var unlessHeld string
	if tx.postgres {
		unlessHeld = ` FOR UPDATE SKIP LOCKED`
	}
	tx.execGiven(acked, `UPDATE envelopes SET delivered_at = $1 WHERE (agent, feed_seq) IN
		(SELECT handle, (SELECT feed_seq FROM envelopes e WHERE e.agent = given.handle AND e.delivered_at + 0 = 0
			AND e.conversation_id = (SELECT conversation_id FROM messages WHERE id = given.id)
			AND e.seq = (SELECT seq FROM messages WHERE id = given.id)`+unlessHeld+`) FROM given)`, now)
}

// isOwn is a condition that envelope e is not left over from a group that its agent has left.
const isOwn = ` e.seq + 0 > (SELECT joined_seq FROM members m WHERE m.conversation_id = e.conversation_id AND m.agent = e.agent) `

// Undelivered lists a page of agent's undelivered letters in a range of its feed, in order.
func (tx *Tx) Undelivered(agent string, after, through int64, limit int) []Letter {
	return letterPage(tx, `SELECT `+letterColumns+` FROM envelopes e
		JOIN messages g ON g.conversation_id = e.conversation_id AND g.seq = e.seq`+letterSetting+`
		WHERE e.agent = $1 AND e.feed_seq > $2 AND e.feed_seq <= $3 AND e.delivered_at = 0 AND`+isOwn+`
		ORDER BY e.feed_seq LIMIT $4`, agent, after, through, limit)
}
