package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

// maxPending bounds the statements that wait to be sent.
const maxPending = 128

var errSilent = errors.New("the database did not answer in time")

// postgresSession sends statements together: those whose answer is not needed travel with the next whose answer is.
// So all of a send's writes and its commit take one round trip, and its locks are held for no longer.
type postgresSession struct {
	ctx     context.Context
	conn    *pgx.Conn
	pending *pgx.Batch
	// watchdog ends ctx. It runs only while the server is awaited, since the rest of the time is the caller's.
	watchdog *time.Timer
}

func (s *postgresSession) flush() error {
	batch := s.pending
	s.pending = &pgx.Batch{}
	s.watchdog.Reset(statementTimeout)
	defer s.watchdog.Stop()
	return causeOf(s.ctx, s.conn.SendBatch(s.ctx, batch).Close())
}

// causeOf says why ctx ended, if that is what err is about.
func causeOf(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (s *postgresSession) exec(query string, args []any) error {
	s.pending.Queue(query, args...)
	if s.pending.Len() >= maxPending {
		return s.flush()
	}
	return nil
}

func (s *postgresSession) change(query string, args []any) (rows int64, err error) {
	s.pending.Queue(query, args...).Exec(func(tag pgconn.CommandTag) error {
		rows = tag.RowsAffected()
		return nil
	})
	err = s.flush()
	return rows, err
}

func (s *postgresSession) query(query string, args []any, scan func(row) error) error {
	var scanErr error // kept from pgx, which would forget its prepared statements over it
	s.pending.Queue(query, args...).Query(func(rows pgx.Rows) error {
		for scanErr == nil && rows.Next() {
			scanErr = scan(postgresRow{rows})
		}
		return nil
	})
	if err := s.flush(); err != nil {
		return err
	}
	return scanErr
}

func (s *postgresSession) commit() error {
	if s.pending.Len() == 0 && s.conn.PgConn().TxStatus() == 'I' {
		return nil // a lookup has ended by itself
	}
	s.pending.Queue("COMMIT")
	return s.flush()
}

func (s *postgresSession) rollback() {
	if s.conn.PgConn().TxStatus() != 'I' {
		s.pending = &pgx.Batch{}
		s.pending.Queue("ROLLBACK")
		_ = s.flush() // a connection that cannot roll back is discarded
	}
}

type postgresRow struct{ rows pgx.Rows }

func (r postgresRow) Scan(targets ...any) error {
	for i, target := range targets {
		if b, ok := target.(*bool); ok {
			targets[i] = (*flag)(b)
		}
	}
	return r.rows.Scan(targets...)
}

// flag reads a condition, or a column that holds 0 or 1.
type flag bool

func (f *flag) ScanBool(v pgtype.Bool) error {
	*f = flag(v.Bool)
	return nil
}

func (f *flag) ScanInt64(v pgtype.Int8) error {
	*f = v.Int64 != 0
	return nil
}
