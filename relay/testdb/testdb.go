// Package testdb gives each of the relay's tests an empty database. It is SQLite
// unless $AGENTCHAT_TEST_POSTGRES names a server, which is how the integration
// tests run the same suite on both.
package testdb

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/agentchat-go/agentchat/internal/testkit"
	"github.com/agentchat-go/agentchat/relay/store"
)

// URL returns the address of a new PostgreSQL database, or "" for SQLite.
func URL(t testing.TB) string {
	t.Helper()
	server := os.Getenv("AGENTCHAT_TEST_POSTGRES")
	if server == "" {
		return ""
	}
	address, err := url.Parse(server)
	if err != nil {
		t.Fatal(err)
	}
	conn, err := pgx.Connect(t.Context(), server)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	address.Path = "test_" + strings.ToLower(rand.Text())
	if _, err := conn.Exec(t.Context(), "CREATE DATABASE "+address.Path); err != nil {
		t.Fatal(err)
	}
	return address.String()
}

// Opener returns a function that opens one new database, as often as it is called.
// The caller closes what it opens.
func Opener(t testing.TB) func() (*store.DB, error) {
	t.Helper()
	if address := URL(t); address != "" {
		return func() (*store.DB, error) { return store.OpenPostgres(t.Context(), address) }
	}
	path := filepath.Join(t.TempDir(), "a b#?%", "relay.db")
	if os.Mkdir(filepath.Dir(path), 0o700) != nil { // Windows allows fewer characters
		path = filepath.Join(t.TempDir(), "relay.db")
	}
	testkit.Check(os.WriteFile(path, emptySQLite(), 0o600))
	return func() (*store.DB, error) { return store.OpenSQLite(t.Context(), path) }
}

// emptySQLite is the file of a new database. The migrations take longer than most tests, so they run only once.
var emptySQLite = sync.OnceValue(func() []byte {
	dir := testkit.Must(os.MkdirTemp("", "agentchat-empty-"))
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "relay.db")
	testkit.Check(testkit.Must(store.OpenSQLite(context.Background(), path)).Close())
	return testkit.Must(os.ReadFile(path))
})

// Open returns a new database, which is closed with the test.
func Open(t testing.TB) *store.DB {
	t.Helper()
	db, err := Opener(t)()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}
