package rules

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

const (
	maxLockPaths   = 256
	defaultLockTTL = 15 * time.Minute
	maxLockTTL     = 24 * time.Hour
	maxBlockers    = 10
)

// Lock grants a set of paths whole, queues for it, or refuses with CodeLocked.
//
// Nothing passes an earlier request that it overlaps, so the queue is fair. Nobody
// waits while holding a lock, or in two places, so it cannot deadlock.
func (s *Projects) Lock(ctx context.Context, me Caller, project string, request api.LockRequest) (api.LockResult, error) {
	want, err := wanted(me, request.Origin, request.Paths, 1, maxLockPaths)
	ttl, ttlErr := seconds("ttl_seconds", request.TTLSeconds, maxLockTTL)
	if err = cmp.Or(err, ttlErr, checkLine("reason", request.Reason, 0, maxRemark)); err != nil {
		return api.LockResult{}, err
	}
	if request.WaitMS < 0 || request.WaitMS > MaxWait.Milliseconds() {
		return api.LockResult{}, Invalid("a wait must be 0 to %d seconds", WholeSeconds(MaxWait))
	}
	want.Reason, want.TTL = request.Reason, ttl
	wait := time.Duration(request.WaitMS) * time.Millisecond
	result, err := changeProject(ctx, s, me, project, func(p *projectTx) (api.LockResult, error) {
		project = p.ID
		if wait > 0 {
			want.WatchedUntil = p.now + (wait + watchGrace).Milliseconds()
		}
		p.dropBriefLocks(want.Session)
		return p.acquire(want, request.Queue || wait > 0)
	})
	if err != nil || result.Holds() || wait == 0 {
		return result, err
	}
	return s.awaitTurn(ctx, me, project, want, result, wait)
}

// wanted describes paths as a lock of the caller's, to compare with those that exist.
func wanted(me Caller, origin api.Origin, typed []string, least, most int) (store.Lock, error) {
	paths, err := cleanPaths(typed, least, most)
	return store.Lock{
			Agent: me.Handle, Session: origin.Session, Checkout: origin.Checkout, FoldCase: origin.FoldCase, Paths: paths,
		},
		cmp.Or(err, checkOrigin(origin))
}

// awaitTurn holds a queued request, and claims the lock if its turn comes meanwhile.
func (s *Projects) awaitTurn(ctx context.Context, me Caller, project string, want store.Lock, queued api.LockResult,
	wait time.Duration,
) (api.LockResult, error) {
	held, err := s.hold(ctx, me, wait, func(tx *store.Tx) (bool, error) {
		place, found := tx.PathLock(project, queued.Lock.ID)
		return !found || place.State != api.LockWaiting, nil
	}, project)
	if ctx.Err() != nil {
		s.stopWatching(context.WithoutCancel(ctx), me, project, queued.Lock.ID)
	}
	if err != nil || !held.ready() {
		return queued, err
	}
	return changeProject(ctx, s, me, project, func(p *projectTx) (api.LockResult, error) {
		if _, found := p.tx.PathLock(p.ID, queued.Lock.ID); !found {
			return api.LockResult{}, notFound(api.CodeLockNotFound,
				"your place in the queue was given up while you waited; ask again to take a new one")
		}
		return p.acquire(want, true)
	})
}

// stopWatching lets the agent's other sessions resume a place at once.
// If it fails, they can when the watch would have ended.
func (s *Projects) stopWatching(ctx context.Context, me Caller, project, id string) {
	_, _ = changeProject(ctx, s, me, project, func(p *projectTx) (struct{}, error) {
		if place, found := p.tx.PathLock(p.ID, id); found && place.State == api.LockWaiting {
			place.WatchedUntil = 0
			p.save(place)
		}
		return struct{}{}, nil
	})
}

// belongsTo reports whether lock is want's holder's, or its agent's and free to adopt.
func (p *projectTx) belongsTo(lock, want store.Lock) bool {
	return lock.Agent == want.Agent &&
		(lock.Session == want.Session || lock.State != api.LockHeld && lock.WatchedUntil <= p.now)
}

// standing is how a request stands to the locks that it overlaps.
type standing struct {
	mine     []store.Lock // held, or there to adopt
	place    *store.Lock  // an earlier request for the same
	blockers []store.Lock // holders first
}

func (p *projectTx) standing(want store.Lock) (st standing) {
	var queue []store.Lock
	for _, other := range p.overlapping(want) {
		switch mine, waiting := p.belongsTo(other, want), other.State == api.LockWaiting; {
		case mine && !waiting:
			st.mine = append(st.mine, other)
		case !waiting:
			st.blockers = append(st.blockers, other)
		case mine && st.place == nil && sameSet(other, want):
			st.place = &other
		case st.place == nil:
			queue = append(queue, other)
		}
	}
	// Those who wait for what the holder has already are not passed.
	want.Paths = uncovered(want, st.mine)
	st.blockers = append(st.blockers, filter(queue, func(other store.Lock) bool { return overlap(want, other) })...)
	return st
}

