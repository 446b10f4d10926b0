package rules

import (
	"context"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// A ticket that could move has a duty: the one agent that must act next, and a timer that looks at how that is going.
// This file gives duties out. duty_checks.go has what the timer does, and duty_offers.go finds an owner.
const (
	// timerDuty has no agent, whose lock firing it would take out of order. Its subject is the ticket's thread.
	timerDuty = "duty"
	// maxHurried bounds the duties that one report has looked at early. The rest wait for their own time.
	maxHurried = 100
)

// dutyOf returns what a ticket needs, and from whom. The kind is empty if it needs nothing now.
func (p *projectTx) dutyOf(ticket store.Ticket) (kind store.DutyKind, agent string) {
	switch {
	case ticket.State == api.TicketInReview:
		return store.DutyReview, ticket.Reviewer
	case ticket.State != api.TicketInProgress && !p.ready(ticket):
		return "", ""
	case ticket.Owner == "":
		return store.DutyOffer, ""
	}
	return store.DutyWork, ticket.Owner
}

// altersDuty reports whether a revision changes who has a duty of some kind, or what it is about.
func altersDuty(kind store.DutyKind, old, ticket store.Ticket) bool {
	switch kind {
	case store.DutyReview:
		return ticket.Reviewer != old.Reviewer || ticket.Commit != old.Commit
	case store.DutyOffer:
		return ticket.Reviewer != old.Reviewer || ticket.Tag != old.Tag
	}
	return ticket.Owner != old.Owner
}

// assignDuty brings a ticket's duty in line with its latest revision, and wakes an agent that this gives one.
func (p *projectTx) assignDuty(old, ticket store.Ticket, event string) {
	thread := p.thread(ticket.Number)
	last, had := p.tx.Duty(thread)
	kind, agent := p.dutyOf(ticket)
	if had && kind == last.Kind && !altersDuty(kind, old, ticket) {
		return
	}
	// The wake that offered a ticket is still good for the agent that has claimed it.
	claimed := last.Kind == store.DutyOffer && last.Agent == agent && agent == p.me
	if had && !claimed {
		p.withdrawWake(&last)
	}
	if kind == "" {
		p.tx.DeleteDuty(thread)
		return
	}
	duty := store.Duty{
		Thread: thread, Project: p.ID, Number: ticket.Number, Kind: kind, Agent: agent,
		Chain: chainOfRun(p.tx, p.caller), WakeSeq: last.WakeSeq, WokenAt: p.now, ActiveAt: p.now,
	}
	switch {
	case kind == store.DutyOffer:
		if event == "ticket.passed" {
			duty.Passed = []string{p.me}
		}
		p.offerTicket(&duty, ticket)
	case agent == p.me && event != "ticket.ready":
		// It knows. The owner of the next ticket is woken even so, since each ticket has runs of its own.
		duty.Run = string(p.caller.Run.ID)
	default:
		event, text := p.dutyNotice(old, ticket, event)
		p.wakeFor(&duty, event, text)
	}
	p.saveDuty(duty, lookEvery)
}

// wakeFor wakes a duty's agent. The wake replaces any earlier one that is still unread.
func (p *projectTx) wakeFor(duty *store.Duty, event, text string) {
	p.withdrawWake(duty)
	p.wakeInThread(duty.Number, duty.Agent, event, text)
	p.prompts[len(p.prompts)-1].ofDuty = true
	duty.WokenAt = p.now
	duty.ActiveAt = p.now
	duty.GoOnAt = 0
}

func (p *projectTx) withdrawWake(duty *store.Duty) {
	if duty.WakeSeq != 0 && duty.Agent != "" {
		p.changed = true
		p.withdrawals = append(p.withdrawals, withdrawal{duty.Agent, duty.Thread, duty.WakeSeq, duty.WakeSeq})
	}
	duty.WakeSeq = 0
}

// saveDuty stores a duty, and has it looked at after a while. The person is left in peace.
func (p *projectTx) saveDuty(duty store.Duty, lookIn time.Duration) {
	p.tx.SaveDuty(duty)
	if duty.Agent != api.OwnerHandle {
		p.tx.SetTimer(store.Timer{Kind: timerDuty, Subject: duty.Thread, DueAt: p.now + lookIn.Milliseconds()})
	}
}

// hurryDuties has an agent's duties looked at now, and the tickets with no owner that it might take.
func (s *Projects) hurryDuties(tx *store.Tx, agent string) {
	now := store.Timer{Kind: timerDuty, DueAt: s.now()}
	tx.SetTimersForDuties(now, agent, maxHurried)
	if len(decodeTerms(tx.Lease(agent).Terms).Claim) > 0 {
		tx.SetTimersForOffers(now, agent, maxHurried)
	}
}

// hurryDutiesOf is hurryDuties for after a write that had locked the agent, which firing a duty's timer does last.
// Most agents have no duty and claim nothing, and cost no write.
func (s *Projects) hurryDutiesOf(ctx context.Context, agent string) {
	needed, err := read(ctx, s.db, func(tx *store.Tx) (bool, error) {
		return tx.HasDuty(agent) || len(decodeTerms(tx.Lease(agent).Terms).Claim) > 0, nil
	})
	if needed {
		err = s.db.Write(ctx, func(tx *store.Tx) error {
			s.hurryDuties(tx, agent)
			return nil
		})
	}
	s.logFailure(ctx, "look at an agent's tickets", err)
}

// adoptTickets gives duties to the open tickets of an earlier version, whether a migration or an import brought them.
func (s *Projects) adoptTickets(ctx context.Context) error {
	for {
		keys, err := read(ctx, s.db, func(tx *store.Tx) ([]store.TicketKey, error) {
			return tx.UnadoptedTickets(timerPage), nil
		})
		if err != nil || len(keys) == 0 {
			return err
		}
		for _, key := range keys {
			if err := s.db.Write(ctx, func(tx *store.Tx) error {
				tx.LockConversation(key.Project)
				p, _ := s.openProject(tx, key.Project, SystemHandle)
				p.adoptTicket(key.Number)
				return nil
			}); err != nil {
				return err
			}
		}
	}
}

func (p *projectTx) adoptTicket(number int64) {
	ticket, _ := p.tx.Ticket(p.ID, number)
	kind, agent := p.dutyOf(ticket)
	_, has := p.tx.Duty(p.thread(number))
	if !p.tx.AdoptTicket(p.ID, ticket) || kind == "" || has {
		return
	}
	duty := store.Duty{
		Thread: p.thread(number), Project: p.ID, Number: number, Kind: kind, Agent: agent, WokenAt: p.now, ActiveAt: p.now,
	}
	if kind == store.DutyOffer {
		// A backlog is listed for the person, but is not worth a message for each ticket.
		duty.Unserved, duty.UnservedAt = nobodyClaims, p.now
	}
	p.saveDuty(duty, lookEvery)
}
