package rules

import (
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/internal/testkit"

	"github.com/agentchat-go/agentchat/api"
)

func TestAThreadIsReadByMembersAndWakesOnlyThoseItIsFor(t *testing.T) {
	s := newShop(t)
	number := s.newTicket("bob")
	thread, hash := s.threadOf(number), strings.Repeat("a", 40)
	s.wokenFor(s.bob, "ticket.assigned")
	testkit.Must(s.Projects.StepTicket(s.ctx, s.bob, "shop", number, api.TicketComment, api.TicketStep{Comment: "starting"}))
	testkit.Must(s.Projects.StepTicket(s.ctx, s.bob, "shop", number, api.TicketRecordCommit, api.TicketStep{Commit: hash, Comment: "Add it\n\nWhy."}))
	messages, _, err := s.Mail.History(s.ctx, s.cyd, thread, HistoryQuery{AfterSeq: new(int64(0))})
	s.list(each(testkit.Must(messages, err), func(m api.Message) string { return m.Content.Text }),
		`@ada created ticket 1: title "work", state todo, owner @bob.`,
		"Project shop: @ada gave you ticket 1. Read it, claim it, and finish it when the work is done.",
		"starting", "@bob made commit "+hash+`: "Add it"`)
	s.equal(testkit.Must(s.Mail.Context(s.ctx, s.ada, thread)).Ticket, api.TicketRef{ProjectID: api.ID(s.id), Number: number})

	asked := s.say(s.ada, thread, "how is it going?")
	s.wokenFor(s.cyd)
	reply := request(thread, "well")
	reply.Decision = &api.DecisionRequest{Decision: api.VerdictReply, ThroughMessageID: asked.ID}
	testkit.Must(s.submit(s.bob, reply))
	s.wokenFor(s.ada, "comment")
	s.say(s.bob, thread, "@cyd and @owner, have a look")
	s.wokenFor(s.cyd, "comment")
	s.wokenFor(Operator(), "comment")
	s.wokenFor(s.ada)
}

func TestAThreadIsClosedToOthersAndToThoseWhoLeave(t *testing.T) {
	s := newShop(t)
	thread := s.threadOf(s.newTicket("bob"))
	s.refused(errOf(s.Groups.Leave(s.ctx, s.bob, thread)), api.CodeGroupNotFound)
	s.refused(errOf(s.Mail.Context(s.ctx, s.bob, strings.Replace(thread, "_1_", "_2_", 1))), api.CodeConversationNotFound)
	testkit.Must(s.Groups.Leave(s.ctx, s.bob, s.id))
	s.list(s.cardsOf(s.bob))
	for _, outsider := range []Caller{s.bob, s.add("eve")} {
		_, _, err := s.Mail.History(s.ctx, outsider, thread, HistoryQuery{})
		s.refused(err, api.CodeForbidden)
		s.refused(errOf(s.submit(outsider, request(thread, "hello"))), api.CodeGroupNotFound)
	}
	s.say(s.cyd, thread, "mine now")
	testkit.Check(s.Accounts.RemoveAgent(s.ctx, "cyd"))
}

func TestThePersonAddsAnAgentToAProjectWithNoInvite(t *testing.T) {
	s := newShop(t)
	testkit.Check(s.Accounts.EnsureOwner(s.ctx))
	id := testkit.Must(s.Projects.Create(s.ctx, Operator(), api.NewProject{Name: "mill"})).ID
	s.equal(testkit.Must(s.Groups.AddMember(s.ctx, Operator(), id, "@Bob")), api.AddResult{Handle: "bob", Outcome: "joined"})
	testkit.Must(s.Projects.Get(s.ctx, s.bob, "mill"))
	s.equal(len(s.tray(s.bob).Invites), 0)
	s.wokenFor(s.bob)
}
