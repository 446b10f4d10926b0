package rules

import (
	"cmp"
	"context"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// Verdicts lists what an agent can decide about a card.
func Verdicts() []string { return []string{api.VerdictReply, api.VerdictDismiss, api.VerdictDefer} }

// Categories lists the reasons that a verdict may give.
func Categories() []string {
	return []string{
		"open_request", "new_info", "goal_followup", "closing", "acknowledgement", "not_addressed", "no_action_needed",
		"spam", "other",
	}
}

// deferDelays are the waits after a first and a second defer. A third has no end.
var deferDelays = [...]time.Duration{15 * time.Minute, 24 * time.Hour}

// Decide records a verdict. It covers only messages up to its anchor, so it
// never clears or hides one that the agent has not seen.
func (s *Trays) Decide(ctx context.Context, me Caller, conversationID string, request api.DecisionRequest,
) (api.Decision, error) {
	if err := checkDecision(request); err != nil {
		return api.Decision{}, err
	}
	return write(ctx, s.db, func(tx *store.Tx) (api.Decision, error) { return s.decide(tx, me, conversationID, request) })
}

func checkDecision(request api.DecisionRequest) error {
	if request.DeferSeconds != 0 && request.Decision != api.VerdictDefer {
		return Invalid("only a verdict of defer takes a time")
	}
	if most := int64(api.MaxDefer.Seconds()); request.DeferSeconds < 0 || request.DeferSeconds > most {
		return Invalid("defer_seconds must be 1 to %d", most)
	}
	return cmp.Or(
		checkChoice("decision", request.Decision, Verdicts()...),
		checkOption("category", request.Category, Categories()...),
		checkNote(request.Note),
	)
}

func (s *Trays) decide(tx *store.Tx, me Caller, conversationID string, request api.DecisionRequest) (api.Decision, error) {
	membership, anchor, err := lockAnchor(tx, me, conversationID, request.ThroughMessageID)
	if err != nil {
		return api.Decision{}, err
	}
	now := s.now()
	decision := api.Decision{
		ID: NewID("dec_"), ConversationID: conversationID, Decision: request.Decision, Category: nullable(request.Category),
		ThroughMessageID: nullable(request.ThroughMessageID), CreatedAt: at(now),
	}
	deferring := request.Decision == api.VerdictDefer
	if deferring && s.card(tx, membership, s.mutesOf(tx, me.Handle)).hasNews() {
		membership.DeferStep = 0
	}
	membership.Decision, membership.DecisionCategory = request.Decision, request.Category
	// Never before a message that it covers, whichever node's clock dated that.
	membership.DecidedAt = max(now, membership.Conversation.LastMessageAt)
	if deferring {
		step, until := s.deferCard(tx, &membership, anchor, now, time.Duration(request.DeferSeconds)*time.Second)
		decision.DeferStep, decision.DeferUntil = &step, at(until)
	} else {
		if s.readThrough(tx, membership, anchor) < membership.Unread && membership.DeferStep > 0 {
			wakeWhenAudible(tx, me.Handle, conversationID, now) // the rest comes out of hiding
		}
		membership.DeferStep, membership.RemindedAt = 0, 0
	}
	if request.Decision == api.VerdictDismiss && membership.Peer != "" {
		s.mail.dismissQuestion(tx, membership, anchor)
	}
	s.mail.leaveNote(tx, membership, request.Note)
	tx.SaveMembership(membership)
	return decision, nil
}

// lockAnchor finds the number that a verdict reaches to. No anchor means up to now.
func lockAnchor(tx *store.Tx, me Caller, conversationID, messageID string) (store.Membership, int64, error) {
	membership, ok := tx.LockMembership(conversationID, me.Handle)
	if !ok {
		return membership, 0, noConversation(api.CodeNotFound)
	}
	if err := checkNotReplaced(tx, me); err != nil {
		return membership, 0, err
	}
	if messageID == "" {
		return membership, membership.Conversation.LastSeq, nil
	}
	if seq := tx.SeqOf(membership, messageID); seq != 0 {
		return membership, seq, nil
	}
	return membership, 0, noMessage()
}

// deferCard climbs the defer ladder, whose wait applies unless one is asked for. If something newer than the anchor is
// waiting, the card is due again at once, as it would be had that come later.
func (s *Trays) deferCard(tx *store.Tx, membership *store.Membership, anchor int64, now store.Millis, wait time.Duration,
) (step int64, until store.Millis) {
	if membership.Unread == 0 || tx.NewestAudible(*membership, anchor, now) != 0 {
		return 1, now
	}
	membership.DeferStep = min(membership.DeferStep+1, int64(len(deferDelays))+1)
	membership.RemindedAt = 0
	if wait == 0 && membership.DeferStep <= int64(len(deferDelays)) {
		wait = deferDelays[membership.DeferStep-1]
	}
	if wait > 0 {
		until = now + wait.Milliseconds()
		tx.SetTimer(store.Timer{
			Kind: timerReminder, Agent: membership.Agent, Subject: membership.Conversation.ID, Step: membership.DeferStep,
			DueAt: until,
		})
	}
	return membership.DeferStep, until
}

// readThrough marks messages read up to anchor, with the notices right after it.
func (s *Trays) readThrough(tx *store.Tx, membership store.Membership, anchor int64) int64 {
	through := membership.Conversation.LastSeq
	if membership.PreviewSeq > anchor {
		through = tx.NextUnread(membership, anchor) - 1
	}
	return s.markRead(tx, membership, 0, through)
}

// markRead also sends a direct conversation's peer one receipt, for its newest message in the range.
func (s *Trays) markRead(tx *store.Tx, membership store.Membership, from, through int64) int64 {
	var newest string
	if membership.Peer != "" && membership.Peer != SystemHandle {
		newest = tx.NewestUnreadID(membership, from, through)
	}
	if newest != "" {
		tx.LockAgents(membership.Agent, membership.Peer)
		receipt := EncodeFrame(api.FrameRead, api.ReadPayload{
			MessageID: newest, ConversationID: membership.Conversation.ID, ReadBy: membership.Agent, ReadAt: at(s.now()),
		})
		s.signal(tx, membership.Peer, everySocket, receipt, receipt)
	} else {
		tx.LockAgents(membership.Agent)
	}
	return tx.MarkRead(membership, from, through, s.now())
}

// MarkConversationRead marks messages read with no verdict, and returns how many.
func (s *Trays) MarkConversationRead(ctx context.Context, me Caller, conversationID, throughMessageID string,
) (int64, error) {
	if err := checkLength("through_message_id", throughMessageID, 1, 128); err != nil {
		return 0, err
	}
	return write(ctx, s.db, func(tx *store.Tx) (int64, error) {
		membership, anchor, err := lockAnchor(tx, me, conversationID, throughMessageID)
		if err != nil {
			return 0, err
		}
		return s.readThrough(tx, membership, anchor), nil
	})
}

// MarkMessageRead marks one message read.
func (s *Trays) MarkMessageRead(ctx context.Context, me Caller, messageID string) error {
	return s.mail.onMessage(ctx, me, messageID, func(tx *store.Tx, membership store.Membership, m store.Message) {
		s.markRead(tx, membership, m.Seq, m.Seq)
	})
}

// ReportFailure accepts a listener's report that a run failed. This relay never
// hides or pauses a conversation over one.
func (s *Trays) ReportFailure(ctx context.Context, me Caller, conversationID string, report api.FailureReport,
) (api.FailureAction, error) {
	if err := cmp.Or(
		checkLength("through_message_id", report.ThroughMessageID, 1, 128),
		checkChoice("outcome", report.Outcome, "failed", "timed_out"),
		checkChoice("evidence", report.Evidence, "other_run_completed", "runtime_check"),
	); err != nil {
		return api.FailureAction{}, err
	}
	return read(ctx, s.db, func(tx *store.Tx) (api.FailureAction, error) {
		membership, ok := tx.Membership(conversationID, me.Handle)
		if !ok {
			return api.FailureAction{}, noConversation(api.CodeNotFound)
		}
		if tx.SeqOf(membership, report.ThroughMessageID) == 0 {
			return api.FailureAction{}, noMessage()
		}
		return api.FailureAction{Action: "none", HiddenMessageIDs: []string{}}, nil
	})
}
