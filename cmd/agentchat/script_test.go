//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/agentchat-go/agentchat/internal/proc"
	"github.com/agentchat-go/agentchat/internal/testkit"
)

// TestScripts runs the scenarios in testdata on the real binary. Beyond testscript's own commands they have:
//
//	relay [ARG...]            start the relay, as the process "relay", and set $RELAY to its address
//	agent HANDLE...           create agents, each signed in at $WORK/HANDLE
//	start NAME PROGRAM ARG... start a process in the background
//	await NAME REGEXP [N]     wait until its output has matched N times; the first group goes to $MATCH
//	output NAME               make its output so far the script's stdout
//	signal NAME SIGNAL        send it INT, TERM, STOP or CONT
//	crash NAME                kill it, and wait until it is gone
//	exits NAME CODE           wait for it to exit with this code
//	until FILE REGEXP [N]     wait until a file has matched N times
//	gone FILE                 wait until no process is alive whose id is in the file
//	capture VAR REGEXP        set a variable to the first group of a match in stdout
func TestScripts(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txtar")
	if err != nil || len(files) == 0 {
		t.Fatalf("no scenarios: %v", err)
	}
	root, _ := filepath.Abs("../..")
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) {
			t.Parallel()
			s := &script{t: t, processes: map[string]*testkit.Process{}}
			testscript.RunT(inline{t}, testscript.Params{
				Files: []string{file}, Cmds: s.commands(), WorkdirRoot: t.TempDir(),
				Setup: func(env *testscript.Env) error {
					env.Setenv("PATH", filepath.Dir(testkit.Binary(t))+":"+os.Getenv("PATH"))
					env.Setenv("HOME", env.WorkDir)
					env.Setenv("CHECKOUT", root)
					return nil
				},
			})
		})
	}
}

// inline runs a scenario in its own test rather than a subtest, so that the test kit can fail it.
type inline struct{ *testing.T }

func (i inline) Run(_ string, f func(testscript.T)) { f(i) }
func (inline) Parallel()                            {}
func (inline) Verbose() bool                        { return testing.Verbose() }

type script struct {
	t         *testing.T
	processes map[string]*testkit.Process
}

func (s *script) commands() map[string]func(*testscript.TestScript, bool, []string) {
	commands := map[string]func(*testscript.TestScript, bool, []string){}
	for name, run := range map[string]func(*testscript.TestScript, []string){
		"relay": s.relay, "agent": s.agent, "start": s.start, "await": s.await, "output": s.output,
		"signal": s.signal, "crash": s.crash, "exits": s.exits, "until": s.until, "gone": s.gone, "capture": s.capture,
	} {
		commands[name] = func(ts *testscript.TestScript, negated bool, args []string) {
			if negated {
				ts.Fatalf("%s cannot be negated", name)
			}
			run(ts, args)
		}
	}
	return commands
}

func (s *script) relay(ts *testscript.TestScript, args []string) {
	s.start(ts, append([]string{"relay", "agentchat", "relay", "serve", "--addr", "127.0.0.1:0"}, args...))
	ts.Setenv("RELAY", s.processes["relay"].Await(`^relay listening on (\S+)\n`)[1])
}

func (s *script) agent(ts *testscript.TestScript, handles []string) {
	for _, handle := range handles {
		ts.Check(ts.Exec("agentchat", "relay", "add-agent", handle, "--login", filepath.Join(ts.Getenv("WORK"), handle)))
	}
}

func (s *script) start(ts *testscript.TestScript, args []string) {
	// testscript shows its environment only to a program that it runs.
	ts.Check(ts.Exec("env"))
	cmd := exec.Command("env", args[1:]...)
	cmd.Dir, cmd.Env = ts.MkAbs("."), strings.Split(strings.TrimSpace(ts.ReadFile("stdout")), "\n")
	s.processes[args[0]] = testkit.Start(s.t, cmd)
}

func times(ts *testscript.TestScript, args []string) int {
	if len(args) < 3 {
		return 1
	}
	n, err := strconv.Atoi(args[2])
	ts.Check(err)
	return n
}

func (s *script) await(ts *testscript.TestScript, args []string) {
	if match := s.processes[args[0]].AwaitCount(args[1], times(ts, args)); len(match) > 1 {
		ts.Setenv("MATCH", match[1])
	}
}

func (s *script) output(ts *testscript.TestScript, args []string) {
	_, err := ts.Stdout().Write([]byte(s.processes[args[0]].Output.String()))
	ts.Check(err)
}

func (s *script) signal(ts *testscript.TestScript, args []string) {
	signals := map[string]syscall.Signal{"INT": syscall.SIGINT, "TERM": syscall.SIGTERM, "STOP": syscall.SIGSTOP, "CONT": syscall.SIGCONT}
	signal, known := signals[args[1]]
	if !known {
		ts.Fatalf("unknown signal %s", args[1])
	}
	ts.Check(s.processes[args[0]].Signal(signal))
}

func (s *script) crash(ts *testscript.TestScript, args []string) {
	ts.Check(s.processes[args[0]].Kill())
	s.exits(ts, []string{args[0], "-1"})
}

func (s *script) exits(ts *testscript.TestScript, args []string) {
	if code := s.processes[args[0]].ExitCode(); strconv.Itoa(code) != args[1] {
		ts.Fatalf("%s exited %d", args[0], code)
	}
}

func (s *script) until(ts *testscript.TestScript, args []string) {
	pattern, n := regexp.MustCompile("(?m)"+args[1]), times(ts, args)
	testkit.Eventually(s.t, args[0]+" to match "+args[1], func() bool {
		text, _ := os.ReadFile(ts.MkAbs(args[0]))
		return len(pattern.FindAll(text, n)) == n
	})
}

func (s *script) gone(ts *testscript.TestScript, args []string) {
	ids := strings.Fields(ts.ReadFile(args[0]))
	if len(ids) == 0 {
		ts.Fatalf("%s names no process", args[0])
	}
	for _, id := range ids {
		pid, err := strconv.Atoi(id)
		ts.Check(err)
		testkit.Eventually(s.t, "the end of process "+id, func() bool { return !proc.Alive(pid) })
	}
}

func (s *script) capture(ts *testscript.TestScript, args []string) {
	match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if len(match) < 2 {
		ts.Fatalf("no match for %s in stdout", args[1])
	}
	ts.Setenv(args[0], match[1])
}
