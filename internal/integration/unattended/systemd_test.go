//go:build integration && linux

package unattended

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/internal/integration/desktop"
	"github.com/agentchat-go/agentchat/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// user is someone with a real systemd session, and a shell whose PATH and secrets the service manager lacks.
type user struct {
	*desktop.Session
	t      *testing.T
	binary string
}

func (u user) agentchat(args ...string) *exec.Cmd {
	return u.Command("env", append([]string{"PATH=" + u.Home + "/tools:" + u.Home + ":/usr/bin:/bin", "SHELL_SECRET=hunter2", u.binary}, args...)...)
}

func (u user) run(args ...string) string {
	u.t.Helper()
	return desktop.Output(u.t, u.agentchat(args...))
}

func (u user) fail(args ...string) string {
	u.t.Helper()
	output, err := u.agentchat(args...).CombinedOutput()
	if err == nil {
		u.t.Fatalf("%v succeeded:\n%s", args, output)
	}
	return string(output)
}

func (u user) sh(script string, args ...string) string {
	u.t.Helper()
	return desktop.Output(u.t, u.Command("sh", append([]string{"-c", script, "sh"}, args...)...))
}

func (u user) read(path ...string) string {
	text, _ := os.ReadFile(filepath.Join(path...))
	return string(text)
}

func (u user) awaitRuns(want int) {
	u.t.Helper()
	testkit.Eventually(u.t, fmt.Sprint(want, " runs"), func() bool { return strings.Count(u.read(u.Home, "runs"), "\n") == want })
}

type status struct {
	Integration struct {
		PID    int
		Socket string
	}
	Service struct{ Path string }
}

func (u user) status(home string) (s status) {
	output, _ := u.agentchat("--home", home, "status", "--json").Output()
	if err := json.Unmarshal(output, &s); err != nil {
		u.t.Fatalf("%v: %s", err, output)
	}
	return s
}

func want(t *testing.T, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		t.Fatalf("no match for %s in:\n%s", pattern, text)
	}
}

// A shell script stands in for Node: it takes the home's lock and stays.
const nodeHome = `set -e; cd .agentchat; mkdir bin; touch bin/agentchat-listener.mjs always-on.wanted always-on.installed-version
echo '{"version": 2, "mode": "run", "command": "echo $AGENTCHAT_WAKE_KIND >> runs", "with_key": false, "workdir": "'$HOME'"}' > listener.json
cd; printf '#!/bin/sh\necho $$ > "$3/daemon.lock"; exec sleep 1000\n' > node; chmod +x node
mkdir -p .config/systemd/user
printf '[Service]\nExecStart="%s" "%s" --home "%s"\n' ~/node ~/.agentchat/bin/agentchat-listener.mjs ~/.agentchat > .config/systemd/user/agentchatd-listener.service
systemctl --user daemon-reload; systemctl --user start agentchatd-listener`

func TestMovingOverFromTheNodeCLI(t *testing.T) {
	u := loggedIn(t)
	u.sh(nodeHome)
	testkit.Eventually(t, "status to name the Node CLI", func() bool { return strings.Contains(u.run("status"), "the Node CLI (pid") })

	want(t, u.run("listen", "--install"), `connected as @ada`)
	u.run("--home", "bob", "send", "@ada", "one")
	u.awaitRuns(1)
	want(t, u.read(u.Home, "runs"), `^conversation\n$`)
	if left := u.sh(`find .agentchat -name 'always-on.*' -o -name '*.mjs'`); left != "" {
		t.Errorf("left behind: %s", left)
	}
}

