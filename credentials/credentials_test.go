package credentials

import (
	"errors"
	"os"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/zalando/go-keyring"

	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

func homeWith(t *testing.T, name, content string) paths.Home {
	home := paths.Home(t.TempDir())
	if err := os.WriteFile(home.File(name), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return home
}

func TestTheNodeCLIsFilesOpenAsTheyAre(t *testing.T) {
	home := homeWith(t, "credentials", "\uFEFF{\r\n\"api_key\": \"ac_key \",\r\n\"handle\": \"ada\", \"created_at\": \"x\", \"added\": []}\r\n")
	if got, err := Load(home); err != nil || got != (Identity{Key: "ac_key", Handle: "ada"}) {
		t.Errorf("got %+v, %v", got, err)
	}
	for content, want := range map[string]Pending{
		`{"kind":"recover","flow":{"version":1,"pending_id":"pnd_1"},"received_at":"x","email":"e"}`: {Kind: Recover, ID: "pnd_1", Email: "e"},
		`{"pending_id":"pnd_2","email":"e","created_at":"x","handle":"ada"}`:                         {Kind: Register, ID: "pnd_2", Email: "e", Handle: "ada"},
	} {
		if got, err := LoadPending(homeWith(t, "pending.json", content)); err != nil || *got != want {
			t.Errorf("%s: got %+v, %v", content, got, err)
		}
	}
}

func TestAKeyThatLeavesTheFileLeavesTheNodeCLIsPresetsToo(t *testing.T) {
	t.Setenv("DBUS_SESSION_BUS_ADDRESS", "unused")
	keyring.MockInit()
	for name, c := range map[string]struct {
		change func(paths.Home) error
		stays  bool
	}{
		"logout":      {change: Remove},
		"keyring":     {change: func(home paths.Home) error { return Save(home, Identity{Key: "ac_key", InKeyring: true}) }},
		"another key": {change: func(home paths.Home) error { return Save(home, Identity{Key: "ac_other"}) }},
		"same key":    {change: func(home paths.Home) error { return Save(home, Identity{Key: "ac_key"}) }, stays: true},
	} {
		home := homeWith(t, "credentials", `{"api_key": "ac_key", "handle": "ada"}`)
		copied, other := home.File("presets/claude-code/mcp.json"), home.File("presets/notes")
		if err := errors.Join(safefile.Write(copied, []byte("Bearer ac_key")), safefile.Write(other, nil), c.change(home)); err != nil {
			t.Fatal(err)
		}
		if _, err := os.Stat(copied); (err == nil) != c.stays {
			t.Errorf("%s: the copy: %v", name, err)
		}
		if _, err := os.Stat(other); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestADamagedFileIsNotSignedOut(t *testing.T) {
	for _, content := range []string{"", "null", "{}", `{"api_key":"two words"}`} {
		if _, err := Load(homeWith(t, "credentials", content)); err == nil || errors.Is(err, ErrSignedOut) || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("%q: got %v", content, err)
		}
	}
}

func TestAKeyThatIsReplacedLeavesTheKeyring(t *testing.T) {
	t.Setenv("DBUS_SESSION_BUS_ADDRESS", "unused")
	keyring.MockInit()
	home := paths.Home(t.TempDir())
	if err := Save(home, Identity{Key: "ac_old", Handle: "ada", InKeyring: true}); err != nil {
		t.Fatal(err)
	}
	old, _ := read(home)
	if got, err := Load(home); err != nil || got.Key != "ac_old" || old.APIKey != "" {
		t.Fatalf("got %+v, %v from %+v", got, err, old)
	}
	if err := Save(home, Identity{Key: "ac_new", Handle: "ada"}); err != nil {
		t.Fatal(err)
	}
	if _, err := keyring.Get(keyringService, old.KeyringEntry); !errors.Is(err, keyring.ErrNotFound) {
		t.Errorf("the old entry gave %v", err)
	}
}

func TestAKeyringThatHangsTimesOutAndIsNotAskedAgainMeanwhile(t *testing.T) {
	t.Setenv("DBUS_SESSION_BUS_ADDRESS", "unused")
	synctest.Test(t, func(t *testing.T) {
		unlock, calls := make(chan struct{}), 0
		call := func() (string, error) { calls++; <-unlock; return "ac_key", nil }
		for range 3 {
			if _, err := withKeyring(call); !errors.Is(err, ErrKeyringUnavailable) {
				t.Errorf("got %v", err)
			}
		}
		close(unlock)
		synctest.Wait()
		if key, err := withKeyring(call); key != "ac_key" || calls != 2 {
			t.Errorf("got %q, %v after %d calls", key, err, calls)
		}
	})
}
