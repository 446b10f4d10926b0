//go:build integration && linux

package desktop

import (
	_ "embed" // for the session script
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

//go:embed session.sh
var sessionScript []byte

// A Session is an ordinary user, logged in, with a real systemd user manager. It shares the test's
// files and network but has its own pids. There is no journal and no logind.
type Session struct {
	Home string // the user's HOME
	pid  string
}

// Systemd starts a session, whose manager has the NAME=value entries of env as well. It needs root.
func Systemd(t testing.TB, env ...string) *Session {
	t.Helper()
	// Not t.TempDir, whose parent only the test's own user may enter.
	home, err := os.MkdirTemp("", "session")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	script := filepath.Join(t.TempDir(), "session.sh")
	if err := os.WriteFile(script, sessionScript, 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("sh", script, home)
	cmd.Env = append(os.Environ(), "MANAGER_ENV="+strings.Join(env, " "))
	return &Session{Home: home, pid: hold(t, cmd)}
}

// Command returns a command that runs as the user, in Home, with a login's environment. To add a
// variable, run "env", "NAME=value", ....
func (s *Session) Command(name string, args ...string) *exec.Cmd {
	ns := "/proc/" + s.pid + "/ns/"
	return exec.Command("nsenter", append([]string{
		"--mount=" + ns + "mnt", "--pid=" + ns + "pid_for_children", "--cgroup=" + ns + "cgroup",
		"setpriv", "--reuid=4242", "--regid=4242", "--clear-groups",
		"env", "-i", "-C", s.Home, "HOME=" + s.Home, "USER=tester", "PATH=/usr/bin:/bin", "XDG_RUNTIME_DIR=/run/user/4242",
		name,
	}, args...)...)
}

// Copy puts a program where the user can run it, and returns its new path.
func (s *Session) Copy(t testing.TB, program string) string {
	t.Helper()
	path := filepath.Join(s.Home, filepath.Base(program))
	Output(t, exec.Command("install", "-m", "755", program, path))
	return path
}
