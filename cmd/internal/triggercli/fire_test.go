package triggercli

import (
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/agentchat-go/agentchat/api"
)

func TestReadFiringKeepsTheEndAndNoticesAnyChange(t *testing.T) {
	read := func(text string) api.Firing {
		firing, err := ReadFiring(iotest.HalfReader(strings.NewReader(text)))
		if err != nil {
			t.Fatal(err)
		}
		return firing
	}
	if got := read("\xff\xfeo\x00k\x00"); got != (api.Firing{Text: "ok"}) {
		t.Errorf("UTF-16 was read as %+v", got)
	}
	log := strings.Repeat("日本語\n", 100_000) + "FAIL"
	first, second := read("a"+log), read("b"+log)
	if !strings.HasSuffix(log, first.Text) || !utf8.ValidString(first.Text) || len(first.Text) < api.MaxFiredText-utf8.UTFMax {
		t.Errorf("kept %d bytes, starting %.10q", len(first.Text), first.Text)
	}
	if first != read("a"+log) || first.Earlier == second.Earlier {
		t.Error("the digest does not follow the part that was cut")
	}
}

func TestASecretGoesOnlyToTheRelayThatIsNamed(t *testing.T) {
	const secret = "whsec_0123456789abcdef\r\n"
	for base, want := range map[string]string{
		"https://relay.example/hooks/ci": "https://relay.example",
		"https://relay.example/":         "https://relay.example",
		"":                               "",
		api.HostedBase:                   "",
		"http://relay.example":           "",
	} {
		if client, err := SecretClient(secret, base); (err == nil) != (want != "") || err == nil && client.Base() != want {
			t.Errorf("%q: got %v, want %q", base, err, want)
		}
	}
}
