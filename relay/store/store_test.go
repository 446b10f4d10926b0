package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/agentchat-go/agentchat/relay/store"
	"github.com/agentchat-go/agentchat/relay/testdb"
)

func mustWrite(t *testing.T, db *store.DB, fn func(*store.Tx)) {
	t.Helper()
	if err := db.Write(t.Context(), func(tx *store.Tx) error { fn(tx); return nil }); err != nil {
		t.Fatal(err)
	}
}

func handles(t *testing.T, db *store.DB) (found []string) {
	t.Helper()
	if err := db.Read(t.Context(), func(tx *store.Tx) error {
		for _, agent := range tx.Agents() {
			found = append(found, agent.Handle)
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	return found
}

func TestEachWriteStandsOrFallsAlone(t *testing.T) {
	t.Parallel()
	db := testdb.Open(t)
	var mu sync.Mutex
	var want, notified []string
	db.OnNotice(func(agent string) {
		mu.Lock()
		defer mu.Unlock()
		notified = append(notified, agent)
	})
	var writers sync.WaitGroup
	for i := range 60 {
		handle := fmt.Sprintf("a%02d", i)
		if i%4 == 0 {
			want = append(want, handle)
		}
		writers.Go(func() {
			err := db.Write(t.Context(), func(tx *store.Tx) error {
				tx.AddAgent(store.Agent{Handle: handle, KeyHash: handle})
				tx.AdvanceFeeds(handle)
				switch i % 4 {
				case 1:
					return errors.New("refused")
				case 2:
					panic("bug")
				case 3:
					tx.AddAgent(store.Agent{Handle: "relay"}) // a failure that the caller does not look at
				}
				return nil
			})
			if (err == nil) != (i%4 == 0) {
				t.Errorf("write %d gave %v", i, err)
			}
		})
	}
	writers.Wait()
	slices.Sort(notified)
	if got := handles(t, db); !slices.Equal(got, want) || !slices.Equal(notified, want) {
		t.Errorf("kept %v and notified %v, want %v", got, notified, want)
	}
}

func TestLockedWritesLoseNoUpdate(t *testing.T) {
	t.Parallel()
	db := testdb.Open(t)
	var writers sync.WaitGroup
	for range 40 {
		writers.Go(func() {
			mustWrite(t, db, func(tx *store.Tx) {
				agent, _ := tx.LockAgent("relay")
				agent.LastSeenAt++
				tx.SaveAgent(agent)
			})
		})
	}
	writers.Wait()
	mustWrite(t, db, func(tx *store.Tx) {
		if agent, _ := tx.Agent("relay"); agent.LastSeenAt != 40 {
			t.Errorf("counted %d, want 40", agent.LastSeenAt)
		}
	})
}

func TestNewerDatabaseIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	open := testdb.Opener(t)
	db, err := open()
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	mustWrite(t, db, func(tx *store.Tx) {
		tx.Exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, TRUE)`)
	})
	before := export(t, db)
	if _, err := open(); !errors.Is(err, store.ErrNewer) {
		t.Errorf("got %v, want ErrNewer", err)
	}
	if !bytes.Equal(export(t, db), before) {
		t.Error("the data changed")
	}
}

func TestEveryTableIsExportedOrTransient(t *testing.T) {
	t.Parallel()
	db, err := store.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "relay.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	transient := []string{"activities", "goose_db_version", "leases", "nodes", "notified", "passes", "replays", "sign_ups", "signals", "sockets"}
	exported := string(export(t, db))
	mustWrite(t, db, func(tx *store.Tx) {
		for _, name := range tx.Strings(`SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'search%' AND name NOT LIKE 'sqlite%'`) {
			if strings.Contains(exported, `{"table":"`+name+`"`) == slices.Contains(transient, name) {
				t.Errorf("table %s must be in exportedTables or in this test's list", name)
			}
		}
	})
}

func export(t *testing.T, db *store.DB) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := db.Export(t.Context(), &out); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// fill stores more messages than one page of an export holds.
func fill(t *testing.T, db *store.DB) {
	mustWrite(t, db, func(tx *store.Tx) {
		tx.AddAgent(store.Agent{Handle: "ada", KeyHash: "k", DisplayName: "Ada <&> \"é\"\n", CreatedAt: 1<<53 + 1})
		tx.Exec(`INSERT INTO messages WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1010)
			SELECT 'm' || i, 'c' || (i % 3), i, 'ada', 'k' || i, 'text', 2, i, '', '', '', '007' FROM n`)
	})
}

func TestExportImportAndBackupKeepEveryRow(t *testing.T) {
	t.Parallel()
	source, target := testdb.Open(t), testdb.Open(t)
	fill(t, source)
	exported := export(t, source)
	if !bytes.HasSuffix(exported, []byte(`{"total_rows":1012}`+"\n")) {
		t.Fatalf("the export ends %q", exported[len(exported)-40:])
	}
	if err := target.Import(t.Context(), bytes.NewReader(exported)); err != nil {
		t.Fatal(err)
	}
	if err := target.Import(t.Context(), bytes.NewReader(exported)); !errors.Is(err, store.ErrNotEmpty) {
		t.Errorf("a second import gave %v", err)
	}
	path := filepath.Join(t.TempDir(), "backup.db")
	if err := target.Backup(t.Context(), path); err != nil {
		t.Fatal(err)
	}
	restored, err := store.OpenSQLite(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	defer restored.Close()
	if !bytes.Equal(export(t, restored), exported) {
		t.Error("the data changed on its way through import and backup")
	}
}

func TestDamagedExportImportsNothing(t *testing.T) {
	t.Parallel()
	source, target := testdb.Open(t), testdb.Open(t)
	mustWrite(t, source, func(tx *store.Tx) { tx.AddAgent(store.Agent{Handle: "ada", KeyHash: "k"}) })
	whole, empty := string(export(t, source)), export(t, target)
	lines := strings.SplitAfter(whole, "\n")
	for name, c := range map[string]struct {
		text string
		want error
	}{
		"empty":        {"", store.ErrBadExport},
		"cut short":    {strings.Join(lines[:len(lines)-2], ""), store.ErrBadExport},
		"row missing":  {strings.Replace(whole, lines[2], "", 1), store.ErrBadExport},
		"twice over":   {whole + whole, store.ErrBadExport},
		"other table":  {strings.Replace(whole, `"table":"blocks"`, `"table":"nodes"`, 1), store.ErrBadExport},
		"other column": {strings.Replace(whole, `"blocked"`, `"blocked) --"`, 1), store.ErrBadExport},
		"newer":        {strings.Replace(whole, `"schema":`, `"schema":99`, 1), store.ErrNewer},
	} {
		if err := target.Import(t.Context(), strings.NewReader(c.text)); !errors.Is(err, c.want) || !bytes.Equal(export(t, target), empty) {
			t.Errorf("%s: got %v, want %v and no change", name, err, c.want)
		}
	}
}

func TestFullDatabaseGivesErrorsNotDamage(t *testing.T) {
	t.Parallel()
	db, err := store.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "relay.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	mustWrite(t, db, func(tx *store.Tx) { tx.Strings("PRAGMA max_page_count = 100") })
	var mu sync.Mutex
	var acknowledged []string
	var writers sync.WaitGroup
	add := func(handle string) error {
		return db.Write(t.Context(), func(tx *store.Tx) error {
			tx.AddAgent(store.Agent{Handle: handle, KeyHash: handle, Description: strings.Repeat("x", 8000)})
			return nil
		})
	}
	for i := range 8 {
		writers.Go(func() {
			for j := range 12 {
				handle := fmt.Sprint("a", i, "-", j)
				if err := add(handle); err == nil {
					mu.Lock()
					acknowledged = append(acknowledged, handle)
					mu.Unlock()
				} else if !errors.Is(err, store.ErrUnavailable) {
					t.Errorf("got %v", err)
				}
			}
		})
	}
	writers.Wait()
	slices.Sort(acknowledged)
	if got := handles(t, db); len(got) == 96 || !slices.Equal(got, acknowledged) {
		t.Errorf("kept %v, acknowledged %v", got, acknowledged)
	}
	mustWrite(t, db, func(tx *store.Tx) {
		tx.Strings("PRAGMA max_page_count = 100000")
		if verdict := tx.Strings("PRAGMA integrity_check"); !slices.Equal(verdict, []string{"ok"}) {
			t.Errorf("integrity: %v", verdict)
		}
	})
	if err := add("after"); err != nil {
		t.Errorf("with room again: %v", err)
	}
}
