// Package store keeps the relay's data in SQLite or PostgreSQL, with one set of
// SQL. Start with [DB.Read] and [DB.Write]; the queries are methods of [Tx].
//
// SQLite has one writer, which commits waiting writes together. PostgreSQL runs
// writes side by side, so a write takes locks in a fixed order: the
// conversation, then agents by handle, then anything else.
package store

import (
	"context"
	"errors"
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
	// write returns the agents whose feeds the transaction moved.
	write(ctx context.Context, fn func(*Tx) error) (moved []string, err error)
	// listen reports other nodes' notices until ctx ends or the link breaks.
	listen(ctx context.Context, notify func(agent string)) error
	backup(ctx context.Context, path string) error
	close() error
}

// DB is an open, migrated database.
type DB struct {
	engine engine
	shared bool
	notify func(agent string)
	change func()
}

// Shared reports whether other nodes may be using the database too.
func (db *DB) Shared() bool { return db.shared }

// OnNotice sets the function that hears whose feed a commit has moved. That is
// only a hint: the tables are the truth. It must not block.
// Call OnNotice before the first write.
func (db *DB) OnNotice(notify func(agent string)) { db.notify = notify }

// OnChange is OnNotice for every commit of this node's, whether or not it moved a feed.
func (db *DB) OnChange(change func()) { db.change = change }

// Listen passes other nodes' notices to the OnNotice function until ctx ends or
// the connection breaks.
func (db *DB) Listen(ctx context.Context) error { return db.engine.listen(ctx, db.notify) }

// Read runs fn on one snapshot.
func (db *DB) Read(ctx context.Context, fn func(*Tx) error) error {
	return db.engine.read(ctx, fn)
}

// Write runs fn in a transaction, and returns nil only once that is synced to
// disk. If fn returns an error, nothing is kept. After a conflict with another
// write fn is run again, so it must set its results rather than add to them.
// It must not call Read or Write.
func (db *DB) Write(ctx context.Context, fn func(*Tx) error) error {
	moved, err := db.engine.write(ctx, fn)
	if err != nil {
		return err
	}
	if db.notify != nil {
		for _, agent := range moved {
			db.notify(agent)
		}
	}
	if db.change != nil {
		db.change()
	}
	return nil
}

// Backup writes a snapshot to path, which must not exist, as a SQLite database.
func (db *DB) Backup(ctx context.Context, path string) error { return db.engine.backup(ctx, path) }

// Close waits for running transactions and closes the database.
func (db *DB) Close() error { return db.engine.close() }
