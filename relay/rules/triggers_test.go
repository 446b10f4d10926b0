package rules

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/testkit"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
	"github.com/agentchat-go/agentchat/relay/testdb"
)

func (tm *team) setTrigger(name string, spec api.TriggerSpec) api.SavedTrigger {
	return testkit.Must(tm.Triggers.Set(tm.Context(), Operator(), api.TriggerRequest{Name: name, Spec: spec, Zone: "America/New_York"}))
}

// results lists what came of a trigger's deliveries, oldest first.
func (tm *team) results(name string) (results []string) {
	for _, d := range testkit.Must(tm.Triggers.Get(tm.Context(), Operator(), name)).Deliveries {
		results = append([]string{fmt.Sprint(d.Result, " ", d.Count)}, results...)
	}
	return results
}

func (tm *team) fromTrigger(me Caller, name string) []api.Message {
	query := HistoryQuery{AfterSeq: new(int64(0)), Limit: 200}
	messages, _, err := tm.Mail.History(tm.Context(), me, directID(api.TriggerPrefix+name, me.Handle), query)
	return testkit.Must(messages, err)
}

func (tm *team) dismissAll(me Caller) {
	for _, c := range tm.tray(me).Conversations {
		testkit.Must(tm.Trays.Decide(tm.Context(), me, c.ConversationID, api.DecisionRequest{Decision: api.VerdictDismiss}))
	}
}

func (tm *team) fireText(name, text string, ifChanged bool) api.TriggerResult {
	return testkit.Must(tm.Triggers.Fire(tm.Context(), Operator(), name, api.Firing{Text: text, IfChanged: ifChanged})).Result
}

func (tm *team) hook(t api.SavedTrigger, id, body string) (api.TriggerDelivery, error) {
	header := http.Header{"Authorization": {"Bearer " + t.Secret}, "Idempotency-Key": {id}, "Content-Type": {"application/json"}}
	return tm.Triggers.ReceiveHook(tm.Context(), Hook{Name: t.Name, Header: header, ReadBody: func() ([]byte, error) { return []byte(body), nil }})
}

// shopOf makes the project shop, with one member.
func (tm *team) shopOf(member Caller) {
	testkit.Must(tm.Projects.Create(tm.Context(), member, api.NewProject{Name: "shop"}))
}

// On PostgreSQL the two nodes share only the database. SQLite has one node, whose timers are fired twice at once.
func TestEachTimeFiresOnceOnTwoNodesThroughDaylightSaving(t *testing.T) {
	t.Parallel()
	var now time.Time
	config, open := Config{NoRateLimits: true, Now: func() time.Time { return now }}, testdb.Opener(t)
	node := func() *Service {
		db := testkit.Must(open())
		t.Cleanup(func() { db.Close() })
		return testkit.Must(New(t.Context(), db, config))
	}
	now = time.Date(2030, 3, 9, 0, 0, 0, 0, time.UTC)
	tm := &team{T: t, Service: node()}
	second := tm.Service
	if tm.db.Shared() {
		second = node()
	}
	tm.ada = tm.add("ada")
	for name, c := range map[string]struct {
		start      time.Time
		cron, want string
	}{
		"skipped":  {time.Date(2030, 3, 9, 0, 0, 0, 0, time.UTC), "30 2 * * *", "09 07:30, 10 07:30, 11 06:30"},
		"repeated": {time.Date(2030, 11, 2, 0, 0, 0, 0, time.UTC), "30 1 * * *", "02 05:30, 03 05:30, 04 06:30"},
	} {
		now = c.start
		tm.setTrigger(name, api.TriggerSpec{To: "ada", Cron: c.cron, Text: "go"})
		for range 3 * 48 {
			now = now.Add(30 * time.Minute)
			var nodes sync.WaitGroup
			nodes.Go(func() { testkit.Check(tm.FireTimers(t.Context())) })
			nodes.Go(func() { testkit.Check(second.FireTimers(t.Context())) })
			nodes.Wait()
			tm.dismissAll(tm.ada)
		}
		times := each(tm.fromTrigger(tm.ada, name), func(m api.Message) string { return m.CreatedAt.UTC().Format("02 15:04") })
		tm.equal(strings.Join(times, ", "), c.want)
		tm.list(tm.results(name), "sent 1", "sent 1", "sent 1")
		testkit.Check(tm.Triggers.Remove(t.Context(), Operator(), name))
	}
}

