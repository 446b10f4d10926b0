package notify

import (
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/api"
)

// An address is a secret. Nothing is sent here: the request is only made up.
func FuzzAddress(f *testing.F) {
	for _, start := range []string{
		"https://ntfy.test/", " Slack+HTTPS://chat.test/a?b=", "discord+http://localhost:1/", "http://ntfy.test/",
		"https://user:pass@ntfy.test/%2f", "command:echo ", "mail+https://a/",
	} {
		f.Add(start)
	}
	f.Fuzz(func(t *testing.T, start string) {
		const secret = "s3cr3t-topic"
		if strings.Contains(start, secret) {
			return
		}
		target, err := Parse(start + "/" + secret)
		if err != nil {
			if strings.Contains(err.Error(), secret) {
				t.Errorf("the error gives it away: %v", err)
			}
			return
		}
		// In the place of a host, it is no secret.
		if strings.Contains(target.String(), secret) && !strings.HasSuffix(start, ":/") {
			t.Errorf("its name gives it away: %s", target)
		}
		if target.form == command {
			return
		}
		request, err := target.request(t.Context(), Notice{Text: "hello"})
		if err != nil {
			t.Fatalf("it was accepted, but cannot be used: %v", err)
		}
		if request.URL.Scheme != "https" && !api.IsLoopback(request.URL) || request.URL.Hostname() != target.url.Hostname() {
			t.Errorf("notices for %s would go to %s", target, request.URL)
		}
	})
}
