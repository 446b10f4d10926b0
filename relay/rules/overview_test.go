package rules

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/testkit"

	"github.com/agentchat-go/agentchat/api"
)

func (tm *team) sees(me Caller, query api.OverviewQuery) api.Overview {
	return testkit.Must(tm.Views.Overview(tm.Context(), me, query))
}

func (tm *team) ran(me Caller, runs ...api.Run) {
	for i := range runs {
		if runs[i].StartedAt.IsZero() {
			runs[i].StartedAt = at(tm.now())
		}
	}
	testkit.Check(tm.Listeners.ReportRuns(tm.Context(), me, api.RunReport{Runs: runs}))
}

func (tm *team) troubles() []string {
	return each(tm.sees(Operator(), api.OverviewQuery{}).Agents.Items, func(a api.AgentView) string {
		return fmt.Sprintf("%s %s (%s)", a.Handle, a.Activity, a.Trouble)
	})
}

func (s *shop) asksApproval(a actor) api.Approval {
	return testkit.Must(s.Projects.RequestApproval(s.ctx, a.me, "shop", api.ApprovalRequest{Summary: "raise the limit", ChangeSet: api.ChangeSet{Origin: a.Origin, Paths: []string{"x"}, Digest: "d"}}))
}

func TestAKeySeesItsOwnAffairsAndTheOperatorAll(t *testing.T) {
	s := newShop(t)
	eve := s.add("eve")
	private := s.say(s.ada, "bob", "secret").ConversationID
	s.say(eve, "cyd", "hello")
	s.ran(s.bob, api.Run{ID: "r1", State: api.RunFailed, Reason: "messages", From: "ada", ExitCode: new(3), CostUSD: new(0.25)})
	_, bob, _ := s.shells()
	bob.takes("secret.go")
	s.asksApproval(bob)
	testkit.Must(s.Projects.CreateTicket(s.ctx, s.ada, "shop", api.TicketChange{Title: api.Change{Set: true, Text: "secret plan"}}))

	all := s.sees(Operator(), api.OverviewQuery{Conversation: private})
	s.equal(all.Totals, api.Totals{
		Agents: 4, InTrouble: 3, Runs: 1, FailedRuns: 1, CostUSD: 0.25, Today: api.Cost{Runs: 1, USD: 0.25}, Locks: 1, Approvals: 1,
	})
	s.equal(all.Thread.Messages[0].Text, "secret")
	s.equal(all.Thread.WriteTo, []string{"ada", "bob"})
	s.equal(all.Runs.Items[0].Happening().Text, "failed: exit 3 (woken by a message from @ada)")
	s.equal(all.Tickets.Columns[0].Tickets[0].Title, "secret plan")

	for _, query := range []api.OverviewQuery{{Conversation: private}, {Conversation: s.id, Project: "shop", Agent: "bob"}} {
		seen := s.sees(eve, query)
		s.equal(seen.Totals, api.Totals{Agents: 4})
		s.equal(each(seen.Conversations.Items, func(c api.ConversationView) string { return c.Title }), []string{"@cyd"})
		for _, leak := range []string{"secret", "r1", "shop", "failed:", "raise"} {
			if text := Encode(seen); bytes.Contains(bytes.ReplaceAll(text, []byte(seen.Conversations.Items[0].Last.ID), nil), []byte(`"`+leak)) {
				t.Errorf("an outsider saw %q in %s", leak, text)
			}
		}
	}
	mayDecide := func(me Caller) bool { return s.sees(me, api.OverviewQuery{}).Approvals.Items[0].CanDecide }
	s.equal(each([]Caller{Operator(), s.ada, s.bob, s.cyd}, mayDecide), []bool{true, true, false, false})
}

func TestAMemberSeesNothingFromBeforeItJoined(t *testing.T) {
	s := newShop(t)
	s.say(s.ada, s.id, "before")
	eve := s.add("eve")
	testkit.Must(s.Groups.AddMember(s.ctx, s.ada, s.id, "eve"))
	testkit.Must(s.Projects.Join(s.ctx, eve, "shop"))
	s.say(s.ada, s.id, "after")
	shown := each(s.sees(eve, api.OverviewQuery{Conversation: s.id}).Thread.Messages, func(m api.MessageView) string { return m.Text })
	s.equal(shown, []string{"@eve joined", "after"})
}

func TestLookingChangesNothing(t *testing.T) {
	s := newShop(t)
	id := s.say(s.ada, "bob", "unread").ConversationID
	var before, after bytes.Buffer
	testkit.Check(s.db.Export(s.ctx, &before))
	for _, me := range []Caller{s.bob, Operator()} {
		first := s.sees(me, api.OverviewQuery{Conversation: id})
		s.equal(s.sees(me, api.OverviewQuery{Conversation: id, After: first.Version, Wait: time.Millisecond}).Version, first.Version)
	}
	testkit.Check(s.db.Export(s.ctx, &after))
	s.equal(after.String(), before.String())
	s.equal(testkit.Must(s.Presence.Get(s.ctx, "bob")).Status, "offline")
}

