package api

import (
	"fmt"
	"net/url"
	"strings"
)

// HostedBase is the hosted AgentChat service.
const HostedBase = "https://api.agentchat.me"

// ParseBase checks a relay's address and returns its one spelling: lower-case host, no default port,
// no trailing slash. The address of one of the relay's endpoints is taken to mean the relay.
func ParseBase(text string) (string, error) {
	address, err := ParseSecretURL(text)
	if err != nil {
		return "", err
	}
	if address.RawQuery != "" || address.Fragment != "" {
		return "", fmt.Errorf("the relay's address has a query or a fragment; use %s://%s%s", address.Scheme,
			address.Host, address.EscapedPath())
	}
	defaultPort := ":443"
	if address.Scheme == "http" {
		defaultPort = ":80"
	}
	path := address.EscapedPath()
	for before := ""; path != before; {
		before, path = path, strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(path, "/"), "/mcp"), "/v1")
	}
	return address.Scheme + "://" + strings.TrimSuffix(strings.ToLower(address.Host), defaultPort) + path, nil
}

// ParseSecretURL parses an address that a secret will be sent to: https, or plain http to this machine.
func ParseSecretURL(text string) (*url.URL, error) {
	address, err := url.Parse(strings.TrimSpace(text))
	switch {
	case err == nil && address.User != nil:
		return nil, fmt.Errorf("the URL for %s holds a user name or password; leave them out", address.Host)
	case err != nil || address.Hostname() == "" || address.Scheme != "https" && address.Scheme != "http":
		return nil, fmt.Errorf("%.100q is not a URL; write it as https://HOST or http://127.0.0.1:PORT", text)
	case address.Scheme == "http" && !IsLoopback(address):
		return nil, fmt.Errorf("plain http to %s would expose the secret; use https, or http to localhost, 127.0.0.1 or [::1]", address.Host)
	}
	return address, nil
}

// IsLoopback reports whether address names this machine in one of the three ways that no resolver can redirect.
func IsLoopback(address *url.URL) bool {
	host := strings.ToLower(address.Hostname())
	return host == "localhost" || host == "127.0.0.1" || host == "::1"
}
