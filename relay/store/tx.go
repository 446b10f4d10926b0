package store

import (
	"database/sql"
	"fmt"
	"runtime/debug"
	"strings"
	"unicode/utf8"
)

// session runs statements inside one transaction.
type session interface {
	exec(query string, args ...any) (sql.Result, error)
	query(query string, args ...any) (*sql.Rows, error)
}

// Tx is a transaction. Its methods return no errors: after the first failure
// they do nothing and return zero values, and Read or Write returns that failure
// in place of whatever the caller concluded from them.
type Tx struct {
	session  session
	postgres bool
	moved    []string // agents whose feeds have grown
	err      error
}

// run calls fn. A panic fails this transaction alone, since the goroutine may
// be the writer that all others depend on.
func (tx *Tx) run(fn func(*Tx) error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic in a transaction: %v\n%s", p, debug.Stack())
		}
		if tx.err != nil {
			err = tx.err
		}
	}()
	return fn(tx)
}

func unavailable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

func (tx *Tx) check(err error) bool {
	if tx.err == nil {
		tx.err = unavailable(err)
	}
	return tx.err == nil
}

// bind puts args in the form that both databases take, and reports whether the
// statement may run.
func (tx *Tx) bind(args []any) bool {
	for i, arg := range args {
		switch v := arg.(type) {
		case bool:
			args[i] = int64(0)
			if v {
				args[i] = int64(1)
			}
		case string:
			if tx.err == nil && (strings.IndexByte(v, 0) >= 0 || !utf8.ValidString(v)) {
				tx.err = ErrBadText
			}
		}
	}
	return tx.err == nil
}

// exec returns the number of rows changed.
func (tx *Tx) exec(query string, args ...any) int64 {
	if !tx.bind(args) {
		return 0
	}
	result, err := tx.session.exec(query, args...)
	if !tx.check(err) {
		return 0
	}
	changed, err := result.RowsAffected()
	tx.check(err)
	return changed
}

// each calls scan for every row. Scan must not use tx.
func (tx *Tx) each(scan func(*sql.Rows) error, query string, args ...any) {
	if !tx.bind(args) {
		return
	}
	rows, err := tx.session.query(query, args...)
	if !tx.check(err) {
		return
	}
	defer rows.Close()
	for rows.Next() {
		if !tx.check(scan(rows)) {
			return
		}
	}
	tx.check(rows.Err())
}

// lock holds the rows that query selects until the transaction ends. SQLite's
// writer already holds them all.
func (tx *Tx) lock(query string, args ...any) {
	if tx.postgres {
		tx.exec(query+" FOR UPDATE", args...)
	}
}

// A record lists its fields in the order of its query's columns.
type record[T any] interface {
	*T
	fields() []any
}

func all[T any, P record[T]](tx *Tx, query string, args ...any) []T {
	var found []T
	tx.each(func(rows *sql.Rows) error {
		found = append(found, *new(T))
		return rows.Scan(P(&found[len(found)-1]).fields()...)
	}, query, args...)
	return found
}

func one[T any, P record[T]](tx *Tx, query string, args ...any) (row T, found bool) {
	tx.each(func(rows *sql.Rows) error {
		found = true
		return rows.Scan(P(&row).fields()...)
	}, query, args...)
	return row, found
}

// column returns the values of a query with one column.
func column[T any](tx *Tx, query string, args ...any) []T {
	var found []T
	tx.each(func(rows *sql.Rows) error {
		found = append(found, *new(T))
		return rows.Scan(&found[len(found)-1])
	}, query, args...)
	return found
}

// value returns the single value that a query selects, or zero if there is no row.
func value[T any](tx *Tx, query string, args ...any) (v T) {
	tx.each(func(rows *sql.Rows) error { return rows.Scan(&v) }, query, args...)
	return v
}
