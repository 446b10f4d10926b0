// Package store keeps the relay's data in SQLite or PostgreSQL, with one set of
// SQL. Start with [DB.Read] and [DB.Write]; the queries are methods of [Tx].
//
// SQLite has one writer, which commits waiting writes together. PostgreSQL runs
// writes side by side, so a write takes locks in a fixed order: the
// conversation, then agents by handle, then anything else.
//
// Connections and the writer are shared fairly among callers; see access.go.
package store

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/agentchat-go/agentchat/relay/fair"
)

var (
	// ErrUnavailable wraps every failure of the database itself, such as a full
	// disk or a lost connection.
	ErrUnavailable = errors.New("storage is unavailable")
	// ErrBadText means that a value was not text that both databases can hold.
	ErrBadText = errors.New("text must be UTF-8 with no NUL character")
	// ErrNewer means that a later version of the program wrote the data.
	ErrNewer = errors.New("written by a newer agentchat")
)

// Millis is a time in Unix milliseconds. Zero means never.
type Millis = int64

// engine is what differs between the databases.
type engine interface {
	read(ctx context.Context, fn func(*Tx) error) error
	lookup(ctx context.Context, fn func(*Tx) error) error
	write(ctx context.Context, fn func(*Tx) error) error
	// publish tells other nodes whose feeds may have moved. It does not block.
	publish(agents []string)
	listen(ctx context.Context, listening func(), notify func(agent string)) error
	backup(ctx context.Context, path string) error
	close() error
}

// DB is an open, migrated database.
type DB struct {
	engine        engine
	shared        bool
	readers       *fair.Gate
	conversations fair.Turns
	statements    atomic.Int64
	notify        func(agent string)
	change        func()
}

func newDB(e engine, shared bool) *DB {
	return &DB{engine: e, shared: shared, readers: fair.NewGate(readers, readersPerCaller())}
}

// Shared reports whether other nodes may be using the database too.
func (db *DB) Shared() bool { return db.shared }

// Statements counts the statements that this node's transactions have run.
func (db *DB) Statements() int64 { return db.statements.Load() }

// OnNotice sets the function that hears whose feed a commit has moved. That is
// only a hint: the tables are the truth. It must not block.
// Call OnNotice before the first write.
func (db *DB) OnNotice(notify func(agent string)) { db.notify = notify }

// OnChange is OnNotice for every commit of this node's, whether or not it moved a feed.
func (db *DB) OnChange(change func()) { db.change = change }

// Listen passes other nodes' notices to the OnNotice function until ctx ends or the connection breaks.
// It calls listening once it hears them. Any from before that are lost.
func (db *DB) Listen(ctx context.Context, listening func()) error {
	return db.engine.listen(ctx, listening, db.notify)
}

// Read runs fn on one snapshot. It must not call Read or Write.
func (db *DB) Read(ctx context.Context, fn func(*Tx) error) error {
	return db.readWith(ctx, db.engine.read, fn)
}

// Lookup is Read for one statement that finds its rows by key. That is its own snapshot, and its
// best plan does not depend on its arguments, so on PostgreSQL it takes one round trip and no planning.
func (db *DB) Lookup(ctx context.Context, fn func(*Tx) error) error {
	return db.readWith(ctx, db.engine.lookup, fn)
}

func (db *DB) readWith(ctx context.Context, read func(context.Context, func(*Tx) error) error, fn func(*Tx) error) error {
	if who := accessOf(ctx); !who.reserved {
		leave, err := db.readers.Enter(ctx, who.caller)
		if err != nil {
			return err
		}
		defer leave()
	}
	return read(ctx, func(tx *Tx) error {
		err := fn(tx)
		db.statements.Add(tx.statements)
		return err
	})
}

// Write runs fn in a transaction, and returns nil only once that is synced to
// disk. If fn returns an error, nothing is kept. After a conflict with another
// write fn is run again, so it must set its results rather than add to them.
// It must not call Read or Write.
func (db *DB) Write(ctx context.Context, fn func(*Tx) error) error {
	turn := conversationTurn{turns: &db.conversations, given: accessOf(ctx).turn}
	defer turn.release()
	var moved []string
	attempt := func(tx *Tx) error {
		tx.turn = &turn
		err := fn(tx)
		moved = tx.moved
		db.statements.Add(tx.statements)
		return err
	}
	err := db.engine.write(ctx, attempt)
	for errors.Is(err, errNotItsTurn) {
		if err = turn.await(ctx); err == nil {
			err = db.engine.write(ctx, attempt)
		}
	}
	// A commit whose answer was lost may have gone through, and a hint too many does no harm.
	if err == nil || db.shared && mayHaveCommitted(err) {
		db.announce(moved)
	}
	return err
}

func (db *DB) announce(moved []string) {
	db.engine.publish(moved)
	if db.notify != nil {
		for _, agent := range moved {
			db.notify(agent)
		}
	}
	if db.change != nil {
		db.change()
	}
}

// Backup writes a snapshot to path, which must not exist, as a SQLite database.
func (db *DB) Backup(ctx context.Context, path string) error { return db.engine.backup(ctx, path) }

// Close waits for running transactions and closes the database.
func (db *DB) Close() error { return db.engine.close() }
