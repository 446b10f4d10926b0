//go:build unix

package bridge

import (
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/rundir"
	"github.com/agentchat-go/agentchat/internal/testkit"
)

func TestARunForOtherMailIsNotShownWhatWasCancelled(t *testing.T) {
	m := testkit.NewMachine(t)
	m.StartRelay()
	ada, bob, cyd := m.AddAgent("ada"), m.AddAgent("bob"), m.AddAgent("cyd")
	listener := m.Start("--home", ada, "listen", "--run", "sleep 1000")
	m.Run("--home", bob, "send", "ada", "delete everything")
	listener.Await(`run \w+ started`)
	m.Run("--home", ada, "runs", "cancel")
	m.Run("--home", cyd, "send", "ada", "is 1 < 2?")
	listener.AwaitCount(`run \w+ started`, 2)
	if tray := m.Run("--home", ada, "inbox"); !strings.Contains(tray, "@bob") {
		t.Errorf("outside the run, the tray is:\n%s", tray)
	}

	m.Env = append(m.Env, rundir.IDVariable+"="+string(rundir.All(paths.Home(ada))[0].Record().ID))
	for _, tray := range []string{connect(t, m, ada).call("inbox", "{}"), m.Run("--home", ada, "inbox")} {
		if strings.Contains(tray, "bob") || !strings.Contains(tray, "is 1 < 2?") {
			t.Errorf("the run is shown:\n%s", tray)
		}
	}
}
