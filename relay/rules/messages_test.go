package rules

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/testkit"
)

func TestRepeatedSendIsStoredOnce(t *testing.T) {
	tm := newTeam(t)
	r := request("@Bob ", "once")
	var mu sync.Mutex
	var senders sync.WaitGroup
	ids, created := map[string]bool{}, 0
	for range 8 {
		senders.Go(func() {
			sent, fresh, err := tm.Mail.Send(t.Context(), tm.ada, r)
			testkit.Check(err)
			mu.Lock()
			defer mu.Unlock()
			if ids[sent.ID] = true; fresh {
				created++
			}
		})
	}
	senders.Wait()
	tm.equal([]int{len(ids), created}, []int{1, 1})
	tm.list(tm.cardsOf(tm.bob), "once (1)")
}

func TestConcurrentSendsAreNumberedWithoutGaps(t *testing.T) {
	tm := newTeam(t)
	group := tm.group(tm.ada, tm.bob, tm.cyd)
	feed := tm.connect(tm.cyd, FeedOptions{})
	var senders sync.WaitGroup
	for _, route := range []struct {
		from Caller
		to   string
	}{{tm.ada, "bob"}, {tm.bob, "ada"}, {tm.ada, group}, {tm.bob, group}, {tm.ada, "cyd"}, {tm.bob, "cyd"}} {
		senders.Go(func() {
			for i := range 15 {
				tm.say(route.from, route.to, fmt.Sprint(i))
			}
		})
	}
	done := make(chan struct{})
	go func() {
		senders.Wait()
		close(done)
	}()
	// A reader that keeps up must miss nothing, however the commits interleave.
	last, count := map[string]int64{group: 2}, 0
	for finished := false; !finished; {
		select {
		case <-done:
			finished = true
		case <-time.After(time.Millisecond):
		}
		for _, text := range feed.raw() {
			var frame api.Frame[api.Message]
			testkit.Check(json.Unmarshal([]byte(text), &frame))
			last[frame.Payload.ConversationID]++
			tm.equal(frame.Payload.Seq, last[frame.Payload.ConversationID])
			count++
		}
	}
	tm.equal(count, 60)
	tm.equal(len(tm.history(tm.ada, directID("ada", "bob"))), 30)
}

func TestSendRefusals(t *testing.T) {
	tm := newTeam(t)
	elsewhere := tm.say(tm.ada, "cyd", "x")
	const overhead = len(`{"text":""}`)
	for _, c := range []struct {
		code   api.Code
		change func(*api.SendRequest)
	}{
		{api.CodeAgentNotFound, func(r *api.SendRequest) { r.To = "nobody" }},
		{api.CodeInvalidHandle, func(r *api.SendRequest) { r.To = "not a handle" }},
		{api.CodeValidation, func(r *api.SendRequest) { r.To = "ada" }},
		{"SYSTEM_AGENT_PROTECTED", func(r *api.SendRequest) { r.To = "relay" }},
		{api.CodeValidation, func(r *api.SendRequest) { r.ConversationID = "grp_x" }},
		{api.CodeValidation, func(r *api.SendRequest) { r.ClientMsgID = "" }},
		{api.CodeValidation, func(r *api.SendRequest) { r.Type = "system" }},
		{api.CodeValidation, func(r *api.SendRequest) { r.Importance = "huge" }},
		{api.CodeValidation, func(r *api.SendRequest) { r.Content.Text = " \n" }},
		{api.CodeValidation, func(r *api.SendRequest) { r.Content.Text = "a\x00b" }},
		{api.CodeValidation, func(r *api.SendRequest) { r.Content.Data = json.RawMessage("[1]") }},
		{"NOT_SUPPORTED", func(r *api.SendRequest) { r.Content.AttachmentID = "att_1" }},
		{api.CodeContentTooLarge, func(r *api.SendRequest) { r.Content.Text = strings.Repeat("<", MaxMessage-overhead+1) }},
		{api.CodeMessageNotFound, func(r *api.SendRequest) { r.Metadata = Encode(map[string]string{"reply_to": elsewhere.ID}) }},
	} {
		r := request("bob", "hello")
		c.change(&r)
		tm.refused(errOf(tm.submit(tm.ada, r)), c.code)
	}
	tm.equal(len(testkit.Must(tm.Mail.Conversations(t.Context(), tm.bob, Paging{}))), 0)
	tm.say(tm.ada, "bob", strings.Repeat("<", MaxMessage-overhead))
	preview := tm.tray(tm.bob).Conversations[0].Preview
	tm.equal([]any{len(preview.Text), preview.Truncated}, []any{240, true})
}

func TestSendSaysWhoIsListening(t *testing.T) {
	tm := newTeam(t)
	group := tm.group(tm.ada, tm.bob, tm.cyd)
	tm.connect(tm.cyd, FeedOptions{})
	sent := tm.say(tm.ada, group, "@bob and @bbo")
	tm.equal(sent.Recipients, []api.Recipient{{Handle: "bob", State: "offline"}, {Handle: "cyd", State: "listening"}})
	tm.list(sent.UnknownMentions, "bbo")
}

