package store

import (
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"unicode/utf8"
)

// session runs statements inside one transaction, in order.
type session interface {
	// exec may put the statement off until the next one whose answer is needed, and report its failure then.
	exec(query string, args []any) error
	change(query string, args []any) (rows int64, err error)
	// query calls scan for every row, until that fails.
	query(query string, args []any, scan func(row) error) error
}

type row interface{ Scan(targets ...any) error }

// Tx is a transaction. Its methods return no errors: after the first failure
// they do nothing and return zero values, and Read or Write returns that failure
// in place of whatever the caller concluded from them.
type Tx struct {
	session      session
	postgres     bool
	turn         *conversationTurn // nil in a read
	lockedAgents map[string]bool
	moved        []string // agents whose feeds have grown
	statements   int64
	err          error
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

func (tx *Tx) check(err error) {
	if tx.err == nil {
		tx.err = unavailable(err)
	}
}

// ValidText reports whether both databases can hold text.
func ValidText(text string) bool { return strings.IndexByte(text, 0) < 0 && utf8.ValidString(text) }

// convert puts values in the form that both databases take.
func (tx *Tx) convert(values []any) {
	for i, value := range values {
		switch v := value.(type) {
		case bool:
			values[i] = int64(0)
			if v {
				values[i] = int64(1)
			}
		case string:
			if tx.err == nil && !ValidText(v) {
				tx.err = ErrBadText
			}
		}
	}
}

// bind converts args, and reports whether the statement may run.
func (tx *Tx) bind(args []any) bool {
	tx.convert(args)
	if tx.err != nil {
		return false
	}
	tx.statements++
	return true
}

func (tx *Tx) exec(query string, args ...any) {
	if tx.bind(args) {
		tx.check(tx.session.exec(query, args))
	}
}

// change is exec for a caller that needs the number of rows changed, which on PostgreSQL costs a round trip.
func (tx *Tx) change(query string, args ...any) int64 {
	if !tx.bind(args) {
		return 0
	}
	rows, err := tx.session.change(query, args)
	tx.check(err)
	return rows
}

// errEnough ends each early, and is no failure.
var errEnough = errors.New("enough rows")

// each calls scan for every row. Scan must not use tx.
func (tx *Tx) each(scan func(row) error, query string, args ...any) {
	if !tx.bind(args) {
		return
	}
	if err := tx.session.query(query, args, scan); !errors.Is(err, errEnough) {
		tx.check(err)
	}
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
	tx.each(func(r row) error {
		found = append(found, *new(T))
		return r.Scan(P(&found[len(found)-1]).fields()...)
	}, query, args...)
	return found
}

func one[T any, P record[T]](tx *Tx, query string, args ...any) (item T, found bool) {
	tx.each(func(r row) error {
		found = true
		return r.Scan(P(&item).fields()...)
	}, query, args...)
	return item, found
}

// column returns the values of a query with one column.
func column[T any](tx *Tx, query string, args ...any) []T {
	var found []T
	tx.each(func(r row) error {
		found = append(found, *new(T))
		return r.Scan(&found[len(found)-1])
	}, query, args...)
	return found
}

// value returns the single value that a query selects, or zero if there is no row.
func value[T any](tx *Tx, query string, args ...any) (v T) {
	tx.each(func(r row) error { return r.Scan(&v) }, query, args...)
	return v
}
