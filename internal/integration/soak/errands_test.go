//go:build integration && linux

package soak

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/internal/testkit"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/backoff"
)

// An errand is a word that is handed to a member once: in a peer's message, a webhook, a ticket or a schedule.
var errandPattern = regexp.MustCompile(`errand-[A-Z2-7]+`)

func newErrand() string { return "errand-" + rand.Text() }

// patience is how long an errand may take. A listener may need 35 s to notice a lost socket and 30 s to retry,
// and the relay a minute to wake it again after a failed run, or two if that run was never reported.
const patience = 5 * time.Minute

// offer repeats an errand until the relay acknowledges it, so a fault can make it arrive there twice.
func (m *member) offer(ctx context.Context, try func(ctx context.Context, errand string) error) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	errand := newErrand()
	for err := try(ctx, errand); err != nil; err = try(ctx, errand) {
		if !backoff.Sleep(ctx, 100*time.Millisecond) {
			return err
		}
	}
	m.expect(errand)
	return nil
}

func (m *member) expect(errand string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.acknowledged = append(m.acknowledged, errand)
}

// send gives m an errand in a peer's message.
func (m *member) send(ctx context.Context, peer *api.Client) error {
	return m.offer(ctx, func(ctx context.Context, errand string) error {
		_, err := peer.Send(ctx, api.SendRequest{To: m.handle, ClientMsgID: errand, Content: api.Content{Text: errand}})
		return err
	})
}

// post gives m an errand through one of its webhooks, and always delivers it a second time.
func (m *member) post(ctx context.Context, hook api.SavedTrigger) error {
	return m.offer(ctx, func(ctx context.Context, errand string) error {
		if err := deliver(ctx, hook, errand); err != nil {
			return err
		}
		return deliver(ctx, hook, errand)
	})
}

func deliver(ctx context.Context, hook api.SavedTrigger, errand string) error {
	request := testkit.Must(http.NewRequestWithContext(ctx, http.MethodPost, hook.URL, strings.NewReader(errand)))
	request.Header = http.Header{"Authorization": {"Bearer " + hook.Secret}, "Idempotency-Key": {errand}}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the webhook %s answered %s", hook.Name, response.Status)
	}
	return nil
}

// schedule gives m an errand that is due after a while.
func (tm *team) schedule(m *member, after time.Duration) {
	errand := newErrand()
	tm.addTrigger("at-"+m.handle, api.TriggerSpec{To: m.handle, At: "+" + after.String(), Text: errand})
	m.expect(errand)
}

// give gives m the nth errand of a series, in which one in seven is a ticket, and one a webhook's message.
func (tm *team) give(ctx context.Context, m *member, n int) error {
	switch n % 7 {
	case 1:
		return m.post(ctx, m.ticketHook)
	case 2:
		return m.post(ctx, m.mailHook)
	}
	return m.send(ctx, tm.peers[n%len(tm.peers)])
}

// await reports whether problem comes to return "".
func (tm *team) await(every time.Duration, problem func() string) bool {
	for deadline := time.Now().Add(patience); ; time.Sleep(every) {
		stands := problem()
		if stands == "" {
			return true
		}
		if time.Now().After(deadline) {
			tm.Error(stands)
			return false
		}
	}
}

// awaitHandled reports whether every errand that was acknowledged for m gets handled.
func (tm *team) awaitHandled(m *member) bool {
	return tm.await(20*time.Millisecond, func() string {
		handled := tm.machine.Read(m.handle, handledFile)
		m.mu.Lock()
		defer m.mu.Unlock()
		m.acknowledged = slices.DeleteFunc(m.acknowledged, func(errand string) bool {
			return strings.Contains(handled, errand)
		})
		if len(m.acknowledged) > 0 {
			return fmt.Sprintf("%s never handled %v", m.handle, m.acknowledged)
		}
		return ""
	})
}

// checkAllDone wants nothing lost, stranded, doubled or overlapping. It returns what was done.
func (tm *team) checkAllDone() string {
	tm.each(func(m *member) { tm.awaitHandled(m) })
	tickets := tm.awaitTicketsDone()
	tm.each(tm.awaitNothingOwed)

	places := map[string]string{}
	for _, m := range tm.members {
		for _, line := range tm.evidence(m, handledFile) {
			place, errand, _ := strings.Cut(line, ":")
			if other, met := places[errand]; met && other != place {
				tm.Errorf("%s was stored twice, as %s and %s", errand, other, place)
			}
			places[errand] = place
		}
	}
	if overlaps := tm.total(overlapsFile); overlaps > 0 {
		tm.Errorf("%d runs overlapped another", overlaps)
	}
	if tickets == 0 {
		tm.Error("there were no tickets")
	}
	return fmt.Sprintf("%d runs for %d errands, %d of them tickets", tm.total(runsFile), len(places), tickets)
}

func (tm *team) awaitTicketsDone() (count int) {
	const steps = 3 // created, claimed and finished
	tm.await(200*time.Millisecond, func() string {
		tickets := testkit.Must(tm.project.Tickets(tm.Context(), api.TicketFilter{})).Items
		count = len(tickets)
		for _, ticket := range tickets {
			if ticket.State != api.TicketDone || ticket.Revision != steps {
				return fmt.Sprintf("a ticket was left as %+v", ticket)
			}
		}
		return ""
	})
	return count
}

func (tm *team) awaitNothingOwed(m *member) {
	tm.await(200*time.Millisecond, func() string {
		tray, err := m.client.TrayCounts(tm.Context())
		if err != nil || slices.ContainsFunc(tray.Cards, api.CardCounts.Owed) {
			return fmt.Sprintf("%s is left with %+v, %v", m.handle, tray.Cards, err)
		}
		return ""
	})
}
