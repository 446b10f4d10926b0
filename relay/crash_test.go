package relay

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/testkit"
	"github.com/agentchat-go/agentchat/relay/testdb"
)

// Each sender numbers its messages. After a kill, half of them repeat the one
// that got no answer, and half give it up, so that a lost message cannot be
// covered by its retry.
func TestKillLosesNoAcknowledgedMessage(t *testing.T) {
	t.Parallel()
	const kills, senders = 20, 8
	machine := testkit.NewMachine(t)
	machine.Env = append(machine.Env, DatabaseVariable+"="+testdb.URL(t))
	process, url := machine.StartRelay("--no-rate-limits")
	ada, bob := machine.Run("relay", "add-agent", "ada"), machine.Run("relay", "add-agent", "bob")
	as := func(key string) *api.Client {
		client, err := api.New(api.Config{Base: url, Key: key})
		if err != nil {
			t.Fatal(err)
		}
		return client
	}
	var acknowledged [senders][]api.Message
	var next [senders]int
	random := rand.New(rand.NewPCG(9, 9))
	for range kills {
		client, progress := as(ada), make(chan struct{})
		ctx, stop := context.WithCancel(t.Context())
		var sending sync.WaitGroup
		for i := range senders {
			sending.Go(func() {
				for ; ; next[i]++ {
					var sent api.Message
					id := fmt.Sprint(i, "-", next[i])
					if client.Do(t.Context(), http.MethodPost, "/v1/messages", api.SendRequest{To: "bob", ClientMsgID: id, Content: api.Content{Text: id}}, &sent) != nil {
						next[i] += i % 2
						return
					}
					acknowledged[i] = append(acknowledged[i], sent)
					select {
					case progress <- struct{}{}:
					case <-ctx.Done():
					}
				}
			})
		}
		go func() {
			sending.Wait()
			close(progress)
		}()
		for range 10 + random.IntN(40) {
			if _, alive := <-progress; !alive {
				t.Fatal("every send failed")
			}
		}
		stop()
		if err := process.Kill(); err != nil {
			t.Fatal(err)
		}
		sending.Wait()
		process, url = machine.StartRelay("--no-rate-limits")
	}

	client := as(bob)
	var tray api.Tray
	if err := client.Do(t.Context(), http.MethodGet, "/v1/inbox", nil, &tray); err != nil {
		t.Fatal(err)
	}
	var history []api.Message
	for page := []api.Message{{}}; len(page) > 0; history = append(history, page...) {
		page = nil
		path := fmt.Sprintf("/v1/messages/%s?limit=200&after_seq=%d", tray.Conversations[0].ConversationID, len(history))
		if err := client.Do(t.Context(), http.MethodGet, path, nil, &page); err != nil {
			t.Fatal(err)
		}
	}
	seen := map[string]bool{}
	for i, m := range history {
		if m.Seq != int64(i+1) || seen[m.Content.Text] {
			t.Fatalf("message %d is number %d, %q", i+1, m.Seq, m.Content.Text)
		}
		seen[m.Content.Text] = true
	}
	if unread := tray.Conversations[0].Unread; unread != len(history) {
		t.Errorf("%d are unread, of %d", unread, len(history))
	}
	for _, sent := range acknowledged {
		if !slices.IsSortedFunc(sent, func(a, b api.Message) int { return int(a.Seq - b.Seq) }) {
			t.Error("a sender's messages are out of order")
		}
		for _, m := range sent {
			if int(m.Seq) > len(history) || history[m.Seq-1].ID != m.ID || history[m.Seq-1].Content.Text != m.ClientMsgID {
				t.Errorf("%s was acknowledged as number %d, and is not there", m.ClientMsgID, m.Seq)
			}
		}
	}
}
