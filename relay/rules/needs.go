package rules

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/api"
	prose "github.com/agentchat-go/agentchat/internal/words"
	"github.com/agentchat-go/agentchat/relay/store"
)

// needsPerCause bounds the list, so that a flood of one cause hides no other.
const needsPerCause = 100

// Needs lists what waits for the person. It is worked out from the tables, so an item lasts just as long as its cause.
func (s *Views) Needs(ctx context.Context, me Caller) (api.Needs, error) {
	if !me.operator {
		return api.Needs{}, forbidden("only @%s may see what needs the relay's owner", api.OwnerHandle)
	}
	return read(store.As(ctx, "(views)"), s.db, func(tx *store.Tx) (api.Needs, error) {
		team := s.roster(tx)
		return s.needs(tx, team, s.trays.countOwed(tx, team.unserved())), nil
	})
}

// needs takes what the team's unserved agents owe.
func (s *Views) needs(tx *store.Tx, team roster, unserved map[string]int) api.Needs {
	needs := api.Needs{Items: []api.Need{}}
	for _, items := range [][]api.Need{
		each(tx.OpenApprovals(s.now(), needsPerCause+1), approvalNeed),
		s.agentNeeds(team),
		unservedNeeds(unserved),
		each(tx.HeldChains(needsPerCause+1), chainNeed),
		each(tx.StuckTickets(needsPerCause+1), ticketNeed),
		s.unreadNeeds(tx),
	} {
		needs.More = needs.More || len(items) > needsPerCause
		needs.Items = append(needs.Items, items[:min(len(items), needsPerCause)]...)
	}
	return needs
}

// asOwner starts a remedy that works in any shell on the relay's machine.
const asOwner = "agentchat --as owner "

func approvalNeed(a store.OpenApproval) api.Need {
	return api.Need{
		ID: fmt.Sprintf("approval/%s/%d", a.Project, a.Number), Cause: api.NeedApproval,
		Agent: api.Handle(a.Requester), Project: a.Project, Subject: strconv.FormatInt(a.Number, 10), Since: at(a.CreatedAt),
		Text: fmt.Sprintf("@%s waits for approval %d in project %s", a.Requester, a.Number, a.Project),
		Remedy: fmt.Sprintf("see `%sapproval show %d --project %s`, then approve or reject it", asOwner, a.Number,
			a.Project),
	}
}

func chainNeed(chain store.Chain) api.Need {
	return api.Need{
		ID: "chain/" + chain.ID, Cause: api.NeedChain, Subject: chain.ID,
		Text:   fmt.Sprintf("a chain is held after %d runs with no ticket finished and no commit made", chain.Fruitless),
		Remedy: "let it go on with `" + asOwner + "runs continue " + chain.ID + "`",
	}
}

// ticketNeed leaves out the ticket's title and why it is blocked, which an agent may have written.
func ticketNeed(t store.StuckTicket) api.Need {
	show := fmt.Sprintf("`%sticket show %d --project %s`", asOwner, t.Number, t.Project)
	need := api.Need{
		// A second review, or a second block, is a new need.
		ID: fmt.Sprintf("ticket/%s/%d/%d", t.Project, t.Number, t.Since), Cause: api.NeedTicket,
		Agent: api.Handle(t.Agent), Project: t.Project, Subject: strconv.FormatInt(t.Number, 10), Since: at(t.Since),
		Text: fmt.Sprintf("ticket %d in project %s ", t.Number, t.Project),
	}
	switch {
	case t.State == api.TicketBlocked:
		need.Text += "is blocked"
		need.Remedy = "see why with " + show + ", then reopen, reassign or cancel it"
	case t.Agent == api.OwnerHandle:
		need.Text += "waits for your review"
		need.Remedy = fmt.Sprintf("in its checkout, see `%sticket diff %d`, then accept it or send it back", asOwner,
			t.Number)
	case t.Agent == "":
		need.Text += "has no owner, and no agent takes it"
		need.Remedy = "see " + show + ", then give it an owner or cancel it"
	default:
		need.Text += "cannot go on: " + t.Reason
		need.Remedy = "check that agent's listener, or see " + show + " and reassign it"
	}
	return need
}

func (s *Views) agentNeeds(team roster) (needs []api.Need) {
	for _, agent := range team.agents {
		if agent.Handle == api.OwnerHandle {
			continue
		}
		for _, need := range s.needsOf(team, agent.Handle) {
			need.ID, need.Agent = string(need.Cause)+"/"+agent.Handle, api.Handle(agent.Handle)
			need.Text = "@" + agent.Handle + need.Text
			needs = append(needs, need)
		}
	}
	return needs
}

