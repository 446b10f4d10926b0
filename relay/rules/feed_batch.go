package rules

import (
	"context"
	"slices"

	"github.com/agentchat-go/agentchat/relay/store"
)

// One group's message sets hundreds of sockets to work. Those that come together read their feeds
// in one transaction, and store their acks in another, so together they cost about as much as one caller.
const (
	maxFeedBatch = 64
	// maxBatchedAcks keeps a batch short. A socket with more has a transaction of its own.
	maxBatchedAcks = 8
	// allSockets is the caller that these batches count as.
	allSockets = "(sockets)"
)

// liveRead is one socket's part in a batch.
type liveRead struct {
	page store.FeedPage
	end  store.FeedEnd // zero if the agent is unknown
	err  error
}

// readLive reads what has come since the socket connected.
func (f *Feed) readLive(ctx context.Context) (store.FeedPage, store.FeedEnd, error) {
	read := &liveRead{page: store.FeedPage{Agent: f.me.Handle, After: f.cursor, Through: f.cursor}}
	if err := f.feeds.liveReads.Do(ctx, read); err != nil {
		return store.FeedPage{}, store.FeedEnd{}, err
	}
	return read.page, read.end, read.err
}

func (s *Feeds) readLiveBatch(batch func() []*liveRead) {
	err := s.db.Read(store.As(context.Background(), allSockets), func(tx *store.Tx) error {
		reads := batch() // before the snapshot, which so has whatever woke them
		tx.ReusePlans()
		ends := map[string]store.FeedEnd{}
		for _, end := range tx.FeedEnds(each(reads, func(r *liveRead) string { return r.page.Agent })) {
			ends[end.Agent] = end
		}
		var pages []*store.FeedPage
		for _, read := range reads {
			if read.end = ends[read.page.Agent]; read.page.After < read.end.Seq {
				read.page.Through = min(read.page.After+feedPage, read.end.Seq)
				pages = append(pages, &read.page)
			}
		}
		tx.FillPages(pages)
		return nil
	})
	for _, read := range batch() {
		read.err = err
	}
}

func acksOf(agent string, messageIDs []string) []store.Ack {
	return each(messageIDs, func(id string) store.Ack { return store.Ack{Agent: agent, MessageID: id} })
}

func (s *Feeds) ackBatch(batch func() [][]store.Ack) {
	ctx := store.As(context.Background(), allSockets)
	s.logFailure(ctx, "mark messages delivered", s.db.Write(ctx, func(tx *store.Tx) error {
		tx.MarkMessagesDelivered(slices.Concat(batch()...), s.now())
		return nil
	}))
}