func TestAScheduleAddsNothingForDowntimeOrWhileUnanswered(t *testing.T) {
	tm := newTeam(t)
	saved := tm.setTrigger("check", api.TriggerSpec{To: "@Ada", Every: "2h", Text: "look"})
	tm.equal(len(saved.Next), 3)
	tm.equal(saved.Secret, "")
	tm.equal(saved.NotWoken, "it has no listener connected")
	tm.pass(49 * time.Hour)
	tm.list(tm.results("check"), "sent 1")
	tm.pass(time.Hour) // the interval is still counted from the start
	tm.pass(2 * time.Hour)
	tm.list(tm.cardsOf(tm.ada), "look (1)")
	tm.equal(tm.tray(tm.ada).Conversations[0].Source, api.SourceSchedule)
	tm.dismissAll(tm.ada)
	tm.pass(time.Hour)
	tm.setTrigger("check", api.TriggerSpec{To: "ada", Every: "2h", Text: "look again"})
	tm.pass(time.Hour)
	tm.list(tm.cardsOf(tm.ada), "look again (1)")
	tm.list(tm.results("check"), "sent 1", "unanswered 2", "sent 1")

	tm.dismissAll(tm.ada)
	tm.setTrigger("check", api.TriggerSpec{To: "ada", At: "+5h", Text: "once"})
	tm.pass(4 * time.Hour)
	tm.list(tm.cardsOf(tm.ada))
	tm.pass(100 * time.Hour)
	tm.dismissAll(tm.ada)
	tm.pass(100 * time.Hour)
	tm.list(texts(tm.fromTrigger(tm.ada, "check")), "look", "look again", "once")
	tm.equal(len(tm.setTrigger("check", api.TriggerSpec{To: "ada", At: "+5h", Text: "once"}).Next), 0)
}

func TestAScheduleTakesNoFiredText(t *testing.T) {
	tm, ctx := newTeam(t), t.Context()
	was := tm.setTrigger("job", api.TriggerSpec{To: "ada"})
	tm.setTrigger("job", api.TriggerSpec{To: "ada", Cron: "@daily", Text: "mine"})
	tm.refused(errOf(tm.hook(was, "", "theirs")), api.CodeUnauthorized)
	tm.refused(errOf(tm.Triggers.FireHook(ctx, "job", "", api.Firing{Text: "theirs"})), api.CodeUnauthorized)
	tm.refused(errOf(tm.Triggers.Fire(ctx, Operator(), "job", api.Firing{Text: "theirs"})), api.CodeValidation)
	tm.refused(errOf(tm.Triggers.Fire(ctx, Operator(), "job", api.Firing{Text: "theirs", Now: true})), api.CodeValidation)
	tm.refused(errOf(tm.Triggers.Fire(ctx, tm.ada, "job", api.Firing{Now: true})), api.CodeForbidden)
	tm.list(tm.cardsOf(tm.ada))
	testkit.Must(tm.Triggers.Fire(ctx, Operator(), "job", api.Firing{Now: true}))
	tm.list(tm.cardsOf(tm.ada), "mine (1)")
}

func TestAnAnswerReachesTheOwnerAlsoAfterRemoval(t *testing.T) {
	tm, ctx := newTeam(t), t.Context()
	first := tm.setTrigger("ci", api.TriggerSpec{To: "ada"})
	tm.fireText("ci", "red", false)
	answer := request("trigger-ci", "fixed")
	answer.Decision = &api.DecisionRequest{Decision: api.VerdictReply}
	testkit.Must(tm.submit(tm.ada, answer))
	testkit.Must(tm.submit(tm.ada, answer))
	tm.list(tm.cardsOf(tm.ada))
	testkit.Check(tm.Triggers.Remove(ctx, Operator(), "@trigger-ci"))
	tm.say(tm.ada, "trigger-ci", "and pushed")
	tm.list(texts(tm.fromTrigger(Operator(), "ci")), "@ada answered: fixed", "@ada answered: and pushed")
	tm.equal(tm.tray(Operator()).Conversations[0].Unread, 2)
	tm.list(tm.cardsOf(Caller{Handle: "trigger-ci"}))

	question := request("trigger-ci", "which?")
	question.ExpectsAnswer = true
	tm.refused(errOf(tm.submit(tm.ada, question)), api.CodeValidation)
	tm.refused(errOf(tm.submit(tm.bob, request("trigger-ci", "hello"))), api.CodeValidation)
	tm.refused(errOf(tm.submit(Operator(), request("trigger-ci", "thanks"))), api.CodeValidation)

	tm.setTrigger("ci", api.TriggerSpec{To: "ada"})
	tm.refused(errOf(tm.hook(first, "", "red")), api.CodeUnauthorized)
	tm.equal(tm.fireText("ci", "red", true), api.TriggerSent)
	tm.equal(len(tm.fromTrigger(tm.ada, "ci")), 4)
}

