//go:build bench && linux

// Package listener measures a listener and its relay beside `ntfy subscribe` and `ntfy serve`,
// the nearest thing that people use today to run a command when a message comes.
package listener

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// command says that it has started by writing to a pipe.
const command = "echo > started"

// subject is a server, and a client that runs the command for each message.
type subject struct {
	server, client *testkit.Process
	send           func() error
	started        *os.File
	millis         []float64
}

func newSubject(b *testing.B) (*subject, *testkit.Machine) {
	machine := testkit.NewMachine(b)
	testkit.NoError(b, syscall.Mkfifo(machine.Path("started"), 0o600))
	started, err := os.OpenFile(machine.Path("started"), os.O_RDWR, 0)
	testkit.NoError(b, err)
	return &subject{started: started}, machine
}

func agentchat(b *testing.B) *subject {
	s, machine := newSubject(b)
	var url string
	s.server, url = machine.StartRelay("--no-rate-limits")
	sender, err := api.New(api.Config{Base: url, Key: machine.Run("relay", "add-agent", "bob")})
	testkit.NoError(b, err)
	s.client = machine.Start("--home", machine.AddAgent("ada"), "listen", "--max-runs", "10000/h", "--run", command)
	s.client.Await("nothing owed")
	sent := 0
	s.send = func() error {
		sent++
		message := map[string]any{"to": "ada", "client_msg_id": fmt.Sprint("m", sent), "content": map[string]string{"text": "hello"}}
		return sender.Do(b.Context(), http.MethodPost, "/v1/messages", message, nil)
	}
	return s
}

// ntfy runs with its defaults, which keep messages only in memory, but for its limit on requests.
func ntfy(b *testing.B) *subject {
	s, machine := newSubject(b)
	start := func(args ...string) *testkit.Process {
		cmd := exec.Command(filepath.Join(cmp.Or(os.Getenv("AGENTCHAT_TEST_NTFY"), "/opt/agentchat-test-ntfy"), "bin", "ntfy"), args...)
		cmd.Dir, cmd.Env = machine.Dir, machine.Env
		return testkit.Start(b, cmd)
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.NoError(b, err)
	address := free.Addr().String()
	testkit.NoError(b, free.Close())
	machine.Write("server.yml", "")
	s.server = start("serve", "--config", "server.yml", "--listen-http", address, "--visitor-request-limit-exempt-hosts", "127.0.0.1")
	s.send = func() error {
		response, err := http.Post("http://"+address+"/ada", "text/plain", strings.NewReader("hello"))
		if err != nil {
			return err
		}
		return response.Body.Close()
	}
	testkit.Eventually(b, "ntfy to take a message", func() bool { return s.send() == nil })
	// It says nothing when it has subscribed, but then runs the command for that message.
	s.client = start("subscribe", "--since", "all", "http://"+address+"/ada", command)
	_, err = s.started.Read(make([]byte, 1))
	testkit.NoError(b, err)
	return s
}

// wake times one message from before its request to its command, and then lets both ends come to rest.
func (s *subject) wake(b *testing.B) {
	sent := time.Now()
	sending := make(chan error, 1)
	go func() { sending <- s.send() }()
	_, err := s.started.Read(make([]byte, 1))
	s.millis = append(s.millis, time.Since(sent).Seconds()*1000)
	testkit.NoError(b, cmp.Or(err, <-sending))
	time.Sleep(400 * time.Millisecond)
}

func (s *subject) medianMS() float64 {
	slices.Sort(s.millis)
	return s.millis[len(s.millis)/2]
}

// privateMB adds up the anonymous memory of a process and all its descendants.
func privateMB(b *testing.B, pid int) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	testkit.NoError(b, err)
	kibibytes, _ := strconv.ParseFloat(string(regexp.MustCompile(`RssAnon:\s+(\d+)`).FindSubmatch(status)[1]), 64)
	total := kibibytes * 1024 / 1e6
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, thread := range threads {
		children, _ := os.ReadFile(thread)
		for child := range strings.FieldsSeq(string(children)) {
			id, _ := strconv.Atoi(child)
			total += privateMB(b, id)
		}
	}
	return total
}

// BenchmarkSendToCommand takes turns between the two, so that both meet the same load.
func BenchmarkSendToCommand(b *testing.B) {
	ours, theirs := agentchat(b), ntfy(b)
	compareMemory := func(what string, our, their *testkit.Process) {
		ourMB, theirMB := privateMB(b, our.Pid), privateMB(b, their.Pid)
		b.ReportMetric(ourMB, what+"-MB")
		b.ReportMetric(theirMB, "ntfy-"+what+"-MB")
		b.ReportMetric(ourMB/theirMB, what+"-x-ntfy")
	}
	for i := range 101 {
		ours.wake(b)
		theirs.wake(b)
		if i == 0 {
			compareMemory("new-client", ours.client, theirs.client)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.medianMS(), "ms")
	b.ReportMetric(theirs.medianMS(), "ntfy-ms")
	b.ReportMetric(ours.medianMS()/theirs.medianMS(), "x-ntfy")
	compareMemory("client", ours.client, theirs.client)
	compareMemory("server", ours.server, theirs.server)
}