// needsOf returns none for an agent that is well, or that its owner has paused.
func (s *Views) needsOf(team roster, handle string) (needs []api.Need) {
	health, hold := team.reports[handle], team.hold(handle)
	served := team.served(handle)
	if !hold.Until.After(s.clock()) {
		hold = api.Hold{}
	}
	const seeDoctor = "run `agentchat doctor` in its home"
	switch {
	case health.State == string(api.HealthNotReady) && !served:
		return []api.Need{{
			Cause: api.NeedFailing, Since: at(health.StateSince), Text: "'s listener cannot start runs", Remedy: seeDoctor,
		}}
	case !served || team.paused(handle, s.now()):
		return nil
	case hold.Reason == api.WaitSignedOut || health.ReasonKind == "not_signed_in":
		return []api.Need{{
			Cause: api.NeedSignedOut, Text: "'s coding agent is signed out",
			Remedy: "sign the coding agent in again on its machine",
		}}
	case hold.Reason.IsCap() || hold.Reason == api.WaitUsageLimit:
		needs = append(needs, cappedNeed(hold))
	case hold.Reason.IsFault():
		return []api.Need{{
			Cause: api.NeedFailing, Text: "'s runs are held by a fault: " + hold.Reason.Words(), Remedy: seeDoctor,
		}}
	}
	// Failures may be what has used up a cap. A usage limit is itself why runs fail.
	if health.State == string(api.HealthRunsFailing) && hold.Reason != api.WaitUsageLimit {
		needs = append(needs, api.Need{Cause: api.NeedFailing, Since: at(health.StateSince), Text: "'s runs keep failing",
			Remedy: "run `agentchat runs` in its home to see why"})
	}
	return needs
}

func cappedNeed(hold api.Hold) api.Need {
	remedies := map[api.WaitReason]string{
		api.WaitRunCap:  "wait, or give its listener a higher --max-runs",
		api.WaitCostCap: "wait, or give its listener a higher --max-cost",
	}
	return api.Need{
		Cause:  api.NeedCapped,
		Text:   fmt.Sprintf("'s runs wait until %s UTC: %s", hold.Until.UTC().Format(time.DateTime), hold.Reason.Words()),
		Remedy: cmp.Or(remedies[hold.Reason], "wait, or raise the limit with the model's provider"),
	}
}

func unservedNeeds(owed map[string]int) []api.Need {
	return each(slices.Sorted(maps.Keys(owed)), func(handle string) api.Need {
		return api.Need{
			ID: "unserved/" + handle, Cause: api.NeedUnserved, Agent: api.Handle(handle),
			Text: fmt.Sprintf("@%s has %s waiting, and nobody serves it", handle,
				prose.Count(owed[handle], "conversation")),
			Remedy: "start its listener with `agentchat listen` in its home",
		}
	})
}

// unreadNeeds leaves out the relay's own messages, which tell of what has an item already.
func (s *Views) unreadNeeds(tx *store.Tx) []api.Need {
	cards, _ := s.trays.cards(tx, api.OwnerHandle)
	cards = slices.DeleteFunc(cards, func(c card) bool {
		return c.audibleAt == 0 || c.Peer == SystemHandle || onlyAsksForReview(tx, c)
	})
	return each(cards, func(c card) api.Need {
		id := c.Conversation.ID
		need := api.Need{
			// What comes before the person has read is the same need, and what comes after is a new one.
			ID: fmt.Sprintf("unread/%s/%d", id, c.OldestUnreadSeq), Cause: api.NeedUnread, Subject: id,
			Since:  at(c.OldestUnreadAt),
			Text:   "you have " + prose.Count(int(c.Unread), "unread message") + " in a group",
			Remedy: "read with `" + asOwner + "read " + id + "`",
		}
		if IsThreadID(id) { // whose name is the relay's own
			need.Text = strings.Replace(need.Text, "a group", "the thread of "+c.Conversation.Name, 1)
		}
		if c.Peer != "" {
			need.Agent = api.Handle(c.Peer)
			need.Text = "@" + c.Peer + " has sent you " + prose.Count(int(c.Unread), "message")
			need.Remedy = "read with `" + asOwner + "read @" + c.Peer + "`"
		}
		return need
	})
}

func onlyAsksForReview(tx *store.Tx, c card) bool {
	if c.Unread != 1 || !IsThreadID(c.Conversation.ID) {
		return false
	}
	duty, _ := tx.Duty(c.Conversation.ID)
	return duty.Kind == store.DutyReview && duty.Agent == api.OwnerHandle && duty.WakeSeq == c.OldestUnreadSeq
}

// Notified returns the record, which all nodes share, of the needs that have been pushed.
func (s *Views) Notified(ctx context.Context) (string, error) {
	return read(ctx, s.db, func(tx *store.Tx) (string, error) { return tx.Notified(), nil })
}

// SwapNotified replaces that record, unless another node has changed it.
func (s *Views) SwapNotified(ctx context.Context, old, next string) (bool, error) {
	return write(ctx, s.db, func(tx *store.Tx) (bool, error) { return tx.SwapNotified(old, next), nil })
}
