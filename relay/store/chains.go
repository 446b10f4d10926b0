package store

// Chain is all that one message has led to.
type Chain struct {
	ID        string
	Runs      int64
	Fruitless int64 // runs since the last finished ticket or commit
	Cost      int64 // millionths of a US dollar
	Held      bool
}

const chainColumns = `c.id, c.runs, c.fruitless, c.cost, c.held`

func (c *Chain) fields() []any { return []any{&c.ID, &c.Runs, &c.Fruitless, &c.Cost, &c.Held} }

// Chain finds a chain.
func (tx *Tx) Chain(id string) (Chain, bool) {
	return one[Chain](tx, `SELECT `+chainColumns+` FROM chains c WHERE c.id = $1`, id)
}

// LockChain locks a chain, which it adds if need be. That comes after a write's conversation and before its agents.
func (tx *Tx) LockChain(id string, now Millis) Chain {
	tx.exec(`INSERT INTO chains (id, runs, fruitless, cost, held, used_at) VALUES ($1, 0, 0, 0, 0, $2)
		ON CONFLICT (id) DO UPDATE SET used_at = $2`, id, now)
	chain, _ := tx.Chain(id)
	return chain
}

// SaveChain writes back a locked chain.
func (tx *Tx) SaveChain(c Chain) {
	tx.exec(`UPDATE chains SET runs = $2, fruitless = $3, cost = $4, held = $5 WHERE id = $1`,
		c.ID, c.Runs, c.Fruitless, c.Cost, c.Held)
}

// ChainRun is one run's part in one chain.
type ChainRun struct {
	Agent     string
	Run       string
	Chain     string
	Woke      bool // the chain woke the run, and so bears its cost
	Cost      int64
	Committed bool
}

func (r *ChainRun) fields() []any {
	return []any{&r.Agent, &r.Run, &r.Chain, &r.Woke, &r.Cost, &r.Committed}
}

// ChainRun finds a run's part in a chain.
func (tx *Tx) ChainRun(agent, run, chain string) (ChainRun, bool) {
	return one[ChainRun](tx, `SELECT agent, run, chain, woke, cost, committed FROM chain_runs
		WHERE agent = $1 AND run = $2 AND chain = $3`, agent, run, chain)
}

// SaveChainRun inserts a run's part in a locked chain, or brings it up to date.
func (tx *Tx) SaveChainRun(r ChainRun, now Millis) {
	tx.exec(`INSERT INTO chain_runs (agent, run, chain, woke, cost, committed, created_at) VALUES ($1, $2, $3, $4, $5, $6, $7)
		ON CONFLICT (agent, run, chain) DO UPDATE SET woke = $4, cost = $5, committed = $6`,
		r.Agent, r.Run, r.Chain, r.Woke, r.Cost, r.Committed, now)
}

// WakingChain returns the chain that a run's listener has said woke it, or "".
func (tx *Tx) WakingChain(agent, run string) string {
	return value[string](tx, `SELECT chain FROM chain_runs WHERE agent = $1 AND run = $2 AND woke = 1 LIMIT 1`, agent, run)
}

// ChainAgents lists, in order, up to limit of the agents that have had a run in a chain.
func (tx *Tx) ChainAgents(chain string, limit int) []string {
	return column[string](tx, `SELECT DISTINCT agent FROM chain_runs WHERE chain = $1 ORDER BY agent LIMIT $2`, chain, limit)
}

// InChain reports whether an agent has had a run in a chain.
func (tx *Tx) InChain(agent, chain string) bool {
	return value[string](tx, `SELECT run FROM chain_runs WHERE chain = $1 AND agent = $2 LIMIT 1`, chain, agent) != ""
}

// WokenRun is a run with the chain that woke it.
type WokenRun struct {
	Run string
	Chain
}

func (r *WokenRun) fields() []any { return append(r.Chain.fields(), &r.Run) }

// WokenRuns lists an agent's latest runs that a chain woke.
func (tx *Tx) WokenRuns(agent string, limit int) []WokenRun {
	return all[WokenRun](tx, `SELECT `+chainColumns+`, r.run FROM chain_runs r CROSS JOIN chains c
		WHERE r.agent = $1 AND r.woke = 1 AND c.id = r.chain ORDER BY r.created_at DESC LIMIT $2`, agent, limit)
}

// ChainMessage is a message at its place in a chain.
type ChainMessage struct {
	Message
	Chain string
	Held  bool
}

// AddToChains records the chains that messages carry on.
func (tx *Tx) AddToChains(messages []ChainMessage) {
	const columns = `conversation_id, seq, chain, held, created_at`
	rows := given{columns: columns}
	for _, m := range messages {
		rows.add(m.ConversationID, m.Seq, m.Chain, m.Held, m.CreatedAt)
	}
	tx.execGiven(rows, `INSERT INTO chain_messages (`+columns+`) SELECT * FROM given`)
}

// ChainOf returns the chain of a message. One that no run has sent starts its own.
func (tx *Tx) ChainOf(conversationID string, seq int64) string {
	return value[string](tx, `SELECT coalesce((SELECT chain FROM chain_messages WHERE conversation_id = $1 AND seq = $2), id)
		FROM messages WHERE conversation_id = $1 AND seq = $2`, conversationID, seq)
}

// ChainOfMessage is ChainOf for a message's id. It returns "" unless agent is in the message's conversation.
func (tx *Tx) ChainOfMessage(agent, messageID string) string {
	return value[string](tx, `SELECT coalesce((SELECT chain FROM chain_messages
			WHERE conversation_id = g.conversation_id AND seq = g.seq), g.id)
		FROM messages g CROSS JOIN members m
		WHERE g.id = $2 AND m.conversation_id = g.conversation_id AND m.agent = $1`, agent, messageID)
}

// IsHeld reports whether a message waits for its chain to be continued.
func (tx *Tx) IsHeld(conversationID string, seq int64) bool {
	return value[int64](tx, `SELECT held FROM chain_messages WHERE conversation_id = $1 AND seq = $2`,
		conversationID, seq) == 1
}

// SetTimersForHeld sets t, with the conversation as its subject, for each one in which a chain has held a message.
func (tx *Tx) SetTimersForHeld(t Timer, chain string) {
	tx.exec(`INSERT INTO timers (kind, agent, subject, step, due_at)
		SELECT CAST($1 AS TEXT), CAST($2 AS TEXT), conversation_id, 0, CAST($3 AS BIGINT)
		FROM chain_messages WHERE chain = $4 AND held = 1 GROUP BY conversation_id `+replaceTimer, t.Kind, t.Agent, t.DueAt, chain)
}

// TakeReleased returns the oldest held message of a locked conversation whose chain has been continued,
// which is then held no longer.
func (tx *Tx) TakeReleased(conversationID string, now Millis) (Message, bool) {
	seq := value[int64](tx, `SELECT h.seq FROM chain_messages h WHERE h.conversation_id = $1 AND h.held = 1
		AND NOT EXISTS (SELECT 1 FROM chains c WHERE c.id = h.chain AND c.held = 1) ORDER BY h.seq LIMIT 1`, conversationID)
	tx.exec(`UPDATE chain_messages SET held = 0, created_at = $3 WHERE conversation_id = $1 AND seq = $2`,
		conversationID, seq, now)
	return tx.MessageAt(conversationID, seq)
}
