//go:build unix

package bridge

import (
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/internal/testkit"
)

func TestACommandsBridgeIsLimitedInTheInvitesRun(t *testing.T) {
	m := testkit.NewMachine(t)
	m.StartRelay()
	ada := m.AddAgent("ada")
	connect(t, m, m.AddAgent("bob")).want("create_group", `{"name":"g","member_handles":["@ada"]}`, "invited")
	m.Start("--home", ada, "listen", "--per-conversation", "--run", "env | grep ^AGENTCHAT_ >env").AwaitCount(`run \w+ ended`, 1)
	m.Env = append(m.Env, strings.Fields(m.Read("env"))...)
	if tools := strings.Join(connect(t, m, ada).tools(), " "); tools != "inbox list_group_invites respond_to_invite" {
		t.Errorf("it offers %s", tools)
	}
}
