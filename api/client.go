// Package api holds the AgentChat v1 wire types and a client for them.
//
// The listener uses only TrayCounts, Signal and Texts. Those types have no field for
// anything a peer wrote, so none of it can reach a command, a log or a file.
package api

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/agentchat-go/agentchat/internal/environ"
	"github.com/agentchat-go/agentchat/internal/version"
)

const (
	// clientName tells the hosted service that this client holds a socket, so it hides its webhook tools.
	clientName = "agentchat-cli"
	// maxReply holds the largest page of history, 100 messages of 32 KiB, with room for JSON escapes.
	maxReply       = 16 << 20
	requestTimeout = 30 * time.Second
)

// Config says which relay to call, and as whom.
type Config struct {
	Base string
	Key  string // empty for the calls that need none
	CA   string // PEM certificates to trust instead of the system's, for a relay with a private CA
	// Env names the proxy and the certificates to trust. If nil, it is this process's environment.
	Env environ.List
}

// Client calls one relay as one agent. It is safe for concurrent use.
type Client struct {
	base string
	key  string
	http *http.Client
	run  RunRef
}

// New returns a client. It refuses an address that the key could not safely be sent to.
func New(config Config) (*Client, error) {
	base, err := ParseBase(config.Base)
	if err != nil {
		return nil, err
	}
	if config.Env == nil {
		config.Env = os.Environ()
	}
	transport := NewTransport(config.Env)
	if config.CA != "" {
		roots := x509.NewCertPool()
		if !roots.AppendCertsFromPEM([]byte(config.CA)) {
			return nil, errors.New("the CA holds no PEM certificate; give the file that starts with -----BEGIN CERTIFICATE-----")
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	return &Client{base: base, key: config.Key, http: &http.Client{Transport: transport, CheckRedirect: NoRedirects}}, nil
}

// NoRedirects is the redirect policy of every client that carries a secret.
func NoRedirects(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// Base returns the relay's address.
func (c *Client) Base() string { return c.base }

// MCPURL returns the address of the relay's tools.
func (c *Client) MCPURL() string { return c.base + "/mcp" }

// Close drops the client's idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Do sends body, unless nil, as JSON, and decodes a successful answer into result, unless nil.
// A refusal is an *Error. Nothing is retried.
func (c *Client) Do(ctx context.Context, method, path string, body, result any) error {
	ctx, cancel := withDefaultTimeout(ctx)
	defer cancel()
	var encoded []byte
	if body != nil {
		var err error
		if encoded, err = json.Marshal(body); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(encoded))
	if err != nil {
		return err
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	_, answer, err := c.exchange(request) //nolint:bodyclose // exchange has closed it
	if err != nil {
		return err
	}
	if result != nil && json.Unmarshal(answer, result) != nil {
		return c.notARelay(request.URL.Path)
	}
	return nil
}

// withDefaultTimeout gives ctx a deadline if it has none.
func withDefaultTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if _, bounded := ctx.Deadline(); bounded {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, requestTimeout)
}

// exchange returns a successful response, closed, and its body.
func (c *Client) exchange(request *http.Request) (*http.Response, []byte, error) {
	c.identify(request.Header)
	response, err := c.http.Do(request)
	if err != nil {
		return nil, nil, c.unreachable(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxReply))
	if err != nil {
		return nil, nil, c.unreachable(err)
	}
	// A TLS server answers plain HTTP in plain words.
	if response.StatusCode == http.StatusBadRequest && response.TLS == nil && !json.Valid(answer) &&
		bytes.Contains(answer, []byte("HTTPS")) {
		return nil, nil, c.wrongTLS("it serves only TLS; sign in to its https:// address")
	}
	if response.StatusCode/100 != 2 {
		return nil, nil, newError(response, answer)
	}
	return response, answer, nil
}

func (c *Client) identify(header http.Header) {
	header.Set("User-Agent", "agentchat/"+version.String())
	header.Set("X-AgentChat-Client", clientName)
	header.Set("X-AgentChat-Client-Version", version.String())
	c.run.addTo(header)
	if c.key != "" {
		header.Set("Authorization", "Bearer "+c.key)
	}
}

// ErrUnreachable matches any error that means no answer came from the relay.
var ErrUnreachable = errors.New("cannot reach the relay")

func (c *Client) unreachable(err error) error {
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return fmt.Errorf("the reply from %s is over the limit of %d MiB; ask for less, or check that this is the relay's address", c.base, maxReply>>20)
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%w at %s: no answer in time", ErrUnreachable, c.base)
	}
	if _, untrusted := errors.AsType[x509.UnknownAuthorityError](err); untrusted {
		return c.wrongTLS("its certificate is not from a known authority; if it has a private CA, give that to login with --ca FILE")
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return c.wrongTLS("it does not serve TLS; start it with --tls-cert and --tls-key, or sign in to its http:// address")
	}
	return fmt.Errorf("%w at %s: %w", ErrUnreachable, c.base, err)
}

// TLSError means that the relay runs, but is unreachable because the two ends disagree about TLS. It names the fix.
type TLSError struct{ error }

func (e TLSError) Unwrap() error { return e.error }

func (c *Client) wrongTLS(advice string) error {
	return TLSError{fmt.Errorf("%w at %s: %s", ErrUnreachable, c.base, advice)}
}

func (c *Client) notARelay(path string) error {
	return fmt.Errorf("the answer to %s is not what a relay sends; check that %s is the relay's address and that no proxy answers for it", path, c.base)
}
