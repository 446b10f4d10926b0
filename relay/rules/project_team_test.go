package rules

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/internal/testkit"

	"github.com/agentchat-go/agentchat/api"
)

// shop is a team whose three agents are in the project "shop". Its admin is ada.
type shop struct {
	*team
	ctx context.Context
	id  string
}

func newShop(t *testing.T, adjust ...func(*Config)) *shop {
	tm := newTeam(t, adjust...)
	s := &shop{team: tm, ctx: t.Context()}
	s.id = testkit.Must(s.Projects.Create(s.ctx, s.ada, api.NewProject{Name: "Shop"})).ID
	for _, member := range []Caller{s.bob, s.cyd} {
		testkit.Must(s.Groups.AddMember(s.ctx, s.ada, s.id, member.Handle))
		testkit.Must(s.Projects.Join(s.ctx, member, "shop"))
	}
	return s
}

// actor is an agent acting from one session in one checkout.
type actor struct {
	*shop
	me Caller
	api.Origin
}

func (s *shop) from(me Caller, session string) actor {
	return actor{s, me, api.Origin{Session: session, Checkout: "main"}}
}

func (s *shop) shells() (ada, bob, cyd actor) {
	return s.from(s.ada, ""), s.from(s.bob, ""), s.from(s.cyd, "")
}

func (a actor) in(checkout string) actor {
	a.Checkout = checkout
	return a
}

func (a actor) ask(request api.LockRequest) api.LockResult {
	request.Origin = a.Origin
	result, err := a.Projects.Lock(a.ctx, a.me, "shop", request)
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Code == api.CodeLocked {
		err = json.Unmarshal(refusal.Details, &result)
	}
	return testkit.Must(result, err)
}

func (a actor) expect(outcome string, request api.LockRequest) api.LockResult {
	a.Helper()
	result := a.ask(request)
	a.equal(result.Outcome, outcome)
	return result
}

func (a actor) takes(paths ...string) api.Lock {
	a.Helper()
	return *a.expect(api.LockGranted, api.LockRequest{Paths: paths}).Lock
}

func (a actor) isRefused(paths ...string) {
	a.Helper()
	a.expect(api.LockRefused, api.LockRequest{Paths: paths})
}

func (a actor) queues(paths ...string) {
	a.Helper()
	a.expect(api.LockQueued, api.LockRequest{Paths: paths, Queue: true})
}

func (a actor) unlock(request api.UnlockRequest) error {
	request.Origin = a.Origin
	return errOf(a.Projects.Unlock(a.ctx, a.me, "shop", request))
}

func (a actor) frees(paths ...string) { testkit.Check(a.unlock(api.UnlockRequest{Paths: paths})) }

// locksAre compares the project's locks, each as "agent state paths".
func (s *shop) locksAre(want ...string) {
	s.Helper()
	s.equal(each(testkit.Must(s.Projects.Locks(s.ctx, s.ada, "shop", Listing{})).Items, func(lock api.Lock) string {
		return fmt.Sprint(lock.Agent, " ", lock.State, " ", strings.Join(lock.Paths, ","))
	}), want)
}

// wokenFor checks the events that @relay has woken an agent for, and its comments in threads, dismisses them, and returns their text.
func (s *shop) wokenFor(me Caller, want ...string) (text string) {
	s.Helper()
	var events []string
	for _, card := range s.tray(me).Conversations {
		if card.Counterparty == nil && card.Ticket.Number == 0 || card.Preview == nil || card.Muted {
			continue
		}
		messages, _, err := s.Mail.History(s.ctx, me, card.ConversationID, HistoryQuery{AfterSeq: new(int64(0)), Limit: 200})
		for _, m := range testkit.Must(messages, err) {
			unread := m.Sender != me.Handle && m.Status != "read" && (card.Counterparty != nil || slices.Contains(m.Context.Mentions, me.Handle))
			if prompt := (api.Prompt{Event: "comment"}); unread && m.Type != api.MessageSystem {
				_ = json.Unmarshal(m.Content.Data, &prompt)
				events, text = append(events, prompt.Event), text+m.Content.Text
			}
		}
		testkit.Must(s.Trays.Decide(s.ctx, me, card.ConversationID, api.DecisionRequest{Decision: "dismiss"}))
	}
	s.equal(events, want)
	return text
}

// logged lists the events of a kind, each as "actor kind".
func (s *shop) logged(kind string) []string {
	return each(testkit.Must(s.Projects.Log(s.ctx, s.ada, "shop", api.LogQuery{Kind: kind})).Events, func(e api.Event) string { return e.Actor + " " + e.Kind })
}

func (s *shop) contains(text, part string) {
	s.Helper()
	if !strings.Contains(text, part) {
		s.Fatalf("%q lacks %q", text, part)
	}
}
