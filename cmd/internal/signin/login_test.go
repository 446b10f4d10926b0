package signin

import (
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/dialogue"
	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/paths"
)

func TestOnlyAPersonKeepsAKeyForARelayThatHasMoved(t *testing.T) {
	const old, moved = "http://127.0.0.1:7717", "https://relay.internal:7717"
	for name, c := range map[string]struct {
		from, to      string
		terminal, yes bool
		typed, want   string
	}{
		"agreed at a terminal":    {old, moved, true, false, "y", "ac_own"},
		"declined":                {old, moved, true, false, "n ac_typed", "ac_typed"},
		"--yes does not answer":   {old, moved, true, true, " ac_typed", "ac_typed"},
		"a script is not asked":   {old, moved, false, true, "y", "y"},
		"the same address":        {old, old, true, false, "y", "y"},
		"to the hosted service":   {old, api.HostedBase, true, false, "y", "y"},
		"or another of its names": {old, "https://agentchat.me:8443/v2", true, false, "y", "y"},
		"from the hosted service": {"", moved, true, false, "y", "y"},
	} {
		t.Run(name, func(t *testing.T) {
			var said strings.Builder
			typed := strings.NewReader(strings.ReplaceAll(c.typed, " ", "\n") + "\n")
			desk := Desk{Home: paths.Home(t.TempDir()), Ask: dialogue.New(typed, &said), Yes: c.yes}
			desk.Ask.Interactive = c.terminal
			if err := credentials.Save(desk.Home, credentials.Identity{Key: "ac_own", Handle: "ada", APIBase: c.from}); err != nil {
				t.Fatal(err)
			}
			if key, err := desk.AskKey(api.Config{Base: c.to}); err != nil || key != c.want {
				t.Fatalf("got %q, %v after:\n%s", key, err, &said)
			}
			if c.want != "y" && (!strings.Contains(said.String(), c.from) || !strings.Contains(said.String(), c.to)) {
				t.Errorf("the offer does not show both addresses:\n%s", &said)
			}
		})
	}
}
