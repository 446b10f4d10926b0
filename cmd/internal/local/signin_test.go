package local

import (
	"log/slog"
	"testing"

	"github.com/zalando/go-keyring"

	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/relay"
)

func TestANewKeyGoesWhereTheLastOneWas(t *testing.T) {
	t.Setenv("DBUS_SESSION_BUS_ADDRESS", "unused")
	t.Setenv("AGENTCHAT_LOCK_DIR", t.TempDir())
	keyring.MockInit()
	data := t.TempDir()
	server, err := relay.Start(t.Context(), relay.Config{DataDir: data, Addr: "127.0.0.1:0", Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	for _, inKeyring := range []bool{false, true} {
		home := paths.Home(t.TempDir())
		if err := credentials.Save(home, credentials.Identity{Key: "ac_old", Handle: "ada", InKeyring: inKeyring}); err != nil {
			t.Fatal(err)
		}
		if _, err := SignIn(home, data, "ada", "ac_new"); err != nil {
			t.Fatal(err)
		}
		want := credentials.Identity{Key: "ac_new", Handle: "ada", APIBase: server.URL(), InKeyring: inKeyring}
		if got, err := credentials.Load(home); got != want {
			t.Errorf("got %+v, %v", got, err)
		}
	}
}
