package relay

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/internal/testkit"
)

func TestRestartKeepsAddressAndData(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	ada, url := h.agent("ada"), h.server.URL()
	if _, err := h.operator.AddAgent(t.Context(), "ada"); !errors.Is(err, ErrHandleTaken) {
		t.Errorf("adding ada again gave %v", err)
	}
	if _, err := Start(t.Context(), h.config); !errors.Is(err, ErrLocked) {
		t.Errorf("a second start gave %v", err)
	}
	h.check(h.server.Close())
	if _, err := h.operator.Agents(t.Context()); !errors.Is(err, ErrNotRunning) {
		t.Errorf("with no relay: %v", err)
	}
	if recorded, err := RecordedURL(h.config.DataDir); recorded != url {
		t.Errorf("recorded %q, %v", recorded, err)
	}
	if _, err := RecordedURL(t.TempDir()); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an empty folder gave %v", err)
	}

	h.config.Addr = ""
	squatter, err := net.Listen("tcp", strings.TrimPrefix(url, "http://"))
	h.check(err)
	if _, err := Start(t.Context(), h.config); err == nil || !strings.Contains(err.Error(), "--addr") {
		t.Errorf("with its address taken: %v", err)
	}
	squatter.Close()
	if h.server = h.start(h.config); h.server.URL() != url {
		t.Errorf("moved from %s to %s", url, h.server.URL())
	}
	h.do(ada, "GET /v1/agents/me", "").is(200)
}

func TestCloseDrains(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	bob := h.agent("bob")
	c := h.connect(bob)
	// Holds beyond the limit return at once, so the first answer proves that the rest are held.
	const requests = 33
	outcomes := make(chan string, requests)
	for range requests {
		go func() {
			outcomes <- h.do(bob, "GET /v1/inbox?wait_ms=50000", "").header.Get("X-AgentChat-Wait-Outcome")
		}()
	}
	if first := <-outcomes; first != "capacity" {
		t.Fatalf("got %q", first)
	}
	go h.server.Close()
	c.closes(1001, "Server shutting down")
	for range requests - 1 {
		if outcome := <-outcomes; outcome != "draining" {
			t.Errorf("a held request ended with %q", outcome)
		}
	}
}

func TestBadConfigIsRefused(t *testing.T) {
	t.Parallel()
	for says, config := range map[string]Config{
		"--behind-proxy":    {Addr: "0.0.0.0:0"},
		"HOST:PORT":         {Addr: "7717"},
		"give both":         {CertFile: "cert.pem"},
		"check --tls-cert":  {CertFile: "cert.pem", KeyFile: "key.pem"},
		"postgres://":       {Database: "relay.db"},
		"is not of the for": {Addr: "127.0.0.1:0", Database: "postgres://ada:PASS WORD@host:port/db"},
	} {
		config.DataDir = t.TempDir()
		if _, err := Start(t.Context(), config); err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "PASS WORD") {
			t.Errorf("%+v gave %v", config, err)
		}
		if _, err := os.Stat(filepath.Join(config.DataDir, databaseFile)); err == nil {
			t.Errorf("%+v left a database", config)
		}
	}
}

func TestPrivateCAAndRenewal(t *testing.T) {
	t.Parallel()
	h := newHarness(t, func(c *Config) {
		files, err := MakeCertificate(c.DataDir, []string{"127.0.0.1"})
		if err != nil {
			t.Fatal(err)
		}
		c.CertFile, c.KeyFile = files.Cert, files.Key
	})
	url, ca, err := RecordedAccess(h.config.DataDir)
	h.check(err)
	if response, err := h.client.Get(url + "/healthz"); err == nil {
		response.Body.Close()
		t.Error("a client without the CA trusted the relay")
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(ca))
	h.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	c := h.connect(h.agent("bob"))
	h.send(h.agent("ada"), "bob", "over TLS")
	c.next("over TLS")

	_, err = MakeCertificate(h.config.DataDir, []string{"Relay.Internal"})
	h.check(err)
	testkit.Eventually(t, "the new certificate", func() bool {
		conn, err := tls.Dial("tcp", strings.TrimPrefix(url, "https://"), &tls.Config{RootCAs: roots, ServerName: "relay.internal"})
		return err == nil && conn.Close() == nil
	})
}

// Local listeners and installs ask whether the relay is up, with nobody watching.
func TestPingDoesNotVouchForASignUp(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	guess := func(email string) string {
		id := h.do("", "POST /v1/agents/recover", `{"email":"`+email+`@example.com","handle":"nobody"}`).is(200).field("pending_id")
		return `{"pending_id":"` + id + `","code":"000000"}`
	}
	for email := range strings.SplitSeq("abcdefghijklmnopqrst", "") {
		h.do("", "POST /v1/agents/recover/verify", guess(email)).is(400, "INVALID_CODE")
	}
	unseen := guess("z")
	h.check(h.operator.Ping(t.Context()))
	h.do("", "POST /v1/agents/recover/verify", unseen).is(403, "sign-ups")
	h.check(h.server.Close())
	if err := h.operator.Ping(t.Context()); !errors.Is(err, ErrNotRunning) {
		t.Errorf("with no relay: %v", err)
	}
}

func TestAFolderWithSQLiteDataIsNotSwitchedToPostgres(t *testing.T) {
	t.Parallel()
	h := newHarness(t, func(c *Config) { c.Database = "" })
	ada := h.agent("ada")
	h.check(h.server.Close())
	switched := h.config
	switched.Database = "postgres://relay@/agentchat?host=" + t.TempDir()
	if _, err := Start(t.Context(), switched); err == nil || !strings.Contains(err.Error(), "keeps its data in SQLite") {
		t.Errorf("with a database URL: %v", err)
	}
	h.server = h.start(h.config)
	h.do(ada, "GET /v1/agents/me", "").is(200)
}
