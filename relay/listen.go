package relay

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/agentchat-go/agentchat/api"
)

const defaultAddr = "127.0.0.1:7717"

// check refuses a config before anything is created, and loads its certificate.
func (c *Config) check() (_ *tls.Config, err error) {
	if c.URL != "" {
		if c.URL, err = api.ParseBase(c.URL); err != nil {
			return nil, err
		}
	}
	if c.Database != "" && !strings.HasPrefix(c.Database, "postgres://") && !strings.HasPrefix(c.Database, "postgresql://") {
		return nil, errors.New("the database URL must start with postgres://; leave it out to use SQLite in the data folder")
	}
	if (c.CertFile == "") != (c.KeyFile == "") {
		return nil, errors.New("--tls-cert and --tls-key go together; give both")
	}
	if c.CertFile == "" {
		return nil, nil
	}
	return loadCertificate(c.CertFile, c.KeyFile, c.Logger)
}

// resolve refuses an address at which secrets would be sent in the clear.
func resolve(config Config, addr string) (*net.TCPAddr, error) {
	resolved, err := net.ResolveTCPAddr("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %q: %w; write it as HOST:PORT, like %s", addr, err, defaultAddr)
	}
	if !isLoopback(resolved) && config.CertFile == "" && !config.BehindProxy {
		return nil, fmt.Errorf("%s can be reached from other machines, and keys would cross the network in the clear; "+
			"give --tls-cert and --tls-key (`agentchat relay make-cert` makes them), or --behind-proxy if a proxy does TLS", addr)
	}
	return resolved, nil
}

func listen(config Config, f *folder) (net.Listener, error) {
	resolved, err := resolve(config, cmp.Or(config.Addr, f.record.Addr, defaultAddr))
	if err != nil {
		return nil, err
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if err != nil && config.Addr == "" && f.record.Addr == "" {
		return net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		return nil, fmt.Errorf("%w; free that address or choose another with --addr (agents signed in to the old one must then log in again)", err)
	}
	return listener, nil
}

func isLoopback(addr net.Addr) bool { return addr.(*net.TCPAddr).IP.IsLoopback() }

// publicURL names the relay as its certificate does, since clients check that.
func publicURL(config Config, addr net.Addr, tlsConfig *tls.Config) string {
	host, port, _ := net.SplitHostPort(addr.String())
	if net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	if tlsConfig == nil {
		return cmp.Or(config.URL, "http://"+net.JoinHostPort(host, port))
	}
	if certificate, _ := tlsConfig.GetCertificate(nil); !isLoopback(addr) || certificate.Leaf.VerifyHostname(host) != nil {
		host = cmp.Or(firstName(certificate.Leaf), host)
	}
	return cmp.Or(config.URL, "https://"+net.JoinHostPort(host, port))
}

// baseOf returns the relay's address as a request's client knows it, which may be any of the certificate's names.
func (c Config) baseOf(request *http.Request) string {
	if request.TLS != nil || c.BehindProxy {
		return cmp.Or(c.URL, "https://"+request.Host)
	}
	return cmp.Or(c.URL, "http://"+request.Host)
}

// httpServer is an http.Server that drains promptly.
type httpServer struct {
	http.Server
	log *slog.Logger
	// unused holds connections that have sent no request. Shutdown would wait
	// five seconds for each, and clients keep such spares.
	unused sync.Map
}

func newHTTPServer(handler http.Handler, log *slog.Logger) *httpServer {
	s := &httpServer{log: log}
	s.Handler, s.ErrorLog = handler, slog.NewLogLogger(log.Handler(), slog.LevelWarn)
	s.ReadHeaderTimeout = 10 * time.Second
	s.IdleTimeout = 2 * time.Minute
	s.MaxHeaderBytes = 16 << 10
	s.ConnState = func(conn net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.unused.Store(conn, nil)
		} else {
			s.unused.Delete(conn)
		}
	}
	s.RegisterOnShutdown(func() {
		for conn := range s.unused.Range {
			conn.(net.Conn).Close()
		}
	})
	return s
}

func (s *httpServer) run(listener net.Listener) {
	if err := s.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		s.log.Error("cannot accept connections", "error", err)
	}
}

func (s *httpServer) drain(ctx context.Context) {
	if s.Shutdown(ctx) != nil {
		s.Close()
	}
}
