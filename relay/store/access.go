package store

import (
	"context"
	"errors"
	"runtime"

	"github.com/agentchat-go/agentchat/relay/fair"
)

// How many transactions run at once for callers, and how many more connections are kept for Reserved work.
const (
	readers          = 6
	reservedReaders  = 1
	writers          = 6 // on PostgreSQL
	writersPerCaller = 2
	reservedWriters  = 3
)

// readersPerCaller leaves others half of the connections and half of the processors.
func readersPerCaller() int { return max(min(readers, runtime.GOMAXPROCS(0))/2, 1) }

// access is what a context says of its transactions.
type access struct {
	caller   string
	reserved bool
	turn     string // the conversation whose turn it has
}

type accessKey struct{}

func accessOf(ctx context.Context) access {
	who, _ := ctx.Value(accessKey{}).(access)
	return who
}

// As charges a context's transactions to a caller. Those of all contexts that name none count as one caller's.
func As(ctx context.Context, caller string) context.Context {
	return context.WithValue(ctx, accessKey{}, access{caller: caller})
}

// Reserved lets a context's transactions pass every caller's. It is for short work that is done
// for all of them, one transaction at a time, and that waits for no lock.
func Reserved(ctx context.Context) context.Context {
	return context.WithValue(ctx, accessKey{}, access{reserved: true})
}

// TakeTurn waits until no other write of this node's is at a conversation. Writes with the
// returned context have the turn until release. Any other takes it in LockConversation.
func (db *DB) TakeTurn(ctx context.Context, conversationID string) (_ context.Context, release func(), err error) {
	conversationID = lockOf(conversationID)
	if err := db.conversations.Take(ctx, conversationID); err != nil {
		return nil, nil, err
	}
	who := accessOf(ctx)
	who.turn = conversationID
	return context.WithValue(ctx, accessKey{}, who), func() { db.conversations.Release(conversationID) }, nil
}

// errNotItsTurn ends a transaction, so that it waits for its conversation with no connection and no lock.
var errNotItsTurn = errors.New("another write is at the conversation")

// conversationTurn is one Write's place at the first conversation that it locks. However many
// writes want a busy conversation, only one of them is ever in the database, or ahead of others for it.
type conversationTurn struct {
	turns  *fair.Turns
	given  string // by TakeTurn, whose caller releases it
	wanted string
	held   bool
}

// try reports whether the write may go on.
func (t *conversationTurn) try(conversationID string) bool {
	if t.given != "" || t.held {
		return true // waiting for a second turn could deadlock
	}
	t.wanted, t.held = conversationID, t.turns.TryTake(conversationID)
	return t.held
}

func (t *conversationTurn) await(ctx context.Context) error {
	err := t.turns.Take(ctx, t.wanted)
	t.held = err == nil
	return err
}

func (t *conversationTurn) release() {
	if t.held {
		t.turns.Release(t.wanted)
	}
}
