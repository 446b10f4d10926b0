package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // the "sqlite" driver
)

const (
	sqliteReaders = readers + reservedReaders
	// fullfsync makes a sync reach the medium on macOS, and is ignored elsewhere.
	// The journal's size limit gives back the disk that an import borrowed. Checkpoints are the checkpointer's.
	sqliteOptions = "_busy_timeout=10000&_journal_mode=WAL&_synchronous=FULL&_pragma=fullfsync(1)" +
		"&_pragma=temp_store(MEMORY)&_pragma=wal_autocheckpoint(0)&_pragma=journal_size_limit(67108864)"
	// Every write empties the readers' page caches, so large ones would gain little, and fill up as the database grows.
	readerCacheKB = 256
	writerCacheKB = 2048
)

var errClosed = errors.New("the database is closed")

type sqliteEngine struct {
	db      *sql.DB
	readers chan *sqliteConn
	writer  *sqliteWriter
	closing chan struct{}
}

// OpenSQLite opens the database file at path, creating it if need be. Only one
// process may have it open.
func OpenSQLite(ctx context.Context, path string) (_ *DB, err error) {
	path, err = filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// SQLite would create the file readable by all; its journal copies this mode.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			file.Close()
		}
	}()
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
		writer: startWriter(&sqliteConn{db: db, cacheKB: writerCacheKB},
			&checkpointer{conn: &sqliteConn{db: db, cacheKB: readerCacheKB}, file: file}),
		closing: make(chan struct{}),
	}
	for range sqliteReaders {
		e.readers <- &sqliteConn{db: db, cacheKB: readerCacheKB}
	}
	return newDB(e, false), nil
}

func (e *sqliteEngine) read(ctx context.Context, fn func(*Tx) error) error {
	select {
	case conn := <-e.readers:
		defer func() { e.readers <- conn }()
		tx := &Tx{session: conn}
		tx.check(conn.exec("BEGIN", nil))
		defer conn.rollback()
		return tx.run(fn)
	case <-e.closing:
		return unavailable(errClosed)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (e *sqliteEngine) lookup(ctx context.Context, fn func(*Tx) error) error { return e.read(ctx, fn) }

func (e *sqliteEngine) write(ctx context.Context, fn func(*Tx) error) error {
	return e.writer.write(ctx, fn)
}

func (e *sqliteEngine) publish([]string) {}

func (e *sqliteEngine) listen(ctx context.Context, _ func(), _ func(string)) error {
	<-ctx.Done()
	return ctx.Err()
}

func (e *sqliteEngine) backup(ctx context.Context, path string) error {
	_, err := e.db.ExecContext(ctx, "VACUUM INTO $1", path)
	return err
}

func (e *sqliteEngine) close() error {
	close(e.closing)
	e.writer.close()
	for range sqliteReaders {
		(<-e.readers).close()
	}
	return errors.Join(e.db.Close(), e.writer.log.file.Close())
}

// sqliteConn is a connection, opened on first use, that parses each statement
// once. Statements get no context: watching one costs a goroutine each time.
type sqliteConn struct {
	db         *sql.DB
	cacheKB    int
	conn       *sql.Conn
	statements map[string]*sql.Stmt
}

func (c *sqliteConn) open() error {
	conn, err := c.db.Conn(context.Background())
	if err != nil {
		return err
	}
	// A negative size is in KiB.
	if _, err := conn.ExecContext(context.Background(), fmt.Sprintf("PRAGMA cache_size = -%d", c.cacheKB)); err != nil {
		return errors.Join(err, conn.Close())
	}
	c.conn, c.statements = conn, map[string]*sql.Stmt{}
	return nil
}

func (c *sqliteConn) prepare(query string) (*sql.Stmt, error) {
	if statement, ok := c.statements[query]; ok {
		return statement, nil
	}
	if c.conn == nil {
		if err := c.open(); err != nil {
			return nil, err
		}
	}
	statement, err := c.conn.PrepareContext(context.Background(), query)
	if err == nil {
		c.statements[query] = statement
	}
	return statement, err
}

func (c *sqliteConn) exec(query string, args []any) error {
	_, err := c.change(query, args)
	return err
}

func (c *sqliteConn) change(query string, args []any) (int64, error) {
	statement, err := c.prepare(query)
	if err != nil {
		return 0, err
	}
	result, err := statement.Exec(args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (c *sqliteConn) query(query string, args []any, scan func(row) error) error {
	statement, err := c.prepare(query)
	if err != nil {
		return err
	}
	rows, err := statement.Query(args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// rollback fails only when SQLite has already ended the transaction.
func (c *sqliteConn) rollback() { _ = c.exec("ROLLBACK", nil) }

func (c *sqliteConn) close() {
	for _, statement := range c.statements {
		statement.Close()
	}
	if c.conn != nil {
		c.conn.Close()
	}
}