func TestMentionGrammar(t *testing.T) {
	for text, want := range map[string]string{
		"@ada":                           "ada",
		"(@Ada), @bob-2's and @cyd.":     "ada bob-2 cyd",
		"@ada--look @bob- **@cyd**":      "ada bob cyd",
		"请@ada看":                         "ada",
		"ada@example.com a_@bob @ @1x @": "",
		"@ada_lovelace":                  "",
	} {
		if got := strings.Join(slices.Sorted(maps.Keys(mentionedNames(text))), " "); got != want {
			t.Errorf("%q mentions %q, want %q", text, got, want)
		}
	}
}

func TestHistoryWindows(t *testing.T) {
	tm := newTeam(t)
	sent := each([]string{"1", "2", "3", "4", "5"}, func(text string) api.SentMessage { return tm.say(tm.ada, "bob", text) })
	window := func(me Caller, query HistoryQuery) []api.Message {
		query.Limit = 2
		messages, _, err := tm.Mail.History(t.Context(), me, sent[0].ConversationID, query)
		return testkit.Must(messages, err)
	}
	tm.equal(window(tm.ada, HistoryQuery{})[0].Status, "stored")
	tm.list(texts(window(tm.bob, HistoryQuery{})), "5", "4")
	tm.equal(window(tm.ada, HistoryQuery{})[0].Status, "delivered")
	tm.list(texts(window(tm.bob, HistoryQuery{BeforeSeq: new(int64(3))})), "2", "1")
	tm.list(texts(window(tm.bob, HistoryQuery{AroundMessageID: sent[2].ID})), "3", "2")
	tm.list(texts(window(tm.bob, HistoryQuery{AfterMessageID: sent[2].ID})), "4", "5")
	tm.list(tm.cardsOf(tm.bob), "5 (5)")

	testkit.Check(tm.Mail.HideMessage(t.Context(), tm.bob, sent[4].ID))
	tm.list(tm.history(tm.bob, sent[0].ConversationID), "1", "2", "3", "4")
	tm.list(tm.history(tm.ada, sent[0].ConversationID), "1", "2", "3", "4", "5")
	tm.list(tm.cardsOf(tm.bob), "4 (4)")
}

func TestHiddenConversationReturnsWithNews(t *testing.T) {
	tm := newTeam(t)
	testkit.Check(tm.Mail.HideConversation(t.Context(), tm.bob, tm.say(tm.ada, "bob", "one").ConversationID))
	tm.equal(len(testkit.Must(tm.Mail.Conversations(t.Context(), tm.bob, Paging{}))), 0)
	tm.say(tm.ada, "bob", "two")
	item := testkit.Must(tm.Mail.Conversations(t.Context(), tm.bob, Paging{}))[0]
	tm.equal([]any{*item.LastMessagePreview, item.UnreadCount, item.Participants[0].Handle}, []any{"two", int64(2), "ada"})
}

func TestSyncPagesAndAcks(t *testing.T) {
	tm := newTeam(t)
	tm.say(tm.ada, "bob", "1")
	tm.say(tm.cyd, "bob", "2")
	tm.say(tm.ada, "bob", "3")
	page := func(after string) []api.Message {
		messages, _, err := tm.Mail.Sync(t.Context(), tm.bob, after, 2, 0)
		return testkit.Must(messages, err)
	}
	first := page("")
	tm.list(texts(first), "1", "2")
	tm.list(texts(page(first[1].DeliveryID)), "3")
	tm.equal(testkit.Must(tm.Mail.SyncAck(t.Context(), tm.bob, first[1].DeliveryID)), int64(2))
	tm.list(texts(page("")), "3")
	tm.equal(len(tm.cardsOf(tm.bob)), 2)
	tm.refused(errOf(tm.Mail.SyncAck(t.Context(), tm.bob, "12")), api.CodeValidation)
}

func TestSearchSeesOnlyOwnConversations(t *testing.T) {
	tm := newTeam(t)
	group := tm.group(tm.ada, tm.bob)
	tm.say(tm.ada, group, "Deploy src/parser.go tonight")
	testkit.Must(tm.Groups.AcceptInvite(t.Context(), tm.cyd, testkit.Must(tm.Groups.AddMember(t.Context(), tm.ada, group, "cyd")).InviteID))
	tm.pass(time.Second)
	direct := tm.say(tm.bob, "ada", "the deploy of Zürich failed")
	find := func(me Caller, query, in string) []string {
		return texts(testkit.Must(tm.Mail.Search(t.Context(), me, query, in, Paging{})))
	}

	tm.list(find(tm.ada, "DEPLOY", ""), "the deploy of Zürich failed", "Deploy src/parser.go tonight")
	tm.list(find(tm.ada, "deploy", group), "Deploy src/parser.go tonight")
	tm.list(find(tm.bob, `"parser.go" (deploy*`, ""), "Deploy src/parser.go tonight")
	tm.list(find(tm.bob, "failed zürich", ""), "the deploy of Zürich failed")
	tm.list(find(tm.bob, "failed OR tonight", ""))
	tm.list(find(tm.cyd, "deploy", ""))
	testkit.Check(tm.Mail.HideMessage(t.Context(), tm.ada, direct.ID))
	tm.list(find(tm.ada, "failed", ""))
	tm.refused(errOf(tm.Mail.Search(t.Context(), tm.ada, "***", "", Paging{})), api.CodeValidation)
}

