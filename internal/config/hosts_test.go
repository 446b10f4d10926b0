package config

import (
	"strings"
	"testing"
)

func TestHostsAreReadAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]string{
		"Example.COM.": "example.com", "https://example.com/simple/": "example.com", "example.com/": "example.com",
		"*.example.com": "*.example.com", "10.0.0.1": "10.0.0.1", "::1": "::1", "http://[::1]/": "::1", "localhost": "localhost",
		"HTTPS://Example.com:443/@shop/cart?a=b": "example.com", "https:/example.com": "example.com",
		"https//example.com": "example.com", "http://[0:0:0:0:0:0:0:1]": "::1", "httpbin.example": "httpbin.example",
	} {
		if got, err := ParseHost(typed); got != want || err != nil {
			t.Errorf("%q is %q, %v; want %q", typed, got, err, want)
		}
	}
	for typed, want := range map[string]string{
		"": "not a host", "*": "not a host", "*.com": "not a host", "a b": "not a host", "exam*ple.com": "not a host",
		"localhost:4873": "all of its ports", "https://me:secret@example.com": "no sign-in",
		"10.0.0.0/8": "a range", "127.1": "four plain numbers", "10.0.0.010": "four plain numbers",
		"https://example.com:8443/": "all of its ports",
	} {
		if _, err := ParseHost(typed); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: %v, want %q", typed, err, want)
		}
	}
}
