package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
)

const (
	postgresConnections = 16
	noticeChannel       = "agentchat_feed"
	// A payload holds 8000 bytes, and a handle takes at most 31.
	handlesPerNotice = 250
	maxWriteAttempts = 5
	// statementTimeout turns a database that has gone silent into an error.
	statementTimeout = 30 * time.Second
)

type postgresEngine struct {
	db     *sql.DB
	config *pgx.ConnConfig
}

// OpenPostgres connects to the database that url names. Any number of nodes may.
func OpenPostgres(ctx context.Context, url string) (*DB, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		// The parser's message repeats the URL, and cannot always hide its password.
		return nil, errors.New("the database URL is not of the form postgres://USER:PASSWORD@HOST/DATABASE, or has a bad option")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 10 * time.Second
	}
	db := stdlib.OpenDB(*config)
	db.SetMaxOpenConns(postgresConnections)
	db.SetMaxIdleConns(postgresConnections)
	// Nodes that start together take turns to migrate, asking once a second.
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 600))
	if err == nil {
		err = checkEncoding(ctx, db)
	}
	if err == nil {
		err = migrate(ctx, db, goose.DialectPostgres, "postgres", goose.WithSessionLocker(locker))
	}
	if err != nil {
		db.Close()
		return nil, err
	}
	return &DB{engine: &postgresEngine{db: db, config: config}, shared: true}, nil
}

// ErrEncoding means that a database would take each byte of a message for a character.
var ErrEncoding = errors.New("the database's encoding is not UTF8")

func checkEncoding(ctx context.Context, db *sql.DB) error {
	var encoding string
	if err := db.QueryRowContext(ctx, `SHOW server_encoding`).Scan(&encoding); err != nil || encoding == "UTF8" {
		return err
	}
	return fmt.Errorf("%w but %s", ErrEncoding, encoding)
}

type postgresSession struct {
	ctx context.Context
	tx  *sql.Tx
	// watchdog ends the transaction when one statement takes too long.
	watchdog *time.Timer
}

func (s postgresSession) exec(query string, args ...any) (sql.Result, error) {
	s.watchdog.Reset(statementTimeout)
	return s.tx.ExecContext(s.ctx, query, args...)
}

func (s postgresSession) query(query string, args ...any) (*sql.Rows, error) {
	s.watchdog.Reset(statementTimeout)
	return s.tx.QueryContext(s.ctx, query, args...)
}

func (e *postgresEngine) transact(ctx context.Context, options *sql.TxOptions, fn func(*Tx) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watchdog := time.AfterFunc(statementTimeout, cancel)
	defer watchdog.Stop()
	inner, err := e.db.BeginTx(ctx, options)
	if err != nil {
		return unavailable(err)
	}
	tx := &Tx{session: postgresSession{ctx, inner, watchdog}, postgres: true}
	if err := tx.run(fn); err != nil {
		_ = inner.Rollback() // a connection that cannot roll back is discarded
		return err
	}
	return unavailable(inner.Commit())
}

func (e *postgresEngine) read(ctx context.Context, fn func(*Tx) error) error {
	return e.transact(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true}, fn)
}

func (e *postgresEngine) write(ctx context.Context, fn func(*Tx) error) (moved []string, err error) {
	for range maxWriteAttempts {
		err = e.transact(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted}, func(tx *Tx) error {
			// Whatever the server's defaults, a commit is synced, and a node that
			// freezes does not keep its locks.
			tx.exec(`SELECT set_config('idle_in_transaction_session_timeout', '20s', true),
				CASE WHEN current_setting('synchronous_commit') = 'off' THEN set_config('synchronous_commit', 'on', true) END`)
			if err := fn(tx); err != nil {
				return err
			}
			moved = tx.moved
			publish(tx)
			return nil
		})
		if !isConflict(err) {
			break
		}
	}
	return moved, err
}

// isConflict reports a deadlock, or a row that another write inserted after this
// one looked for it. Run again, the write sees that row.
func isConflict(err error) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (failure.Code == "40P01" || failure.Code == "23505")
}

func publish(tx *Tx) {
	for agents := range slices.Chunk(tx.moved, handlesPerNotice) {
		tx.exec(`SELECT pg_notify($1, $2)`, noticeChannel, strings.Join(agents, " "))
	}
}

func (e *postgresEngine) listen(ctx context.Context, notify func(string)) error {
	conn, err := pgx.ConnectConfig(ctx, e.config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, "LISTEN "+noticeChannel); err != nil {
		return err
	}
	for {
		notification, err := conn.WaitForNotification(ctx)
		if err != nil {
			return err
		}
		for agent := range strings.FieldsSeq(notification.Payload) {
			notify(agent)
		}
	}
}

func (e *postgresEngine) backup(ctx context.Context, path string) error {
	target, err := OpenSQLite(ctx, path)
	if err != nil {
		return err
	}
	r, w := io.Pipe()
	defer r.Close()
	go func() { w.CloseWithError((&DB{engine: e}).Export(ctx, w)) }()
	return errors.Join(target.Import(ctx, r), target.Close())
}

func (e *postgresEngine) close() error { return e.db.Close() }
