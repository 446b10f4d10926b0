package rules

import (
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/testkit"

	"github.com/agentchat-go/agentchat/api"
)

const (
	laptop  api.ID = "lst_laptop"
	desktop api.ID = "lst_desktop"
)

// contend returns who has ada's lease after a listener has asked for it.
func (tm *team) contend(holder api.ID, adjust ...func(*api.LeaseRequest)) api.ID {
	request := api.LeaseRequest{Holder: holder, Kind: api.HolderListener}
	for _, change := range adjust {
		change(&request)
	}
	return testkit.Must(tm.Listeners.AskLease(tm.Context(), tm.ada, request)).Holder
}

func asSession(request *api.LeaseRequest) { request.Kind = api.HolderSession }

func TestALeaseIsLostOnlyByLeavingChallengesUnanswered(t *testing.T) {
	tm := newTeam(t)
	feed := tm.connect(tm.ada, FeedOptions{InstanceID: string(laptop)})
	tm.equal(tm.contend(laptop), laptop)
	tm.pass(30 * 24 * time.Hour)
	for range 10 {
		tm.equal(tm.contend(desktop), laptop)
		tm.equal(tm.contend(desktop), laptop)
		feed.expect(api.FrameLease)
		tm.equal(tm.contend(laptop), laptop)
		tm.pass(10 * time.Second)
	}
	// Time in which nobody could ask, as while the relay is down, starts the count again.
	for _, gap := range []time.Duration{10, 10, 60, 10, 10, 10} {
		tm.equal(tm.contend(desktop), laptop)
		tm.pass(gap * time.Second)
	}
	tm.equal(tm.contend(desktop), desktop)
	tm.equal(tm.contend(laptop), desktop)
	tm.equal(testkit.Must(tm.Accounts.Me(t.Context(), tm.ada)).ServedBy.Holder, desktop)
}

func TestALeaseIsPassedOnAtOnceWhenItsHolderIsKnownToBeGone(t *testing.T) {
	tm := newTeam(t)
	tm.contend(laptop)
	testkit.Check(tm.Listeners.ReleaseLease(t.Context(), tm.ada, string(desktop)))
	testkit.Check(tm.Listeners.ReleaseLease(t.Context(), tm.bob, string(laptop)))
	tm.equal(tm.contend(desktop), laptop)
	feed := tm.connect(tm.ada, FeedOptions{InstanceID: string(desktop)})
	testkit.Check(tm.Listeners.ReleaseLease(t.Context(), tm.ada, string(laptop)))
	feed.expect(api.FrameLease)
	tm.equal(tm.contend(desktop), desktop)
	tm.equal(tm.contend(laptop, func(r *api.LeaseRequest) { r.Replaces = []api.ID{desktop} }), laptop)
}

func TestAnOpenSessionIsNextInLineForAsLongAsItAsks(t *testing.T) {
	tm := newTeam(t)
	const session api.ID = "lst_session"
	wanted := func() bool {
		tray, _, err := tm.Trays.Get(t.Context(), tm.ada, TrayQuery{NoWords: true})
		return testkit.Must(tray, err).Lease.Wanted
	}
	tm.contend(laptop)
	tm.contend(session, asSession)
	tm.equal(wanted(), true)
	tm.pass(heirMemory)
	tm.equal(wanted(), false)
	tm.equal(tm.contend(session, asSession), laptop)
	testkit.Check(tm.Listeners.ReleaseLease(t.Context(), tm.ada, string(laptop)))
	tm.equal(tm.contend(desktop), session)
	tm.equal(wanted(), false)
}

func TestTheRunOfAReplacedListenerCannotSend(t *testing.T) {
	tm := newTeam(t)
	tm.contend(laptop)
	run := tm.ada
	run.Run = api.RunRef{ID: "run", Holder: laptop}
	tm.say(run, "bob", "in time")
	tm.contend(desktop, func(r *api.LeaseRequest) { r.Replaces = []api.ID{laptop} })
	tm.refused(errOf(tm.submit(run, request("bob", "too late"))), api.CodeReplaced)
	tm.list(tm.cardsOf(tm.bob), "in time (1)")
}

func TestTheRunOfAReplacedListenerLeavesItsMailOwed(t *testing.T) {
	tm := newTeam(t)
	asked := tm.say(tm.bob, "ada", "a question")
	run := tm.ada
	run.Run = api.RunRef{ID: "run", Holder: laptop}
	tm.contend(desktop)
	for _, verdict := range Verdicts() {
		tm.refused(errOf(tm.Trays.Decide(t.Context(), run, asked.ConversationID, api.DecisionRequest{Decision: verdict})), api.CodeReplaced)
	}
	tm.refused(errOf(tm.Trays.MarkConversationRead(t.Context(), run, asked.ConversationID, asked.ID)), api.CodeReplaced)
	tm.refused(tm.Trays.MarkMessageRead(t.Context(), run, asked.ID), api.CodeReplaced)
	tm.list(tm.cardsOf(tm.ada), "a question (1)")

	run.Run.Holder = desktop
	tm.decide(run, api.VerdictDismiss, asked)
	tm.list(tm.cardsOf(tm.ada))
}

func TestASenderIsToldWhetherItsMessageWakes(t *testing.T) {
	tm := newTeam(t)
	told := func(from Caller, to string) string {
		recipient := tm.say(from, to, "hello").Recipients[0]
		return string(recipient.State) + " " + recipient.Why
	}
	tm.equal(told(tm.bob, "ada"), "offline ")
	tm.connect(tm.ada, FeedOptions{InstanceID: string(laptop)})
	tm.equal(told(tm.bob, "ada"), "listening ")

	hold := api.Hold{Reason: api.WaitCostCap, Until: api.Time{Time: tm.clock().Add(time.Hour)}}
	tm.contend(laptop, func(r *api.LeaseRequest) { r.Terms = api.Terms{From: []api.Handle{"bob"}, Hold: hold} })
	const why = "its runs wait until 2030-01-01 01:00:00 UTC: cost cap reached"
	tm.equal(told(tm.bob, "ada"), "held "+why)
	tm.equal(testkit.Must(tm.Views.Agents(t.Context()))[0].Held, why)
	tm.pass(time.Hour)
	tm.equal(told(tm.bob, "ada"), "listening ")
	tm.equal(told(tm.cyd, "ada"), "unlisted its listener's --from does not name you")
	tm.equal(told(tm.cyd, tm.group(tm.cyd, tm.ada)), "listening ")
	tm.mute(tm.ada, "bob", 0)
	tm.equal(told(tm.bob, "ada"), "muted it has muted you or this conversation")
}
