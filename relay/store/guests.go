package store

// A guest may read all of a conversation without being a member, and so has no envelopes in it.
const selectGuestLetter = `SELECT ` + messageColumns + `, a.display_name, c.type, c.name, c.member_count, 0, 0, 0, 0
	FROM messages g` + letterSetting + `WHERE g.conversation_id = $1 `

// GuestLettersBefore is LettersBefore for a guest.
func (tx *Tx) GuestLettersBefore(s Membership, seq int64, limit int) []Letter {
	return letterPage(tx, selectGuestLetter+`AND g.seq < $2 ORDER BY g.seq DESC LIMIT $3`, s.Conversation.ID, seq, limit)
}

// GuestLettersAfter is LettersAfter for a guest.
func (tx *Tx) GuestLettersAfter(s Membership, seq int64, limit int) []Letter {
	return letterPage(tx, selectGuestLetter+`AND g.seq > $2 ORDER BY g.seq LIMIT $3`, s.Conversation.ID, seq, limit)
}