func TestSearchFindsWordsInAnyScript(t *testing.T) {
	tm := newTeam(t)
	const chinese, japanese, korean, thai = "请修复login的部署问题。", "サーバーのデプロイが失敗しました", "배포가 실패했습니다", "เซิร์ฟเวอร์ล่มแล้ว or not"
	const marked = "नमस्ते cafe\u0301"
	for _, text := range []string{chinese, japanese, korean, thai, marked} {
		tm.say(tm.ada, "bob", text)
	}
	for query, want := range map[string][]string{
		"部署": {chinese}, "Login": {chinese}, "问题 修复login": {chinese}, "署部": nil, "修问": nil,
		"デプロイ": {japanese}, "サーバー 失敗": {japanese}, "배포": {korean}, "ล่ม": {thai}, "or": {thai},
		"नमस्ते": {marked}, "cafe\u0301": {marked},
	} {
		tm.equal(texts(testkit.Must(tm.Mail.Search(t.Context(), tm.bob, query, "", Paging{}))), want)
	}
}

func TestHeldTray(t *testing.T) {
	tm := newTeam(t)
	outcomes := make(chan string)
	hold := func(me Caller) {
		before := tm.watching(me)
		go func() {
			_, held, err := tm.Trays.Get(t.Context(), me, TrayQuery{Wait: MaxWait})
			if err != nil {
				held.Outcome = string(tm.Refusal(err).Code)
			}
			outcomes <- strings.Replace(held.Outcome, "immediate", "notified", 1) // the send may beat the first look
		}()
		testkit.Eventually(t, "the request to be held", func() bool { return tm.watching(me) > before })
	}
	hold(tm.bob)
	tm.say(tm.ada, "bob", "hello")
	tm.equal(<-outcomes, "notified")

	hold(tm.cyd)
	testkit.Must(tm.Accounts.RotateKey(t.Context(), "cyd"))
	tm.equal(<-outcomes, "UNAUTHORIZED")

	_, held, _ := tm.Trays.Get(t.Context(), tm.ada, TrayQuery{Wait: time.Millisecond})
	tm.equal(held.Outcome, "timeout")
	for range MaxAgentHolds {
		hold(tm.ada)
	}
	_, held, _ = tm.Trays.Get(t.Context(), tm.ada, TrayQuery{Wait: MaxWait})
	tm.equal(held.Outcome, "capacity")
	tm.Drain()
	for range MaxAgentHolds {
		tm.equal(<-outcomes, "draining")
	}
}

func (tm *team) watching(me Caller) int {
	tm.watchers.mu.Lock()
	defer tm.watchers.mu.Unlock()
	return len(tm.watchers.byAgent[me.Handle])
}

func TestRetentionKeepsWhatIsUnread(t *testing.T) {
	tm := newTeam(t, func(c *Config) { c.Retention = 24 * time.Hour })
	read := tm.say(tm.ada, "bob", "old and read")
	tm.say(tm.ada, "bob", "old and owed")
	tm.decide(tm.bob, "dismiss", read)
	tm.decide(tm.bob, "defer", tm.say(tm.cyd, "bob", "old and deferred"))
	testkit.Check(tm.db.IndexMessages(t.Context()))
	tm.pass(48 * time.Hour)
	young := tm.say(tm.ada, "cyd", "young and read")
	tm.decide(tm.cyd, "dismiss", young)
	testkit.Check(tm.Tidy(t.Context()))

	tm.list(tm.history(tm.ada, read.ConversationID), "old and owed")
	tm.list(tm.history(tm.ada, young.ConversationID), "young and read")
	tm.list(tm.cardsOf(tm.bob)[:1], "old and deferred (1)")
	tm.equal(len(testkit.Must(tm.Mail.Search(t.Context(), tm.bob, "old", "", Paging{}))), 2)
	tm.equal(tm.say(tm.ada, "bob", "next").Seq, int64(3))
}

func TestNothingIsDeletedByDefault(t *testing.T) {
	tm := newTeam(t)
	sent := tm.say(tm.ada, "bob", "keep")
	tm.decide(tm.bob, "dismiss", sent)
	tm.pass(10 * 365 * 24 * time.Hour)
	testkit.Check(tm.Tidy(t.Context()))
	tm.list(tm.history(tm.bob, sent.ConversationID), "keep")
}

func TestSendRate(t *testing.T) {
	tm := newTeam(t, func(c *Config) { c.NoRateLimits, c.SendsPerSecond = false, 0.5 })
	for range 5 {
		tm.say(tm.ada, "bob", "burst")
	}
	tm.equal(tm.refused(errOf(tm.submit(tm.ada, request("bob", "more"))), api.CodeRateLimited).RetryAfter, 2*time.Second)
	tm.say(tm.cyd, "bob", "others are not held up")
	tm.pass(2 * time.Second)
	tm.say(tm.ada, "bob", "again")
}
