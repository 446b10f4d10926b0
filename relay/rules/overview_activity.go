package rules

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

const activityPage = 50

// place is a point in the feed, which merges the runs with each project's events. The feed's order is
// newest first, then by source, then the source's own; so a page is the same however much happens later.
type place struct {
	at     store.Millis
	source string // a project's id, or empty for the runs
	key    string // an event's number, or a run's id
}

func (p place) String() string { return fmt.Sprintf("%d.%s.%s", p.at, p.source, p.key) }

func (v *viewer) place(page string) place {
	if page == "" {
		return place{at: math.MaxInt64 - 1}
	}
	when, rest, _ := strings.Cut(page, ".")
	source, key, whole := strings.Cut(rest, ".")
	ms, err := strconv.ParseInt(when, 10, 62)
	v.badPage = v.badPage || err != nil || !whole
	return place{ms, source, key}
}

// in returns the time and key that a source's rows come before, if they follow p.
func (p place) in(source string) (store.Millis, string) {
	switch {
	case source == p.source:
		return p.at, p.key
	case source > p.source:
		return p.at + 1, ""
	}
	return p.at, ""
}

func (v *viewer) runs(after place) *api.Part[api.RunView] {
	wanted := store.RunFilter{Whose: v.pickedScope(), Trouble: v.Trouble, Before: after.at, BeforeID: after.key}
	rows := v.tx.Runs(wanted, v.now, activityPage+1)
	part := &api.Part[api.RunView]{
		Items: each(rows[:min(len(rows), activityPage)], v.run), Total: v.tx.CountRuns(wanted, v.now),
	}
	if len(rows) > activityPage {
		part.Next = place{at: rows[activityPage-1].StartedAt, key: rows[activityPage-1].ID}.String()
	}
	return part
}

func (v *viewer) activity(after place) *api.Part[api.Happening] {
	type line struct {
		place
		describe func() api.Happening
	}
	var lines []line
	before, id := after.in("")
	for _, run := range v.tx.Runs(store.RunFilter{Whose: v.pickedScope(), Before: before, BeforeID: id}, v.now, activityPage+1) {
		lines = append(lines, line{place{run.StartedAt, "", run.ID}, func() api.Happening { return v.run(run).Happening() }})
	}
	for _, p := range v.projects {
		before, key := after.in(p.ID)
		seq, _ := strconv.ParseInt(key, 10, 64)
		for _, event := range v.tx.EventsBefore(p.ID, v.whose, before, seq, activityPage+1) {
			lines = append(lines, line{
				place{event.CreatedAt, p.ID, strconv.FormatInt(event.Seq, 10)}, func() api.Happening {
					return happening(p.Name, wireEvent(event))
				},
			})
		}
	}
	slices.SortStableFunc(lines, func(a, b line) int {
		return cmp.Or(cmp.Compare(b.at, a.at), strings.Compare(a.source, b.source))
	})
	part := &api.Part[api.Happening]{
		Items: each(lines[:min(len(lines), activityPage)], func(l line) api.Happening { return l.describe() }),
	}
	if len(lines) > activityPage {
		part.Next = lines[activityPage-1].String()
	}
	if v.Parts[0] == api.PartActivity { // counting reads every event, so a glance at the latest does without
		part.Total = v.tx.CountRuns(store.RunFilter{Whose: v.pickedScope()}, v.now)
		for _, p := range v.projects {
			part.Total += v.tx.CountEvents(p.ID, v.whose)
		}
	}
	return part
}

func happening(project string, event api.Event) api.Happening {
	text, tone := eventWords(event)
	if event.Note != "" {
		text += ": " + event.Note
	}
	if start, cut := Preview(text, ""); cut {
		text = start + "…"
	}
	return api.Happening{
		ID: fmt.Sprint(project, "#", event.Seq), At: event.At, Kind: event.Kind, Project: project, Actor: event.Actor,
		Text: text, Tone: tone,
	}
}

// eventWords says what an event's actor did.
func eventWords(event api.Event) (string, api.Tone) {
	_, verb, _ := strings.Cut(event.Kind, ".")
	switch {
	case event.Lock != nil:
		return lockWords(event.Actor, verb, *event.Lock)
	case event.Approval != nil:
		return approvalWords(verb, *event.Approval)
	case event.Ticket != nil && verb == "ready":
		return fmt.Sprintf("found ticket #%d ready: %s", event.Ticket.Number, event.Ticket.Title), ""
	case event.Ticket != nil:
		return fmt.Sprintf("%s ticket #%d (%s): %s", verb, event.Ticket.Number,
			strings.ReplaceAll(event.Ticket.State, "_", " "), event.Ticket.Title), ""
	case event.Kind == "edit.made":
		return "edited " + few(event.Paths), ""
	case event.Kind == "edit.blocked":
		return "was kept from editing " + few(event.Paths) + ", locked by @" + event.Subject, api.ToneWarning
	case event.Kind == "commit.overridden":
		return "overrode the commit guard for " + few(event.Paths), api.ToneBad
	case event.Entry != nil:
		return verb + " the key " + event.Subject, ""
	case event.Kind == "member.left" && event.Actor != event.Subject:
		return "removed @" + event.Subject + " from the project", ""
	case strings.HasPrefix(event.Kind, "member.") || strings.HasPrefix(event.Kind, "project."):
		return verb + " the project", ""
	}
	return strings.NewReplacer(".", " ", "_", " ").Replace(event.Kind) + " " + event.Subject, ""
}

func few(paths []string) string {
	const most = 3
	if len(paths) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(paths[:most], ", "), len(paths)-most)
	}
	return strings.Join(paths, ", ")
}

func lockWords(actor, verb string, lock api.Lock) (string, api.Tone) {
	paths := few(lock.Paths)
	switch verb {
	case "granted", "claimed":
		return "locked " + paths, ""
	case "queued":
		return "queued for " + paths, api.ToneWarning
	case "offered":
		return "offered " + paths + " to @" + lock.Agent, ""
	case "kept":
		return "kept " + paths + " locked for an approval", ""
	case "released":
		if lock.Agent != actor {
			return "released the lock of @" + lock.Agent + " on " + paths, ""
		} else if lock.State == api.LockWaiting {
			return "left the queue for " + paths, ""
		}
	case "expired":
		return "let the lock of @" + lock.Agent + " on " + paths + " expire", api.ToneWarning
	case "forced":
		return "broke the lock of @" + lock.Agent + " on " + paths, api.ToneBad
	}
	return verb + " " + paths, ""
}

func approvalWords(verb string, approval api.Approval) (string, api.Tone) {
	theirs := fmt.Sprintf("%s request #%d of @%s", verb, approval.Number, approval.Requester)
	switch verb {
	case "requested":
		return fmt.Sprintf("asked for approval #%d: %s", approval.Number, approval.Summary), api.ToneWarning
	case "automatic":
		return fmt.Sprintf("got approval #%d at once: %s", approval.Number, approval.Summary), ""
	case api.ApprovalApproved:
		return theirs, api.ToneGood
	case api.ApprovalRejected:
		return theirs + ": " + approval.Reason, api.ToneBad
	}
	return fmt.Sprintf("%s approval #%d", verb, approval.Number), ""
}
