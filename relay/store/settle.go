package store

import "math"

// A membership says what is true: nothing up to its JoinedSeq is the member's, and nothing below its oldest
// unread message is unread. So one write can clear or leave a conversation of any length. It changes at most
// EnvelopeBatch envelopes, and a timer settles the rest, a batch at a time.
const (
	EnvelopeBatch = 500
	// TimerSettle has a conversation as its subject, and the first number that may be unsettled as its step.
	TimerSettle = "settle"
	// TimerForget is for a removed agent. Its step is where that agent's feed ended.
	TimerForget = "forget"
)

// atOnce is a time that has passed on every clock.
const atOnce Millis = 1

func (tx *Tx) settleLater(conversationID, agent string, from int64) {
	tx.exec(`INSERT INTO timers (kind, agent, subject, step, due_at) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (kind, agent, subject) DO UPDATE SET step = excluded.step WHERE excluded.step < timers.step`,
		TimerSettle, agent, conversationID, from, atOnce)
}

// Settle brings a batch of agent's envelopes in a locked conversation, from a number on, into line with its membership.
// It returns the number to go on from, or zero.
func (tx *Tx) Settle(conversationID, agent string, from int64, now Millis) (next int64) {
	lastGone, lastRead := int64(math.MaxInt64), int64(math.MaxInt64)
	if membership, isMember := tx.Membership(conversationID, agent); isMember {
		lastGone = membership.JoinedSeq
		if membership.Unread > 0 {
			lastRead = membership.OldestUnreadSeq - 1
		}
	}
	const within = ` WHERE agent = $1 AND conversation_id = $2 AND seq >= $3 AND seq <= $4`
	next = value[int64](tx, `SELECT seq FROM envelopes`+within+` ORDER BY seq LIMIT 1 OFFSET $5`,
		agent, conversationID, from, lastRead, EnvelopeBatch)
	if next != 0 {
		lastGone, lastRead = min(lastGone, next-1), next-1
	}
	if from <= lastGone {
		tx.exec(`DELETE FROM envelopes`+within, agent, conversationID, from, lastGone)
		tx.exec(`DELETE FROM hidden_messages`+within, agent, conversationID, from, lastGone)
	}
	if lastGone < lastRead {
		tx.stampRead(conversationID, agent, from, lastRead, now)
	}
	return next
}

// Unsettled reports whether any member's envelopes in a conversation are behind its membership.
func (tx *Tx) Unsettled(conversationID string) bool {
	return value[bool](tx, `SELECT EXISTS (SELECT 1 FROM members m CROSS JOIN timers t
		WHERE m.conversation_id = $1 AND t.kind = $2 AND t.agent = m.agent AND t.subject = $1)`, conversationID, TimerSettle)
}

// ForgetEnvelopes deletes a batch of agent's envelopes up to a point in its feed, and reports whether more may be left.
func (tx *Tx) ForgetEnvelopes(agent string, through int64) (more bool) {
	return tx.change(`DELETE FROM envelopes WHERE agent = $1 AND feed_seq IN
		(SELECT feed_seq FROM envelopes WHERE agent = $1 AND feed_seq <= $2 ORDER BY feed_seq LIMIT $3)`,
		agent, through, EnvelopeBatch) == EnvelopeBatch
}