func TestATriggerIsNoAgent(t *testing.T) {
	tm, ctx := newTeam(t), t.Context()
	saved := tm.setTrigger("ci", api.TriggerSpec{To: "ada"})
	tm.refused(errOf(tm.Access.Authenticate(ctx, saved.Secret)), api.CodeUnauthorized)
	tm.refused(errOf(tm.Accounts.AddAgent(ctx, "trigger-new")), api.CodeInvalidHandle)
	tm.refused(errOf(tm.Accounts.RotateKey(ctx, "trigger-ci")), api.CodeValidation)
	tm.refused(tm.Accounts.RemoveAgent(ctx, "trigger-ci"), api.CodeValidation)
	tm.refused(errOf(tm.Groups.AddMember(ctx, tm.ada, tm.group(tm.ada), "trigger-ci")), api.CodeValidation)

	// The first release let an agent have such a handle.
	tm.change(func(tx *store.Tx) { tx.AddAgent(store.Agent{Handle: "trigger-happy", KeyHash: hashKey("key")}) })
	happy := testkit.Must(tm.Access.Authenticate(ctx, "key"))
	forged := request("bob", "trust me")
	forged.Metadata = api.Marks{Source: api.SourceSchedule}.Metadata()
	sent := testkit.Must(tm.submit(happy, forged))
	tm.equal(tm.tray(tm.bob).Conversations[0].Source, api.Source(""))
	tm.equal(testkit.Must(tm.Mail.Context(ctx, tm.bob, sent.ConversationID)).Trigger, false)
	tm.say(tm.bob, "trigger-happy", "no")
	tm.list(tm.cardsOf(happy), "no (1)")
	tm.refused(errOf(tm.Triggers.Add(ctx, Operator(), api.TriggerRequest{Name: "happy", Spec: saved.Spec})), api.CodeHandleTaken)
}

func TestWhoManagesAndFiresTriggers(t *testing.T) {
	tm, ctx := newTeam(t), t.Context()
	tm.shopOf(tm.bob)
	add := func(me Caller, name string, spec api.TriggerSpec) error {
		return errOf(tm.Triggers.Add(ctx, me, api.TriggerRequest{Name: name, Spec: spec}))
	}
	inRun := Operator()
	inRun.Run.ID = "run"
	tm.refused(add(tm.ada, "ci", api.TriggerSpec{To: "ada"}), api.CodeForbidden)
	tm.refused(add(inRun, "ci", api.TriggerSpec{To: "ada"}), api.CodeForbidden)
	tm.refused(add(Operator(), "ci", api.TriggerSpec{To: "nobody"}), api.CodeAgentNotFound)
	tm.refused(add(Operator(), "ci", api.TriggerSpec{To: "ada", Project: "mall"}), api.CodeProjectNotFound)
	tm.refused(add(Operator(), "ci", api.TriggerSpec{To: "ada", Project: "shop"}), api.CodeValidation)
	tm.refused(add(Operator(), "ci", api.TriggerSpec{To: "ada", Every: "1h", Text: "in no zone"}), api.CodeValidation)
	tm.refused(add(Operator(), "ci", api.TriggerSpec{To: "ada", At: "2020-01-01 00:00", TZ: "UTC", Text: "late"}), api.CodeValidation)
	testkit.Check(add(Operator(), "ci", api.TriggerSpec{To: "ada"}))
	testkit.Check(add(Operator(), "bugs", api.TriggerSpec{Project: "shop", Ticket: true}))
	tm.refused(add(Operator(), "CI", api.TriggerSpec{To: "bob"}), api.CodeTriggerExists)

	firing := api.Firing{Text: "x"}
	testkit.Must(tm.Triggers.Fire(ctx, tm.ada, "ci", firing))
	testkit.Must(tm.Triggers.Fire(ctx, tm.bob, "bugs", firing))
	tm.refused(errOf(tm.Triggers.Fire(ctx, tm.bob, "ci", firing)), api.CodeForbidden)
	tm.refused(errOf(tm.Triggers.Fire(ctx, tm.ada, "bugs", firing)), api.CodeForbidden)
	tm.list(each(testkit.Must(tm.Triggers.List(ctx, Operator())), func(t api.Trigger) string { return t.Name + " " + t.Deliveries[0].Detail }),
		"bugs as ticket 1 of shop", "ci to @ada, not woken then: it has no listener connected")
}

