package store

// Node is a process that serves the relay. A retired one keeps its row until its sockets are forgotten.
type Node struct {
	ID     string
	SeenAt Millis // zero once it is retired
}

func (n *Node) fields() []any { return []any{&n.ID, &n.SeenAt} }

// Nodes lists the nodes, retired ones too.
func (tx *Tx) Nodes() []Node { return all[Node](tx, `SELECT id, seen_at FROM nodes`) }

// AddNode records a running node, and as retired any that has sockets and no row.
func (tx *Tx) AddNode(id string, now Millis) {
	tx.exec(`INSERT INTO nodes (id, seen_at) VALUES ($1, $2)`, id, now)
	tx.exec(`INSERT INTO nodes (id, seen_at) SELECT DISTINCT node, 0 FROM sockets
		WHERE node NOT IN (SELECT id FROM nodes) ON CONFLICT DO NOTHING`)
}

// TouchNode reports whether the node still counted as running.
func (tx *Tx) TouchNode(id string, now Millis) bool {
	return tx.change(`UPDATE nodes SET seen_at = $2 WHERE id = $1 AND seen_at > 0`, id, now) > 0
}

// RetireNode records that a node no longer runs.
func (tx *Tx) RetireNode(id string) { tx.exec(`UPDATE nodes SET seen_at = 0 WHERE id = $1`, id) }

// RetireSilentNodes retires the nodes last seen before a time.
func (tx *Tx) RetireSilentNodes(before Millis) {
	tx.exec(`UPDATE nodes SET seen_at = 0 WHERE seen_at > 0 AND seen_at < $1`, before)
}

// DeleteNode forgets a retired node.
func (tx *Tx) DeleteNode(id string) { tx.exec(`DELETE FROM nodes WHERE id = $1`, id) }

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

// SocketsOn lists some of a node's sockets.
func (tx *Tx) SocketsOn(node string, limit int) []Socket {
	return all[Socket](tx, selectSocket+`WHERE node = $1 LIMIT $2`, node, limit)
}

// AddSocket records a socket.
func (tx *Tx) AddSocket(s Socket) {
	tx.exec(`INSERT INTO sockets (id, agent, node, instance_id) VALUES ($1, $2, $3, $4)`, s.ID, s.Agent, s.Node, s.InstanceID)
}

// DeleteSocket reports whether the socket was still recorded.
func (tx *Tx) DeleteSocket(id string) bool {
	return tx.change(`DELETE FROM sockets WHERE id = $1`, id) > 0
}