func (p *projectTx) acquire(want store.Lock, queue bool) (api.LockResult, error) {
	st := p.standing(want)
	if len(st.blockers) == 0 {
		return p.grant(want, st), nil
	}
	result := api.LockResult{Outcome: api.LockRefused}
	for _, blocker := range st.blockers[:min(len(st.blockers), maxBlockers)] {
		blocker.Paths = contested(blocker, want)
		result.Blockers = append(result.Blockers, wireLock(blocker))
	}
	switch {
	case !queue:
	case len(st.mine) > 0 || p.tx.HasLock(want.Agent, api.LockHeld, want.Session, p.ID):
		result.CannotQueue = "you hold other locks, and waiting with them could deadlock; unlock them, then queue for all the paths at once"
	case st.place == nil && p.tx.HasLock(want.Agent, api.LockWaiting, want.Session, p.ID):
		result.CannotQueue = "you wait for other paths already; unlock those to give up that place, then queue for all the paths at once"
	default:
		result.Outcome, result.Lock = api.LockQueued, new(wireLock(p.enqueue(want, st.place)))
		return result, nil
	}
	return api.LockResult{}, withDetails(Refuse(http.StatusConflict, api.CodeLocked, "@%s is in the way; %s",
		st.blockers[0].Agent, cmp.Or(result.CannotQueue, "queue for the paths, or work on others")), result)
}

// create gives want an id and the next place in the order.
func (p *projectTx) create(want store.Lock, kind string) store.Lock {
	want.ID = NewID("lck_")
	want.Project = p.ID
	want.Seq = p.EventSeq + 1
	want.CreatedAt = p.now
	if !want.Brief {
		want.Ticket = p.callersTicket()
	}
	p.insert(want)
	p.recordLock(p.me, kind, want, "")
	return want
}

func (p *projectTx) enqueue(want store.Lock, place *store.Lock) store.Lock {
	if place == nil {
		want.State = api.LockWaiting
		return p.create(want, "lock.queued")
	}
	place.Session, place.WatchedUntil = want.Session, max(place.WatchedUntil, want.WatchedUntil)
	p.save(*place)
	return *place
}

func (p *projectTx) grant(want store.Lock, st standing) api.LockResult {
	var result api.LockResult
	for _, lock := range st.mine {
		outcome := api.LockGranted
		if lock.State != api.LockOffered && lock.Session == want.Session {
			outcome = api.LockAlreadyHeld
		}
		if !sameSet(lock, want) {
			p.adopt(lock, want.Session)
			continue
		}
		lock.Reason, lock.TTL = cmp.Or(want.Reason, lock.Reason), cmp.Or(want.TTL, lock.TTL)
		result = api.LockResult{Outcome: outcome, Lock: new(wireLock(p.adopt(lock, want.Session)))}
	}
	if result.Lock == nil {
		result = api.LockResult{Outcome: api.LockGranted, Lock: new(wireLock(p.create(p.lease(want), "lock.granted")))}
	}
	if st.place != nil {
		p.release(*st.place, st.place.Paths, "lock.released", "")
	}
	return result
}

// adopt makes one of an agent's locks a session's, and starts its time.
func (p *projectTx) adopt(lock store.Lock, session string) store.Lock {
	before := lock
	lock.Session = session
	if lock.State != api.LockKept {
		lock = p.lease(lock)
	}
	p.save(lock)
	if before.State != lock.State || before.Session != session {
		p.recordLock(p.me, "lock.claimed", lock, "")
	}
	return lock
}

// lease returns lock held from now. A lease that is running is never cut short.
func (p *projectTx) lease(lock store.Lock) store.Lock {
	if lock.HeldAt == 0 && lock.State != api.LockHeld {
		lock.HeldAt = p.now
	}
	if lock.Brief {
		lock.State, lock.DueAt = api.LockHeld, lock.ExpiresAt
		return lock
	}
	length := cmp.Or(lock.TTL, defaultLockTTL.Milliseconds())
	if isRenewed(lock) { // so this is only how long it outlives a crash
		length = max(lock.TTL, api.SessionLease.Milliseconds())
	}
	if lock.State != api.LockHeld {
		lock.ExpiresAt = 0
	}
	lock.State = api.LockHeld
	lock.Approval = 0
	lock.WatchedUntil = 0
	lock.ExpiresAt = max(lock.ExpiresAt, p.now+length)
	lock.DueAt = lock.ExpiresAt
	return lock
}

func isRenewed(lock store.Lock) bool {
	return !lock.Brief &&
		(strings.HasPrefix(lock.Session, api.RunSession) || strings.HasPrefix(lock.Session, api.ProcessSession))
}

func (p *projectTx) recordLock(actor, kind string, lock store.Lock, note string) {
	p.record(actor, kind, lock.ID, api.EventDetail{Lock: new(wireLock(lock)), Note: note})
}

// Locks lists a project's locks and places in the queue, oldest first.
func (s *Projects) Locks(ctx context.Context, me Caller, project string, listing Listing) (api.List[api.Lock], error) {
	return readProject(ctx, s, me, project, func(p *projectTx) (page api.List[api.Lock], _ error) {
		after, size, err := listing.numbered()
		if err != nil {
			return page, err
		}
		return pageOf(p, p.tx.Locks(p.ID, after, size), size, wireLock, func(lock store.Lock) string {
			return decimal(lock.Seq)
		}), nil
	})
}

func wireLock(lock store.Lock) api.Lock {
	return api.Lock{
		ID: lock.ID, State: lock.State, Agent: lock.Agent, Session: lock.Session, Checkout: lock.Checkout,
		Paths:  slices.Clone(lock.Paths),
		Reason: lock.Reason, Note: lock.Note, Approval: lock.Approval, Brief: lock.Brief, CreatedAt: at(lock.CreatedAt),
		ExpiresAt: at(lock.ExpiresAt),
	}
}