func TestAHeldLookEndsWithAChange(t *testing.T) {
	tm := newTeam(t)
	query := api.OverviewQuery{After: tm.sees(tm.bob, api.OverviewQuery{}).Version, Wait: MaxWait}
	answer := make(chan api.Overview)
	go func() { answer <- tm.sees(tm.bob, query) }()
	tm.say(tm.ada, "bob", "news")
	tm.equal((<-answer).Conversations.Items[0].Last.Text, "news")
}

func TestAWakeThatFindsNothingIsShownButIsNoRun(t *testing.T) {
	tm := newTeam(t)
	tm.ran(tm.ada, api.Run{ID: "real", State: api.RunTimedOut})
	tm.pass(time.Second)
	wakes := make([]api.Run, api.MaxRunReports)
	for i := range wakes {
		wakes[i] = api.Run{ID: api.ID(fmt.Sprint("w", i)), State: api.RunNotNeeded, Reason: "messages", From: "bob"}
	}
	tm.ran(tm.ada, wakes...)
	seen := tm.sees(Operator(), api.OverviewQuery{})
	ada := seen.Agents.Items[0]
	tm.equal([]any{seen.Totals.Runs, ada.Trouble, len(ada.Timeline)}, []any{int64(1), "last run timed out", keptEmptyWakes + 1})
	tm.equal(seen.Activity.Items[0].Text, "found nothing owed (woken by a message from @bob)")
}

func TestRunsAreCheckedAndKeptWithinBounds(t *testing.T) {
	tm := newTeam(t)
	now := at(tm.now())
	for _, bad := range []api.Run{
		{State: api.RunOK, StartedAt: now}, {ID: "a", State: api.RunOK}, {ID: "a", State: api.RunLost, StartedAt: now},
		{ID: "a", State: api.RunOK, StartedAt: now, DurationMS: -1}, {ID: "a", State: api.RunOK, StartedAt: now, CostUSD: new(1e300)},
	} {
		if tm.Listeners.ReportRuns(t.Context(), tm.ada, api.RunReport{Runs: []api.Run{bad}}) == nil {
			t.Errorf("%+v was accepted", bad)
		}
	}
	for batch := range keptRuns/api.MaxRunReports + 1 {
		runs := make([]api.Run, api.MaxRunReports)
		for i := range runs {
			runs[i] = api.Run{ID: api.ID(fmt.Sprint(batch, "-", i)), State: api.RunOK}
		}
		tm.ran(tm.ada, runs...)
	}
	tm.ran(tm.bob, api.Run{ID: "ahead", State: api.RunOK, StartedAt: api.Time{Time: now.AddDate(1, 0, 0)}})
	seen := tm.sees(Operator(), api.OverviewQuery{})
	tm.equal(seen.Totals.Runs, int64(keptRuns+api.MaxRunReports+1))
	tm.equal([]any{len(seen.Agents.Items[0].Timeline), seen.Agents.Items[0].TimelineCut}, []any{timelineRuns, true})

	tm.pass(runLife + time.Minute)
	testkit.Check(tm.Tidy(t.Context()))
	tm.equal(len(tm.sees(Operator(), api.OverviewQuery{}).Runs.Items), 0)
}

// The clock stands still for dozens of lines at a time, so pages end in the middle of a tie.
func TestPagesOfActivityMissAndRepeatNothing(t *testing.T) {
	s := newShop(t)
	testkit.Must(s.Projects.Create(s.ctx, s.ada, api.NewProject{Name: "yard"}))
	for i := range 60 {
		s.ran(s.ada, api.Run{ID: api.ID(fmt.Sprint("r", i)), State: api.RunOK})
		for _, project := range []string{"shop", "yard"} {
			testkit.Must(s.Projects.SetState(s.ctx, s.ada, project, api.StateSet{StateKey: api.StateKey{Key: "k"}, Value: new("v")}))
		}
		if i%25 == 0 {
			s.pass(time.Second)
		}
	}
	var lines []api.Happening
	for query := (api.OverviewQuery{Parts: []string{api.PartActivity}}); ; {
		page := s.sees(Operator(), query).Activity
		if lines, query.Page = append(lines, page.Items...), page.Next; page.Next == "" {
			break
		}
		s.pass(time.Second)
		s.ran(s.bob, api.Run{ID: api.ID(NewID("r")), State: api.RunOK})
	}
	s.equal(slices.IsSortedFunc(lines, func(a, b api.Happening) int { return b.At.Compare(a.At.Time) }), true)
	ids := slices.Sorted(slices.Values(each(lines, func(h api.Happening) string { return h.ID })))
	const setUp = 4 // two projects, and two who joined
	s.equal([]int{len(ids), len(slices.Compact(ids))}, []int{180 + setUp, 180 + setUp})
	s.contains(errOf(s.Views.Overview(s.ctx, s.ada, api.OverviewQuery{Parts: []string{api.PartActivity}, Page: "7"})).Error(), "page must be")
}

