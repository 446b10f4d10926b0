//go:build unix

package bridge

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/internal/leaf/testkit"
)

// newShop returns a machine whose working directory is a checkout of the project "shop", and its members' homes. Ada is the admin.
func newShop(t *testing.T) (m *testkit.Machine, ada, bob string) {
	t.Parallel()
	m = testkit.NewMachine(t)
	m.StartRelay()
	ada, bob = m.AddAgent("ada"), m.AddAgent("bob")
	m.Write("shop/config/app.yml", "limit: 1\n")
	m.Dir = m.Path("shop")
	testkit.Git(t, m.Dir, "init")
	m.Run("--home", ada, "project", "init", "shop")
	m.Run("--home", ada, "project", "add", "bob")
	m.Run("--home", ada, "project", "set", "--protected", "config/**")
	m.Run("--home", bob, "project", "use", "shop")
	return m, ada, bob
}

func TestTheBridgeFindsTheProjectAndSpellsItsPaths(t *testing.T) {
	m, ada, bob := newShop(t)
	if err := os.Symlink("config", m.Path("link")); err != nil {
		t.Fatal(err)
	}
	first := connect(t, m, bob, "--confined")
	first.want("lock", `{"action":"acquire","paths":["`+m.Path("link/app.yml")+`"],"origin":{"session":"chosen"}}`, `"session": "process:`)
	first.want("lock", `{"action":"acquire","paths":["../x"]}`, "outside the checkout")
	first.want("lock", `{"action":"acquire","paths":"x"}`, "VALIDATION_ERROR")
	connect(t, m, bob).want("lock", `{"action":"acquire","paths":["./config/"]}`, "LOCKED")
	connect(t, m, ada, "--conversation=conv_1").want("lock", `{"action":"release","paths":["config"],"force":true}`, "FORBIDDEN")
	if said := m.Fail("--home", ada, "lock", "config"); !strings.Contains(said, "@bob holds config/app.yml") {
		t.Errorf("a shell was told: %s", said)
	}
	if err := first.session.Close(); err != nil {
		t.Fatal(err)
	}
	m.Run("--home", ada, "lock", "config")
}

func TestTheBridgeNamesAChangeAsTheCommandLineDoes(t *testing.T) {
	m, ada, bob := newShop(t)
	connect(t, m, bob, "--confined").want("approval", `{"action":"request","paths":["config"],"note":"first"}`, `"pending"`)
	connect(t, m, ada, "--conversation=conv_1").want("approval", `{"action":"approve","number":1}`, `"approved"`)
	wantGit(t, m.Dir, "count-objects", "0 objects, 0 kilobytes")
	testkit.Git(t, m.Dir, "add", ".")
	m.Run("--home", bob, "approval", "use")
	m.Dir = m.Path("config")
	connect(t, m, bob, "--confined").want("approval", `{"action":"request","paths":[".."],"note":"x"}`, "only changes in its work folder")
}

func TestARunPaysForProjectToolsOnlyIfItHasAProject(t *testing.T) {
	m, ada, _ := newShop(t)
	m.Dir = m.Path("..")
	for home, want := range map[string]bool{ada: true, m.AddAgent("eve"): false} {
		if tools := connect(t, m, home, "--confined", "--run=1").tools(); slices.Contains(tools, "ticket") != want {
			t.Errorf("%s is offered %v", home, tools)
		}
	}
}
