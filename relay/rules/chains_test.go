package rules

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/testkit"

	"github.com/agentchat-go/agentchat/api"
)

func maxChain(runs int64) func(*Config) { return func(c *Config) { c.MaxChain = runs } }

// wokenBy returns an agent as a new run that a message woke.
func wokenBy(agent Caller, message string) Caller {
	agent.Run = api.RunRef{ID: api.ID(NewID("run")), WokenBy: api.ID(message)}
	return agent
}

// ring has ada, bob and cyd pass on whatever they owe, up to limit times, and returns how many runs that took.
func (tm *team) ring(limit int) (runs int) {
	agents := []Caller{tm.ada, tm.bob, tm.cyd}
	for busy := true; busy && runs < limit; {
		busy = false
		for i, agent := range agents {
			for _, card := range tm.tray(agent).Conversations {
				run := wokenBy(agent, card.Preview.MessageID)
				tm.say(run, agents[(i+1)%3].Handle, "your turn")
				testkit.Must(tm.Trays.Decide(tm.Context(), run, card.ConversationID, api.DecisionRequest{Decision: api.VerdictDismiss}))
				busy, runs = true, runs+1
			}
		}
	}
	return runs
}

func (tm *team) report(run Caller, cost float64, committed bool) {
	testkit.Check(tm.Listeners.ReportRuns(tm.Context(), run, api.RunReport{Runs: []api.Run{{
		ID: run.Run.ID, MessageID: run.Run.WokenBy, State: api.RunOK, StartedAt: api.Time{Time: tm.clock()}, CostUSD: &cost, Committed: committed,
	}}}))
}

func TestARingIsHeldAndTheOwnerToldOnce(t *testing.T) {
	tm := newTeam(t)
	dan := tm.add("dan")
	first := tm.say(dan, "ada", "go")
	tm.equal(tm.ring(1000), DefaultMaxChain)
	tm.pass(24 * time.Hour)
	tm.equal(tm.ring(1000), 0)
	told := tm.history(Operator(), directID(SystemHandle, api.OwnerHandle))
	if len(told) != 1 || !strings.Contains(told[0], "@ada, @bob, @cyd have had 30 runs") || !strings.HasSuffix(told[0], "runs continue "+first.ID) {
		t.Fatalf("the owner was told %q", told)
	}
	tm.equal(len(tm.history(tm.ada, directID("ada", "cyd"))), DefaultMaxChain/3)

	tm.refused(errOf(tm.Chains.Continue(t.Context(), dan, first.ID)), api.CodeNotFound)
	tm.refused(errOf(tm.Chains.Continue(t.Context(), wokenBy(tm.ada, first.ID), first.ID)), api.CodeForbidden)
	feed := tm.connect(tm.ada, FeedOptions{})
	feed.raw()
	tm.equal(testkit.Must(tm.Chains.Continue(t.Context(), tm.bob, first.ID)), api.Chain{ID: api.ID(first.ID), Runs: DefaultMaxChain, Held: true})
	tm.pass(0)
	feed.expect("your turn")
	tm.equal(tm.ring(1000), DefaultMaxChain)

	// A person's message starts a chain of its own, in the very same conversations.
	tm.say(dan, "ada", "again")
	tm.equal(tm.ring(1000), DefaultMaxChain)
}

func TestNoChainIsHeldWithTheLimitOff(t *testing.T) {
	tm := newTeam(t, maxChain(NoMaxChain))
	tm.say(tm.cyd, "ada", "go")
	tm.equal(tm.ring(60), 60)
}

func TestAHeldChainHoldsNothingElse(t *testing.T) {
	tm := newTeam(t, maxChain(2))
	testkit.Check(tm.Accounts.EnsureOwner(t.Context()))
	run := wokenBy(tm.bob, tm.say(wokenBy(tm.ada, tm.say(tm.cyd, "ada", "go").ID), "bob", "one").ID)
	tm.equal(tm.say(run, "ada", "two").Recipients[0].State, api.RecipientHeld)
	tm.say(run, api.OwnerHandle, "we are stuck")
	tm.list(tm.cardsOf(Operator()), "we are stuck (1)")

	// The same run answers another conversation, as one for the whole tray does.
	tm.say(tm.cyd, "bob", "and you?")
	tm.say(run, "cyd", "fine")
	tm.list(tm.cardsOf(tm.cyd), "fine (1)")

	// The held chain's "one" is still unread here.
	tm.say(wokenBy(tm.bob, tm.say(tm.cyd, "bob", "ask ada").ID), "ada", "a new request")
	tm.equal(slices.Contains(tm.cardsOf(tm.ada), "a new request (1)"), true)
}

