package rules

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

const (
	// leaseInterval is how often a node says that it lives, and looks at the others.
	leaseInterval = 2 * time.Second
	// nodeLease is how long a silent node's sockets still count as connected.
	nodeLease = 20 * time.Second
	// leaseGrace must outlast leaseInterval and a new connection to the database.
	leaseGrace = 10 * time.Second
	// missedRenewals is after how many a node may have died between a commit and its hint.
	missedRenewals = 2
	// reconnectTime is how long a listener that was cut off with its node counts as on its way back.
	reconnectTime = time.Minute

	socketPage = 100
	feedsPage  = 1000
)

// lease is what RenewLease remembers from one call to the next.
type lease struct {
	serverStart string
	// When this node last renewed it, and since when it has done so with no gap.
	renewedAt, steadySince store.Millis
	peers                  map[string]peer
}

type peer struct {
	seenAt store.Millis
	missed int
}

// join records this node under a new id, which ends the feeds of the old one. SQLite
// has one node, so whatever sockets it records are left from a crash.
func (s *Service) join(ctx context.Context) error {
	id, old := NewID("node_"), s.node.Load()
	serverStart, err := write(ctx, s.db, func(tx *store.Tx) (string, error) {
		if !s.db.Shared() {
			tx.RetireSilentNodes(math.MaxInt64)
		} else if old != nil {
			tx.RetireNode(*old)
		}
		tx.AddNode(id, s.now())
		tx.ProlongSessions(s.now() + api.SessionLease.Milliseconds()) // they could not renew while the relay was down
		tx.ExpectLonger(s.now() + reconnectTime.Milliseconds())
		return tx.ServerStart(), nil
	})
	if err != nil && s.db.Shared() {
		return err
	}
	s.lease.serverStart = serverStart
	s.node.Store(&id)
	s.watchers.wakeAll()
	if !s.db.Shared() {
		if err == nil {
			err = s.forgetRetired(ctx)
		}
		s.logFailure(ctx, "forget old sockets", err) // a relay with a full disk can still serve reads
	}
	return nil
}

// ExpectBack records that this node is about to cut its listeners off, so that nobody takes them for dead.
func (s *Service) ExpectBack(ctx context.Context) {
	s.logFailure(ctx, "record that listeners will reconnect", s.expectBack(ctx, *s.node.Load()))
}

func (s *Service) expectBack(ctx context.Context, node string) error {
	return s.db.Write(ctx, func(tx *store.Tx) error {
		tx.ExpectBack(node, s.now()+reconnectTime.Milliseconds())
		return nil
	})
}

// Leave retires this node, once its sockets are closed.
func (s *Service) Leave(ctx context.Context) {
	s.logFailure(ctx, "record that this node stopped", s.db.Write(ctx, func(tx *store.Tx) error {
		tx.RetireNode(*s.node.Load())
		return nil
	}))
}

// RenewLease tells the other nodes that this one lives, and retires those that have gone silent.
// Its cost does not depend on the number of agents. It must not be called concurrently.
func (s *Service) RenewLease(ctx context.Context) error {
	now := s.now()
	// After an outage of the database every lease has lapsed, so the others get time to renew theirs.
	if now-s.lease.renewedAt > (nodeLease - leaseGrace).Milliseconds() {
		s.lease.steadySince = now
	}
	var known bool
	var serverStart string
	var nodes []store.Node
	err := s.db.Write(store.Reserved(ctx), func(tx *store.Tx) error {
		known = tx.TouchNode(*s.node.Load(), s.now())
		if known && now-s.lease.steadySince >= leaseGrace.Milliseconds() {
			tx.RetireSilentNodes(now - nodeLease.Milliseconds())
		}
		serverStart, nodes = tx.ServerStart(), tx.Nodes()
		return nil
	})
	if err != nil {
		return err
	}
	s.lease.renewedAt = now
	switch {
	case serverStart != s.lease.serverStart:
		// If it came back from a copy or a replica, feeds have gone back, and
		// may since have passed their sockets' cursors.
		s.log.Warn("the database server has restarted or been replaced; this node's sockets will reconnect")
		return s.join(ctx)
	case !known:
		s.log.Warn("other nodes took this one for dead; its sockets will reconnect")
		return s.join(ctx)
	case s.lease.peerFellSilent(nodes):
		s.mayHaveMissedHints()
	}
	return nil
}

// peerFellSilent reports a node that has just been found silent, or gone.
func (l *lease) peerFellSilent(nodes []store.Node) (found bool) {
	peers := map[string]peer{}
	for _, node := range nodes {
		if node.SeenAt == 0 {
			continue
		}
		now := peer{seenAt: node.SeenAt}
		if before := l.peers[node.ID]; before.seenAt == node.SeenAt {
			now.missed = before.missed + 1
		}
		found = found || now.missed == missedRenewals
		peers[node.ID] = now
		delete(l.peers, node.ID)
	}
	found = found || len(l.peers) > 0
	l.peers = peers
	return found
}

// mayHaveMissedHints asks for catchUp.
func (s *Service) mayHaveMissedHints() { s.missedHints.Store(true) }

// catchUp wakes what lost hints would have woken. It reads the feed counters of this node's watchers,
// and so runs only when there is cause: this node did not listen for a while, or another has died.
func (s *Service) catchUp(ctx context.Context) error {
	if !s.missedHints.Swap(false) {
		return nil
	}
	for agents := range slices.Chunk(s.watchers.wakeHeld(), feedsPage) {
		ends, err := read(ctx, s.db, func(tx *store.Tx) ([]store.FeedEnd, error) { return tx.FeedEnds(agents), nil })
		if err != nil {
			s.mayHaveMissedHints()
			return err
		}
		s.watchers.wakeBehind(ends)
	}
	return nil
}

// forgetSockets deletes the sockets that are recorded but gone: this node's, and those of retired nodes.
func (s *Service) forgetSockets(ctx context.Context) error {
	unclosed := s.Feeds.takeUnclosed()
	for i, socket := range unclosed {
		if err := s.Feeds.disconnect(ctx, socket); err != nil {
			s.Feeds.closeLater(unclosed[i:]...)
			return err
		}
	}
	if !s.db.Shared() {
		return nil
	}
	return s.forgetRetired(ctx)
}

func (s *Service) forgetRetired(ctx context.Context) error {
	nodes, err := read(ctx, s.db, func(tx *store.Tx) ([]store.Node, error) { return tx.Nodes(), nil })
	for _, node := range nodes {
		if node.SeenAt == 0 && err == nil {
			err = s.expectBack(ctx, node.ID)
		}
		for more := node.SeenAt == 0; more && err == nil; {
			more, err = s.forgetSome(ctx, node.ID)
		}
	}
	return err
}

// forgetSome deletes a page of a retired node's sockets, or the node if it has none. It reports whether to go on.
func (s *Service) forgetSome(ctx context.Context, node string) (more bool, err error) {
	others, err := write(ctx, s.db, func(tx *store.Tx) ([]store.Socket, error) {
		sockets := tx.SocketsOn(node, socketPage)
		if more = len(sockets) > 0; !more {
			tx.DeleteNode(node)
		}
		return tx.DeleteLoneSockets(sockets, s.now()), nil
	})
	// Together, so that they share a sync.
	failures := make([]error, len(others))
	var disconnecting sync.WaitGroup
	for i, socket := range others {
		disconnecting.Go(func() { failures[i] = s.Feeds.disconnect(ctx, socket) })
	}
	disconnecting.Wait()
	return more, cmp.Or(err, cmp.Or(failures...))
}
