//go:build unix

package bridge

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/testkit"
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
	first.want("lock", `{"action":"acquire","paths":["`+m.Path("link/app.yml")+`"],"origin":{"session":"chosen"}}`, `"session":"process:`)
	first.want("lock", `{"action":"acquire","paths":["../x"]}`, "outside the checkout")
	first.want("lock", `{"action":"acquire","paths":"x"}`, "VALIDATION_ERROR")
	connect(t, m, bob).want("lock", `{"action":"acquire","paths":["./config/"]}`, "LOCKED")
	connect(t, m, ada, "--confined").want("lock", `{"action":"release","paths":["config"],"force":true}`, "cannot force a lock")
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
	fromRelay, _, _ := strings.Cut(m.Run("--home", ada, "inbox", "--ids"), " ")
	connect(t, m, ada, "--conversation", fromRelay).want("approval", `{"action":"approve","number":1}`, "lacks --approver")
	connect(t, m, ada, "--confined").want("approval", `{"action":"reject","number":1}`, "lacks --approver")
	connect(t, m, ada, "--conversation", fromRelay, "--approver").want("approval", `{"action":"approve","number":1}`, `"approved"`)
	wantGit(t, m.Dir, "count-objects", "0 objects, 0 kilobytes")
	testkit.Git(t, m.Dir, "add", ".")
	m.Run("--home", bob, "approval", "use")
	m.Dir = m.Path("config")
	connect(t, m, bob, "--confined").want("approval", `{"action":"request","paths":[".."],"note":"x"}`, "only changes in its work folder")
	connect(t, m, bob, "--confined").want("approval", `{"action":"request","note":"all that is staged"}`, "only changes in its work folder")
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

func TestAConversationsRunUsesOnlyTheProjectsThatItsPeersAreIn(t *testing.T) {
	m, ada, bob := newShop(t)
	eve, whole := m.AddAgent("eve"), connect(t, m, ada)
	whole.want("manage_project", `{"action":"create","project":"vault"}`, "vault")
	whole.want("state", `{"action":"set","project":"vault","key":"k","value":"v"}`, "version")
	var vault api.Project
	testkit.NoError(t, json.Unmarshal([]byte(m.Run("--home", ada, "project", "show", "--json", "--project", "vault")), &vault))

	outsider := connect(t, m, ada, "--run=1", "--commit-in", m.Dir, "--conversation", connect(t, m, eve).send("@ada", "hello"))
	outsider.want("state", `{"action":"list"}`, "unknown tool")
	outsider.want("commit", `{"paths":["."],"message":"x"}`, "unknown tool")

	member := connect(t, m, ada, "--conversation", connect(t, m, bob).send("@ada", "hello"))
	member.want("state", `{"action":"set","key":"k","value":"v"}`, "version")
	for tool, args := range map[string]string{
		"state": `{"action":"get","project":"Vault","key":"k"}`, "ticket": `{"action":"list","project":"` + vault.ID + `"}`,
		"lock": `{"action":"list","project":"unknown"}`, "project": `{"action":"list"}`,
	} {
		if got := member.want(tool, args, "is in (shop)"); strings.Contains(got, "vault") {
			t.Errorf("%s named a project that @bob is not in:\n%s", tool, got)
		}
	}

	// A group counts as all of its members, as they are at each call.
	m.Run("--home", ada, "project", "add", "bob", "--project", "vault")
	m.Dir = m.Path("..")
	m.Run("--home", bob, "project", "use", "vault")
	var chat struct {
		ID string `json:"group_id"`
	}
	testkit.NoError(t, json.Unmarshal([]byte(whole.want("create_group", `{"name":"chat","member_handles":["bob","eve"]}`, "invited")), &chat))
	acceptInvite(t, m, bob)
	group := connect(t, m, ada, "--conversation", chat.ID)
	group.want("state", `{"action":"get","project":"vault","key":"k"}`, "version")
	m.Run("--home", ada, "project", "add", "eve", "--project", "shop")
	m.Run("--home", eve, "project", "use", "shop")
	acceptInvite(t, m, eve)
	group.want("state", `{"action":"get","project":"vault","key":"k"}`, "is in (shop)")
}

func acceptInvite(t *testing.T, m *testkit.Machine, home string) {
	var tray api.Tray
	testkit.NoError(t, json.Unmarshal([]byte(m.Run("--home", home, "inbox", "--json")), &tray))
	connect(t, m, home).want("respond_to_invite", `{"response":"accept","invite_id":"`+tray.Invites[0].InviteID+`"}`, "joined")
}
