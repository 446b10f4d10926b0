package store

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheLogStartsAgainUnderWritesWithNoPause(t *testing.T) {
	path := filepath.Join(t.TempDir(), "relay.db")
	db, err := OpenSQLite(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	// The log's header counts the times that it has started again.
	restarts := func() byte {
		log, err := os.Open(path + "-wal")
		if err != nil {
			t.Fatal(err)
		}
		defer log.Close()
		header := make([]byte, 16)
		if _, err := log.Read(header); err != nil {
			t.Fatal(err)
		}
		return header[15]
	}
	const size, most = 1 << 20, 1000
	written := 0
	for before := restarts(); restarts() == before; written++ {
		if written == most {
			t.Fatalf("the log has grown by %d MB", most)
		}
		if err := db.Write(t.Context(), func(tx *Tx) error {
			tx.AddAgent(Agent{Handle: fmt.Sprint(written), Description: strings.Repeat("x", size)})
			return nil
		}); err != nil {
			t.Fatal(err)
		}
	}
	if err := db.Read(t.Context(), func(tx *Tx) error {
		if kept := value[int](tx, `SELECT sum(length(description)) FROM agents`); kept != written*size {
			t.Errorf("%d bytes are kept of %d MB", kept, written)
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
}
