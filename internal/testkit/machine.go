package testkit

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// Machine is an empty user account on which to run the real binary. Nothing of the tester's own reaches it but PATH.
type Machine struct {
	Dir string // the user's home folder, and the working directory
	Env []string
	t   testing.TB
}

// NewMachine returns a machine that has agentchat on its PATH.
func NewMachine(t testing.TB) *Machine {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return &Machine{Dir: dir, t: t, Env: []string{
		"HOME=" + dir, "USERPROFILE=" + dir,
		"PATH=" + filepath.Dir(Binary(t)) + string(os.PathListSeparator) + os.Getenv("PATH"),
	}}
}

// Path returns the path of a file on the machine.
func (m *Machine) Path(name ...string) string { return filepath.Join(m.Dir, filepath.Join(name...)) }

// Read returns a file's content, or "" if there is none.
func (m *Machine) Read(name ...string) string {
	text, _ := os.ReadFile(m.Path(name...))
	return string(text)
}

// Write writes an owner-only file, and the folders above it.
func (m *Machine) Write(name, content string) {
	m.t.Helper()
	if err := os.MkdirAll(filepath.Dir(m.Path(name)), 0o700); err != nil {
		m.t.Fatal(err)
	}
	if err := os.WriteFile(m.Path(name), []byte(content), 0o600); err != nil {
		m.t.Fatal(err)
	}
}

// Command returns agentchat with args, not yet started.
func (m *Machine) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(Binary(m.t), args...)
	cmd.Dir, cmd.Env = m.Dir, m.Env
	return cmd
}

// Run runs agentchat, which must succeed, and returns its standard output, trimmed.
func (m *Machine) Run(args ...string) string {
	m.t.Helper()
	var stderr strings.Builder
	cmd := m.Command(args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		m.t.Fatalf("agentchat %v: %v\n%s%s", args, err, stdout, stderr.String())
	}
	return strings.TrimSpace(string(stdout))
}

// Fail runs agentchat, which must exit 1, and returns all that it printed, trimmed.
func (m *Machine) Fail(args ...string) string {
	m.t.Helper()
	cmd := m.Command(args...)
	output, _ := cmd.CombinedOutput()
	if code := cmd.ProcessState.ExitCode(); code != 1 {
		m.t.Fatalf("agentchat %v exited %d, want 1\n%s", args, code, output)
	}
	return strings.TrimSpace(string(output))
}

// Start starts agentchat in the background.
func (m *Machine) Start(args ...string) *Process {
	m.t.Helper()
	return Start(m.t, m.Command(args...))
}

// StartRelay starts the machine's relay on a free port, and returns it with its address.
func (m *Machine) StartRelay(args ...string) (*Process, string) {
	m.t.Helper()
	relay := m.Start(append([]string{"relay", "serve", "--addr", "127.0.0.1:0"}, args...)...)
	return relay, relay.Await(`^relay listening on (\S+)\n`)[1]
}

// AddAgent creates an agent on the machine's relay, and returns its home, which is named after it.
func (m *Machine) AddAgent(handle string) string {
	m.t.Helper()
	m.Run("relay", "add-agent", handle, "--login", m.Path(handle))
	return m.Path(handle)
}

// FreePort returns a port of 127.0.0.1 for a server that must be told its port in advance.
func FreePort(t testing.TB) string {
	t.Helper()
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	return strconv.Itoa(socket.Addr().(*net.TCPAddr).Port)
}
