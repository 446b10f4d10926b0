package rules

import (
	"strings"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/testkit"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

func (tm *team) needsAre(want ...string) {
	tm.Helper()
	tm.equal(each(testkit.Must(tm.Views.Needs(tm.Context(), Operator())).Items, func(need api.Need) string {
		if need.Remedy == "" || strings.Contains(string(Encode(need)), "confidential") {
			tm.Errorf("the need is %+v", need)
		}
		return strings.TrimSpace(string(need.Cause) + " " + string(need.Agent))
	}), want)
}

func TestANeedLastsAsLongAsItsCause(t *testing.T) {
	tm := newTeam(t)
	ctx := t.Context()
	tm.needsAre()
	tm.refused(errOf(tm.Views.Needs(ctx, tm.ada)), api.CodeForbidden)

	toOwner := tm.say(tm.ada, "owner", "confidential")
	tm.say(tm.ada, "bob", "confidential")
	tm.change(func(tx *store.Tx) {
		chain := tx.LockChain("msg_1", tm.now())
		chain.Held = true
		tx.SaveChain(chain)
	})
	tm.needsAre("unserved bob", "chain_held", "unread ada")
	testkit.Check(tm.Trays.Shown(ctx, Operator(), []api.Message{toOwner.Message}))
	testkit.Must(tm.Chains.Continue(ctx, Operator(), "msg_1"))
	tm.change(func(tx *store.Tx) { tx.AddSocket(store.Socket{ID: "socket", Agent: "bob", InstanceID: "one"}) })
	tm.needsAre()

	for reason, want := range map[api.WaitReason][]string{
		api.WaitSignedOut: {"signed_out bob"}, api.WaitCostCap: {"capped bob"}, api.WaitProviderDown: {"failing bob"}, api.WaitPaused: nil,
	} {
		hold := api.Hold{Reason: reason, Until: at(tm.now() + time.Minute.Milliseconds())}
		testkit.Must(tm.Listeners.AskLease(ctx, tm.bob, api.LeaseRequest{Holder: "listener-one", Kind: api.HolderListener, Terms: api.Terms{Hold: hold}}))
		tm.needsAre(want...)
		tm.pass(time.Minute)
		tm.needsAre()
	}
	tm.change(func(tx *store.Tx) {
		tx.SaveListenerReport("bob", store.ListenerReport{State: "runs_failing", ReportedAt: tm.now()}, 1)
	})
	tm.needsAre("failing bob")
}

func TestApprovalsAndStuckTicketsNeedTheOwner(t *testing.T) {
	s := newShop(t)
	causes := func() []string {
		needs := filter(testkit.Must(s.Views.Needs(s.ctx, Operator())).Items, func(need api.Need) bool {
			return need.Project == "shop" || IsThreadID(need.Subject)
		})
		return each(needs, func(need api.Need) string { return need.Text })
	}
	_, bob, _ := s.shells()
	approval := s.asksApproval(bob)
	ticket := s.newTicket("bob")
	s.move(ticket, api.TicketBlocked)
	s.list(causes(), "@bob waits for approval 1 in project shop", "ticket 1 in project shop is blocked")
	testkit.Must(s.Projects.DecideAsOwner(s.ctx, api.Verdict{Project: "shop", Number: approval.Number, Approve: true}))
	s.move(ticket, api.TicketCancelled)
	s.list(causes())

	unowned, unserved := s.newTicket(""), s.newTicket("cyd")
	s.minutes(4)
	s.list(causes(), "ticket 2 in project shop has no owner, and no agent takes it",
		"ticket 3 in project shop cannot go on: nobody serves @cyd")
	s.move(unowned, api.TicketCancelled)
	testkit.Must(s.update(unserved, api.TicketChange{Reviewer: changeTo("owner"), State: api.TicketInReview}))
	s.list(causes(), "ticket 3 in project shop waits for your review")
	reviewNeed := func() string {
		return filter(testkit.Must(s.Views.Needs(s.ctx, Operator())).Items, func(n api.Need) bool { return n.Project == "shop" })[0].ID
	}
	first := reviewNeed()
	s.minutes(1)
	s.equal(reviewNeed(), first)
	s.move(unserved, api.TicketInProgress)
	s.move(unserved, api.TicketInReview)
	s.equal(reviewNeed() == first, false)
	testkit.Must(s.take(Operator(), unserved, api.TicketAccept))
	s.list(causes())
	s.newTicket("owner")
	s.list(causes(), "you have 1 unread message in the thread of shop ticket 4")
}
