package config

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
)

// ParseHost reads a host as people type it: a name, *.name, an address, or a URL.
func ParseHost(text string) (string, error) {
	typed := strings.ToLower(strings.TrimSpace(text))
	if address, err := netip.ParseAddr(typed); err == nil && address.Zone() == "" {
		return address.String(), nil
	}
	if _, err := netip.ParsePrefix(typed); err == nil {
		return "", fmt.Errorf("%s is a range of addresses; give each host by itself", typed)
	}
	// A mistyped URL would pass for a host called "https".
	typed = regexp.MustCompile(`^(https?)(:/*|/+)`).ReplaceAllString(typed, "$1://")
	if !strings.Contains(typed, "://") {
		typed = "//" + typed
	}
	parsed, err := url.Parse(typed)
	if err != nil {
		parsed = new(url.URL)
	}
	host := strings.TrimSuffix(parsed.Hostname(), ".")
	address, notAddress := netip.ParseAddr(host)
	const longest = 253
	switch name := regexp.MustCompile(`^(\*\.[\w-]+\.)?\w[\w-]*(\.[\w-]+)*$`); {
	case parsed.User != nil:
		return "", fmt.Errorf("a host takes no sign-in; give %s", cmp.Or(host, "its name alone"))
	case notAddress != nil && (!name.MatchString(host) || len(host) > longest):
		return "", fmt.Errorf("%.60q is not a host; give a name such as example.com or *.example.com", text)
	case notAddress != nil && regexp.MustCompile(`(^|\.)(\d+|0x[\da-f]*)$`).MatchString(host):
		// Some tools would take 127.1 or 0x7f000001 for this machine, and 10.0.0.010 for 10.0.0.8.
		return "", fmt.Errorf("%.60q is not a host; give an address as four plain numbers, such as 192.0.2.1", text)
	case parsed.Port() != "" && parsed.Port() != map[string]string{"http": "80", "https": "443"}[parsed.Scheme]:
		return "", fmt.Errorf("a host is allowed with all of its ports; give %s", host)
	}
	if notAddress == nil {
		return address.String(), nil
	}
	return host, nil
}

// Hosts returns the hosts in AllowHost of a valid Agent.
func (a Agent) Hosts() (hosts []string) {
	for _, typed := range a.AllowHost {
		host, _ := ParseHost(typed)
		hosts = append(hosts, host)
	}
	return hosts
}

// IsLoopback reports whether a host from ParseHost is this machine.
func IsLoopback(host string) bool {
	address, _ := netip.ParseAddr(host)
	return host == "localhost" || address.IsLoopback()
}