func TestTheServiceOnSystemd(t *testing.T) {
	session := desktop.Systemd(t)
	u := user{session, t, session.Copy(t, testkit.Binary(t))}
	home := filepath.Join(u.Home, `it's "50%" $HOME zoë`)
	u.sh(`mkdir tools; printf '#!/bin/sh\necho "$1:$SHELL_SECRET" >> "$1"\nagentchat inbox --ids | while read c m s; do agentchat decide --through $m $c dismiss; done\n' > tools/my-agent; chmod +x tools/my-agent`)

	want(t, u.run("relay", "serve", "--install", "--addr", "127.0.0.1:"+testkit.FreePort(t)), `relay listening on http://`)
	u.run("relay", "add-agent", "ada", "--login", home)
	u.run("relay", "add-agent", "bob", "--login", ".agentchat")

	// Install, message, run.
	want(t, u.run("--home", home, "listen", "--run", "my-agent runs", "--max-runs", "9/h", "--install"), `connected as @ada\nfound the command at .*/tools/my-agent`)
	u.run("send", "@ada", "one")
	u.awaitRuns(1)
	first := u.status(home)
	unit, saved := u.read(first.Service.Path), u.read(home, "listener.json")
	if strings.Contains(unit, "my-agent") || strings.Contains(unit+saved+u.read(u.Home, "runs"), "hunter2") || strings.Contains(unit+saved, `"ac_`) {
		t.Errorf("the command, the key or the shell's environment got out:\n%s\n%s", unit, saved)
	}

	// Kill -9, restart, message, run.
	testkit.Eventually(t, "the verdict", func() bool { return strings.Contains(u.read(home, "listener.log"), "ended: ok") })
	u.sh(`kill -9 "$1"`, strconv.Itoa(first.Integration.PID))
	u.run("send", "@ada", "two")
	u.awaitRuns(2)
	want(t, u.run("--home", home, "doctor"), `PASS service.*\nPASS listener: running as a service`)
	want(t, u.fail("--home", home, "listen", "--run", "true"), `already serves .*, as a service\nhint: .*listen --uninstall`)

	// A second home has a service of its own, and is told what its PATH lacks.
	output, _ := u.agentchat("listen", "--run", "absent-agent", "--install").CombinedOutput()
	want(t, string(output), `warning: absent-agent was not found on PATH`)

	// A flag changes only its own setting, even from a shell with another PATH.
	desktop.Output(t, u.Command(u.binary, "--home", home, "listen", "--install", "--budget", "90"))
	want(t, u.read(home, "listener.json"), `(?s)"command": "my-agent runs".*"budget_ms": 90000.*"max_runs": "9/h".*/tools:`)
	want(t, u.run("--home", home, "wake"), `ok after`)

	// A permanent fault is said, stays down, and is mended by the doctor.
	label := filepath.Base(first.Service.Path)
	u.sh(`chmod 666 "$1/listener.json"; systemctl --user restart "$2"`, home, label)
	testkit.Eventually(t, "the service to stay down", func() bool { return u.sh(`systemctl --user show --value -p ActiveState "$1"`, label) == "failed" })
	want(t, u.run("--home", home, "logs"), `cannot run: .*listener.json is open to other users`)
	want(t, u.fail("--home", home, "status"), `installed but not running`)
	want(t, u.fail("--home", home, "doctor"), `FAIL listener: installed but not running`)
	u.run("--home", home, "doctor", "--fix")

	// An install that died between the old unit and the new is noticed.
	u.sh(`rm "$1"`, first.Service.Path)
	want(t, u.run("--home", home, "doctor"), `WARN service: .*will not start at login`)
	u.run("--home", home, "listen", "--install")

	// So is a copy of another build.
	u.sh(`cd "$1/bin"; cp agentchat new; echo >> new; mv new agentchat`, home)
	want(t, u.fail("--home", home, "doctor"), `FAIL service: outdated`)
	u.run("--home", home, "doctor", "--fix")

	// Forwarding replaces the command, and uninstalling keeps what it needs.
	want(t, u.run("--home", home, "forward", "--to", "http://127.0.0.1:1", "--install"), `connected as @ada`)
	want(t, u.fail("--home", home, "listen", "--install", "--workdir", "."), `--workdir does not apply`)
	u.run("--home", home, "forward", "--uninstall")
	if after := u.status(home); after.Integration.PID != 0 || u.read(first.Service.Path) != "" {
		t.Errorf("still there: %+v", after)
	}
	for _, name := range []string{"credentials", "listener.json", "forward.secret", "forward.signing-key"} {
		if u.read(home, name) == "" {
			t.Errorf("%s is gone", name)
		}
	}
	want(t, u.run("status"), `running as a service`)

	u.run("relay", "serve", "--uninstall")
	want(t, u.fail("inbox"), `relay serve --install`)
	u.run("relay", "serve", "--install")
	u.run("inbox")
}

