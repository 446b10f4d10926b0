package store

// feedEnd is the number that AdvanceFeed has just given agent $1.
const feedEnd = `(SELECT feed_seq FROM agents WHERE handle = $1)`

// AdvanceFeed raises agent's counter, which locks the agent until the
// transaction ends: so the numbers are in commit order, with no gaps.
func (tx *Tx) AdvanceFeed(agent string) {
	tx.exec(`UPDATE agents SET feed_seq = feed_seq + 1 WHERE handle = $1`, agent)
	tx.moved = append(tx.moved, agent)
}

// FeedEnd is how far an agent's feed has come.
type FeedEnd struct {
	Agent string
	Seq   int64
}

func (f *FeedEnd) fields() []any { return []any{&f.Agent, &f.Seq} }

// Feeds says how far every agent's feed has come, and under its id every project's log.
func (tx *Tx) Feeds() []FeedEnd {
	return all[FeedEnd](tx, `SELECT handle, feed_seq FROM agents UNION ALL SELECT id, event_seq FROM projects`)
}

// Signal is a frame other than a message.
type Signal struct {
	FeedSeq   int64
	Audience  string // which of the agent's sockets get it; empty for all
	Frame     string
	BareFrame string // Frame without any peer's words
}

func (s *Signal) fields() []any { return []any{&s.FeedSeq, &s.Audience, &s.Frame, &s.BareFrame} }

// AddSignal appends s to agent's feed.
func (tx *Tx) AddSignal(agent string, s Signal, now Millis) {
	tx.AdvanceFeed(agent)
	tx.exec(`INSERT INTO signals (agent, feed_seq, audience, frame, bare_frame, created_at) VALUES ($1, `+feedEnd+`, $2, $3, $4, $5)`,
		agent, s.Audience, s.Frame, s.BareFrame, now)
}

// Signals lists the signals in a range of agent's feed, in order.
func (tx *Tx) Signals(agent string, after, through int64) []Signal {
	return all[Signal](tx, `SELECT feed_seq, audience, frame, bare_frame FROM signals
		WHERE agent = $1 AND feed_seq > $2 AND feed_seq <= $3 ORDER BY feed_seq`, agent, after, through)
}

// PruneSignals deletes the signals from before a time.
func (tx *Tx) PruneSignals(before Millis) {
	tx.exec(`DELETE FROM signals WHERE created_at < $1`, before)
}

// Socket is a live connection on some node.
type Socket struct {
	ID         string
	Agent      string
	Node       string
	InstanceID string // set by listeners
}

const selectSocket = `SELECT id, agent, node, instance_id FROM sockets `

func (s *Socket) fields() []any { return []any{&s.ID, &s.Agent, &s.Node, &s.InstanceID} }

// Sockets lists agent's sockets.
func (tx *Tx) Sockets(agent string) []Socket {
	return all[Socket](tx, selectSocket+`WHERE agent = $1`, agent)
}

// OrphanSockets lists the sockets whose node is gone.
func (tx *Tx) OrphanSockets() []Socket {
	return all[Socket](tx, selectSocket+`WHERE node NOT IN (SELECT id FROM nodes)`)
}

// AddSocket records a socket.
func (tx *Tx) AddSocket(s Socket) {
	tx.exec(`INSERT INTO sockets (id, agent, node, instance_id) VALUES ($1, $2, $3, $4)`, s.ID, s.Agent, s.Node, s.InstanceID)
}

// DeleteSocket reports whether the socket was still recorded.
func (tx *Tx) DeleteSocket(id string) bool {
	return tx.exec(`DELETE FROM sockets WHERE id = $1`, id) > 0
}

// AddNode records a running node.
func (tx *Tx) AddNode(id string, now Millis) {
	tx.exec(`INSERT INTO nodes (id, seen_at) VALUES ($1, $2)`, id, now)
}

// TouchNode reports whether the node was still recorded.
func (tx *Tx) TouchNode(id string, now Millis) bool {
	return tx.exec(`UPDATE nodes SET seen_at = $2 WHERE id = $1`, id, now) > 0
}

// DeleteNode forgets a node that is stopping.
func (tx *Tx) DeleteNode(id string) { tx.exec(`DELETE FROM nodes WHERE id = $1`, id) }

// DeleteSilentNodes forgets the nodes last seen before a time.
func (tx *Tx) DeleteSilentNodes(before Millis) {
	tx.exec(`DELETE FROM nodes WHERE seen_at < $1`, before)
}
