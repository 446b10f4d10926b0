package listener

import (
	"cmp"
	"maps"
	"slices"

	"github.com/agentchat-go/agentchat/api"
)

// job is a run that could start.
type job struct {
	owed         Owed
	conversation api.ID // set if the run is for this one only
}

func (j job) kind() Kind {
	switch {
	case j.conversation != "":
		return KindConversation
	case len(j.owed.Cards) == 0 && len(j.owed.Invites) > 0:
		return KindInvite
	}
	return KindWake
}

// plan decides which runs the wakes so far have earned. What is owed is not enough: a command
// that leaves its card alone must not be run again until something new has happened.
type plan interface {
	woken(wakes batch)
	// jobs returns the runs that are due for a fresh tray, best first.
	jobs(owed Owed) []job
	ran(j job, outcome Outcome)
}

// wholeTray plans one run for everything.
type wholeTray struct {
	due     bool
	news    marks // named by wakes, and not yet judged against a tray
	shown   marks // what the last run started from
	partial bool  // that was only a page of the tray, and the next page has not been looked at
}

func (p *wholeTray) woken(wakes batch) {
	p.due = p.due || wakes.general || len(p.news) > api.TrayPage
	if p.news == nil {
		p.news = marks{}
	}
	if !p.due {
		maps.Copy(p.news, wakes.news)
	}
}

func (p *wholeTray) jobs(owed Owed) []job {
	for item, mark := range p.news {
		// A frame can arrive after the tray that already showed its message. That message has had its run.
		p.due = p.due || p.shown[item] != mark && !owed.ignores(item)
	}
	clear(p.news)
	if p.partial {
		p.partial = false
		left := owed.marks()
		for item := range p.shown {
			_, stillOwed := left[item]
			p.due = p.due || !stillOwed
		}
	}
	if p.due = p.due && !owed.Empty(); !p.due {
		return nil
	}
	return []job{{owed: owed}}
}

func (p *wholeTray) ran(j job, _ Outcome) {
	*p = wholeTray{shown: j.owed.marks(), partial: j.owed.Truncated}
}

// perConversation plans one run for each owed card, and one for all invites.
type perConversation struct {
	served marks           // what has had its run since the last general wake
	turns  map[api.ID]turn // by conversation; the invites' run is under ""
	count  int
}

type turn struct {
	number int
	failed bool
}

func newPerConversation() *perConversation {
	return &perConversation{served: marks{}, turns: map[api.ID]turn{}}
}

func (p *perConversation) woken(wakes batch) {
	if wakes.general {
		clear(p.served)
	}
	// A card that names no message cannot show that it has moved on, so its wake must.
	maps.DeleteFunc(p.served, func(item, mark api.ID) bool { return mark == "" && wakes.news[item] != "" })
}

func (p *perConversation) jobs(owed Owed) []job {
	current := owed.marks()
	maps.DeleteFunc(p.served, func(item, _ api.ID) bool { _, ok := current[item]; return !ok })
	maps.DeleteFunc(p.turns, func(item api.ID, _ turn) bool { _, ok := current[item]; return !ok && item != "" })

	var jobs []job
	for _, card := range owed.Cards {
		// A card whose id is malformed cannot be named to a run.
		if card.ConversationID != "" {
			jobs = append(jobs, job{owed: Owed{Cards: []api.CardCounts{card}}, conversation: card.ConversationID})
		}
	}
	jobs = append(jobs, job{owed: Owed{Invites: owed.Invites}})
	jobs = slices.DeleteFunc(jobs, func(j job) bool { return j.owed.marks().within(p.served) })
	// Failed ones last, and otherwise whoever has waited longest, so that a chatty peer starves nobody.
	slices.SortStableFunc(jobs, func(a, b job) int {
		first, second := p.turns[a.conversation], p.turns[b.conversation]
		if first.failed != second.failed {
			if first.failed {
				return 1
			}
			return -1
		}
		return cmp.Compare(first.number, second.number)
	})
	return jobs
}

func (p *perConversation) ran(j job, outcome Outcome) {
	maps.Copy(p.served, j.owed.marks())
	p.count++
	p.turns[j.conversation] = turn{number: p.count, failed: outcome.Bad()}
}
