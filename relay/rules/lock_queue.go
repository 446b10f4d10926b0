package rules

import (
	"slices"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

const (
	// claimWindow is how long an offered lock waits: enough for a coding
	// agent's cold start and the relay's first re-wake.
	claimWindow = 5 * time.Minute
	// watchGrace is how long a waiting client has to claim its turn, or to ask again, before it counts as gone.
	watchGrace = 3 * time.Second
	// keptNotes is how many of the latest release notes a place in the queue keeps.
	keptNotes = 5
)

// release takes paths out of a lock, and offers their turn to those who can now have it. It returns what it took.
func (p *projectTx) release(lock store.Lock, paths []string, kind, note string) store.Lock {
	rest, taken := lock, slices.Sorted(slices.Values(paths))
	rest.Paths = filter(lock.Paths, func(path string) bool {
		_, found := slices.BinarySearch(taken, path)
		return !found
	})
	lock.Paths = paths
	p.tx.DeleteLock(lock.ID)
	if len(rest.Paths) > 0 {
		p.insert(rest)
	}
	p.recordLock(p.me, kind, lock, note)

	ahead := p.overlapping(lock)
	for i, place := range ahead {
		if place.State != api.LockWaiting {
			continue
		}
		if note != "" {
			notes := strings.FieldsFunc(place.Note+"\n"+strings.TrimSpace(quoted(p.me, note)), func(r rune) bool {
				return r == '\n'
			})
			place.Note = strings.Join(notes[max(len(notes)-keptNotes, 0):], "\n")
			p.save(place)
		}
		blocks := func(other store.Lock) bool {
			return (other.State != api.LockWaiting || other.Seq < place.Seq) && overlap(place, other)
		}
		// The first test spares a long queue for one path a lookup for each of its places.
		if !slices.ContainsFunc(ahead[:i], blocks) && !slices.ContainsFunc(p.overlapping(place), blocks) {
			p.offerTurn(place)
		}
	}
	return lock
}

// offer gives a lock to its agent, to be claimed by any of its sessions.
func (p *projectTx) offer(lock store.Lock) store.Lock {
	lock.State, lock.ExpiresAt = api.LockOffered, p.now+claimWindow.Milliseconds()
	lock.DueAt = lock.ExpiresAt
	if lock.WatchedUntil > p.now {
		lock.WatchedUntil = p.now + watchGrace.Milliseconds()
		lock.DueAt = lock.WatchedUntil
	}
	p.save(lock)
	p.recordLock(SystemHandle, "lock.offered", lock, "")
	return lock
}

// offerTurn wakes a waiter that has gone. One that is still there claims the lock by itself, and costs no run.
func (p *projectTx) offerTurn(place store.Lock) {
	if lock := p.offer(place); lock.DueAt == lock.ExpiresAt {
		p.announceTurn(lock)
	}
}

func (p *projectTx) announceTurn(lock store.Lock) {
	where := "project-wide"
	if lock.Checkout != "" {
		where = "in the checkout where you queued"
	}
	p.wakeAbout(lock.Ticket, lock.Agent, "lock.offered", lock.ID,
		"it is your turn for %s%s. Lock the same paths again, %s, within %d minutes, and reread the files before you edit.%s",
		some(lock.Paths), forTicket(lock.Ticket), where, int(claimWindow.Minutes()),
		strings.TrimRight(" "+strings.ReplaceAll(lock.Note, "\n", " "), " "))
}

func (p *projectTx) expireLocks() {
	for _, lock := range p.tx.DueLocks(p.ID, p.now, projectBatch) {
		if lock.ExpiresAt > p.now { // its waiter went without a word
			lock.DueAt = lock.ExpiresAt
			p.save(lock)
			p.announceTurn(lock)
			continue
		}
		p.release(lock, lock.Paths, "lock.expired", "")
		if !lock.Brief {
			p.inform(lock.Agent, "lock.expired", lock.ID, "your lock on %s%s expired. Lock again before you edit.",
				some(lock.Paths), forTicket(lock.Ticket))
		}
	}
}
