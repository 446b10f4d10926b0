//go:build bench && linux

package relay

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
	"github.com/agentchat-go/agentchat/relay/testdb"
)

// history fills groups of agent 0 and two others each with so many messages, dated yesterday. The first is
// from the one other and the rest from the second. Agent 0 has read all but the last few of them.
// It takes many transactions, since PostgreSQL passes over every version of a row that its own has written.
func history(groups, each, unread int) (steps []func(*store.Tx)) {
	const perStep = 50
	start := time.Now().Add(-24 * time.Hour).UnixMilli()
	for g := range groups {
		steps = append(steps, group(fmt.Sprint("grp_", g), 0, 3))
	}
	for done := 0; done < each; done += perStep {
		last := min(done+perStep, each)
		steps = append(steps, func(tx *store.Tx) {
			for seq := done + 1; seq <= last; seq++ {
				tx.Deliver(oneInEach(groups, seq, start+int64(seq))...)
			}
			for g := range groups {
				membership, _ := tx.Membership(fmt.Sprint("grp_", g), handle(0))
				tx.MarkRead(membership, 0, int64(min(last, each-unread)), start)
			}
		})
	}
	return steps
}

// oneInEach is the message with one number in each of history's groups.
func oneInEach(groups, seq int, at store.Millis) []store.Delivery {
	from := min(seq, 2)
	deliveries := make([]store.Delivery, groups)
	for g := range groups {
		id := fmt.Sprint("msg_", g, "_", seq)
		deliveries[g].To = []store.Envelope{{Agent: handle(0)}, {Agent: handle(3 - from)}}
		deliveries[g].Message = store.Message{
			ID: id, ClientMsgID: id, ConversationID: fmt.Sprint("grp_", g), Seq: int64(seq), Sender: handle(from),
			Type: api.MessageText, Importance: 2, CreatedAt: at, Text: "The build is green.",
		}
	}
	return deliveries
}

func readTray(b *testing.B, n *node, part string, times int) func(int) {
	return func(int) {
		if tray := n.call(0, "GET /v1/inbox", nil); bytes.Count(tray, []byte(part)) != times {
			b.Fatalf("the tray is %s", tray)
		}
	}
}

// BenchmarkTrayRead reads 20 cards of 5 unread messages, with 200,000 read ones behind them and with 20,000.
func BenchmarkTrayRead(b *testing.B) {
	onBoth(b, func(b *testing.B, cluster *testdb.Cluster) {
		small := startNode(b, cluster, 3, history(20, 1_000, 5)...)
		large := startNode(b, cluster, 3, history(20, 10_000, 5)...)
		compare(b, "read", 200, readTray(b, small, `"unread":5,`, 20), readTray(b, large, `"unread":5,`, 20))
	})
}

// BenchmarkManyUnread has a card with 10,000 unread messages and one with 1,000, all but the oldest from a muted agent.
func BenchmarkManyUnread(b *testing.B) {
	onBoth(b, func(b *testing.B, cluster *testdb.Cluster) {
		muted := func(tx *store.Tx) { tx.SetMute(handle(0), store.Mute{Target: handle(2)}) }
		small := startNode(b, cluster, 3, append(history(1, 1_000, 1_000), muted)...)
		large := startNode(b, cluster, 3, append(history(1, 10_000, 10_000), muted)...)
		compare(b, "tray", 200, readTray(b, small, `"muted":false`, 1), readTray(b, large, `"muted":false`, 1))
		markRead := func(n *node) func(int) {
			return func(round int) { n.call(0, fmt.Sprintf("POST /v1/messages/msg_0_%d/read", round+1), nil) }
		}
		compare(b, "mark", 200, markRead(small), markRead(large))
	})
}
