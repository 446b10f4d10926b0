package bridge

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/internal/testkit"
)

func TestAnOpenHostMissesNothingAfterTheRelayIsRestored(t *testing.T) {
	t.Parallel()
	m := testkit.NewMachine(t)
	relay, address := m.StartRelay()
	ada, bob := m.AddAgent("ada"), connect(t, m, m.AddAgent("bob"))
	chat := bob.send("@ada", "kept")
	testkit.NoError(t, os.Mkdir(m.Path("restored"), 0o700))
	m.Run("relay", "backup", m.Path("restored", "relay.db"))
	bob.send("@ada", "lost")
	h := runFor(t, m, ada, chat)
	h.read("{}")

	testkit.NoError(t, relay.Kill())
	m.StartRelay("--data", m.Path("restored"), "--addr", strings.TrimPrefix(address, "http://"))
	bob.send("@ada", "takes the lost one's number")
	bob.send("@ada", "next")
	if p, _ := h.read("{}"); !slices.Equal(unreadOf(p), []string{"kept", "takes the lost one's number", "next"}) {
		t.Errorf("it was shown %q", unreadOf(p))
	}
}
