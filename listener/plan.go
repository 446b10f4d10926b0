package listener

import (
	"cmp"
	"slices"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/listener/inbox"
)

// headStart is how many runs' worth of waiting each level of importance gives new mail.
const headStart = 10

// plan is the scheduler's record of which mail has earned a run. Being owed is not enough: a command that
// leaves a card alone is not run again for it until something has happened.
type plan struct {
	perConversation bool

	owed    inbox.Owed
	entries map[api.ID]*entry // for each item of owed
	// cancelled is the mail that nothing earns a run for, but a newer message or its owner.
	cancelled cancelledMail
	// reads and runs count them, to tell who has waited longest.
	reads, runs int
	// lastBatch is what the last run for many items was shown, until the next read says how far it got.
	lastBatch []inbox.Item
	// backlog says that the batch was more than a run can be expected to see.
	backlog bool
}

// entry is how one owed item stands.
type entry struct {
	newest api.ID
	unread int
	// earnedBy is why the item is due a run. It is zero from that run's start until something earns another.
	earnedBy inbox.Wake
	// recheck, if set, earns another run when it ends. The last one failed.
	recheck delay
	// queuedAt is the count of runs when it was first seen, or at its own last run.
	queuedAt           int
	firstRead, lastRun int
}

func (e *entry) earn(wake inbox.Wake) { e.earnedBy = e.earnedBy.Then(wake) }

func (e *entry) failed() bool { return e.recheck != delay{} }

// woken applies wakes to what was owed before them.
func (p *plan) woken(wakes inbox.Wakes) {
	for id, e := range p.entries {
		e.earn(wakes.WholeTray)
		// A card that names no message cannot show that it has moved on, so its wake must.
		if e.newest == "" && wakes.Named[id] {
			e.earn(wakes.Why)
			delete(p.cancelled, id)
		}
	}
}

// saw takes in a fresh tray. Whatever no run has been shown earns one, whatever the wakes named.
func (p *plan) saw(owed inbox.Owed, wakes inbox.Wakes) {
	p.reads++
	known := p.entries
	p.owed, p.entries = owed, map[api.ID]*entry{}
	keep := func(item inbox.Item, unread int, news inbox.Wake) {
		e, seen := known[item.ID]
		if !seen {
			e = &entry{firstRead: p.reads, queuedAt: p.runs}
		}
		if !seen || e.newest != item.Newest {
			if !wakes.Named[item.ID] {
				news = cmp.Or(wakes.WholeTray, news)
			}
			e.earn(news)
		} else if p.perConversation && unread < e.unread {
			// The last verdict stopped short, as the bridge's does at what it has not shown.
			e.earn(inbox.Wake{Reason: api.WakeBacklog})
		}
		e.newest, e.unread = item.Newest, unread
		p.entries[item.ID] = e
	}
	for _, card := range owed.Cards {
		keep(inbox.CardItem(card), card.Unread, inbox.Wake{Reason: api.WakeMessage, From: card.Newest.Sender})
	}
	for _, invite := range owed.Invites {
		keep(inbox.InviteItem(invite), 0, inbox.Wake{Reason: api.WakeInvite, From: invite.InvitedBy})
	}
	if p.lastBatch != nil {
		p.continueBacklog()
	}
}

// continueBacklog earns a run for the rest of a large batch, for as long as each run clears some of it.
func (p *plan) continueBacklog() {
	rest := p.entriesOf(p.lastBatch)
	p.backlog = p.backlog && len(rest) > 0 && len(rest) < len(p.lastBatch)
	p.lastBatch = nil
	if !p.backlog {
		return
	}
	for _, e := range rest {
		e.earn(inbox.Wake{Reason: api.WakeBacklog})
	}
}

// entriesOf returns the entries of those items that are still owed.
func (p *plan) entriesOf(items []inbox.Item) (entries []*entry) {
	for _, item := range items {
		if e := p.entries[item.ID]; e != nil {
			entries = append(entries, e)
		}
	}
	return entries
}

// split divides mail among runs. This is all that differs between the two run modes.
func (p *plan) split(owed inbox.Owed) (jobs []job) {
	if !p.perConversation {
		return []job{{owed: owed}}
	}
	for _, card := range owed.Cards {
		// A card whose id is malformed cannot be named to a run.
		if card.ConversationID != "" {
			jobs = append(jobs, job{key: card.ConversationID, owed: inbox.Owed{Cards: []api.CardCounts{card}}})
		}
	}
	return append(jobs, job{owed: inbox.Owed{Invites: owed.Invites}})
}

