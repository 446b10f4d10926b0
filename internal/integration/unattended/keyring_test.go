//go:build integration && linux

package unattended

import (
	"slices"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/internal/integration/desktop"
	"github.com/agentchat-go/agentchat/internal/testkit"
)

func TestTheKeyInARealKeyring(t *testing.T) {
	machine := testkit.NewMachine(t)
	_, url := machine.StartRelay()
	key := machine.Run("relay", "add-agent", "ada")
	bob := machine.AddAgent("bob")
	away := *machine
	away.Env = append(slices.Clone(machine.Env), "DBUS_SESSION_BUS_ADDRESS=unix:path="+machine.Path("no-bus"))
	machine.Env = append(machine.Env, desktop.SecretService(t))

	login := func(m *testkit.Machine, flags ...string) string {
		cmd := m.Command(append([]string{"login", "--api-base", url, "--api-key", "-"}, flags...)...)
		cmd.Stdin = strings.NewReader(key)
		output, _ := cmd.CombinedOutput()
		return string(output)
	}
	want(t, login(&away, "--keyring"), "the keyring is not available")
	// With no home given, status would be the relay's owner's.
	want(t, machine.Run("--home", machine.Path(".agentchat"), "status"), "not signed in")

	// A key that is in the file moves to the keyring.
	login(machine)
	machine.Run("login", "--keyring")
	stored := machine.Read(".agentchat", "credentials")
	if strings.Contains(stored, key) {
		t.Fatal("the key is still in the file")
	}
	listener := machine.Start("listen", "--run", "agentchat inbox")
	machine.Run("--home", bob, "send", "@ada", "hello")
	listener.Await("ended: ok")

	// Out of reach is not signed out.
	want(t, away.Fail("status", "--json"), `(?s)"configured": true.*"key_source": "keyring".*"kind": "keyring_unavailable"`)
	want(t, away.Fail("logout", "--yes"), "try again")
	if machine.Read(".agentchat", "credentials") != stored {
		t.Fatal("the credentials changed")
	}

	machine.Run("logout", "--yes")
	machine.Write(".agentchat/credentials", stored)
	want(t, machine.Fail("inbox"), "this keyring does not hold the key")
}
