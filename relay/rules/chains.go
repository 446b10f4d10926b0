package rules

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// A chain is a message from outside any run, the runs that it wakes, the messages that those send, and so on.
// One that goes on without finishing anything is held: its next messages are stored, but get no envelopes.
const (
	// DefaultMaxChain is how many runs a chain may have with no ticket finished and no commit made.
	DefaultMaxChain = 30
	// NoMaxChain, as Config.MaxChain, holds no chain.
	NoMaxChain = -1

	// These timers have no agent, whose lock firing them would take out of order.
	// timerChainHeld tells the owner. Its subject is the chain.
	timerChainHeld = "chain_held"
	// timerRelease delivers what continued chains had held in a conversation, its subject.
	timerRelease = "release"

	namedAgents = 10
	shownRuns   = 200
)

// link is a message's place in a chain. It is zero for a message from outside any run.
type link struct {
	chain string
	held  bool
}

// chainOfRun returns the chain that woke the caller's run, or "" if the caller is no run.
// A run that no message woke starts a chain, which has the run's id.
func chainOfRun(tx *store.Tx, me Caller) string {
	if me.Run.ID == "" {
		return ""
	}
	if chain := tx.ChainOfMessage(me.Handle, string(me.Run.WokenBy)); chain != "" {
		return chain
	}
	return cmp.Or(tx.WakingChain(me.Handle, string(me.Run.ID)), chainStartedBy(string(me.Run.ID)))
}

func chainStartedBy(run string) string { return "run_" + run }

// linkSend places a message that the caller is about to send. A run for the whole tray answers several
// conversations, so a reply belongs to the chain of what it answers, whatever woke the run.
func (s *Chains) linkSend(tx *store.Tx, me Caller, membership store.Membership) link {
	if me.Run.ID != "" && membership.PreviewSeq != 0 {
		id := tx.ChainOf(membership.Conversation.ID, membership.PreviewSeq)
		// What a held chain has left unread must not hold up the work of another.
		if answered, _ := tx.Chain(id); !answered.Held {
			return s.linkTo(tx, me, id)
		}
	}
	return s.linkTo(tx, me, chainOfRun(tx, me))
}

// linkTo counts the caller's run in a chain, and holds the chain if that has gone on for too long.
func (s *Chains) linkTo(tx *store.Tx, me Caller, id string) link {
	if id == "" {
		return link{}
	}
	chain, _ := s.joinChain(tx, me.Handle, string(me.Run.ID), id)
	return s.holdIfTooLong(tx, chain)
}

// holdIfTooLong saves a locked chain, and returns the place of its next message.
func (s *Chains) holdIfTooLong(tx *store.Tx, chain store.Chain) link {
	tooLong := s.maxChain != NoMaxChain && chain.Fruitless >= s.maxChain
	if tooLong && !chain.Held {
		chain.Held = true
		tx.SetTimer(store.Timer{Kind: timerChainHeld, Subject: chain.ID, DueAt: s.now()})
	}
	tx.SaveChain(chain)
	return link{chain: chain.ID, held: tooLong}
}

// joinChain locks a chain and counts a run in it, once. The caller saves the chain.
func (s *Chains) joinChain(tx *store.Tx, agent, run, id string) (store.Chain, store.ChainRun) {
	chain := tx.LockChain(id, s.now())
	part, counted := tx.ChainRun(agent, run, id)
	if !counted {
		part = store.ChainRun{Agent: agent, Run: run, Chain: id}
		tx.SaveChainRun(part, s.now())
		chain.Runs++
		chain.Fruitless++
	}
	return chain, part
}

// restartCount saves a locked chain with its count at zero, and has what it held delivered.
func (s *Chains) restartCount(tx *store.Tx, chain store.Chain) {
	if chain.Held {
		tx.SetTimersForHeld(store.Timer{Kind: timerRelease, DueAt: s.now()}, chain.ID)
	}
	chain.Fruitless, chain.Held = 0, false
	tx.SaveChain(chain)
}

// noteProgress records that the caller, if it is a run, has finished a ticket.
func (s *Chains) noteProgress(tx *store.Tx, me Caller) {
	if id := chainOfRun(tx, me); id != "" {
		chain, _ := s.joinChain(tx, me.Handle, string(me.Run.ID), id)
		s.restartCount(tx, chain)
	}
}

