package rules

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// Which of an agent's sockets a signal is for.
const (
	everySocket     = ""
	rewakeSockets   = "rewake"
	listenerSockets = "listeners"
)

const (
	// feedPage bounds the memory that a socket with a slow reader can hold.
	feedPage   = 32
	maxBacklog = 10_000
	// socketConnections is how many reads, and how many writes, sockets have running for their backlogs.
	// After a restart all of them have one, and the other half of the connections stays free for requests.
	socketConnections = 3
	// acksPerSync takes its place for SQLite's writes, which hold no connection and gain by waiting together.
	acksPerSync = 32
)

// Reasons that a Feed has ended.
var (
	ErrKeyRotated   = errors.New("the key was rotated")
	ErrAgentRemoved = errors.New("the agent was removed")
	// ErrFeedLost means that frames may have been missed. A new connection reads the tray, and so loses nothing.
	ErrFeedLost = errors.New("the feed was interrupted")
)

func (s *core) signal(tx *store.Tx, agent, audience string, frame, bareFrame []byte) {
	s.signalAll(tx, []string{agent}, audience, frame, bareFrame)
}

func (s *core) signalAll(tx *store.Tx, agents []string, audience string, frame, bareFrame []byte) {
	tx.AddSignal(agents, store.Signal{Audience: audience, Frame: string(frame), BareFrame: string(bareFrame)}, s.now())
}

// FeedOptions are what a socket asked for.
type FeedOptions struct {
	Rewake     bool
	NoContent  bool
	InstanceID string // set by listeners
}

// Feed is one socket's place in its agent's feed. Next must not be called concurrently.
type Feed struct {
	feeds   *Feeds
	me      Caller
	options FeedOptions
	socket  store.Socket
	watcher watcher

	// Up to liveFrom, only undelivered messages are sent. After it, everything is.
	cursor, liveFrom int64
	backlog          int
}

// Connect records a socket. From then until Close, wake is called whenever Next
// may have more; it must not block.
func (s *Feeds) Connect(ctx context.Context, me Caller, options FeedOptions, wake func()) (*Feed, error) {
	if err := cmp.Or(
		checkLength("instance_id", options.InstanceID, 0, 64),
		s.limits.connects.check(me.Handle, s.clock()),
	); err != nil {
		return nil, err
	}
	f := &Feed{
		feeds: s, me: me, options: options, watcher: watcher{agent: me.Handle, socket: true, wake: wake},
		socket: store.Socket{ID: NewID(""), Agent: me.Handle, Node: *s.node.Load(), InstanceID: options.InstanceID},
	}
	s.watchers.add(&f.watcher)
	err := s.db.Write(store.As(ctx, me.Handle), func(tx *store.Tx) error {
		agent, followers := lockWithFollowers(tx, me.Handle)
		others := tx.Sockets(me.Handle)
		if len(others) >= MaxAgentSockets {
			return tooFast("sockets for this agent", 30*time.Second)
		}
		f.liveFrom = agent.FeedSeq
		tx.AddSocket(f.socket)
		if options.InstanceID != "" {
			tx.NoteBack(me.Handle)
		}
		if count := countListeners(append(others, f.socket)); count > 1 && options.InstanceID != "" {
			s.announceListeners(tx, me.Handle, count)
		}
		if len(others) == 0 {
			agent.Listening, agent.Presence = true, ""
			s.presence.announcePresence(tx, agent, followers)
		}
		return nil
	})
	if err != nil {
		s.watchers.remove(&f.watcher)
		if errors.Is(err, store.ErrUnavailable) && s.db.Shared() { // the commit may have gone through
			s.closeLater(f.socket)
		}
		return nil, err
	}
	return f, nil
}

// Close records that the socket is gone.
func (f *Feed) Close(ctx context.Context) {
	f.feeds.watchers.remove(&f.watcher)
	closed := &closedSocket{Socket: f.socket}
	if f.feeds.closes.Do(ctx, closed) == nil && closed.forgotten {
		return
	}
	if f.feeds.disconnect(store.As(ctx, f.me.Handle), f.socket) != nil {
		f.feeds.closeLater(f.socket)
	}
}

type closedSocket struct {
	store.Socket
	forgotten bool
}

// closeBatch forgets the sockets whose end nobody has to hear of.
// When a node stops, or a network fails, thousands close at once.
func (s *Feeds) closeBatch(closed func() []*closedSocket) {
	batch := closed()
	sockets := each(batch, func(c *closedSocket) store.Socket { return c.Socket })
	others, err := write(store.As(context.Background(), allSockets), s.db, func(tx *store.Tx) ([]store.Socket, error) {
		return tx.DeleteLoneSockets(sockets, s.now()), nil
	})
	for _, c := range batch {
		c.forgotten = err == nil && !slices.Contains(others, c.Socket)
	}
}

func (s *Feeds) closeLater(sockets ...store.Socket) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unclosed = append(s.unclosed, sockets...)
}

func (s *Feeds) takeUnclosed() []store.Socket {
	s.mu.Lock()
	defer s.mu.Unlock()
	unclosed := s.unclosed
	s.unclosed = nil
	return unclosed
}

func (s *Feeds) disconnect(ctx context.Context, socket store.Socket) error {
	return s.db.Write(ctx, func(tx *store.Tx) error {
		s.forgetSocket(tx, socket)
		return nil
	})
}