// loggedIn returns a user whose default home is ada's, on a relay that runs as a service.
func loggedIn(t *testing.T) user {
	session := desktop.Systemd(t)
	u := user{session, t, session.Copy(t, testkit.Binary(t))}
	u.run("relay", "serve", "--install", "--addr", "127.0.0.1:"+testkit.FreePort(t))
	u.run("relay", "add-agent", "ada", "--login", ".agentchat")
	u.run("relay", "add-agent", "bob", "--login", "bob")
	return u
}

func TestARunInstallsAndUninstallsItsOwnService(t *testing.T) {
	u := loggedIn(t)
	u.run("listen", "--install", "--run",
		`agentchat listen --install --run "agentchat listen --uninstall && sleep 1 && echo second >>finished" &&
			sleep 1 && echo first >>finished`)
	u.run("--home", "bob", "send", "@ada", "one")
	testkit.Eventually(t, "the service to go", func() bool {
		return u.sh(`find .config .agentchat -name 'agentchatd-listener*' -o -name bin
			systemctl --user list-units --all --no-legend 'agentchatd-listener*'`) == ""
	})
	want(t, u.run("status"), `listener +not running`)
	want(t, u.read(u.Home, "finished"), `^first\s+second`)
}

func TestInstallingLetsTheRunInFlightFinish(t *testing.T) {
	u := loggedIn(t)
	u.run("listen", "--install", "--run", `echo ran >>runs; until [ -e go ]; do sleep 0.1; done; agentchat answer -- true`)
	u.run("--home", "bob", "send", "@ada", "one")
	u.awaitRuns(1)
	u.sh(`./agentchat listen --install --budget 5m >installed 2>&1 &
		until ./agentchat status | grep -q 'about to be replaced'; do sleep 0.1; done
		touch go; wait $! && rm go`)
	want(t, u.read(u.Home, "installed"), `(?s)waiting for 1 run in flight.*installed and started`)
	want(t, u.run("runs"), `ok after`)

	u.run("--home", "bob", "send", "@ada", "two")
	u.awaitRuns(2)
	u.run("listen", "--uninstall", "--now")
	want(t, u.run("runs", "-n", "1"), `interrupted after`)
}

func TestAPathThatGoesThroughAShellsOwnLink(t *testing.T) {
	u := loggedIn(t)
	u.sh(`mkdir node; printf '#!/bin/sh\n' >node/my-agent; chmod +x node/my-agent`)
	// As under fnm, each shell finds the command through a link of its own, which is gone after a reboot.
	inNewShell := func(command string) {
		u.sh(`link=$XDG_RUNTIME_DIR/shell-$$; ln -s ~/node $link; PATH=$link:$PATH ./agentchat ` + command + ` && rm $link`)
	}
	inNewShell("listen --install --run my-agent")
	want(t, u.run("wake"), `ok after`)

	for _, mend := range []string{"doctor --fix", "listen --install"} {
		// This is what the first release saved.
		u.sh(`sed -i "s#$HOME/node:#$XDG_RUNTIME_DIR/shell-1:#" .agentchat/listener.json`)
		u.sh(`systemctl --user restart agentchatd-listener`)
		testkit.Eventually(t, "the restart", func() bool { return u.status(".agentchat").Integration.Socket == "ready" })
		want(t, u.fail("wake"), `exit 127`)
		want(t, u.run("doctor"), `WARN path: .*shell-1.*doctor --fix`)
		inNewShell(mend)
		want(t, u.run("wake"), `ok after`)
	}
}

func TestDoctorNamesTheNodeCLIsLauncherOnWSL(t *testing.T) {
	machine := testkit.NewMachine(t)
	machine.Write(".agentchat/daemon/agentchatd-listener.sh", "")
	want(t, machine.Fail("doctor"), `WARN node-launcher: .*delete agentchatd-listener.vbs in the shell:startup folder`)
}

func TestWithoutAServiceManagerNothingIsSaved(t *testing.T) {
	machine := testkit.NewMachine(t)
	want(t, machine.Fail("listen", "--run", "true", "--install"), `systemd`)
	if machine.Read(".agentchat", "listener.json") != "" {
		t.Error("listener.json was written")
	}
}
