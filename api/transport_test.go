package api

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/agentchat-go/agentchat/internal/environ"
)

func TestEachTransportHasTheProxyOfItsOwnEnvironment(t *testing.T) {
	env := environ.List{"https_proxy=http://one.test:3128", "NO_PROXY=near.test"}
	for _, c := range []struct {
		env      environ.List
		to, want string
	}{
		{env, "https://far.test", "http://one.test:3128"},
		{env.With("HTTPS_PROXY", "http://two.test"), "https://far.test", "http://two.test"},
		{env, "https://near.test", "<nil>"},
		{env, "https://localhost:8443", "<nil>"},
	} {
		if proxy, err := NewTransport(c.env).Proxy(httptest.NewRequest(http.MethodGet, c.to, nil)); err != nil || fmt.Sprint(proxy) != c.want {
			t.Errorf("%v to %s: got %v, %v", c.env, c.to, proxy, err)
		}
	}
}

func TestATransportTrustsTheCertificatesOfItsOwnEnvironment(t *testing.T) {
	server, dir := httptest.NewTLSServer(http.NotFoundHandler()), t.TempDir()
	defer server.Close()
	file := filepath.Join(dir, "ca.pem")
	if err := os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	for variable, trusted := range map[string]bool{"SSL_CERT_FILE=" + file: true, "SSL_CERT_DIR=" + dir: true, "OTHER=" + file: false} {
		response, err := (&http.Client{Transport: NewTransport(environ.List{variable})}).Get(server.URL)
		if err == nil {
			response.Body.Close()
		}
		if (err == nil) != trusted {
			t.Errorf("%s: %v", variable, err)
		}
	}
}
