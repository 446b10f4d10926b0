package store

// These queries find a card's summary by seeking. None reads all that is unread, which may be many thousands.

// normalImportance is what messages_above_normal leaves out, with all below it.
const normalImportance = 2

// unreadFrom selects agent $1's unread envelopes in conversation $2 from number $3 on.
const unreadFrom = ` FROM envelopes e CROSS JOIN messages g WHERE g.conversation_id = e.conversation_id AND g.seq = e.seq
	AND e.agent = $1 AND e.conversation_id = $2 AND e.seq >= $3 AND e.read_at = 0 `

// isUnread is a condition on message g of conversation $2: that agent $1 has not read it, and it is no notice.
const isUnread = ` g.type <> 'system' AND 0 =
	(SELECT e.read_at FROM envelopes e WHERE e.agent = $1 AND e.conversation_id = $2 AND e.seq = g.seq) `

// moment is a message's number and time.
type moment struct {
	seq int64
	at  Millis
}

func (m *moment) fields() []any { return []any{&m.seq, &m.at} }

// MarkRead marks a member's envelopes from one number through another as read, and
// returns how many were not. The caller has locked the conversation.
func (tx *Tx) MarkRead(s Membership, from, through int64, now Millis) int64 {
	if s.Unread == 0 {
		return 0
	}
	from, through = max(from, s.OldestUnreadSeq), min(through, s.NewestUnreadSeq)
	var read int64
	if through-from < EnvelopeBatch || from > s.OldestUnreadSeq {
		read = tx.stampRead(s.Conversation.ID, s.Agent, from, through, now)
	} else {
		read = tx.countUnreadThrough(s, through)
		tx.stampRead(s.Conversation.ID, s.Agent, through-EnvelopeBatch+1, through, now) // what history shows first
		tx.settleLater(s.Conversation.ID, s.Agent, from)
	}
	if read == 0 {
		return 0
	}
	rest := Membership{}
	if read < s.Unread {
		rest = tx.summaryWithout(s, from, through)
		rest.Unread -= read
	}
	tx.exec(`UPDATE members SET unread = $3, oldest_unread_seq = $4, oldest_unread_at = $5, newest_unread_seq = $6,
		preview_seq = $7, preview_at = $8, mention_at = $9, importance = $10, defer_step = $11, reminded_at = $12
		WHERE agent = $1 AND conversation_id = $2`,
		s.Agent, s.Conversation.ID, rest.Unread, rest.OldestUnreadSeq, rest.OldestUnreadAt, rest.NewestUnreadSeq,
		rest.PreviewSeq, rest.PreviewAt, rest.MentionAt, rest.Importance, rest.DeferStep, rest.RemindedAt)
	return read
}

func (tx *Tx) stampRead(conversationID, agent string, from, through int64, now Millis) (stamped int64) {
	return tx.change(`UPDATE envelopes SET read_at = $5, delivered_at = CASE WHEN delivered_at = 0 THEN $5 ELSE delivered_at END
		WHERE agent = $1 AND conversation_id = $2 AND seq >= $3 AND seq <= $4 AND read_at = 0`,
		agent, conversationID, from, through, now)
}

// countUnreadThrough counts a member's unread messages up to a number, by way of those on its shorter side.
func (tx *Tx) countUnreadThrough(s Membership, seq int64) int64 {
	count := func(from, through int64) int64 {
		return value[int64](tx, `SELECT count(*) FROM envelopes
			WHERE agent = $1 AND conversation_id = $2 AND seq >= $3 AND seq <= $4 AND read_at = 0`,
			s.Agent, s.Conversation.ID, from, through)
	}
	if seq-s.OldestUnreadSeq < s.NewestUnreadSeq-seq {
		return count(s.OldestUnreadSeq, seq)
	}
	return s.Unread - count(seq+1, s.NewestUnreadSeq)
}

// summaryWithout looks again for those parts of a membership's summary that a range, now read, may have held.
func (tx *Tx) summaryWithout(s Membership, from, through int64) Membership {
	wasRead := func(seq int64) bool { return from <= seq && seq <= through }
	if wasRead(s.OldestUnreadSeq) {
		oldest, _ := one[moment](tx, `SELECT e.seq, g.created_at`+unreadFrom+`ORDER BY e.seq LIMIT 1`,
			s.Agent, s.Conversation.ID, through+1)
		s.OldestUnreadSeq, s.OldestUnreadAt = oldest.seq, oldest.at
	}
	newest := func(condition string, upTo int64) moment {
		found, _ := one[moment](tx,
			`SELECT e.seq, g.created_at`+unreadFrom+`AND e.seq <= $4 `+condition+` ORDER BY e.seq DESC LIMIT 1`,
			s.Agent, s.Conversation.ID, s.OldestUnreadSeq, upTo)
		return found
	}
	if wasRead(s.NewestUnreadSeq) {
		s.NewestUnreadSeq = newest("", from-1).seq
	}
	if wasRead(s.PreviewSeq) {
		preview := newest(`AND g.type <> 'system'`, from-1)
		s.PreviewSeq, s.PreviewAt = preview.seq, preview.at
	}
	if s.MentionAt != 0 {
		s.MentionAt = newest(`AND e.mentioned = 1`, s.PreviewSeq).at
	}
	s.Importance = tx.highestUnread(s)
	return s
}

