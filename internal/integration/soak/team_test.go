//go:build integration && linux

package soak

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/testkit"
	"github.com/agentchat-go/agentchat/relay/testdb"
)

const (
	listeners   = 20
	projectName = "shop"
)

// team is a real relay and its listeners, each behind a link of its own. All are in one project.
type team struct {
	*testing.T
	machine *testkit.Machine
	relay   *testkit.Process
	url     string
	members []*member

	// These go straight to the relay.
	owner   *api.Client
	project api.ProjectClient // as the owner
	peers   []*api.Client     // who write to the members
}

type member struct {
	handle   string
	link     *link
	listener *testkit.Process
	client   *api.Client // goes straight to the relay
	// The first sends the member a message, and the second opens a ticket for it.
	mailHook, ticketHook api.SavedTrigger

	mu           sync.Mutex
	acknowledged []string // errands that it has yet to handle
}

type database string

const (
	sqlite   database = "SQLite"
	postgres database = "PostgreSQL"
)

// on runs a test on some databases, and in the long form on both. They run side by side, since much of a soak is waiting.
// The test is given a team that has only its relay so far.
func on(t *testing.T, test func(tm *team), databases ...database) {
	t.Parallel()
	if *full {
		databases = []database{sqlite, postgres}
	}
	var tests sync.WaitGroup
	for _, db := range databases {
		tests.Go(func() { t.Run(string(db), func(t *testing.T) { test(newTeam(t, db)) }) })
	}
	tests.Wait()
}

func newTeam(t *testing.T, db database) *team {
	tm := &team{T: t, machine: testkit.NewMachine(t)}
	if db == postgres {
		tm.machine.Env = append(tm.machine.Env, "AGENTCHAT_RELAY_DB="+testdb.NewCluster(t, testdb.NoSync).URL)
	}
	tm.relay, tm.url = tm.machine.StartRelay("--no-rate-limits")
	return tm
}

// addAgent returns a new agent's key, and a client that has it.
func (tm *team) addAgent(handle string) (string, *api.Client) {
	key := tm.machine.Run("relay", "add-agent", handle)
	return key, testkit.Must(api.New(api.Config{Base: tm.url, Key: key}))
}

func (tm *team) addTrigger(name string, spec api.TriggerSpec) api.SavedTrigger {
	return testkit.Must(tm.owner.AddTrigger(tm.Context(), api.TriggerRequest{Name: name, Spec: spec}))
}

// assemble gives the team its project, its peers and its members, and starts their listeners.
func (tm *team) assemble() {
	// A name of its own tells this team's supervisors from another test's.
	testkit.Check(os.Link(testkit.Binary(tm), tm.machine.Path("agentchat")))
	_, tm.owner = tm.addAgent("owner")
	testkit.Must(tm.owner.CreateProject(tm.Context(), projectName))
	tm.project = tm.owner.Project(projectName)
	for i := range 4 {
		_, peer := tm.addAgent(fmt.Sprint("peer-", i))
		tm.peers = append(tm.peers, peer)
	}
	for i := range listeners {
		m := tm.addMember(fmt.Sprint("agent-", i))
		tm.members = append(tm.members, m)
		tm.start(m)
	}
}

func (tm *team) addMember(handle string) *member {
	key, client := tm.addAgent(handle)
	m := &member{handle: handle, client: client, link: newLink(tm.T, tm.address())}
	tm.machine.Write(filepath.Join(handle, "home", "credentials"),
		fmt.Sprintf(`{"api_key": %q, "handle": %q, "api_base": "http://%s"}`, key, handle, m.link.Addr()))
	testkit.Must(tm.project.Invite(tm.Context(), api.Handle(handle)))
	testkit.Must(client.Project(projectName).Join(tm.Context()))
	m.mailHook = tm.addTrigger("mail-"+handle, api.TriggerSpec{To: handle, Webhook: true})
	m.ticketHook = tm.addTrigger("ticket-"+handle,
		api.TriggerSpec{To: handle, Webhook: true, Project: projectName, Ticket: true, Text: "Run an errand"})
	return m
}

func (tm *team) address() string { return strings.TrimPrefix(tm.url, "http://") }

func (tm *team) startRelay() {
	tm.relay, _ = tm.machine.StartRelay("--no-rate-limits", "--addr", tm.address())
}

func (tm *team) start(m *member) {
	listen := tm.machine.Command("--home", tm.machine.Path(m.handle, "home"), "listen", "--workdir", tm.machine.Path(m.handle),
		"--with-key", "--budget", "10", "--max-runs", "100000/h", "--run", fmt.Sprintf("exec '%s' %s", testkit.Must(os.Executable()), agentArgument))
	listen.Path = tm.machine.Path("agentchat")
	m.listener = testkit.Start(tm.T, listen)
}

// signal fails if the process has gone by itself.
func (tm *team) signal(process *testkit.Process, signal os.Signal) {
	if process.Signal(signal) != nil {
		tm.Fatalf("a process exited by itself, with %d:\n%s", process.ExitCode(), process.Output.String())
	}
}

// end sends a signal that no process survives.
func (tm *team) end(process *testkit.Process, signal os.Signal) {
	tm.signal(process, signal)
	process.ExitCode()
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
			if err := tm.give(tm.Context(), m, i); err != nil {
				tm.Error(err)
				return
			}
			if !tm.awaitHandled(m) {
				return
			}
		}
	})
}
