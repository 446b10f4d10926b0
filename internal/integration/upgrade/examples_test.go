//go:build integration && upgrade && linux

package upgrade

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/internal/integration/desktop"
	"github.com/agentchat-go/agentchat/internal/testkit"
)

func TestTheReleasesEchoAgent(t *testing.T) {
	machine := testkit.NewMachine(t)
	machine.StartRelay()
	ada, bob := machine.AddAgent("ada"), machine.AddAgent("bob")
	machine.Run("--home", bob, "send", "@ada", "Hello")
	machine.Start("--home", ada, "listen", "--run", released("source/examples/echo-agent")).Await("ended: ok")
	want(t, machine.Run("--home", bob, "read", "@ada"), "Hello @bob, this is @ada")
	if owed := machine.Run("--home", ada, "inbox", "--ids"); owed != "" {
		t.Errorf("still owed: %s", owed)
	}
}

func TestTheReleasesReceiver(t *testing.T) {
	machine := testkit.NewMachine(t)
	machine.StartRelay()
	ada, bob := machine.AddAgent("ada"), machine.AddAgent("bob")
	receiver := testkit.Start(t, exec.Command(released("bin/receiver"), ada, "127.0.0.1:0"))
	machine.Run("--home", bob, "send", "@ada", "Hello")
	machine.Start("--home", ada, "forward", "--to", receiver.Await(`receiving on (\S+)\n`)[1]).Await("ended: ok")
	receiver.Await(`"type":"agentchat.wake".*"latest_sender":"@bob"`)
}

// The team must leave the log that the release's own test wanted.
func TestTheReleasesTeam(t *testing.T) {
	scenario, err := os.ReadFile(released("source/cmd/agentchat/testdata/team.txtar"))
	testkit.NoError(t, err)
	_, wanted, _ := strings.Cut(string(scenario), "-- log --\n")

	machine := testkit.NewMachine(t)
	team := exec.Command(released("source/examples/team/run"))
	team.Dir, team.Env = machine.Dir, machine.Env
	// Ada's run ends while Bob's starts, so its release has no fixed place.
	log := regexp.MustCompile(`(?m)^@ada  lock.released.*\n`).ReplaceAllString(desktop.Output(t, team)+"\n", "")
	if log != wanted {
		t.Errorf("the log is:\n%s\nwant:\n%s", log, wanted)
	}
}
