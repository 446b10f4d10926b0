package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"

	"github.com/agentchat-go/agentchat/relay/fair"
)

const (
	maxWriteAttempts = 5
	// statementTimeout turns a database that has gone silent into an error.
	statementTimeout = 30 * time.Second

	// Statements find their rows by key. Left to choose, the planner would plan for a table as it was last
	// measured, and go on scanning one that was small then, as sockets is after a restart.
	// Compiling a statement would take longer than any of ours does.
	readerSettings = `SET jit = off; SET enable_seqscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off`
	// Whatever the server's defaults, a commit is synced, and a node that freezes does not keep its locks.
	writerSettings = readerSettings + `;
		SELECT set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), false);
		SET idle_in_transaction_session_timeout = '20s'; SET plan_cache_mode = force_generic_plan`
	reusePlans = `SELECT set_config('plan_cache_mode', 'force_generic_plan', true)`
)

type postgresEngine struct {
	config    *pgx.ConnConfig
	readPool  *pgxpool.Pool
	writePool *pgxpool.Pool
	writers   *fair.Gate
	hints     *hints
	// open ends at close, and with it the transactions that still run.
	open  context.Context
	abort context.CancelFunc
}

// OpenPostgres connects to the database that url names. Any number of nodes may.
func OpenPostgres(ctx context.Context, url string) (*DB, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The parser's message repeats the URL, and cannot always hide its password.
		return nil, errors.New("the database URL is not of the form postgres://USER:PASSWORD@HOST/DATABASE, or has a bad option")
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = 10 * time.Second
	}
	if err := migratePostgres(ctx, config.ConnConfig); err != nil {
		return nil, err
	}
	e := &postgresEngine{config: config.ConnConfig, writers: fair.NewGate(writers, writersPerCaller)}
	if e.readPool, err = newPool(config, readers+reservedReaders, readerSettings); err != nil {
		return nil, err
	}
	if e.writePool, err = newPool(config, writers+reservedWriters, writerSettings); err != nil {
		e.readPool.Close()
		return nil, err
	}
	e.open, e.abort = context.WithCancel(context.Background())
	e.hints = startHints(e.writePool)
	return newDB(e, true), nil
}

func newPool(base *pgxpool.Config, size int32, settings string) (*pgxpool.Pool, error) {
	config := base.Copy()
	config.MaxConns = size
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, settings)
		return err
	}
	return pgxpool.NewWithConfig(context.Background(), config)
}

func migratePostgres(ctx context.Context, config *pgx.ConnConfig) error {
	db := stdlib.OpenDB(*config)
	defer db.Close()
	if err := checkEncoding(ctx, db); err != nil {
		return err
	}
	// Nodes that start together take turns to migrate, asking once a second.
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 600))
	if err != nil {
		return err
	}
	return migrate(ctx, db, goose.DialectPostgres, "postgres", goose.WithSessionLocker(locker))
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

func (e *postgresEngine) read(ctx context.Context, fn func(*Tx) error) error {
	return e.transact(ctx, e.readPool, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", fn)
}

// lookup begins no transaction. Statements that are sent together are one, which ends with them.
func (e *postgresEngine) lookup(ctx context.Context, fn func(*Tx) error) error {
	return e.transact(ctx, e.readPool, reusePlans, fn)
}

func (e *postgresEngine) write(ctx context.Context, fn func(*Tx) error) (err error) {
	if who := accessOf(ctx); !who.reserved {
		leave, err := e.writers.Enter(ctx, who.caller)
		if err != nil {
			return err
		}
		defer leave()
	}
	for range maxWriteAttempts {
		if err = e.transact(ctx, e.writePool, "BEGIN ISOLATION LEVEL READ COMMITTED", fn); !isConflict(err) {
			break
		}
	}
	return err
}

// ReusePlans spares a read the planning of its statements, whose best plans must not depend on their arguments.
func (tx *Tx) ReusePlans() {
	if tx.postgres {
		tx.exec(reusePlans)
	}
}

// isConflict reports a deadlock, or a row that another write inserted after this
// one looked for it. Run again, the write sees that row.
func isConflict(err error) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (failure.Code == "40P01" || failure.Code == "23505")
}

// mayHaveCommitted reports a failure other than the server's refusal of a statement.
func mayHaveCommitted(err error) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return errors.Is(err, ErrUnavailable) && (!ok || failure.SeverityUnlocalized != "ERROR")
}

func (e *postgresEngine) transact(ctx context.Context, pool *pgxpool.Pool, begin string, fn func(*Tx) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(e.open, func() { cancel(errClosed) })()
	watchdog := time.AfterFunc(statementTimeout, func() { cancel(errSilent) })
	conn, err := pool.Acquire(ctx)
	watchdog.Stop()
	if err != nil {
		return unavailable(causeOf(ctx, err))
	}
	defer conn.Release() // which discards a connection that is still in a transaction
	s := &postgresSession{ctx: ctx, conn: conn.Conn(), watchdog: watchdog, pending: &pgx.Batch{}}
	s.pending.Queue(begin)
	if err = (&Tx{session: s, postgres: true}).run(fn); err == nil {
		err = unavailable(s.commit())
	}
	if err != nil {
		s.rollback()
	}
	if s.conn.IsClosed() && ctx.Err() == nil { // the server has gone, and each idle connection would fail a request
		e.readPool.Reset()
		e.writePool.Reset()
	}
	return err
}

func (e *postgresEngine) backup(ctx context.Context, path string) error {
	target, err := OpenSQLite(ctx, path)
	if err != nil {
		return err
	}
	r, w := io.Pipe()
	defer r.Close()
	go func() { w.CloseWithError(newDB(e, true).Export(ctx, w)) }()
	return errors.Join(target.Import(ctx, r), target.Close())
}

func (e *postgresEngine) close() error {
	e.abort()
	e.hints.stop()
	e.readPool.Close()
	e.writePool.Close()
	return nil
}
