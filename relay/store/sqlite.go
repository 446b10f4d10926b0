package store

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // the "sqlite" driver
)

const (
	sqliteReaders = 6
	// maxBatch bounds how long the first write of a batch waits for the last.
	maxBatch = 256
	// fullfsync makes a sync reach the medium on macOS, and is ignored elsewhere.
	// The journal's size limit gives back the disk that an import borrowed.
	sqliteOptions = "_busy_timeout=10000&_journal_mode=WAL&_synchronous=FULL&_pragma=fullfsync(1)" +
		"&_pragma=temp_store(MEMORY)&_pragma=wal_autocheckpoint(4000)&_pragma=journal_size_limit(67108864)"
)

var errClosed = errors.New("the database is closed")

type sqliteEngine struct {
	db      *sql.DB
	readers chan *sqliteConn
	writer  *sqliteConn
	jobs    chan *writeJob
	closing chan struct{}
	stopped chan struct{}
}

type writeJob struct {
	fn    func(*Tx) error
	moved []string
	err   error
	done  chan struct{}
}

// OpenSQLite opens the database file at path, creating it if need be. Only one
// process may have it open.
func OpenSQLite(ctx context.Context, path string) (*DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// SQLite would create the file readable by all; its journal copies this mode.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDONLY, 0o600)
	if err != nil {
		return nil, err
	}
	file.Close()
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: sqliteOptions}
	db, err := sql.Open("sqlite", uri.String())
	if err != nil {
		return nil, err
	}
	if err := migrate(ctx, db, goose.DialectSQLite3, "sqlite"); err != nil {
		db.Close()
		return nil, err
	}
	e := &sqliteEngine{
		db:      db,
		readers: make(chan *sqliteConn, sqliteReaders),
		writer:  &sqliteConn{db: db},
		jobs:    make(chan *writeJob),
		closing: make(chan struct{}),
		stopped: make(chan struct{}),
	}
	for range sqliteReaders {
		e.readers <- &sqliteConn{db: db}
	}
	go e.writeLoop()
	return &DB{engine: e}, nil
}

func (e *sqliteEngine) read(ctx context.Context, fn func(*Tx) error) error {
	select {
	case conn := <-e.readers:
		defer func() { e.readers <- conn }()
		tx := &Tx{session: conn}
		tx.exec("BEGIN")
		defer conn.rollback()
		return tx.run(fn)
	case <-e.closing:
		return unavailable(errClosed)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (e *sqliteEngine) write(ctx context.Context, fn func(*Tx) error) ([]string, error) {
	job := &writeJob{fn: fn, done: make(chan struct{})}
	select {
	case e.jobs <- job:
		<-job.done
		return job.moved, job.err
	case <-e.closing:
		return nil, unavailable(errClosed)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (e *sqliteEngine) writeLoop() {
	defer close(e.stopped)
	for {
		select {
		case job := <-e.jobs:
			e.commitBatch(job)
		case <-e.closing:
			return
		}
	}
}

// commitBatch runs job and those that queue up behind it in one transaction, so
// that they share one sync. Each has a savepoint, and so is refused alone.
func (e *sqliteEngine) commitBatch(job *writeJob) {
	batch := &Tx{session: e.writer}
	batch.exec("BEGIN IMMEDIATE")
	var jobs []*writeJob
	for job != nil {
		jobs = append(jobs, job)
		batch.exec("SAVEPOINT job")
		tx := &Tx{session: e.writer, err: batch.err}
		if job.err = tx.run(job.fn); job.err != nil {
			// This fails too if the error, a full disk say, ended the transaction.
			batch.exec("ROLLBACK TO job")
		}
		batch.exec("RELEASE job")
		job.moved, job = tx.moved, nil
		if batch.err == nil && len(jobs) < maxBatch {
			select {
			case job = <-e.jobs:
			default:
			}
		}
	}
	batch.exec("COMMIT")
	if batch.err != nil {
		e.writer.rollback()
	}
	for _, job := range jobs {
		// A refusal may rest on an earlier job's rows, so it falls with them.
		if batch.err != nil && !errors.Is(job.err, ErrUnavailable) {
			job.err = batch.err
		}
		close(job.done)
	}
}

func (e *sqliteEngine) listen(ctx context.Context, _ func(string)) error {
	<-ctx.Done()
	return ctx.Err()
}

func (e *sqliteEngine) backup(ctx context.Context, path string) error {
	_, err := e.db.ExecContext(ctx, "VACUUM INTO $1", path)
	return err
}

func (e *sqliteEngine) close() error {
	close(e.closing)
	<-e.stopped
	e.writer.close()
	for range sqliteReaders {
		(<-e.readers).close()
	}
	return e.db.Close()
}

// sqliteConn is a connection, opened on first use, that parses each statement
// once. Statements get no context: watching one costs a goroutine each time.
type sqliteConn struct {
	db         *sql.DB
	conn       *sql.Conn
	statements map[string]*sql.Stmt
}

func (c *sqliteConn) prepare(query string) (*sql.Stmt, error) {
	if statement, ok := c.statements[query]; ok {
		return statement, nil
	}
	if c.conn == nil {
		conn, err := c.db.Conn(context.Background())
		if err != nil {
			return nil, err
		}
		c.conn, c.statements = conn, map[string]*sql.Stmt{}
	}
	statement, err := c.conn.PrepareContext(context.Background(), query)
	if err == nil {
		c.statements[query] = statement
	}
	return statement, err
}

func (c *sqliteConn) exec(query string, args ...any) (sql.Result, error) {
	statement, err := c.prepare(query)
	if err != nil {
		return nil, err
	}
	return statement.Exec(args...)
}

func (c *sqliteConn) query(query string, args ...any) (*sql.Rows, error) {
	statement, err := c.prepare(query)
	if err != nil {
		return nil, err
	}
	return statement.Query(args...)
}

// rollback fails only when SQLite has already ended the transaction.
func (c *sqliteConn) rollback() { _, _ = c.exec("ROLLBACK") }

func (c *sqliteConn) close() {
	for _, statement := range c.statements {
		statement.Close()
	}
	if c.conn != nil {
		c.conn.Close()
	}
}
