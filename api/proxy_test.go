package api

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/internal/environ"
)

func TestAProxyThatCannotBeReadIsNamedWithoutItsPassword(t *testing.T) {
	for _, value := range []string{
		"http://me:sec#ret@localhost:1", "http://me:sec/ret@localhost:1", "http://me:sec?ret@localhost:1",
		"http://me:sec%ret@localhost:1", "http://me:sec ret@localhost:1", "me:sec#ret@localhost:1",
		"http://localhost:12#secret@localhost:1", `"http://me:secret@localhost:1"`, "http://me:secret@localhost:port",
		"socks4://me:secret@localhost:1", "http://me:secret@",
	} {
		for _, variable := range []string{"HTTPS_PROXY", "https_proxy"} {
			_, err := proxyFor(environ.List{variable + "=" + value}, &url.URL{Scheme: "https", Host: "relay.example"})
			if text := fmt.Sprint(err); !strings.Contains(strings.ToLower(text), "https_proxy") || strings.Contains(text, "sec") {
				t.Errorf("%s=%s gave %v", variable, value, err)
			}
		}
	}
}

func TestWhichProxyIsUsed(t *testing.T) {
	for _, c := range []struct{ env, target, want string }{
		{"HTTPS_PROXY=http://me:a%23b@proxy:3128/", "https://relay.example", "http://me:a%23b@proxy:3128/"},
		{"https_proxy=proxy:3128\r", "https://relay.example", "http://proxy:3128"},
		{"HTTPS_PROXY=socks5h://proxy:1080", "https://relay.example", "socks5h://proxy:1080"},
		{"HTTP_PROXY=http://me:a#b@proxy", "https://relay.example", "<nil>"},
		{"HTTPS_PROXY=http://me:a#b@proxy no_proxy=.example", "https://relay.example", "<nil>"},
		{"HTTPS_PROXY=http://me:a#b@proxy", "https://localhost:7717", "<nil>"},
	} {
		target, _ := url.Parse(c.target)
		if got, err := proxyFor(strings.Split(c.env, " "), target); fmt.Sprint(got) != c.want || err != nil {
			t.Errorf("%s for %s gave %v, %v", c.env, c.target, got, err)
		}
	}
}