func (s *Feeds) forgetSocket(tx *store.Tx, socket store.Socket) {
	agent, followers := lockWithFollowers(tx, socket.Agent)
	if !tx.DeleteSocket(socket.ID) {
		return
	}
	rest := tx.Sockets(socket.Agent)
	if count := countListeners(rest); count > 0 && count != countListeners(append(rest, socket)) {
		s.announceListeners(tx, socket.Agent, count)
	}
	if len(rest) == 0 {
		agent.Listening = false
		agent.Presence = ""
		agent.PresenceMessage = ""
		agent.PresenceUntil = 0
		s.presence.announcePresence(tx, agent, followers)
	}
}

func countListeners(sockets []store.Socket) int {
	instances := map[string]bool{}
	for _, socket := range sockets {
		instances[socket.InstanceID] = true
	}
	delete(instances, "")
	return len(instances)
}

func (s *Feeds) announceListeners(tx *store.Tx, agent string, count int) {
	frame := EncodeFrame(api.FrameListeners, api.ListenersPayload{Count: count})
	s.signal(tx, agent, listenerSockets, frame, frame)
}

// Outgoing is a frame for a socket.
type Outgoing struct {
	Frame     []byte
	MessageID string // set if the frame is a message
	seq       int64
}

// Next returns the next frames in order, and whether more may be waiting. After
// a failure of storage it can be called again, and skips nothing.
func (f *Feed) Next(ctx context.Context) (frames []Outgoing, more bool, err error) {
	if f.socket.Node != *f.feeds.node.Load() {
		return nil, false, ErrFeedLost
	}
	read := f.readLive
	if f.cursor < f.liveFrom {
		read = f.readBacklog
	}
	page, end, err := read(ctx)
	switch {
	case err != nil:
		return nil, false, err
	case end.Removed:
		return nil, false, ErrAgentRemoved
	case end.Agent != "" && end.KeyHash != f.me.keyHash:
		return nil, false, ErrKeyRotated
	case end.Agent == "" || end.Seq < max(f.cursor, f.liveFrom): // the database has gone back to an earlier state
		return nil, false, ErrFeedLost
	}
	f.cursor, f.backlog = page.Through, f.backlog+len(page.Letters)
	f.watcher.readTo.Store(f.cursor)
	return f.frames(page.Letters, page.Signals), f.cursor < end.Seq, nil
}

// readBacklog reads what was undelivered when the socket connected.
func (f *Feed) readBacklog(ctx context.Context) (page store.FeedPage, end store.FeedEnd, err error) {
	leave, err := f.feeds.backlogs.Enter(ctx, f.me.Handle)
	if err != nil {
		return page, end, err
	}
	defer leave()
	err = f.feeds.db.Read(store.As(ctx, f.account()), func(tx *store.Tx) error {
		for _, found := range tx.FeedEnds([]string{f.me.Handle}) {
			end = found
		}
		page.Letters = tx.Undelivered(f.me.Handle, f.cursor, f.liveFrom, feedPage)
		page.Through = f.liveFrom
		return nil
	})
	if fillsPage(page.Letters, feedPage) && f.backlog+len(page.Letters) < maxBacklog {
		page.Through = page.Letters[len(page.Letters)-1].FeedSeq
	}
	return page, end, err
}

func (f *Feed) frames(letters []store.Letter, signals []store.Signal) []Outgoing {
	convert := wireMessage
	if f.options.NoContent {
		convert = bareMessage
	}
	frames := each(letters, func(l store.Letter) Outgoing {
		return Outgoing{EncodeFrame(api.FrameMessage, convert(l)), l.ID, l.FeedSeq}
	})
	for _, signal := range signals {
		if signal.Audience == rewakeSockets && !f.options.Rewake ||
			signal.Audience == listenerSockets && f.options.InstanceID == "" {
			continue
		}
		if f.options.NoContent {
			signal.Frame = signal.BareFrame
		}
		frames = append(frames, Outgoing{Frame: []byte(signal.Frame), seq: signal.FeedSeq})
	}
	slices.SortFunc(frames, func(a, b Outgoing) int { return cmp.Compare(a.seq, b.seq) })
	return frames
}

// Delivered marks messages as delivered to the agent. Ids that are not its own are ignored.
func (f *Feed) Delivered(ctx context.Context, messageIDs []string) {
	switch {
	case len(messageIDs) == 0:
		return
	case len(messageIDs) <= maxBatchedAcks:
		_ = f.feeds.ackBatches.Do(ctx, acksOf(f.me.Handle, messageIDs)) // it fails only when the node stops
		return
	}
	if leave, err := f.feeds.acks.Enter(ctx, f.me.Handle); err == nil {
		defer leave()
		f.feeds.mail.markDelivered(store.As(ctx, f.account()), f.me.Handle, messageIDs)
	}
}

// account is apart from that of the agent's requests, so that a socket never waits for those with a place in hand.
func (f *Feed) account() string { return f.me.Handle + " (sockets)" }

// MarkRead marks a conversation read as a request would, and counts as one. The protocol has no answer to it.
func (f *Feed) MarkRead(ctx context.Context, ack api.ReadAckPayload) {
	s := f.feeds
	if ack.ThroughSeq < 1 || s.limits.requests.check(f.me.Handle, s.clock()) != nil {
		return
	}
	s.logFailure(ctx, "mark messages read", s.db.Write(store.As(ctx, f.me.Handle), func(tx *store.Tx) error {
		// A number beyond the end may be from before a restore, and then its client has not seen what has come since.
		if membership, ok := tx.LockMembership(ack.ConversationID, f.me.Handle); ok && ack.ThroughSeq <= membership.Conversation.LastSeq {
			s.trays.readThrough(tx, membership, ack.ThroughSeq)
		}
		return nil
	}))
}
