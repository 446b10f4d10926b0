//go:build integration && linux

package unattended

import (
	"os"
	"os/exec"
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
	write := func(path, text string) {
		if err := os.WriteFile(wine.HostPath(path), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	// ping stands for a program that takes long, and is easy to find among the processes.
	const slowTree = `start /b ping -n 600 127.0.0.1 >nul & ping -n 600 127.0.0.1 >nul`
	processes := func(name string) int {
		return strings.Count(strings.ReplaceAll(wine.Output(t, "wmic", "process", "get", "Caption"), "\x00", ""), name)
	}
	pings := func() int { return processes("ping.exe") }

	// The named pipe that stands in for a socket.
	want(t, wine.Output(t, wine.BuildTest(t, "github.com/agentchat-go/agentchat/internal/localhttp"), "-test.timeout=1m"), `^PASS`)

	// A run, and the lock.
	listener := listen("--run", `echo %AGENTCHAT_HANDLE% "a & b"> run.txt & exit 7`)
	listener.Await("nothing owed")
	send()
	listener.Await(`ended: failed .*\(exit 7\)`)
	want(t, read("run.txt"), `^@ada "a & b"`)
	want(t, wine.Output(t, exe, "--home", home, "status"), `socket +ready`)
	woken, _ := wine.Command(exe, "--home", home, "wake").CombinedOutput()
	want(t, string(woken), `\(exit 7\), woken by its owner`)
	second := listen("--run", "exit 0")
	second.Await("another listener .* already serves")
	_ = listener.Kill()

	// A session's hooks reach its companion. A copy of the shell stands for the host, since a hook looks past shells.
	desktop.Output(t, exec.Command("cp", exe, wine.HostPath(`C:\agentchat.exe`)))
	desktop.Output(t, exec.Command("cp", wine.HostPath(`C:\windows\system32\cmd.exe`), wine.HostPath(`C:\host.exe`)))
	machine.Run("relay", "add-agent", "eve", "--login", wine.HostPath(`C:\eve`))
	machine.Run("--home", bob, "send", "@eve", "hello")
	for _, event := range []string{"SessionStart", "Stop", "SessionEnd"} {
		write(`C:\`+event, `{"session_id":"s1","hook_event_name":"`+event+`"}`)
	}
	write(`C:\session.cmd`, strings.Join([]string{
		`@set AGENTCHAT_HOME=C:\eve`,
		`@set CLAUDE_CODE_ENTRYPOINT=cli`,
		`@C:\agentchat hooks run claude-code --trust bob <C:\SessionStart`,
		`@C:\agentchat hooks run claude-code --trust bob <C:\Stop`,
		`@C:\agentchat hooks status`,
		`@C:\agentchat hooks run claude-code <C:\SessionEnd`,
	}, "\r\n"))
	want(t, wine.Output(t, `C:\host.exe`, "/c", `C:\session.cmd`), `(?s)You are @eve.*mail is still owed.*, serves the mail`)
	testkit.Eventually(t, "the companion to end", func() bool { return processes("agentchat.exe") == 0 })

	// The budget, and the listener's death, each end the whole tree.
	listener = listen("--run", slowTree, "--budget", "3")
	listener.Await("ended: timed out")
	testkit.Eventually(t, "the tree to end", func() bool { return pings() == 0 })
	_ = listener.Kill()
	listener = listen("--run", slowTree)
	testkit.Eventually(t, "the tree to start", func() bool { return pings() == 2 })
	_ = listener.Kill()
	testkit.Eventually(t, "the tree to end", func() bool { return pings() == 0 })

	// The launcher starts the service, and starts it again.
	runs := func(n int) {
		testkit.Eventually(t, "the service's runs", func() bool { return strings.Count(read("service.txt"), "ran") == n })
	}
	const command = "echo ran>> service.txt & if exist own.cmd own.cmd"
	installed := wine.Output(t, exe, "--home", home, "listen", "--workdir", home, "--run", command, "--install")
	want(t, installed, "connected as @ada")
	runs(1)
	wine.Output(t, "taskkill", "/f", "/pid", regexp.MustCompile(`pid (\d+)`).FindStringSubmatch(installed)[1])
	runs(2)
	want(t, wine.Output(t, exe, "--home", home, "doctor"), `PASS listener: running as a service`)

	// A run cannot restart its service at once, which it would only stop. It can have it removed when it ends.
	const own = `C:\agentchat listen --install --now 2>refusal.txt & C:\agentchat listen --uninstall`
	write(home+`\own.cmd`, own)
	send()
	testkit.Eventually(t, "the service to go", func() bool { return processes("agentchat.exe") == 0 })
	want(t, read("refusal.txt"), "leave out --now")
	want(t, wine.Output(t, exe, "--home", home, "status", "--json"), `"installed": false`)
}
