package rules

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/testkit"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

func (tm *team) statements(do func()) int64 {
	before := tm.db.Statements()
	do()
	return tm.db.Statements() - before
}

func (tm *team) change(fn func(*store.Tx)) {
	testkit.Check(tm.db.Write(tm.Context(), func(tx *store.Tx) error { fn(tx); return nil }))
}

// crowd makes a group of ada and new agents, each of them listening, in a run and with a report.
func (tm *team) crowd(name string, size int) (groupID string) {
	groupID = api.GroupPrefix + name
	tm.change(func(tx *store.Tx) {
		tx.AddConversation(store.Conversation{ID: groupID, Type: api.Group})
		tx.AddMember(groupID, "ada", "", api.RoleAdmin, 1)
		for i := range size {
			handle := fmt.Sprint(name, "-", i)
			tx.AddAgent(store.Agent{Handle: handle, KeyHash: handle})
			tx.AddMember(groupID, handle, "", api.RoleMember, 1)
			tx.AddSocket(store.Socket{ID: handle, Agent: handle, InstanceID: "one"})
			tx.SaveRun(store.Run{Agent: handle, ID: "run", State: "running", StartedAt: tm.now()})
			tx.SaveListenerReport(handle, store.ListenerReport{State: "ok", ReportedAt: tm.now()}, 1)
		}
	})
	return groupID
}

func TestStatementsDoNotGrowWithAgents(t *testing.T) {
	tm := newTeam(t)
	costs := func(group string) []int64 {
		return []int64{
			tm.statements(func() { tm.say(tm.ada, group, "hello @global") }),
			tm.statements(func() { tm.sees(Operator(), api.OverviewQuery{Parts: []string{api.PartAgents}}) }),
			tm.statements(func() { testkit.Must(tm.Views.Agents(t.Context())) }),
			tm.statements(func() { testkit.Must(tm.Views.Needs(t.Context(), Operator())) }),
			tm.statements(func() { testkit.Check(tm.RenewLease(t.Context())) }),
			tm.statements(func() { testkit.Check(tm.forgetSockets(t.Context())) }),
		}
	}
	few := costs(tm.crowd("few", 30))
	tm.equal(costs(tm.crowd("many", 250)), few)
	agents := testkit.Must(tm.Views.Agents(t.Context()))
	last := agents[len(agents)-1]
	tm.equal([]any{last.Owed, last.Listeners, last.State}, []any{1, 1, "ready"})
}

func TestSendsThatComeTogetherEachGetTheirOwnAnswer(t *testing.T) {
	tm := newTeam(t)
	const awkward = "007 \"\\u0041\" \x01\n<&> é \u2028 😀"
	peers := make([]Caller, 8)
	firsts := make([]api.SentMessage, len(peers))
	for i := range peers {
		peers[i] = tm.add(fmt.Sprint("peer-", i))
		firsts[i] = tm.say(peers[i], "bob", "first")
	}
	testkit.Check(tm.Contacts.Block(t.Context(), tm.bob, "peer-0"))
	feed := tm.connect(tm.bob, FeedOptions{})
	feed.raw()
	sends := make([]*outgoing, len(peers))
	for i, peer := range peers {
		draft, _, err := draftMessage(peer, request("bob", awkward))
		sends[i] = &outgoing{draft: testkit.Must(draft, err)}
	}
	sends[1].draft.ClientMsgID = firsts[1].ClientMsgID
	sends[2].replyTo = firsts[3].ID
	sends[3].replyTo = firsts[3].ID
	sends[4].draft.ConversationID = firsts[0].ConversationID // not its own
	sends = append(sends, &outgoing{draft: sends[5].draft})
	tm.Mail.sendBatch(func() []*outgoing { return sends })
	tm.equal(each(sends, func(o *outgoing) bool { return o.posted != nil }), []bool{3: true, 5: true, 6: true, 7: true, 8: false})
	got := feed.raw()
	tm.equal(len(got), 4)
	for _, send := range sends {
		if send.posted != nil && !strings.Contains(strings.Join(got, ""), send.posted.message.ID) {
			t.Errorf("no frame has the message of %s", send.draft.Sender)
		}
	}
	tm.list(tm.history(tm.bob, firsts[7].ConversationID), "first", awkward)
	tm.refused(errOf(tm.submit(peers[5], request("bob", "a\x00b"))), api.CodeValidation)
}

