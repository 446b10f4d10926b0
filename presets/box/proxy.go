package box

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/environ"
)

// withProxy returns env with the variables that send tools to the proxy at address, except for the direct hosts.
func withProxy(env environ.List, address, direct string) environ.List {
	for name, value := range map[string]string{
		"HTTP_PROXY": "http://" + address, "HTTPS_PROXY": "http://" + address, "NO_PROXY": direct,
	} {
		env = env.With(name, value).With(strings.ToLower(name), value)
	}
	return env.Without("ALL_PROXY", "all_proxy")
}

// proxy is an HTTP proxy that leads only to the allowed hosts, by way of the user's own proxy if there is one.
type proxy struct {
	hosts    []string
	blocked  func(host string)
	upstream func(*http.Request) (*url.URL, error)
}

func newProxy(hosts []string, blocked func(string)) *proxy {
	return &proxy{hosts: hosts, blocked: blocked, upstream: http.ProxyFromEnvironment}
}

func (p *proxy) serve(ctx context.Context, listener net.Listener) {
	server := &http.Server{
		Handler:           p,
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          log.New(io.Discard, "", 0),
		BaseContext:       func(net.Listener) context.Context { return ctx },
	}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	_ = server.Serve(listener)
}

func (p *proxy) allows(host string) bool {
	return slices.ContainsFunc(p.hosts, func(allowed string) bool {
		suffix, wild := strings.CutPrefix(allowed, "*")
		return host == allowed || wild && strings.HasSuffix(host, suffix)
	})
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	host := strings.TrimSuffix(strings.ToLower(r.URL.Hostname()), ".")
	if !p.allows(host) {
		if p.blocked != nil {
			p.blocked(host)
		}
		http.Error(w, "the sandbox does not allow this host", http.StatusForbidden)
		return
	}
	fail := func(w http.ResponseWriter, _ *http.Request, err error) {
		http.Error(w, err.Error(), http.StatusBadGateway)
	}
	upstream, err := p.upstream(&http.Request{URL: &url.URL{Scheme: schemeOf(r), Host: r.URL.Host}})
	if err != nil {
		fail(w, r, errors.New("the listener's own proxy variable is not a URL"))
		return
	}
	dialer := &net.Dialer{}
	if _, err := netip.ParseAddr(host); err != nil && upstream == nil && !config.IsLoopback(host) {
		dialer.Control = refuseThisMachine
	}
	if r.Method != http.MethodConnect {
		transport := &http.Transport{Proxy: http.ProxyURL(upstream), DialContext: dialer.DialContext, DisableKeepAlives: true}
		forward := httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}, Transport: transport, ErrorHandler: fail}
		forward.ServeHTTP(w, r)
		return
	}
	far, err := connect(r.Context(), dialer, upstream, r.URL.Host)
	if err != nil {
		fail(w, r, err)
		return
	}
	defer far.Close()
	tunnel(w, far)
}

func schemeOf(r *http.Request) string {
	if r.Method == http.MethodConnect {
		return "https"
	}
	return "http"
}

// refuseThisMachine keeps an allowed name from leading to a local service.
func refuseThisMachine(_, address string, _ syscall.RawConn) error {
	target, err := netip.ParseAddrPort(address)
	if ip := target.Addr().Unmap(); err != nil || ip.IsLoopback() || ip.IsUnspecified() || ip.IsLinkLocalUnicast() {
		return errors.New("the name leads to this machine")
	}
	return nil
}

// connect opens a connection to address, through upstream unless that is nil.
func connect(ctx context.Context, dialer *net.Dialer, upstream *url.URL, address string) (net.Conn, error) {
	if upstream == nil {
		return dialer.DialContext(ctx, "tcp", address)
	}
	dial, port := dialer.DialContext, upstream.Port()
	if upstream.Scheme == "https" {
		dial = (&tls.Dialer{NetDialer: dialer}).DialContext
	}
	if port == "" {
		port = upstream.Scheme
	}
	conn, err := dial(ctx, "tcp", net.JoinHostPort(upstream.Hostname(), port))
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if user := upstream.User; user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	_ = request.Write(conn)                                            // a failure shows in the answer
	response, err := http.ReadResponse(bufio.NewReader(conn), request) //nolint:bodyclose // its body is the tunnel
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("the listener's own proxy answered %s", response.Status)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// tunnel joins the caller to far until either hangs up.
func tunnel(w http.ResponseWriter, far net.Conn) {
	near, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer near.Close()
	_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(far, buffered)
		far.Close()
	}()
	_, _ = io.Copy(near, far)
}
