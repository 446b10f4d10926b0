package relay

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The files in testdata/format6 were written by the first release. In them bob has three unread messages
// from ada, and the project shop has a ticket, a key and a lock.
func released(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", "format6", name))
	if err == nil && strings.HasSuffix(name, ".gz") {
		var unpacked io.Reader
		if unpacked, err = gzip.NewReader(bytes.NewReader(data)); err == nil {
			data, err = io.ReadAll(unpacked)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func (h *harness) checkReleasedData() {
	h.Helper()
	ada, err := h.operator.RotateKey(h.Context(), "ada")
	h.check(err)
	bob, err := h.operator.RotateKey(h.Context(), "bob")
	h.check(err)
	h.do(bob, "GET /v1/inbox", "").is(http.StatusOK, `"unread":3,`, `"importance":"urgent"`, "third")
	urgent := h.do(bob, "GET /v1/messages/search?q=second", "").field("id")
	h.do(bob, "POST /v1/messages/"+urgent+"/read", "").is(http.StatusOK)
	h.send(ada, "bob", "fourth").is(http.StatusCreated, `"seq":4,`)
	h.do(bob, "GET /v1/inbox", "").is(http.StatusOK, `"unread":3,`, `"importance":"normal"`, "fourth")
	h.do(bob, "GET /v1/projects/shop/tickets/1", "").is(http.StatusOK, "Ship it")
	thread := h.do(bob, "POST /v1/projects/shop/tickets/1/comment", `{"comment":"on it"}`).is(http.StatusOK, `"creator":"ada"`).field("conversation_id")
	h.do(ada, "GET /v1/messages/"+thread, "").is(http.StatusOK, "on it")
	h.do(bob, "GET /v1/projects/shop/state?key=plan", "").is(http.StatusOK, "one step")
	h.do(bob, "GET /v1/projects/shop/log", "").is(http.StatusOK, "lock.granted", "src/api")
}

func TestTheReleasedDatabaseOpensWhole(t *testing.T) {
	t.Parallel()
	h := newHarness(t, func(c *Config) {
		c.Database, c.Resume = "", true
		for name, sample := range map[string]string{databaseFile: "relay.db.gz", recordFile: "relay.json"} {
			if err := os.WriteFile(filepath.Join(c.DataDir, name), released(t, sample), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	})
	h.checkReleasedData()
}

func TestTheReleasedExportImportsWhole(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	h.check(h.operator.Import(t.Context(), bytes.NewReader(released(t, "export.jsonl"))))
	h.checkReleasedData()
}

func TestARelayWhoseTLSSettingsWereNotKeptIsNotResumedWithout(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	record := bytes.Replace(released(t, "relay.json"), []byte(`"url": "http:`), []byte(`"url": "https:`), 1)
	if err := os.WriteFile(filepath.Join(dir, recordFile), record, 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := Start(t.Context(), Config{DataDir: dir, Resume: true})
	if after, _ := os.ReadFile(filepath.Join(dir, recordFile)); err == nil || !strings.Contains(err.Error(), "did not keep") || !bytes.Equal(after, record) {
		t.Errorf("got %v, and the record is %s", err, after)
	}
}