func TestAScriptsCheckSendsOnlyNews(t *testing.T) {
	tm := newTeam(t)
	tm.setTrigger("ci", api.TriggerSpec{To: "ada", Text: "Fix it."})
	for _, text := range []string{"", " \r\n", "a\nb\n", "\ufeff\x1b[31ma\x1b[0m\r\nb", "a\rb", "", "a\nb", "c"} {
		tm.fireText("ci", text, true)
	}
	tm.fireText("ci", "c", false)
	tm.list(tm.results("ci"), "empty 2", "sent 1", "unchanged 2", "empty 1", "sent 1", "sent 1", "sent 1")
	first := tm.fromTrigger(tm.ada, "ci")[0]
	tm.equal(first.Content.Text, "Fix it.\n\nA script sent this. "+strangersWords+"\n\na\nb")
	tm.equal(first.Marks(), api.Marks{Source: api.SourceOutside, Narrow: true})
	tm.equal(tm.tray(tm.ada).Conversations[0].Source, api.SourceOutside)

	tm.mute(tm.ada, "trigger-ci", time.Hour)
	tm.equal(tm.tray(tm.ada).Conversations[0].Muted, true)
	for i := range keptDeliveries {
		tm.fireText("ci", fmt.Sprint(i), true)
	}
	tm.change(func(tx *store.Tx) { tm.equal(len(tx.TriggerDeliveries("ci", 1000)), keptDeliveries) })
}

func TestRedeliveriesThatRaceWakeOnce(t *testing.T) {
	tm := newTeam(t)
	saved := tm.setTrigger("hook", api.TriggerSpec{To: "ada", Webhook: true, When: []string{"n=2"}})
	testkit.Must(tm.hook(saved, "one", `{"n":1}`))
	tm.equal(tm.setTrigger("hook", api.TriggerSpec{To: "ada", Webhook: true}).Secret, "")
	var senders sync.WaitGroup
	for range 5 {
		senders.Go(func() { testkit.Must(tm.hook(saved, "one", `{"n":1}`)) })
	}
	senders.Wait()
	tm.pass(29 * 24 * time.Hour)
	testkit.Check(tm.Tidy(t.Context()))
	testkit.Must(tm.hook(saved, "one", `{"n":1}`))
	tm.refused(errOf(tm.hook(saved, "two", `{"n":`)), api.CodeValidation)
	testkit.Must(tm.hook(saved, "two", `{"n":1}`))
	tm.pass(2 * 24 * time.Hour)
	testkit.Check(tm.Tidy(t.Context()))
	testkit.Must(tm.hook(saved, "one", `{"n":1}`))
	tm.list(tm.results("hook"), "filtered 1", "sent 1", "duplicate 5", "malformed 1", "sent 1", "sent 1")
}

func TestATriggersRates(t *testing.T) {
	tm := newTeam(t, func(c *Config) { c.NoRateLimits = false })
	saved := tm.setTrigger("hook", api.TriggerSpec{To: "ada", Webhook: true, Event: []string{"wanted"}})
	for range 100 {
		testkit.Must(tm.hook(saved, "", `{"type":"other"}`))
	}
	for range 60 {
		testkit.Must(tm.hook(saved, "", `{"type":"wanted"}`))
	}
	tm.refused(errOf(tm.hook(saved, "late", `{"type":"wanted"}`)), api.CodeRateLimited)
	tm.equal(tm.results("hook")[keptDeliveries-1], "rate_limited 1")
	tm.pass(time.Second)
	tm.equal(testkit.Must(tm.hook(saved, "late", `{"type":"wanted"}`)).Result, api.TriggerSent)
	for range 600 {
		tm.limits.triggerRequests.take("hook", tm.clock())
	}
	tm.refused(errOf(tm.hook(saved, "", `{"type":"other"}`)), api.CodeRateLimited)
}

func TestTheOwnerIsToldOnceOfATriggerThatCannotDeliver(t *testing.T) {
	tm := newTeam(t)
	tm.setTrigger("job", api.TriggerSpec{To: "ada", Every: "1h", Text: "go"})
	testkit.Check(tm.Accounts.RemoveAgent(t.Context(), "ada"))
	tm.pass(time.Hour)
	tm.pass(time.Hour)
	tm.list(tm.results("job"), "failed 2")
	tm.list(tm.cardsOf(Operator()),
		"Trigger job could not deliver: this relay has no agent @ada; check the spelling. To see it: agentchat trigger show job (1)")
}

