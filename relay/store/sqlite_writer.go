package store

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/agentchat-go/agentchat/relay/fair"
)

// batchTime is how long a batch takes in more writes, and so about what sharing a sync can cost its first.
const batchTime = 3 * time.Millisecond

// sqliteWriter runs every write, in a fair order, on one connection.
type sqliteWriter struct {
	conn    *sqliteConn
	log     *checkpointer
	added   chan struct{}
	stopped chan struct{}

	mu       sync.Mutex
	reserved []*writeJob
	queue    fair.Queue[*writeJob]
	closed   bool
}

type writeJob struct {
	ctx  context.Context
	who  access
	fn   func(*Tx) error
	err  error
	done chan struct{}
}

func startWriter(conn *sqliteConn, log *checkpointer) *sqliteWriter {
	w := &sqliteWriter{conn: conn, log: log, added: make(chan struct{}, 1), stopped: make(chan struct{})}
	go func() {
		defer close(w.stopped)
		for range w.added {
			for job := w.next(); job != nil; job = w.next() {
				w.commitBatch(job)
				// Reserved work waits for a caller's batch or for the log, but not for both.
				if job.who.reserved || !w.reservedWaits() {
					w.log.step(w.conn)
				}
			}
		}
	}()
	return w
}

func (w *sqliteWriter) write(ctx context.Context, fn func(*Tx) error) error {
	job := &writeJob{ctx: ctx, who: accessOf(ctx), fn: fn, done: make(chan struct{})}
	if !w.add(job) {
		return unavailable(errClosed)
	}
	<-job.done
	return job.err
}

func (w *sqliteWriter) add(job *writeJob) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.closed:
		return false
	case job.who.reserved:
		w.reserved = append(w.reserved, job)
	default:
		w.queue.Push(job.who.caller, job)
	}
	select {
	case w.added <- struct{}{}:
	default:
	}
	return true
}

func (w *sqliteWriter) reservedWaits() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.reserved) > 0
}

// next returns nil if nothing waits.
func (w *sqliteWriter) next() *writeJob {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.reserved) > 0 {
		job := w.reserved[0]
		w.reserved = slices.Delete(w.reserved, 0, 1)
		return job
	}
	_, job, _ := w.queue.Pop()
	return job
}

// commitBatch runs job and those that queue up behind it in one transaction, so
// that they share one sync. Reserved work is a batch already, and waits for no other.
func (w *sqliteWriter) commitBatch(job *writeJob) {
	batch := &Tx{session: w.conn}
	batch.exec("BEGIN IMMEDIATE")
	var jobs []*writeJob
	for started := time.Now(); job != nil; job = w.next() {
		jobs = append(jobs, job)
		w.run(batch, job)
		if batch.err != nil || job.who.reserved || time.Since(started) > batchTime {
			break
		}
	}
	batch.exec("COMMIT")
	if batch.err != nil {
		w.conn.rollback()
	}
	for _, job := range jobs {
		// A refusal may rest on an earlier job's rows, so it falls with them.
		if batch.err != nil && !errors.Is(job.err, ErrUnavailable) {
			job.err = batch.err
		}
		close(job.done)
	}
}

// run gives job a savepoint, so that it is refused alone.
func (w *sqliteWriter) run(batch *Tx, job *writeJob) {
	started := time.Now()
	if job.err = job.ctx.Err(); job.err == nil {
		batch.exec("SAVEPOINT job")
		if job.err = (&Tx{session: w.conn, err: batch.err}).run(job.fn); job.err != nil {
			// This fails too if the error, a full disk say, ended the transaction.
			batch.exec("ROLLBACK TO job")
		}
		batch.exec("RELEASE job")
	}
	if !job.who.reserved {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.queue.Done(job.who.caller, time.Since(started))
	}
}

// close lets the writes that wait finish.
func (w *sqliteWriter) close() {
	w.mu.Lock()
	w.closed = true
	close(w.added)
	w.mu.Unlock()
	<-w.stopped
	w.log.close()
	w.conn.close()
}