// highestUnread returns the importance of a membership's card, which is at most what it was.
func (tx *Tx) highestUnread(s Membership) int64 {
	if s.PreviewSeq == 0 {
		return 0
	}
	for rank := s.Importance; rank >= normalImportance; rank-- {
		seek := ``
		if rank > normalImportance {
			seek = `g.importance > 2 AND `
		}
		if value[int64](tx, `SELECT g.seq FROM messages g WHERE `+seek+`g.conversation_id = $2 AND g.importance = $5
			AND g.seq >= $3 AND g.seq <= $4 AND`+isUnread+`ORDER BY g.seq DESC LIMIT 1`,
			s.Agent, s.Conversation.ID, s.OldestUnreadSeq, s.PreviewSeq, rank) != 0 {
			return rank
		}
	}
	return normalImportance - 1
}

// NextUnread returns the number of a member's first unread message above seq that is
// not a notice, or zero.
func (tx *Tx) NextUnread(s Membership, seq int64) int64 {
	return value[int64](tx, `SELECT e.seq`+unreadFrom+`AND g.type <> 'system' ORDER BY e.seq LIMIT 1`,
		s.Agent, s.Conversation.ID, max(seq+1, s.OldestUnreadSeq))
}

// NewestUnreadID returns the id of a member's newest unread message in a range, or "".
func (tx *Tx) NewestUnreadID(s Membership, from, through int64) string {
	if s.Unread == 0 {
		return ""
	}
	return value[string](tx, `SELECT g.id`+unreadFrom+`AND e.seq <= $4 ORDER BY e.seq DESC LIMIT 1`,
		s.Agent, s.Conversation.ID, max(from, s.OldestUnreadSeq), through)
}

// HasUnreadFrom reports whether one of a member's unread messages, other than notices, is from sender.
func (tx *Tx) HasUnreadFrom(s Membership, sender string) bool {
	return value[int64](tx, `SELECT g.seq FROM messages g WHERE g.conversation_id = $2 AND g.sender = $4 AND g.seq + 0 >= $3
		AND`+isUnread+`ORDER BY g.seq + 0 DESC LIMIT 1`, s.Agent, s.Conversation.ID, s.OldestUnreadSeq, sender) != 0
}

// recentMessages is how far back NewestAudible looks message by message, before it goes sender by sender.
const recentMessages = 16

// NewestAudible returns the time of a member's newest unread message above seq that
// its member wants to hear of: not from a muted sender, and a mention if the
// member asked for mentions only. It returns zero if there is none.
func (tx *Tx) NewestAudible(s Membership, seq int64, now Millis) Millis {
	unmuted := func(sender string) string {
		return ` NOT EXISTS (SELECT 1 FROM mutes u
			WHERE u.agent = $1 AND u.target = ` + sender + ` AND (u.ends_at = 0 OR u.ends_at > $5)) `
	}
	newest := func(condition string, from int64) Millis {
		return value[int64](tx, `SELECT g.created_at`+unreadFrom+`AND e.seq <= $4 AND `+condition+` AND`+unmuted("g.sender")+`
			ORDER BY e.seq DESC LIMIT 1`, s.Agent, s.Conversation.ID, from, s.PreviewSeq, now)
	}
	from := max(seq+1, s.OldestUnreadSeq)
	if s.MentionsOnly {
		return newest(`e.mentioned = 1`, from)
	}
	recent := max(from, s.PreviewSeq-recentMessages)
	if at := newest(`g.type <> 'system'`, recent); at != 0 || recent == from {
		return at
	}
	// Each step of senders seeks the next name in the index, and so passes all of a muted sender's messages at once.
	return value[int64](tx, `WITH RECURSIVE senders (handle) AS (
			SELECT CAST('' AS TEXT) UNION ALL
			SELECT (SELECT sender FROM messages WHERE conversation_id = $2 AND sender > senders.handle ORDER BY sender LIMIT 1)
			FROM senders WHERE handle IS NOT NULL
		) SELECT coalesce(max((SELECT g.created_at FROM messages g
			WHERE g.conversation_id = $2 AND g.sender = senders.handle AND g.seq + 0 >= $3 AND g.seq + 0 < $4 AND`+isUnread+`
			ORDER BY g.seq + 0 DESC LIMIT 1)), 0)
		FROM senders WHERE handle <> '' AND handle <> $1 AND`+unmuted("senders.handle"),
		s.Agent, s.Conversation.ID, from, recent, now)
}