func TestPagesOfLargeMessagesEndAtTheirSizeAndLoseNone(t *testing.T) {
	tm := newTeam(t)
	ctx := t.Context()
	const count = 70
	var conversation string
	for i := range count {
		text := strings.Repeat("x", 32000)
		if i%2 == 0 {
			text = "x" + strings.Repeat("\x01", 5400) // as large, once it is JSON
		}
		conversation = tm.say(tm.ada, "bob", "word "+text).ConversationID
	}
	walk := func(next func(seen []api.Message) []api.Message) {
		t.Helper()
		var seen []api.Message
		for more := true; more; {
			page := next(seen)
			if size := len(Encode(page)); size > store.PageBytes+2*MaxMessage {
				t.Fatalf("a page has %d bytes", size)
			}
			seen, more = append(seen, page...), FillsPage(page, math.MaxInt)
		}
		tm.equal(len(seen), count)
	}
	tm.equal(len(tm.connect(tm.bob, FeedOptions{NoContent: true}).raw()), count)
	walk(func(seen []api.Message) []api.Message {
		after := ""
		if len(seen) > 0 {
			after = seen[len(seen)-1].DeliveryID
		}
		page, _, err := tm.Mail.Sync(ctx, tm.bob, after, 200, 0)
		return testkit.Must(page, err)
	})
	walk(func(seen []api.Message) []api.Message {
		page, _, err := tm.Mail.History(ctx, tm.bob, conversation, HistoryQuery{Limit: 200, AfterSeq: new(int64(len(seen)))})
		return testkit.Must(page, err)
	})
	walk(func(seen []api.Message) []api.Message {
		return testkit.Must(tm.Mail.Search(ctx, tm.bob, "word", "", Paging{Limit: 100, Offset: len(seen)}))
	})
}

func TestAnAgentsRequestsWaitOnlyForItsOwnThatAreAtWork(t *testing.T) {
	tm := newTeam(t)
	admit := func(ctx context.Context, me Caller) (context.Context, func()) {
		ctx, done, err := tm.Access.Admit(ctx, me)
		testkit.Check(err)
		return ctx, done
	}
	var held sync.WaitGroup
	for range 2 * MaxAgentRequests {
		ctx, done := admit(t.Context(), tm.bob)
		held.Go(func() {
			defer done()
			if tray, _, err := tm.Trays.Get(ctx, tm.bob, TrayQuery{Wait: MaxWait}); err != nil || len(tray.Conversations) != 1 {
				t.Errorf("a held request gave %v, %v", tray, err)
			}
		})
	}
	tm.say(tm.ada, "bob", "hello")
	held.Wait()

	var finish func()
	for range MaxAgentRequests {
		_, finish = admit(t.Context(), tm.bob)
	}
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	_, _, err := tm.Access.Admit(impatient, tm.bob)
	tm.refused(err, api.CodeRateLimited)
	admit(impatient, tm.ada)
	finish()
	admit(impatient, tm.bob)
}

// A card's summary is kept by seeking. This compares it with one made from all of the card's messages.
func TestACardsSummaryFollowsItsUnreadMessages(t *testing.T) {
	tm := newTeam(t)
	ctx, random := t.Context(), rand.New(rand.NewPCG(7, 7))
	group := tm.group(tm.ada, tm.bob, tm.cyd)
	tm.mute(tm.bob, "cyd", 0)
	var unread []api.SentMessage
	for step := range 400 {
		tm.pass(time.Millisecond)
		if len(unread) == 0 || random.IntN(5) < 3 {
			from := tm.cyd
			if random.IntN(25) == 0 {
				from = tm.ada
			}
			r := request(group, []string{"hello", "hello", "hello @bob"}[random.IntN(3)])
			r.Importance = []string{"low", "low", "low", "low", "low", "normal", "high", "urgent"}[random.IntN(1+step/50)]
			unread = append(unread, testkit.Must(tm.submit(from, r)))
		} else {
			i := []int{0, len(unread) - 1, random.IntN(len(unread))}[random.IntN(3)]
			testkit.Check(tm.Trays.MarkMessageRead(ctx, tm.bob, unread[i].ID))
			unread = slices.Delete(unread, i, i+1)
		}
		var want [8]int64
		for _, m := range slices.Backward(unread) {
			at, mention := m.CreatedAt.UnixMilli(), len(m.Context.Mentions) > 0
			want[0], want[1], want[2] = want[0]+1, m.Seq, at
			want[3], want[4] = max(want[3], m.Seq), max(want[4], testkit.Must(importanceRank(m.Importance)))
			for i, counts := range []bool{mention, m.Sender == "ada", mention && m.Sender == "ada"} {
				if counts {
					want[5+i] = max(want[5+i], at)
				}
			}
		}
		tm.equal(testkit.Must(read(ctx, tm.db, func(tx *store.Tx) ([8]int64, error) {
			s, _ := tx.Membership(group, "bob")
			mentionsOnly := s
			mentionsOnly.MentionsOnly = true
			return [8]int64{
				s.Unread, s.OldestUnreadSeq, s.OldestUnreadAt, s.PreviewSeq, s.Importance,
				s.MentionAt, tx.NewestAudible(s, 0, tm.now()), tx.NewestAudible(mentionsOnly, 0, tm.now()),
			}, nil
		})), want)
	}
}

func TestAFeedThatHasGoneBackEndsItsSocketsAndRestartsItsSync(t *testing.T) {
	tm := newTeam(t)
	tm.say(tm.ada, "bob", "after the restore")
	feed := tm.connect(tm.bob, FeedOptions{})
	feed.cursor = 10 // where it was before the restore
	_, _, err := feed.Next(t.Context())
	if !errors.Is(err, ErrFeedLost) {
		t.Errorf("got %v, want ErrFeedLost", err)
	}
	tm.equal(testkit.Must(tm.Mail.SyncAck(t.Context(), tm.bob, deliveryID(10))), int64(0))
	page, _, err := tm.Mail.Sync(t.Context(), tm.bob, deliveryID(10), 0, 0)
	tm.list(texts(testkit.Must(page, err)), "after the restore")
}