// earned returns the runs that have been earned, best first.
func (p *plan) earned(now time.Time) []job {
	return p.rank(p.cancelled.takeFrom(p.owed), now, func(j job) bool { return j.wake.Reason != "" })
}

// requested returns the runs that would answer the owner's request, best first. They need not have been earned,
// and there is one even if nothing is owed.
func (p *plan) requested(task string, now time.Time) []job {
	jobs := []job{{key: taskKey, task: task}}
	if task == "" {
		jobs = p.rank(p.owed, now, func(j job) bool { return !j.owed.Empty() })
	}
	if len(jobs) == 0 {
		jobs = []job{{}}
	}
	for i := range jobs {
		jobs[i].requested = true
		jobs[i].wake = inbox.Wake{Reason: api.WakeOwner}
	}
	return jobs
}

// rank returns the jobs for some mail that are wanted, best first.
func (p *plan) rank(owed inbox.Owed, now time.Time, wanted func(job) bool) (jobs []job) {
	var candidates []candidate
	for _, j := range p.split(owed) {
		if c := p.rate(j, now); wanted(c.job) {
			candidates = append(candidates, c)
		}
	}
	slices.SortStableFunc(candidates, compareCandidates)
	for _, c := range candidates {
		jobs = append(jobs, c.job)
	}
	return jobs
}

// candidate is a job with what decides its place in the queue.
type candidate struct {
	job
	failures, place, lastRun, firstRead int
}

func (p *plan) rate(j job, now time.Time) candidate {
	c := candidate{job: j, place: p.runs, firstRead: p.reads}
	// Backwards, so that the wake of the tray's first item explains the run.
	for _, e := range slices.Backward(p.entriesOf(j.owed.Items())) {
		if e.failed() {
			c.failures++
			if !e.recheck.end(now).After(now) {
				c.wake = c.wake.Then(inbox.Wake{Reason: api.WakeRecheck})
			}
		}
		c.wake = c.wake.Then(e.earnedBy)
		c.place = min(c.place, e.queuedAt)
		c.lastRun = max(c.lastRun, e.lastRun)
		c.firstRead = min(c.firstRead, e.firstRead)
	}
	if j.key != "" && c.lastRun == 0 {
		c.place -= headStart * max(0, slices.Index(api.Importances(), string(j.owed.Cards[0].Importance)))
	}
	return c
}

// compareCandidates puts failed jobs last, and otherwise whoever has waited longest for a run first,
// so that neither a chatty peer nor a stream of new or urgent ones starves anybody.
func compareCandidates(a, b candidate) int {
	return cmp.Or(
		cmp.Compare(min(a.failures, 1), min(b.failures, 1)),
		cmp.Compare(a.place, b.place),
		cmp.Compare(a.lastRun, b.lastRun),
		cmp.Compare(a.firstRead, b.firstRead),
	)
}

// nextRecheck returns when a failed item next earns a run, or zero.
func (p *plan) nextRecheck(now time.Time) (next time.Time) {
	for _, e := range p.entries {
		if at := e.recheck.end(now); e.failed() && at.After(now) && (next.IsZero() || at.Before(next)) {
			next = at
		}
	}
	return next
}

func (p *plan) started(j job) {
	p.runs++
	for _, e := range p.entriesOf(j.owed.Items()) {
		e.earnedBy, e.recheck = inbox.Wake{}, delay{}
		e.queuedAt, e.lastRun = p.runs, p.runs
	}
}

func (p *plan) ended(j job, recheck delay) {
	items := j.owed.Items()
	for _, e := range p.entriesOf(items) {
		e.recheck = recheck
	}
	if j.key == "" {
		p.lastBatch = items
		p.backlog = p.backlog || j.owed.Truncated || len(items) > api.DefaultTrayPage
	}
}

// earn earns a run for some mail, if it is still owed.
func (p *plan) earn(owed inbox.Owed, wake inbox.Wake) {
	for _, e := range p.entriesOf(owed.Items()) {
		e.earn(wake)
	}
}

// cancel makes a job's mail wait. It forgets earlier cancellations whose mail has been dealt with.
func (p *plan) cancel(j job) {
	p.cancelled = cancelledMailOf(append(p.cancelled.among(p.owed), j.owed.Items()...))
}

// uncancel earns a run for all cancelled mail.
func (p *plan) uncancel() {
	for _, e := range p.entriesOf(p.cancelled.among(p.owed)) {
		e.earn(inbox.Wake{Reason: api.WakeOwner})
	}
	p.cancelled = nil
}