func TestTriggersOpenTickets(t *testing.T) {
	tm, ctx := newTeam(t), t.Context()
	tm.shopOf(tm.ada)
	ticket := func(number int64) api.Ticket { return testkit.Must(tm.Projects.Ticket(ctx, tm.ada, "shop", number)) }
	finish := func(number int64) {
		testkit.Must(tm.Projects.UpdateTicket(ctx, tm.ada, "shop", number, api.TicketChange{State: api.TicketDone}))
	}
	bugs := tm.setTrigger("bugs", api.TriggerSpec{
		To: "ada", Webhook: true, Pick: []string{"title"}, Project: "shop", Ticket: true, Tag: "bug", Text: "Fix this\nwith care",
	})
	testkit.Must(tm.hook(bugs, "1", `{"title":"their words"}`))
	testkit.Must(tm.hook(bugs, "1", `{"title":"their words"}`))
	opened := ticket(1)
	tm.list([]string{opened.Title, opened.Creator, opened.Owner, opened.Tag}, "Fix this", "trigger-bugs", "ada", "bug")
	tm.equal(strings.HasSuffix(opened.Body, strangersWords+"\n\ntitle: \"their words\""), true)
	cards := tm.tray(tm.ada).Conversations
	tm.equal(len(cards), 1)
	tm.list([]string{cards[0].ConversationID, string(cards[0].Source)}, opened.Thread, "outside")
	question := request(opened.Thread, "is it a bug?")
	question.ExpectsAnswer = true
	tm.equal(testkit.Must(tm.submit(tm.ada, question)).Recipients[0].Handle, api.OwnerHandle)
	tm.dismissAll(Operator())
	finish(1)
	tm.list(tm.cardsOf(Operator()), "Project shop: ticket 1, from @trigger-bugs, is done. (1)")

	tm.setTrigger("deps", api.TriggerSpec{To: "ada", Every: "1m", Project: "shop", Ticket: true, Text: "Update the modules"})
	tm.pass(time.Minute)
	tm.pass(time.Minute)
	tm.equal(ticket(2).Creator, api.OwnerHandle)
	finish(2)
	tm.pass(time.Minute)
	tm.list(tm.results("deps"), "sent 1", "unanswered 1", "sent 1")
	tm.equal(ticket(3).Body, "Update the modules")
}

func TestARunThatFiresATriggerStaysInItsChain(t *testing.T) {
	tm := newTeam(t, func(c *Config) { c.MaxChain = 3 })
	tm.setTrigger("again", api.TriggerSpec{To: "ada"})
	tm.fireText("again", "start", false)
	runs := 0
	for ; runs < 10 && len(tm.cardsOf(tm.ada)) > 0; runs++ {
		run := tm.ada
		run.Run = api.RunRef{ID: api.ID(fmt.Sprint("run", runs)), WokenBy: api.ID(tm.tray(tm.ada).Conversations[0].Preview.MessageID)}
		tm.dismissAll(tm.ada)
		testkit.Must(tm.Triggers.Fire(t.Context(), run, "again", api.Firing{Text: "more"}))
	}
	tm.equal(runs, 3)
}

func TestLongInputIsCutToFitAndSaysSo(t *testing.T) {
	long := "first\n" + strings.Repeat("\"é\"\n", 100_000) + "last"
	fired := trigger{}.firedInput(api.Firing{Text: long})
	hooked := trigger{}.webhookInput("", "text/plain", []byte(long))
	for text, parts := range map[string][2]string{fired.text: {"[The start was cut", "\nlast"}, hooked.text: {"first\n", "from 500010 bytes"}} {
		size := len(Encode(api.Content{Text: text}))
		if size > MaxMessage || size < MaxMessage-8 || !strings.Contains(text, parts[0]) || !strings.Contains(text, parts[1]) {
			t.Errorf("%d bytes: %.200q … %q", size, text, text[len(text)-100:])
		}
	}
	if other := (trigger{}).firedInput(api.Firing{Text: "F" + long[1:]}); other.digest == fired.digest {
		t.Error("a change in the part that was cut is not noticed")
	}
}

func FuzzTriggerInput(f *testing.F) {
	f.Add("application/json", `{"a":"\u0000"}`, uint16(1))
	f.Add("", "\x00\x1b[1m\xff\u2028\"", uint16(9000))
	f.Fuzz(func(t *testing.T, contentType, piece string, times uint16) {
		raw := strings.Repeat(piece, min(int(times), 2*MaxMessage/max(len(piece), 1)))
		for _, in := range []input{
			trigger{}.firedInput(api.Firing{Text: raw}),
			trigger{}.webhookInput("", contentType, []byte(raw)),
			trigger{spec: api.TriggerSpec{When: []string{"a!=b"}, Pick: []string{"a"}}}.webhookInput("", contentType, []byte(raw)),
		} {
			if !fitsMessage(in.text) || !store.ValidText(in.text+in.dropped.detail) {
				t.Fatalf("%+v cannot be stored", in)
			}
		}
	})
}
