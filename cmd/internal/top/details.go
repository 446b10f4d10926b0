package top

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/words"
)

func threadDetail(s scene, _ int) []line {
	if s.Thread == nil {
		return nil
	}
	lines := []line{toned(bold, s.Thread.Title)}
	if s.Thread.Earlier {
		lines = append(lines, toned(faint, "Press ] for earlier messages."))
	}
	return append(lines, messages(s)...)
}

func messages(s scene) (lines []line) {
	for _, m := range s.Thread.Messages {
		lines = append(lines, nil, line{{"@" + m.Sender, bold}, {"  " + clock(m.At, s.now), faint}})
		lines = append(lines, paragraph(m.Text, s.width)...)
	}
	return lines
}

// section is a titled paragraph, or nothing if it has no text.
func section(title, text string, width int) []line {
	if text == "" || text == "@" {
		return nil
	}
	return append([]line{nil, toned(faint, title)}, paragraph(text, width)...)
}

func lockDetail(s scene, i int) []line {
	lock := s.Locks.Items[i]
	lines := []line{toned(bold, fmt.Sprintf("%s: %s, by @%s since %s", lock.Project, lock.State, lock.Agent, clock(lock.CreatedAt, s.now)))}
	for _, path := range lock.Paths {
		lines = append(lines, paragraph(path, s.width)...)
	}
	if lock.MorePaths > 0 {
		lines = append(lines, toned(faint, fmt.Sprintf("  and %d more", lock.MorePaths)))
	}
	return slices.Concat(lines, section("Reason", lock.Reason, s.width), section("Checkout", cmp.Or(lock.Checkout, "all of them"), s.width),
		section("Held for", timeHeld(lock, s.now), s.width), section("Time left", timeLeft(lock, s.now), s.width),
		section("Behind", handles(lock.Behind), s.width), section("Waiting for it", handles(lock.Waiters), s.width))
}

func approvalDetail(s scene, i int) []line {
	a := s.Approvals.Items[i]
	lines := []line{toned(bold, fmt.Sprintf("%s, from @%s, with %s left", approvalKey(a), a.Requester, brief(a.ExpiresAt.Sub(s.now))))}
	lines = append(lines, paragraph(a.Summary, s.width)...)
	for _, group := range []struct {
		title string
		paths []string
	}{{"Protected", a.Protected}, {"Not locked", a.Unlocked}, {"All paths", a.Paths}} {
		if len(group.paths) > 0 {
			lines = append(lines, nil, toned(faint, group.title))
		}
		for _, path := range group.paths {
			lines = append(lines, paragraph(path, s.width)...)
		}
	}
	return slices.Concat(lines, section("Note", a.Warning, s.width), section("Diff", a.Text, s.width))
}

func runDetail(s scene, i int) []line {
	run := cmp.Or(s.Run, &api.RunPage{RunView: s.Runs.Items[i]})
	lines := []line{{{"@" + run.Agent + "  ", bold}, {run.Outcome, run.Tone}, {"  " + string(run.ID), faint}}}
	fact := func(title, text string) {
		if text != "" {
			lines = append(lines, paragraph(title+": "+text, s.width)...)
		}
	}
	fact("Cause", run.Detail)
	fact("Woken by", run.WokenBy+", at "+clock(run.StartedAt, s.now))
	fact("Cost", runCost(run.RunView))
	if chain := run.Chain; chain != nil {
		fact("Chain", fmt.Sprintf("%s, of %s", chain.ID, words.Count(int(chain.Runs), "run")))
	}
	if run.Cost().Runs > 0 {
		fact("More", cmp.Or(s.story.Command, fmt.Sprintf("`agentchat runs show %.8s`, in its home", run.ID)))
	}
	fact("Transcript", s.story.Problem)
	for _, event := range s.story.Lines {
		lines = append(lines, line{{clock(event.At, s.now) + "  ", faint}, {event.Label, event.Tone}})
		lines = append(lines, paragraph(event.Text, s.width)...)
	}
	return lines
}

func activityDetail(s scene, i int) []line {
	return paragraph("@"+s.Activity.Items[i].Actor+" "+s.Activity.Items[i].Text, s.width)
}

func triggerDetail(s scene, i int) []line {
	t := s.Triggers.Items[i]
	return slices.Concat([]line{toned(bold, t.Name)},
		section("Schedule", cmp.Or(t.Spec.Cron, t.Spec.Every, t.Spec.At), s.width), section("Text", t.Spec.Text, s.width))
}

func needDetail(s scene, i int) []line {
	need := s.Needs.Items[i]
	return append(paragraph(need.Text, s.width), section("What to do", need.Remedy, s.width)...)
}

func ticketDetail(s scene, i int) []line {
	tickets := boardTickets(s.Tickets).Items
	ticket := tickets[i]
	lines := append([]line{{{fmt.Sprintf("#%d ", ticket.Number), bold}, ticketState(ticket)}}, paragraph(ticket.Title, s.width)...)
	if s.Ticket != nil {
		ticket = s.Ticket.Ticket
		lines = append(lines, section("Cost", s.Ticket.Cost.String(), s.width)...)
	}
	lines = slices.Concat(lines, section("Reason", ticket.Reason, s.width), section("Body", ticket.Body, s.width))
	for _, way := range []struct {
		title string
		edges func(api.Ticket) []int64
	}{{"Depends on", func(t api.Ticket) []int64 { return t.DependsOn }}, {"Needed by", func(t api.Ticket) []int64 { return t.NeededBy }}} {
		if branches := tree(slices.Concat(tickets, s.Tickets.Linked), ticket, way.edges, "  ", map[int64]bool{}); len(branches) > 0 {
			lines = slices.Concat(lines, []line{nil, toned(faint, way.title)}, branches)
		}
	}
	if s.Thread != nil {
		lines = slices.Concat(lines, []line{nil, toned(faint, "Thread")}, messages(s))
	}
	return lines
}

// tree draws what edges lead to from a ticket, as far as tickets has them. Each is followed only once.
func tree(tickets []api.Ticket, from api.Ticket, edges func(api.Ticket) []int64, indent string, followed map[int64]bool) (lines []line) {
	for i, number := range edges(from) {
		branch, below := "├─ ", "│  "
		if i == len(edges(from))-1 {
			branch, below = "└─ ", "   "
		}
		label := line{{indent + branch, faint}, {fmt.Sprintf("#%d ", number), ""}}
		at := slices.IndexFunc(tickets, func(t api.Ticket) bool { return t.Number == number })
		if at < 0 {
			lines = append(lines, label)
			continue
		}
		lines = append(lines, append(label, ticketState(tickets[at]), span{"  " + tickets[at].Title, ""}))
		if !followed[number] {
			followed[number] = true
			lines = append(lines, tree(tickets, tickets[at], edges, indent+below, followed)...)
		}
	}
	return lines
}
