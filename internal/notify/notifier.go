package notify

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"
)

const (
	// Every is how often causes should be looked at.
	Every = 2 * time.Second
	// foldFor is how long a cause that was told must stay away, or else stay back, before its return is news.
	foldFor = 30 * time.Minute
	// maxSeparate is how many new causes get a notice each. More are summed up in one.
	maxSeparate = 5
	// claimFor is how long others keep out of a send, and so how long a crash in one delays it. It outlasts sendLimit.
	claimFor = 30 * time.Second

	firstRetry   = 2 * time.Second
	longestRetry = 5 * time.Minute
)

// Cause is something that needs a person now.
type Cause struct {
	// ID is the same for as long as it lasts.
	ID string
	Notice
	// Patience is how long it must last to be worth telling.
	Patience time.Duration
}

// Store keeps the record of what has been told, for all who might tell it.
type Store interface {
	Notified(ctx context.Context) (string, error)
	// SwapNotified replaces the record unless it has changed from old.
	SwapNotified(ctx context.Context, old, next string) (bool, error)
}

// Notifier tells each cause once for as long as it stands. Only a crash between a send and its record can repeat one.
type Notifier struct {
	Store  Store
	Causes func(context.Context) ([]Cause, error)
	Send   func(context.Context, Notice) error
	Now    func() time.Time
}

type ledger struct {
	Causes map[string]entry `json:"causes,omitempty"`
	// NotBefore holds back every send: while one is under way, and after one has failed.
	NotBefore time.Time `json:"not_before,omitzero"`
	Failures  int       `json:"failures,omitempty"`
}

type entry struct {
	SeenAt time.Time `json:"seen_at"`
	Told   bool      `json:"told,omitempty"`
	// One of these is set if the cause has gone since it was told: the first while it is away.
	GoneAt time.Time `json:"gone_at,omitzero"`
	BackAt time.Time `json:"back_at,omitzero"`
}

// standing returns the entry of a cause that is there now.
func (e entry) standing(now time.Time) entry {
	switch {
	case e.SeenAt.IsZero(), !e.Told && e.SeenAt.After(now.Add(time.Minute)): // the clock may have been put back
		e.SeenAt = now
	case !e.GoneAt.IsZero():
		e.GoneAt, e.BackAt = time.Time{}, now
	case !e.BackAt.IsZero() && now.Sub(e.BackAt) >= foldFor:
		// The person takes it for dealt with, and would never hear of it again.
		return entry{SeenAt: e.BackAt}
	}
	return e
}

// Round looks at the causes and sends what is due. What fails is sent in a later round, if it still stands.
func (n Notifier) Round(ctx context.Context) error {
	for ctx.Err() == nil {
		batch, err := n.claim(ctx)
		if err != nil || len(batch) == 0 {
			return err
		}
		// A stop waits for the send and its record, or the next start would send it again.
		ctx := context.WithoutCancel(ctx)
		failure := n.Send(ctx, summary(batch))
		if err := errors.Join(failure, n.record(ctx, batch, failure)); err != nil {
			return err
		}
	}
	return nil
}

// claim brings the record up to date, and takes the causes of the next notice, if one is due.
func (n Notifier) claim(ctx context.Context) (batch []Cause, err error) {
	err = n.change(ctx, func(l *ledger) error {
		causes, err := n.Causes(ctx)
		if err != nil {
			return err
		}
		now := n.Now().UTC()
		batch = l.update(causes, now)
		// A wait that is longer than any we set means that the clock has been put back.
		if wait := l.NotBefore.Sub(now); wait > 0 && wait <= 2*time.Hour {
			batch = nil
		}
		if len(batch) > 0 {
			l.NotBefore = now.Add(claimFor)
		}
		return nil
	})
	if len(batch) <= maxSeparate {
		batch = batch[:min(len(batch), 1)]
	}
	return batch, err
}

// update notes what has come and gone, and returns the causes that are due.
func (l *ledger) update(causes []Cause, now time.Time) (due []Cause) {
	maps.DeleteFunc(l.Causes, func(_ string, e entry) bool { return !e.GoneAt.IsZero() && now.Sub(e.GoneAt) >= foldFor })
	present := map[string]bool{}
	for _, cause := range causes {
		e := l.Causes[cause.ID].standing(now)
		l.Causes[cause.ID], present[cause.ID] = e, true
		if !e.Told && now.Sub(e.SeenAt) >= cause.Patience {
			due = append(due, cause)
		}
	}
	for id, e := range l.Causes {
		switch {
		case present[id]:
		case !e.Told:
			delete(l.Causes, id)
		case e.GoneAt.IsZero():
			e.GoneAt, e.BackAt = now, time.Time{}
			l.Causes[id] = e
		}
	}
	return due
}

func (n Notifier) record(ctx context.Context, batch []Cause, failure error) error {
	ctx, cancel := context.WithTimeout(ctx, sendLimit)
	defer cancel()
	return n.change(ctx, func(l *ledger) error {
		now := n.Now().UTC()
		if failure != nil {
			refused, _ := errors.AsType[refusal](failure)
			l.NotBefore = now.Add(max(min(firstRetry<<min(l.Failures, 10), longestRetry), refused.retryAfter))
			l.Failures++
			return nil
		}
		l.NotBefore, l.Failures = time.Time{}, 0
		for _, cause := range batch {
			l.Causes[cause.ID] = entry{SeenAt: now, Told: true}
		}
		return nil
	})
}

// change edits the record, and starts again if someone else has changed it meanwhile.
func (n Notifier) change(ctx context.Context, edit func(*ledger) error) error {
	for {
		old, err := n.Store.Notified(ctx)
		if err != nil {
			return err
		}
		var l ledger
		if json.Unmarshal([]byte(old), &l) != nil || l.Causes == nil { // without a record, all is news
			l.Causes = map[string]entry{}
		}
		if err := edit(&l); err != nil {
			return err
		}
		next, err := json.Marshal(l)
		if err != nil || string(next) == old {
			return err
		}
		if swapped, err := n.Store.SwapNotified(ctx, old, string(next)); err != nil || swapped {
			return err
		}
	}
}

// summary is the notice for one cause, or for a burst of them.
func summary(batch []Cause) Notice {
	if len(batch) == 1 {
		return batch[0].Notice
	}
	var first []string
	for _, cause := range batch[:3] {
		what, _, _ := strings.Cut(cause.Text, "; ")
		first = append(first, what)
	}
	link, _, _ := strings.Cut(batch[0].Link, "#")
	return Notice{
		Text: fmt.Sprintf("%d things need you: %s; and %d more, which `agentchat status` lists",
			len(batch), strings.Join(first, "; "), len(batch)-len(first)),
		Link: link,
	}
}
