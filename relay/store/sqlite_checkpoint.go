package store

import "os"

// checkpointPages is the length of the log at which it is copied into the database, and then started again.
const checkpointPages = 4000

// checkpointer keeps SQLite's log short. Left to itself SQLite does that within a commit, and every write waits while
// 16 MB are copied and synced.
// Here they are copied beside the writer, which then copies only what it has added meanwhile.
// Nothing depends on its success: the log is synced, and stays until a checkpoint has gone through.
type checkpointer struct {
	conn *sqliteConn
	// file is the database. Closing it drops the process's locks on that, so it is closed after every connection.
	file   *os.File
	copied chan struct{} // nil unless a copy has been started
}

// step is called between the writer's transactions, with its connection.
func (c *checkpointer) step(writer *sqliteConn) {
	started := c.copied != nil
	if started {
		select {
		case <-c.copied:
			c.copied = nil
		default:
			return
		}
	}
	switch {
	case checkpoint(writer, "NOOP") < checkpointPages:
	case started:
		checkpoint(writer, "PASSIVE")
	default:
		c.copied = make(chan struct{})
		go c.copy(c.copied)
	}
}

func (c *checkpointer) copy(done chan<- struct{}) {
	defer close(done)
	checkpoint(c.conn, "PASSIVE")
	_ = c.file.Sync() // or SQLite's own sync, at the end of the writer's part, would have all of it to do
}

// checkpoint returns the number of pages in the log.
func checkpoint(conn *sqliteConn, mode string) (pages int64) {
	_ = conn.query("PRAGMA wal_checkpoint("+mode+")", nil, func(r row) error {
		return r.Scan(new(int64), &pages, new(int64))
	})
	return pages
}

func (c *checkpointer) close() {
	if c.copied != nil {
		<-c.copied
	}
	c.conn.close()
}
