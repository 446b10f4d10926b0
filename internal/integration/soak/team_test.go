//go:build integration && linux

package soak

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/testkit"
)

const listeners = 20

// team is a real relay and its listeners, each behind a link of its own.
type team struct {
	*testing.T
	machine *testkit.Machine
	relay   *testkit.Process
	url     string
	members []*member
	peers   []*api.Client // who write to the members, straight to the relay
}

type member struct {
	handle   string
	link     *link
	listener *testkit.Process

	mu           sync.Mutex
	acknowledged []string
}

func newTeam(t *testing.T) *team {
	tm := &team{T: t, machine: testkit.NewMachine(t)}
	// A name of its own tells this team's supervisors from another test's.
	check(os.Link(testkit.Binary(t), tm.machine.Path("agentchat")))
	tm.relay, tm.url = tm.machine.StartRelay("--no-rate-limits")
	for i := range 4 {
		key := tm.machine.Run("relay", "add-agent", fmt.Sprint("peer-", i))
		tm.peers = append(tm.peers, must(api.New(api.Config{Base: tm.url, Key: key})))
	}
	for i := range listeners {
		m := &member{handle: fmt.Sprint("agent-", i), link: newLink(t, tm.address())}
		key := tm.machine.Run("relay", "add-agent", m.handle)
		tm.machine.Write(filepath.Join(m.handle, "home", "credentials"),
			fmt.Sprintf(`{"api_key": %q, "handle": %q, "api_base": "http://%s"}`, key, m.handle, m.link.Addr()))
		tm.members = append(tm.members, m)
		tm.start(m)
	}
	return tm
}

func (tm *team) address() string { return strings.TrimPrefix(tm.url, "http://") }

func (tm *team) startRelay() {
	tm.relay, _ = tm.machine.StartRelay("--no-rate-limits", "--addr", tm.address())
}

func (tm *team) start(m *member) {
	listen := tm.machine.Command("--home", tm.machine.Path(m.handle, "home"), "listen", "--workdir", tm.machine.Path(m.handle),
		"--with-key", "--budget", "10", "--max-runs", "100000/h", "--run", fmt.Sprintf("exec '%s' %s", must(os.Executable()), agentArgument))
	listen.Path = tm.machine.Path("agentchat")
	m.listener = testkit.Start(tm.T, listen)
}

// end sends a signal that no process survives, and fails if the process had gone by itself.
func (tm *team) end(process *testkit.Process, signal os.Signal) {
	if process.Exited() {
		tm.Fatalf("a process exited by itself:\n%s", process.Output.String())
	}
	check(process.Signal(signal))
	process.ExitCode()
}

// send writes to m, and records the message if the relay acknowledged it.
func (m *member) send(ctx context.Context, peer *api.Client) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	var sent api.SentMessage
	request := api.SendRequest{To: m.handle, ClientMsgID: rand.Text(), Content: api.Content{Text: "Are you there?"}}
	if err := peer.Do(ctx, "POST", "/v1/messages", request, &sent); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.acknowledged = append(m.acknowledged, sent.ID)
	return nil
}

func (tm *team) evidence(m *member, file string) []string {
	return strings.Fields(tm.machine.Read(m.handle, file))
}

func (tm *team) total(file string) (lines int) {
	for _, m := range tm.members {
		lines += len(tm.evidence(m, file))
	}
	return lines
}

// awaitHandled reports whether every message that was acknowledged for m gets handled. A listener may need 35 s to
// notice a lost socket and 30 s to retry, and the relay a minute to wake it again after a failed run.
func (tm *team) awaitHandled(m *member) bool {
	for deadline := time.Now().Add(4 * time.Minute); ; time.Sleep(20 * time.Millisecond) {
		handled := tm.machine.Read(m.handle, handledFile)
		m.mu.Lock()
		for len(m.acknowledged) > 0 && strings.Contains(handled, m.acknowledged[0]) {
			m.acknowledged = m.acknowledged[1:]
		}
		left := m.acknowledged
		m.mu.Unlock()
		if len(left) == 0 {
			return true
		}
		if time.Now().After(deadline) {
			tm.Errorf("%s never handled %s", m.handle, left[0])
			return false
		}
	}
}

// each does something for all members at once.
func (tm *team) each(do func(m *member)) {
	var members sync.WaitGroup
	for _, m := range tm.members {
		members.Go(func() { do(m) })
	}
	members.Wait()
	if tm.Failed() {
		tm.FailNow()
	}
}

// work causes at least so many runs, shared among the members.
func (tm *team) work(runs int) {
	tm.each(func(m *member) {
		for i, goal := 0, len(tm.evidence(m, runsFile))+runs/listeners; len(tm.evidence(m, runsFile)) < goal; i++ {
			if err := m.send(tm.Context(), tm.peers[i%len(tm.peers)]); err != nil {
				tm.Error(err)
				return
			}
			if !tm.awaitHandled(m) {
				return
			}
		}
	})
}