func TestLocksSayWhoWaitsOnWhom(t *testing.T) {
	s := newShop(t)
	ada, bob, cyd := s.shells()
	ada.takes("src")
	bob.queues("src/a", "docs")
	cyd.queues("docs/b")
	s.equal(each(s.sees(s.cyd, api.OverviewQuery{}).Locks.Items, func(l api.LockView) string { return fmt.Sprint(l.Agent, l.Waiters, l.Behind) }),
		[]string{"ada[bob] []", "bob[cyd] [ada]", "cyd[] [bob]"})
}

func TestABoardFollowsDependenciesOffItsPage(t *testing.T) {
	s := newShop(t)
	for range columnPage + 1 {
		s.newTicket("")
	}
	s.move(s.newTicket("", 1), api.TicketDone)
	last := s.newTicket("", 1, columnPage+1)
	linked := func(page string) ([]int64, bool) {
		board := s.sees(s.bob, api.OverviewQuery{Parts: []string{api.PartTickets}, Page: page}).Tickets
		return each(board.Linked, func(t api.Ticket) int64 { return t.Number }), board.LinkedCut
	}
	s.equal(fmt.Sprint(linked("")), "[23 21] false")
	s.equal(fmt.Sprint(linked("20")), "[1] false")
	for range linkedTickets {
		last = s.newTicket("", last)
	}
	numbers, cut := linked("")
	s.equal([]any{len(numbers), cut}, []any{linkedTickets, true})
}

func TestTheOperatorActsAsOwnerWithNoSetUp(t *testing.T) {
	s := newShop(t)
	_, bob, _ := s.shells()
	decided := testkit.Must(s.Projects.DecideAsOwner(s.ctx, api.Verdict{Project: "shop", Number: s.asksApproval(bob).Number, Approve: true}))
	s.equal([]string{decided.State, decided.DecidedBy}, []string{api.ApprovalApproved, "owner"})
	s.wokenFor(s.bob, "approval.approved")

	testkit.Must(s.Mail.SendAsOwner(s.ctx, request(s.id, "@cyd please look")))
	s.equal(s.cardsOf(s.cyd), []string{"@cyd please look (1)"})
	s.equal(len(testkit.Must(s.Projects.Get(s.ctx, s.ada, "shop")).Members), 3)
	between := request("", "butting in")
	between.ConversationID = s.say(s.ada, "bob", "ours").ConversationID
	s.contains(errOf(s.Mail.SendAsOwner(s.ctx, between)).Error(), "no conversation")

	s.say(s.cyd, "owner", "done")
	s.equal(s.sees(Operator(), api.OverviewQuery{}).Totals.Unread, 1)

	// Local mode asks for the key afterwards, and gets it once.
	s.equal(s.cardsOf(s.add("@Owner")), []string{"done (1)"})
	s.contains(errOf(s.Accounts.AddAgent(s.ctx, "owner")).Error(), "taken")
	testkit.Check(s.Accounts.RemoveAgent(s.ctx, "owner"))
	testkit.Must(s.Mail.SendAsOwner(s.ctx, request("cyd", "still here")))
	s.say(s.cyd, "owner", "good")
}

func TestLinksWorkOnceAndSessionsEnd(t *testing.T) {
	tm := newTeam(t)
	ctx := t.Context()
	open := func() Session { return testkit.Must(tm.Access.SignIn(ctx, "", testkit.Must(tm.Access.NewLink(ctx)))) }
	good := func(session Session) bool { return tm.Access.CheckSession(ctx, session) == nil }
	code, late := testkit.Must(tm.Access.NewLink(ctx)), testkit.Must(tm.Access.NewLink(ctx))
	session := testkit.Must(tm.Access.SignIn(ctx, "", code))
	tm.equal(each([]Session{session, {Cookie: session.Cookie}, {Token: session.Token}, {}, {Cookie: late}}, good), []bool{true, false, false, false, false})
	tm.pass(LinkLife)
	for _, spent := range []string{code, late, "", session.Cookie} {
		tm.equal(errOf(tm.Access.SignIn(ctx, "", spent)) != nil, true)
	}
	left, stays := open(), open()
	testkit.Check(tm.Access.SignOut(ctx, left))
	tm.pass(SessionLife - LinkLife)
	tm.equal(each([]Session{session, left, stays}, good), []bool{false, false, true})
	testkit.Check(tm.Access.SignOutAll(ctx))
	tm.equal(good(stays), false)
}
