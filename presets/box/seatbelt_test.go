package box

import (
	"slices"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/presets/sandbox"
)

func TestASeatbeltProfileHoldsNoPathAndOnlyTheNetworkThatIsAskedFor(t *testing.T) {
	const odd = `/work") (allow default) ("`
	b := Box{Dir: odd, View: sandbox.View{Read: []string{"/usr"}, Hidden: []string{"/usr/key"}, Write: []string{odd}}}
	profileOf := func(args []string) string { return args[slices.Index(args, "-p")+1] }

	args := b.seatbelt(0)
	profile := profileOf(args)
	if !slices.Contains(args, "P2="+odd) || strings.Contains(profile, "allow default") {
		t.Errorf("a path is not a parameter: %q", args)
	}
	shown := strings.Index(profile, `(allow file-read* (subpath (param "P0")))`)
	if hidden := strings.Index(profile, `(deny file-read* (subpath (param "P1")))`); shown < 0 || hidden < shown {
		t.Errorf("what is hidden does not override what is shown:\n%s", profile)
	}
	if strings.Contains(profile, "network") || strings.Contains(profile, "trustd") {
		t.Errorf("a box without hosts has a way to the network:\n%s", profile)
	}
	proxied := profileOf(b.seatbelt(8080))
	if strings.Count(proxied, "network") != 1 || !strings.Contains(proxied, `(remote ip "localhost:8080")`) {
		t.Errorf("a box with hosts reaches more or less than its proxy:\n%s", proxied)
	}
}
