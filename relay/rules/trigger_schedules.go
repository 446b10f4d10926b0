package rules

import (
	"cmp"
	"fmt"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/schedule"
	"github.com/agentchat-go/agentchat/relay/store"
)

// timerSchedule is a schedule's next time. Its subject is the trigger's handle, so firing it takes the trigger's lock.
const timerSchedule = "schedule"

func (t trigger) zone() string { return cmp.Or(t.spec.TZ, t.Zone) }

func (t trigger) schedule() (schedule.Schedule, error) {
	zone, err := schedule.Zone(t.zone())
	if err != nil {
		return nil, Invalid("the schedule has no time zone that this relay knows; give one with --tz, like Europe/Berlin")
	}
	return t.spec.Schedule(time.UnixMilli(t.ScheduledAt).In(zone))
}

// reschedule starts a trigger's schedule, unless it is the one that it had.
func (s *Triggers) reschedule(tx *store.Tx, old trigger, t *trigger) error {
	was, is := old.spec, t.spec
	unchanged := was.Cron == is.Cron && was.Every == is.Every && was.At == is.At && old.zone() == t.zone()
	if is.Kind() != api.TriggerSchedule || unchanged {
		return nil
	}
	t.ScheduledAt = s.now()
	set, err := setNextTime(tx, *t, t.ScheduledAt)
	if err == nil && !set {
		return Invalid("that schedule has no time in the future, going by the zone %s; give a later one", t.zone())
	}
	return err
}

// setNextTime reports whether the schedule has a time after a moment.
func setNextTime(tx *store.Tx, t trigger, after store.Millis) (bool, error) {
	times, err := t.schedule()
	if err != nil {
		return false, err
	}
	next := times.Next(time.UnixMilli(after))
	if !next.IsZero() {
		tx.SetTimer(store.Timer{Kind: timerSchedule, Subject: t.handle(), DueAt: next.UnixMilli()})
	}
	return !next.IsZero(), nil
}

// fireSchedule sets the next time from now, so all that were missed while the relay was down count as one.
func (s *Triggers) fireSchedule(tx *store.Tx, timer store.Timer) {
	t, missing := findTrigger(tx, timer.Subject[len(api.TriggerPrefix):])
	if missing != nil || t.spec.Kind() != api.TriggerSchedule {
		return
	}
	in := input{source: api.SourceSchedule, text: t.spec.Text}
	if _, err := setNextTime(tx, t, max(s.now(), timer.DueAt)); err != nil {
		in.dropped = outcome{api.TriggerFailed, s.Refusal(err).Message}
	}
	s.handleInput(tx, t, in)
}

// stillWaiting says what a schedule sent that has had no answer, or returns "".
func stillWaiting(tx *store.Tx, t trigger, project string) string {
	if t.spec.Ticket {
		if ticket, found := tx.Ticket(project, t.LastTicket); found && !api.TicketClosed(ticket.State) {
			return fmt.Sprintf("ticket %d is still open", ticket.Number)
		}
	} else if membership, _ := tx.Membership(directID(t.handle(), t.spec.To), t.spec.To); membership.PreviewSeq > membership.LastSentSeq {
		return fmt.Sprintf("@%s has not dealt with the last message", t.spec.To)
	}
	return ""
}
