package store

import "slices"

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
	tx.exec(`INSERT INTO sockets (id, agent, node, instance_id) VALUES ($1, $2, $3, $4)`,
		s.ID, s.Agent, s.Node, s.InstanceID)
}

// DeleteSocket reports whether the socket was still recorded.
func (tx *Tx) DeleteSocket(id string) bool {
	return tx.change(`DELETE FROM sockets WHERE id = $1`, id) > 0
}

// DeleteLoneSockets deletes those of some sockets whose end nobody has to hear of: the agent has no other,
// and no listening agent has it as a contact. It records those agents as last seen now, and returns the other sockets.
func (tx *Tx) DeleteLoneSockets(sockets []Socket, now Millis) (others []Socket) {
	if len(sockets) == 0 {
		return nil
	}
	var ids, agents []string
	for _, s := range sockets {
		ids, agents = append(ids, s.ID), append(agents, s.Agent)
	}
	tx.LockAgents(agents...)
	lone := allGiven[Socket](tx, givenTexts("socket", ids), selectSocket+`WHERE id IN (SELECT socket FROM given)
		AND (SELECT count(*) FROM sockets other WHERE other.agent = sockets.agent) = 1
		AND (SELECT 1 FROM contacts k WHERE k.contact = sockets.agent
			AND EXISTS (SELECT 1 FROM sockets follower WHERE follower.agent = k.agent) LIMIT 1) IS NULL`)
	gone := given{columns: "socket, owner"}
	for _, s := range lone {
		gone.add(s.ID, s.Agent)
	}
	tx.execGiven(gone, `DELETE FROM sockets WHERE id IN (SELECT socket FROM given)`)
	tx.execGiven(gone, `UPDATE agents SET presence = '', presence_message = '', presence_until = 0, last_seen_at = $1
		WHERE handle IN (SELECT owner FROM given)`, now)
	return slices.DeleteFunc(slices.Clone(sockets), func(s Socket) bool { return slices.Contains(lone, s) })
}
