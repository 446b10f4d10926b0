//go:build integration && linux

// Package notices checks notifications against a real ntfy server on this machine.
package notices

import (
	"cmp"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/agentchat-go/agentchat/internal/testkit"
	"github.com/agentchat-go/agentchat/internal/testkit/hosted"
	"github.com/agentchat-go/agentchat/relay/testdb"
)

const topic = "s3cret-topic"

func TestMain(m *testing.M) { testkit.Main(m) }

type ntfy struct {
	t       *testing.T
	address string
}

type message struct{ Title, Message, Click string }

// newNtfy picks an address, at which nothing answers until start.
func newNtfy(t *testing.T) *ntfy {
	t.Parallel()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer free.Close()
	return &ntfy{t, free.Addr().String()}
}

func (n *ntfy) url() string { return "http://" + n.address + "/" + topic }

func (n *ntfy) start() {
	program := filepath.Join(cmp.Or(os.Getenv("AGENTCHAT_TEST_NTFY"), "/opt/agentchat-test-ntfy"), "bin", "ntfy")
	server := exec.Command(program, "serve", "--listen-http", n.address)
	server.Env = []string{"HOME=" + n.t.TempDir(), "NTFY_VISITOR_REQUEST_LIMIT_BURST=100000"}
	testkit.Start(n.t, server).Await("Listening on")
}

// await returns all of the topic's messages, once one of them has a text.
func (n *ntfy) await(text string) (messages []message) {
	n.t.Helper()
	testkit.Eventually(n.t, "a notice with "+text, func() (found bool) {
		response, err := http.Get(n.url() + "/json?poll=1")
		if err != nil {
			return false
		}
		defer response.Body.Close()
		messages = nil
		for lines := json.NewDecoder(response.Body); ; {
			var m message
			if lines.Decode(&m) != nil {
				return found
			}
			messages, found = append(messages, m), found || strings.Contains(m.Message, text)
		}
	})
	return messages
}

func TestTwoNodesTellEachNeedOnceThroughAnOutageAndRestarts(t *testing.T) {
	server := newNtfy(t)
	cluster := testdb.NewCluster(t, testdb.NoSync)
	machines := []*testkit.Machine{testkit.NewMachine(t), testkit.NewMachine(t)}
	var nodes []*testkit.Process
	for _, machine := range machines {
		machine.Env = append(machine.Env, "AGENTCHAT_RELAY_DB="+cluster.URL)
		node, _ := machine.StartRelay("--notify", server.url())
		nodes = append(nodes, node)
	}
	m := machines[0]
	m.Run("relay", "add-agent", "ada", "--named")
	m.Run("--as", "ada", "send", "owner", "a peer's words")
	logs := func() string { return nodes[0].Output.String() + nodes[1].Output.String() }
	testkit.Eventually(t, "a failed notice", func() bool { return strings.Contains(logs(), "cannot notify the owner") })
	server.start()
	first := server.await("@ada has sent you 1 message")[0]
	if first.Title != "agentchat" || !strings.Contains(first.Click, "/dashboard#/conversations?") || strings.Contains(first.Message, "peer's") {
		t.Errorf("the notice is %+v", first)
	}
	if strings.Contains(logs(), topic) {
		t.Errorf("the log has the topic:\n%s", logs())
	}

	// The address is kept, and so is what has been told.
	for i, machine := range machines {
		_ = nodes[i].Signal(syscall.SIGTERM)
		nodes[i].ExitCode()
		machine.Start("relay", "serve").Await("relay listening")
	}
	m.Run("--as", "ada", "send", "owner", "more of the same")
	m.Run("relay", "add-agent", "bob", "--named")
	m.Run("--as", "bob", "send", "owner", "hello")
	server.await("@bob has sent you")
	m.Run("doctor", "--test-notify")
	if all := server.await("This is a test"); len(all) != 3 {
		t.Errorf("the notices are %+v", all)
	}
}

func TestAListenerTellsOfItsOwnTroubleOnTheHostedService(t *testing.T) {
	server := newNtfy(t)
	server.start()
	service, machine := hosted.Start(t), testkit.NewMachine(t)
	machine.Write(".agentchat/credentials", service.Credentials(hosted.Key))
	listen := machine.Command("listen", "--max-runs", "1/h", "--run", "true", "--notify", "-")
	listen.Stdin = strings.NewReader(server.url() + "\r\n")
	listener := testkit.Start(t, listen)
	listener.Await("nothing owed")
	service.Write("bob", hosted.Words)
	listener.Await("ended: ok")
	service.Write("bob", hosted.Words)
	want := "@ada's runs are held: run cap reached; see `agentchat status`"
	if all := server.await("run cap"); len(all) != 1 || all[0].Message != want {
		t.Errorf("the notices are %+v", all)
	}
}
