package store

// Note is what an agent has left on a conversation for itself.
type Note struct {
	Topic     string
	Origin    string
	Body      string
	CreatedAt Millis
}

func (n *Note) fields() []any { return []any{&n.Topic, &n.Origin, &n.Body, &n.CreatedAt} }

// Notes lists an agent's notes on a conversation, oldest first.
func (tx *Tx) Notes(agent, conversationID string) []Note {
	return all[Note](tx, `SELECT topic, origin, body, created_at FROM notes WHERE agent = $1 AND conversation_id = $2
		ORDER BY created_at, origin`, agent, conversationID)
}

// AddNote stores a note. There must be none with its topic and origin.
func (tx *Tx) AddNote(agent, conversationID string, n Note) {
	tx.exec(`INSERT INTO notes (agent, conversation_id, topic, origin, body, created_at) VALUES ($1, $2, $3, $4, $5, $6)`,
		agent, conversationID, n.Topic, n.Origin, n.Body, n.CreatedAt)
}

// DeleteNote removes a note.
func (tx *Tx) DeleteNote(agent, conversationID string, n Note) {
	tx.exec(`DELETE FROM notes WHERE agent = $1 AND conversation_id = $2 AND topic = $3 AND origin = $4`,
		agent, conversationID, n.Topic, n.Origin)
}
