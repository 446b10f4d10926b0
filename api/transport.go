package api

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/agentchat-go/agentchat/internal/environ"
	"github.com/agentchat-go/agentchat/internal/privacy"
)

// NewTransport returns a transport with the proxy and the certificates that env names.
// It never uses a proxy for this machine.
func NewTransport(env environ.List) *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.Proxy = func(request *http.Request) (*url.URL, error) { return proxyFor(env, request.URL) }
	dial := transport.DialContext
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		return conn, privacy.Explain(err)
	}
	transport.TLSClientConfig = &tls.Config{RootCAs: trustedRoots(env)}
	// Without pings, a shared HTTP/2 connection that died silently would fail every request for minutes.
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: 15 * time.Second, PingTimeout: 10 * time.Second}
	return transport
}

// trustedRoots returns the system's certificates and those that env adds, or nil if it adds none.
// Go itself reads these two variables only from the process's own environment.
func trustedRoots(env environ.List) *x509.CertPool {
	var files []string
	if file := env.Get("SSL_CERT_FILE"); file != os.Getenv("SSL_CERT_FILE") {
		files = append(files, file)
	}
	if dirs := env.Get("SSL_CERT_DIR"); dirs != os.Getenv("SSL_CERT_DIR") {
		for _, dir := range filepath.SplitList(dirs) {
			entries, _ := os.ReadDir(dir)
			for _, entry := range entries {
				files = append(files, filepath.Join(dir, entry.Name()))
			}
		}
	}
	if len(files) == 0 {
		return nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	for _, file := range files {
		// Like Go, skip what cannot be read. The handshake then says that the authority is unknown.
		text, _ := os.ReadFile(file)
		roots.AppendCertsFromPEM(text)
	}
	return roots
}
