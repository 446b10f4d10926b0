package store

// These queries find what waits for the relay's owner, across all projects.

// OpenApproval is a request that waits for a decision.
type OpenApproval struct {
	Project   string // its name
	Number    int64
	Requester string
	CreatedAt Millis
}

func (a *OpenApproval) fields() []any {
	return []any{&a.Project, &a.Number, &a.Requester, &a.CreatedAt}
}

// OpenApprovals lists those of all projects, oldest first.
func (tx *Tx) OpenApprovals(now Millis, limit int) []OpenApproval {
	return all[OpenApproval](tx, `SELECT p.name, a.number, a.requester, a.created_at
		FROM approvals a JOIN projects p ON p.id = a.project JOIN conversations c ON c.id = p.id
		WHERE a.due_at > 0 AND a.due_at > $1 AND c.deleted_at = 0
		ORDER BY a.created_at, p.name, a.number LIMIT $2`, now, limit)
}

// HeldChains lists the chains that are held, latest first.
func (tx *Tx) HeldChains(limit int) []Chain {
	return all[Chain](tx, `SELECT `+chainColumns+` FROM chains c WHERE c.held = 1 ORDER BY c.used_at DESC LIMIT $1`, limit)
}

// Notified returns the record of what has been pushed to the owner.
func (tx *Tx) Notified() string { return value[string](tx, `SELECT ledger FROM notified WHERE id = 1`) }

// SwapNotified replaces that record if it is still old. Of all the nodes that try, it reports true to one.
func (tx *Tx) SwapNotified(old, next string) bool {
	return tx.change(`UPDATE notified SET ledger = $2 WHERE id = 1 AND ledger = $1`, old, next) > 0
}

// RunFor finds an agent's latest run that a message has woken, or that started after it and is for its conversation.
func (tx *Tx) RunFor(agent string, m Message) (Run, bool) {
	return one[Run](tx, `SELECT `+runColumns+` FROM runs WHERE agent = $1 AND scope IN ('tray', $2)
		AND (started_at >= $3 OR id IN (SELECT run FROM chain_runs WHERE chain = $4 AND agent = $1 AND woke = 1))
		ORDER BY started_at DESC, id DESC LIMIT 1`, agent, m.ConversationID, m.CreatedAt, m.ID)
}
