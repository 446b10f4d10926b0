//go:build integration && linux

package soak

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/testkit"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/backoff"
)

// replyOnce gives each send an id of its own, so nothing but the lease and the verdict keeps a reply from being stored twice.
const replyOnce = `exec 9>> runs; flock -n 9 || echo run >> overlaps
agentchat inbox --ids | while read -r conversation message _; do
	sleep 0.1; agentchat send --decide --through "$message" "$conversation" "$message" || exit
done`

func TestAnAgentOnTwoMachinesAnswersOnce(t *testing.T) { on(t, answerFromTwoMachines, sqlite) }

func answerFromTwoMachines(tm *team) {
	t := tm.T
	_, peer := tm.addAgent("bob")
	key, _ := tm.addAgent("ada")
	// Each has an address of its own for the relay, and so shares no lock with the other.
	twins := map[*member]string{{handle: "ada"}: "laptop", {handle: "ada"}: "desktop"}
	var machines []*member
	start := func(m *member) {
		m.listener = tm.machine.Start("--home", twins[m], "listen", "--budget", "10", "--max-runs", "off", "--run", replyOnce)
	}
	for m, home := range twins {
		m.link = newLink(t, tm.address())
		tm.machine.Write(home+"/credentials", fmt.Sprintf(`{"api_key": %q, "handle": "ada", "api_base": "http://%s"}`, key, m.link.Addr()))
		start(m)
		machines = append(machines, m)
	}

	ctx, stop := context.WithCancel(t.Context())
	var traffic sync.WaitGroup
	traffic.Go(func() {
		for backoff.Sleep(ctx, 200*time.Millisecond) {
			_ = machines[0].send(ctx, peer)
		}
	})
	// An absence of the full length is enough for the other machine to take over.
	absence := time.Duration(size(1, 45)) * time.Second
	faults := []func(m *member){
		func(m *member) { tm.end(m.listener, syscall.SIGTERM); time.Sleep(time.Second); start(m) },
		func(m *member) { tm.end(m.listener, syscall.SIGKILL); time.Sleep(absence); start(m) },
		func(m *member) {
			tm.signal(m.listener, syscall.SIGSTOP)
			time.Sleep(absence)
			tm.signal(m.listener, syscall.SIGCONT)
		},
		func(m *member) { mend := m.link.blackHole(); time.Sleep(absence); mend(); m.link.cut() },
		func(*member) { tm.end(tm.relay, syscall.SIGKILL); tm.startRelay() },
	}
	random := rand.New(rand.NewPCG(*seed, 2))
	for _, fault := range random.Perm(len(faults)) {
		for _, m := range machines {
			faults[fault](m)
			time.Sleep(time.Second)
		}
	}
	stop()
	traffic.Wait()

	last := testkit.Must(peer.Send(t.Context(), api.SendRequest{To: "ada", ClientMsgID: "last", Content: api.Content{Text: "Done?"}}))
	replies, read := map[string]int{}, int64(0)
	for deadline := time.Now().Add(4 * time.Minute); replies[last.ID] == 0; time.Sleep(20 * time.Millisecond) {
		for _, m := range testkit.Must(peer.Messages(t.Context(), last.ConversationID, api.Window{Limit: 100, AfterSeq: &read})) {
			if read = max(read, m.Seq); m.Sender == "ada" {
				replies[m.Content.Text]++
			}
		}
		if time.Now().After(deadline) {
			t.Fatal("the last message was never answered")
		}
	}
	for message, count := range replies {
		if count > 1 {
			t.Errorf("%s has %d replies", message, count)
		}
	}
	if overlaps := tm.machine.Read(overlapsFile); overlaps != "" {
		t.Errorf("runs overlapped:\n%s", overlaps)
	}
	t.Logf("seed %d: %d faults, %d replies, none twice", *seed, 2*len(faults), len(replies))
}