func TestAReleasedMessageJoinsNewerOnesAndOutlastsRetention(t *testing.T) {
	tm := newTeam(t, maxChain(1), func(c *Config) { c.Retention = time.Hour })
	group := tm.group(tm.ada, tm.bob)
	first := tm.say(tm.cyd, "ada", "go")
	tm.say(wokenBy(tm.ada, first.ID), group, "held")
	testkit.Must(tm.Groups.AcceptInvite(t.Context(), tm.cyd, testkit.Must(tm.Groups.AddMember(t.Context(), tm.ada, group, "cyd")).InviteID))
	tm.decide(tm.bob, api.VerdictDismiss, tm.say(tm.ada, group, "read"))
	newer := tm.say(tm.ada, group, "newer")
	tm.pass(2 * runLife)
	testkit.Check(tm.Tidy(t.Context()))
	before := tm.cardsOf(tm.cyd)

	testkit.Must(tm.Chains.Continue(t.Context(), tm.ada, first.ID))
	tm.pass(0)
	tm.list(tm.cardsOf(tm.bob), "newer (2)")
	tm.equal(tm.cardsOf(tm.cyd), before)
	testkit.Check(tm.Trays.MarkMessageRead(t.Context(), tm.bob, newer.ID))
	tm.list(tm.cardsOf(tm.bob), "held (1)")
}

func TestAChainAddsUpItsCostAndACommitReleasesIt(t *testing.T) {
	tm := newTeam(t, maxChain(2))
	first := tm.say(tm.cyd, "ada", "go")
	adas := wokenBy(tm.ada, first.ID)
	bobs := wokenBy(tm.bob, tm.say(adas, "bob", "one").ID)
	tm.say(bobs, "cyd", "two")
	for range 2 {
		tm.report(adas, 0.25, false)
		tm.report(bobs, 0.5, false)
	}
	tm.equal(testkit.Must(tm.Chains.OfRuns(t.Context(), tm.ada)).Runs, map[api.ID]api.Chain{
		adas.Run.ID: {ID: api.ID(first.ID), Runs: 2, CostUSD: 0.75, Held: true},
	})
	tm.list(tm.cardsOf(tm.cyd))
	tm.report(bobs, 0.5, true)
	tm.pass(0)
	tm.list(tm.cardsOf(tm.cyd), "two (1)")

	// A message that an agent has no part in places its run nowhere.
	outsider := wokenBy(tm.add("eve"), first.ID)
	tm.report(outsider, 9, false)
	tm.equal(len(testkit.Must(tm.Chains.OfRuns(t.Context(), outsider)).Runs), 0)
}

func TestTicketsCarryAChainAndAFinishedOneRestartsItsCount(t *testing.T) {
	s := newShop(t, maxChain(3))
	ticket := testkit.Must(s.Projects.CreateTicket(s.ctx, s.cyd, "shop", api.TicketChange{Title: api.Change{Set: true, Text: "hot potato"}, Owner: api.Change{Set: true, Text: "ada"}}))
	var last Caller
	passOn := func() (runs int) {
		for agent, other := s.ada, s.bob; runs < 100; agent, other = other, agent {
			cards := s.tray(agent).Conversations
			i := slices.IndexFunc(cards, func(c api.Card) bool { return c.Preview != nil })
			if i < 0 {
				break
			}
			last, runs = wokenBy(agent, cards[i].Preview.MessageID), runs+1
			testkit.Must(s.Trays.Decide(s.ctx, last, cards[i].ConversationID, api.DecisionRequest{Decision: api.VerdictDismiss}))
			testkit.Must(s.Projects.UpdateTicket(s.ctx, last, "shop", ticket.Number, api.TicketChange{Owner: api.Change{Set: true, Text: other.Handle}}))
		}
		return runs
	}
	s.equal(passOn(), 3)
	testkit.Must(s.Projects.UpdateTicket(s.ctx, last, "shop", ticket.Number, api.TicketChange{State: api.TicketDone}))
	s.pass(0)
	s.equal(s.tray(s.bob).Conversations[0].Preview.Sender, "@relay")
}
