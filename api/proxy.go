package api

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"github.com/agentchat-go/agentchat/internal/environ"
)

// proxyFor returns the proxy that env names for target, or nil. This machine is never reached through one.
func proxyFor(env environ.List, target *url.URL) (*url.URL, error) {
	variable := proxyVariable(env, target)
	value := strings.TrimSpace(env.Get(variable))
	if value == "" || IsLoopback(target) {
		return nil, nil
	}
	// The library only judges NO_PROXY. Given an address that it cannot read, it would guess one or go without.
	const standIn = "http://proxy"
	noProxy := cmp.Or(env.Get("NO_PROXY"), env.Get("no_proxy"))
	rules := httpproxy.Config{HTTPProxy: standIn, HTTPSProxy: standIn, NoProxy: noProxy}
	if proxy, err := rules.ProxyFunc()(target); proxy == nil {
		return nil, err
	}
	return parseProxy(variable, value)
}

func proxyVariable(env environ.List, target *url.URL) string {
	name := strings.ToUpper(target.Scheme) + "_PROXY"
	if env.Get(name) == "" {
		return strings.ToLower(name)
	}
	return name
}

// parseProxy quotes nothing of value in its errors, since any part of it may be the password.
func parseProxy(variable, value string) (*url.URL, error) {
	if !strings.Contains(value, "://") {
		value = "http://" + value
	}
	proxy, err := url.Parse(value)
	// An "@" after the host means that the password ended it early.
	if err != nil || proxy.Hostname() == "" || strings.Contains(proxy.Path+proxy.RawQuery+proxy.Fragment, "@") {
		return nil, fmt.Errorf("%s is not of the form http://USER:PASSWORD@HOST:PORT; "+
			"in a password, write # as %%23, / as %%2F, ? as %%3F, %% as %%25 and a space as %%20", variable)
	}
	if !slices.Contains([]string{"http", "https", "socks5", "socks5h"}, proxy.Scheme) {
		return nil, fmt.Errorf("%s must start with http://, https://, socks5:// or socks5h://", variable)
	}
	return proxy, nil
}