// chargeChains counts reported runs in the chains that woke them, with their cost and their commits.
func (s *Chains) chargeChains(tx *store.Tx, agent string, runs []api.Run) {
	woken := map[string][]api.Run{}
	for _, run := range runs {
		if chain := tx.ChainOfMessage(agent, string(run.MessageID)); chain != "" && run.State != api.RunNotStarted {
			woken[chain] = append(woken[chain], run)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(woken)) { // the order in which chains are locked
		for _, run := range woken[id] {
			chain, part := s.joinChain(tx, agent, string(run.ID), id)
			cost := max(part.Cost, microdollarsOf(run.CostUSD))
			chain.Cost += cost - part.Cost
			if run.Committed && !part.Committed {
				s.restartCount(tx, chain)
			} else {
				tx.SaveChain(chain)
			}
			part.Woke = true
			part.Cost = cost
			part.Committed = part.Committed || run.Committed
			tx.SaveChainRun(part, s.now())
		}
	}
}

// OfRuns gives the chains that woke the caller's latest runs.
func (s *Chains) OfRuns(ctx context.Context, me Caller) (api.RunChains, error) {
	return read(ctx, s.db, func(tx *store.Tx) (api.RunChains, error) {
		chains := api.RunChains{Runs: map[api.ID]api.Chain{}}
		for _, woken := range tx.WokenRuns(me.Handle, shownRuns) {
			chains.Runs[api.ID(woken.Run)] = wireChain(woken.Chain)
		}
		return chains, nil
	})
}

// Continue starts a chain's count again, and returns the chain as it was.
// It is for @owner, and for a person at the home of an agent that has had a run in it.
func (s *Chains) Continue(ctx context.Context, me Caller, id string) (api.Chain, error) {
	if me.Run.ID != "" {
		return api.Chain{}, forbidden("a run cannot continue a chain; that is for a person to decide")
	}
	return write(ctx, s.db, func(tx *store.Tx) (api.Chain, error) {
		if me.Handle != api.OwnerHandle && !tx.InChain(me.Handle, id) {
			return api.Chain{}, notFound(api.CodeNotFound,
				"@%s has had no run in a chain with that id; `agentchat runs` shows its chains", me.Handle)
		}
		if _, found := tx.Chain(id); !found {
			return api.Chain{}, notFound(api.CodeNotFound,
				"no chain has that id; take it from @relay's message about the chain")
		}
		chain := tx.LockChain(id, s.now())
		s.restartCount(tx, chain)
		return wireChain(chain), nil
	})
}

func wireChain(chain store.Chain) api.Chain {
	return api.Chain{ID: api.ID(chain.ID), Runs: chain.Runs, CostUSD: float64(chain.Cost) / microdollars, Held: chain.Held}
}

func (s *Chains) fireChainHeld(tx *store.Tx, timer store.Timer) {
	chain, _ := tx.Chain(timer.Subject)
	if !chain.Held {
		return
	}
	agents := each(tx.ChainAgents(chain.ID, namedAgents), func(agent string) string { return "@" + agent })
	text := fmt.Sprintf("Chain %s is held: %s have had %d runs with no ticket finished and no commit made.",
		chain.ID, strings.Join(agents, ", "), chain.Fruitless)
	if chain.Cost > 0 {
		text += fmt.Sprintf(" It has cost $%.2f so far.", wireChain(chain).CostUSD)
	}
	text += " Its next messages are stored, but wake nobody. To let it go on: agentchat runs continue " + chain.ID
	tx.LockConversation(directID(SystemHandle, api.OwnerHandle))
	s.accounts.addOwner(tx)
	s.mail.tell(tx, api.OwnerHandle, store.Message{Text: text})
}

// fireRelease delivers one message, and comes due again for the next.
func (s *Chains) fireRelease(tx *store.Tx, timer store.Timer) {
	if tx.Unsettled(timer.Subject) { // a card that starts earlier again would take in messages that have been read
		s.continueLater(tx, timer)
		return
	}
	message, found := tx.TakeReleased(timer.Subject, s.now())
	if !found {
		return
	}
	tx.SetTimer(timer)
	recipients := slices.DeleteFunc(s.mail.recipientsOf(tx, message), func(r store.Recipient) bool {
		return r.Removed || r.Blocked || r.JoinedSeq >= message.Seq
	})
	tx.DeliverLate(posting{message: message, recipients: recipients}.delivery(), s.now())
	startLadder(tx, s.now(), handlesOf(recipients)...)
}