func TestARemovedAgentsRunsStillCount(t *testing.T) {
	tm := newTeam(t)
	tm.ran(tm.bob, api.Run{ID: "r1", State: api.RunOK, CostUSD: new(1.5)})
	testkit.Check(tm.Accounts.RemoveAgent(t.Context(), "bob"))
	all := tm.sees(Operator(), api.OverviewQuery{})
	tm.equal(all.Totals, api.Totals{Agents: 2, Runs: 1, CostUSD: 1.5, Today: api.Cost{Runs: 1, USD: 1.5}})
	tm.equal(all.Runs.Items[0].Agent, "bob")
}

func TestTidyingGoesOnUntilAllThatIsOldHasGone(t *testing.T) {
	tm := newTeam(t)
	marks := make([]string, 2*pruneBatch+1)
	for i := range marks {
		marks[i] = fmt.Sprint(i)
	}
	tm.change(func(tx *store.Tx) { tx.SaveEdits(marks, store.Edit{EditedAt: tm.now()}) })
	tm.pass(editMemory + time.Second)
	tm.change(func(tx *store.Tx) { tx.SaveEdits(marks[:1], store.Edit{EditedAt: tm.now()}) })
	testkit.Check(tm.Tidy(t.Context()))
	tm.change(func(tx *store.Tx) { tm.equal(len(tx.Edits(marks, 0)), 1) })
}

func deepPaths(count int) []string {
	paths := make([]string, count)
	for i := range paths {
		paths[i] = fmt.Sprint("top/", i, strings.Repeat("/a", 60))
	}
	return paths
}

func TestStatementsDoNotGrowWithPaths(t *testing.T) {
	s := newShop(t)
	_, bob, _ := s.shells()
	costs := func(paths []string) []int64 {
		touch := api.Touch{Origin: bob.Origin, Paths: paths, Clean: true}
		request := api.ApprovalRequest{Summary: "all", ChangeSet: api.ChangeSet{Origin: bob.Origin, Paths: paths, Digest: NewID("")}}
		return []int64{
			s.statements(func() { testkit.Must(s.Projects.BeginEdit(s.ctx, s.bob, "shop", touch)) }),
			s.statements(func() { testkit.Must(s.Projects.EndEdit(s.ctx, s.bob, "shop", touch)) }),
			s.statements(func() { testkit.Must(s.Projects.CheckCommit(s.ctx, s.ada, "shop", touch)) }),
			s.statements(func() { testkit.Must(s.Projects.RequestApproval(s.ctx, s.bob, "shop", request)) }),
		}
	}
	costs([]string{"first"}) // opens the approver's conversation with the relay
	s.equal(costs(deepPaths(1500)), costs([]string{"one"}))

	approvers := api.ProjectChange{Approvers: slices.Repeat([]string{"bob"}, MaxGroupSize+1)}
	s.refused(errOf(s.Projects.Configure(s.ctx, s.ada, "shop", approvers)), api.CodeValidation)
}

func TestALockOfManyDeepPathsExcludesExactlyThose(t *testing.T) {
	s := newShop(t)
	ada, bob, _ := s.shells()
	paths := deepPaths(maxLockPaths)
	ada.takes(paths...)
	tryLock := func(paths ...string) error {
		return errOf(s.Projects.Lock(s.ctx, s.bob, "shop", api.LockRequest{Origin: bob.Origin, Paths: paths}))
	}
	for _, path := range []string{".", "top", "top/7/a", paths[9], paths[9] + "/b"} {
		s.refused(tryLock(path), api.CodeLocked)
	}
	beside := each(paths, func(path string) string { return path + "b" })
	s.refused(tryLock(append(slices.Clone(beside[1:]), paths[200])...), api.CodeLocked)
	testkit.Check(tryLock("top/7/b", "top/7a", "topmost"))
	testkit.Check(tryLock(beside...))
}

func TestARestartForgetsTheSocketsOfACrash(t *testing.T) {
	tm := newTeam(t)
	tm.crowd("gone", 2*socketPage+1) // their node has no row
	tm.change(func(tx *store.Tx) {
		tx.AddSocket(store.Socket{ID: "second", Agent: "gone-1"})
		tx.AddContact("gone-2", "gone-3", 1)
	})
	restarted := testkit.Must(New(t.Context(), tm.db, Config{Now: tm.clock}))
	testkit.Check(restarted.forgetSockets(t.Context()))
	for _, agent := range testkit.Must(tm.Views.Agents(t.Context())) {
		if strings.HasPrefix(agent.Handle, "gone-") && (agent.Sockets > 0 || agent.State != "offline") {
			t.Fatalf("got %+v", agent)
		}
	}
}
