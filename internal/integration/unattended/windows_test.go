//go:build integration && linux

package unattended

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/internal/integration/desktop"
	"github.com/agentchat-go/agentchat/internal/testkit"
)

func TestTheWindowsBuildUnderWine(t *testing.T) {
	machine, wine := testkit.NewMachine(t), desktop.Wine(t)
	machine.StartRelay()
	exe := wine.Build(t, "github.com/agentchat-go/agentchat/cmd/agentchat")
	const home = `C:\zoë's 50% home`
	machine.Run("relay", "add-agent", "ada", "--login", wine.HostPath(home))
	bob := machine.AddAgent("bob")
	send := func() { machine.Run("--home", bob, "send", "@ada", "hello") }
	listen := func(args ...string) *testkit.Process {
		return testkit.Start(t, wine.Command(exe, append([]string{"--home", home, "listen", "--workdir", home}, args...)...))
	}
	read := func(name string) string {
		text, _ := os.ReadFile(wine.HostPath(home + `\` + name))
		return string(text)
	}
	// ping stands for a program that takes long, and is easy to find among the processes.
	const slowTree = `start /b ping -n 600 127.0.0.1 >nul & ping -n 600 127.0.0.1 >nul`
	pings := func() int {
		return strings.Count(strings.ReplaceAll(wine.Output(t, "wmic", "process", "get", "Caption"), "\x00", ""), "ping.exe")
	}
	kill := func(listener *testkit.Process) {
		_ = listener.Kill()
		listener.ExitCode()
	}

	// A run, and the lock.
	listener := listen("--run", `echo %AGENTCHAT_HANDLE% "a & b"> run.txt & exit 7`)
	listener.Await("nothing owed")
	send()
	listener.Await(`ended: failed .*\(exit 7\)`)
	want(t, read("run.txt"), `^@ada "a & b"`)
	second := listen("--run", "exit 0")
	second.Await("another listener .* already serves")
	kill(listener)

	// The budget, and the listener's death, each end the whole tree.
	listener = listen("--run", slowTree, "--budget", "3")
	listener.Await("ended: timed out")
	testkit.Eventually(t, "the tree to end", func() bool { return pings() == 0 })
	kill(listener)
	listener = listen("--run", slowTree)
	testkit.Eventually(t, "the tree to start", func() bool { return pings() == 2 })
	kill(listener)
	testkit.Eventually(t, "the tree to end", func() bool { return pings() == 0 })

	// The launcher starts the service, and starts it again.
	runs := func(n int) {
		testkit.Eventually(t, "the service's runs", func() bool { return strings.Count(read("service.txt"), "ran") == n })
	}
	installed := wine.Output(t, exe, "--home", home, "listen", "--workdir", home, "--run", "echo ran>> service.txt", "--install")
	want(t, installed, "connected as @ada")
	runs(1)
	wine.Output(t, "taskkill", "/f", "/pid", regexp.MustCompile(`pid (\d+)`).FindStringSubmatch(installed)[1])
	runs(2)
	want(t, wine.Output(t, exe, "--home", home, "doctor"), `PASS listener: running as a service`)
	wine.Output(t, exe, "--home", home, "listen", "--uninstall")
	want(t, wine.Output(t, exe, "--home", home, "status"), `listener +not running`)
}
