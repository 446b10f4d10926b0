package rules

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/testkit"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/testdb"
)

// team is a relay with agents ada, bob and cyd, on a clock that the test moves.
type team struct {
	*testing.T
	*Service
	elapsed       atomic.Int64
	ada, bob, cyd Caller
}

func newTeam(t *testing.T, adjust ...func(*Config)) *team {
	t.Parallel()
	tm := &team{T: t}
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	config := Config{NoRateLimits: true, Now: func() time.Time { return start.Add(time.Duration(tm.elapsed.Load())) }}
	for _, change := range adjust {
		change(&config)
	}
	tm.Service = testkit.Must(New(t.Context(), testdb.Open(t), config))
	tm.ada, tm.bob, tm.cyd = tm.add("ada"), tm.add("bob"), tm.add("cyd")
	return tm
}

func errOf[T any](_ T, err error) error { return err }

func (tm *team) add(handle string) Caller {
	return testkit.Must(tm.Access.Authenticate(tm.Context(), testkit.Must(tm.Accounts.AddAgent(tm.Context(), handle)).APIKey))
}

// pass moves the clock and fires what is then due.
func (tm *team) pass(d time.Duration) {
	tm.elapsed.Add(int64(d))
	testkit.Check(tm.FireTimers(tm.Context()))
}

func request(to, text string) api.SendRequest {
	r := api.SendRequest{To: to, ClientMsgID: NewID("c"), Content: api.Content{Text: text}}
	if TargetKind(to) == api.MuteConversation {
		r.To, r.ConversationID = "", to
	}
	return r
}

func (tm *team) submit(from Caller, r api.SendRequest) (api.SentMessage, error) {
	sent, _, err := tm.Mail.Send(tm.Context(), from, r)
	return sent, err
}

func (tm *team) say(from Caller, to, text string) api.SentMessage {
	return testkit.Must(tm.submit(from, request(to, text)))
}

func (tm *team) tray(me Caller) api.Tray {
	tray, _, err := tm.Trays.Get(tm.Context(), me, TrayQuery{})
	return testkit.Must(tray, err)
}

// cardsOf describes each card as "text (unread)", marking those that are not owed.
func (tm *team) cardsOf(me Caller) []string {
	return each(tm.tray(me).Conversations, func(c api.Card) string {
		text := "notice"
		if c.Preview != nil {
			text = c.Preview.Text
		}
		if c.Muted {
			text = "muted " + text
		}
		return fmt.Sprintf("%s (%d)", text, c.Unread)
	})
}

func (tm *team) decide(me Caller, verdict string, m api.SentMessage) api.Decision {
	return testkit.Must(tm.Trays.Decide(tm.Context(), me, m.ConversationID, api.DecisionRequest{Decision: verdict, ThroughMessageID: m.ID}))
}

// texts lists a message's text, or a notice's event.
func texts(messages []api.Message) []string {
	return each(messages, func(m api.Message) string {
		var event api.GroupEvent
		_ = json.Unmarshal(m.Content.Data, &event)
		return strings.TrimSpace(m.Content.Text + event.Event + " " + event.AgentHandle)
	})
}

func (tm *team) history(me Caller, conversationID string) []string {
	messages, _, err := tm.Mail.History(tm.Context(), me, conversationID, HistoryQuery{AfterSeq: new(int64(0)), Limit: 200})
	return texts(testkit.Must(messages, err))
}

// group makes a group of admin and members, with nothing unread in it.
func (tm *team) group(admin Caller, members ...Caller) string {
	ctx := tm.Context()
	id := testkit.Must(tm.Groups.Create(ctx, admin, api.CreateGroupRequest{Name: "ops"})).Group.ID
	for _, member := range members {
		testkit.Must(tm.Groups.AcceptInvite(ctx, member, testkit.Must(tm.Groups.AddMember(ctx, admin, id, member.Handle)).InviteID))
	}
	for _, member := range append(members, admin) {
		testkit.Must(tm.Trays.Decide(ctx, member, id, api.DecisionRequest{Decision: "dismiss"}))
	}
	return id
}

func (tm *team) mute(me Caller, target string, length time.Duration) {
	r := api.MuteRequest{TargetKind: TargetKind(target), TargetID: target}
	if length > 0 {
		r.MutedUntil.Time = tm.clock().Add(length)
	}
	testkit.Must(tm.Trays.Mute(tm.Context(), me, r))
}

type testFeed struct {
	*Feed
	tm    *team
	woken atomic.Bool
}

func (tm *team) connect(me Caller, options FeedOptions) *testFeed {
	f := &testFeed{tm: tm}
	f.woken.Store(true)
	f.Feed = testkit.Must(tm.Feeds.Connect(tm.Context(), me, options, func() { f.woken.Store(true) }))
	return f
}

// raw reads as a socket does: only if it was woken.
func (f *testFeed) raw() (frames []string) {
	for more := f.woken.Swap(false); more; {
		page, again, err := f.Next(f.tm.Context())
		for _, frame := range testkit.Must(page, err) {
			frames = append(frames, string(frame.Frame))
		}
		more = again
	}
	return frames
}

func (f *testFeed) expect(want ...string) {
	f.tm.Helper()
	f.tm.equal(each(f.raw(), func(text string) string {
		var frame api.Frame[struct {
			Content        api.Content
			Reason, Status string
			Step, Count    int
		}]
		testkit.Check(json.Unmarshal([]byte(text), &frame))
		switch p := frame.Payload; frame.Type {
		case api.FrameMessage:
			return texts([]api.Message{{Content: p.Content}})[0]
		case api.FrameWake:
			return fmt.Sprint(p.Reason, " ", p.Step)
		case api.FrameListeners:
			return fmt.Sprint("listeners ", p.Count)
		case api.FramePresence:
			return p.Status
		}
		return frame.Type
	}), want)
}

func (tm *team) equal(got, want any) {
	tm.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		tm.Fatalf("(-want +got)\n%s", diff)
	}
}

func (tm *team) list(got []string, want ...string) {
	tm.Helper()
	tm.equal(got, want)
}

func (tm *team) refused(err error, code api.Code) api.Error {
	tm.Helper()
	if err == nil {
		tm.Fatalf("no error, want %s", code)
	}
	refusal := tm.Refusal(err)
	if refusal.Code != code {
		tm.Fatalf("got %v, want %s", errors.Join(err, refusal), code)
	}
	return *refusal
}
