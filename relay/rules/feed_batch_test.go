package rules

import (
	"fmt"
	"testing"

	"github.com/agentchat-go/agentchat/relay/store"
)

func TestSocketsThatComeTogetherShareTheirStatements(t *testing.T) {
	tm := newTeam(t)
	costs := func(name string, size int) []int64 {
		sent := tm.say(tm.ada, tm.crowd(name, size), "hello")
		var reads []*liveRead
		var acks [][]store.Ack
		for _, r := range sent.Recipients {
			reads = append(reads, &liveRead{page: store.FeedPage{Agent: r.Handle}})
			acks = append(acks, acksOf(r.Handle, []string{sent.ID, "msg_unknown"}))
		}
		counts := []int64{
			tm.statements(func() { tm.Feeds.readLiveBatch(func() []*liveRead { return reads }) }),
			tm.statements(func() { tm.Feeds.ackBatch(func() [][]store.Ack { return acks[1:] }) }),
		}
		for i, read := range reads {
			tm.list(each(read.page.Letters, func(l store.Letter) string { return l.Text }), "hello")
			tm.change(func(tx *store.Tx) { tm.equal(len(tx.Undelivered(read.page.Agent, 0, 9, 9)) == 1, i == 0) })
		}
		return counts
	}
	tm.equal(costs("many", maxFeedBatch), costs("few", 2))
}

func TestABatchOfLongFeedsGivesEachAShareAndSkipsNothing(t *testing.T) {
	tm := newTeam(t)
	const sockets, count = 10, 40
	var want []string
	for i := range count {
		want = append(want, fmt.Sprint(i+1))
	}
	pages := map[string]store.FeedPage{}
	for i := range sockets {
		tm.pile(tm.crowd(fmt.Sprint("pair", i), 1), count)
		pages[fmt.Sprint("pair", i, "-0")] = store.FeedPage{}
	}
	got := map[string][]string{}
	for range 4 {
		var reads []*liveRead
		for agent, last := range pages {
			reads = append(reads, &liveRead{page: store.FeedPage{Agent: agent, After: last.Through, Through: last.Through}})
		}
		tm.Feeds.readLiveBatch(func() []*liveRead { return reads })
		for _, read := range reads {
			if size := len(read.page.Letters); size == 0 || size >= feedPage {
				t.Fatalf("a page has %d letters", size)
			}
			for _, letter := range read.page.Letters {
				got[read.page.Agent] = append(got[read.page.Agent], letter.Text)
			}
			pages[read.page.Agent] = read.page
		}
	}
	for agent := range pages {
		tm.equal(got[agent], want)
	}
}
