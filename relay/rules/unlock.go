package rules

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// Unlock releases one lock, some paths, or all that a holder has.
func (s *Projects) Unlock(ctx context.Context, me Caller, project string, request api.UnlockRequest) (api.Released, error) {
	want, err := wanted(me, request.Origin, request.Paths, 0, maxLockPaths)
	switch err = cmp.Or(err, checkLine("note", request.Note, 0, maxRemark)); {
	case err != nil:
		return api.Released{}, err
	case request.ID != "" && len(want.Paths) > 0:
		return api.Released{}, Invalid("give a lock's id or paths, not both")
	case request.Force && request.ID == "" && len(want.Paths) == 0:
		return api.Released{}, Invalid("a forced release must name the lock or its paths")
	}
	return changeProject(ctx, s, me, project, func(p *projectTx) (api.Released, error) {
		result := api.Released{Released: []api.Lock{}}
		chosen, err := p.choose(want, request)
		for _, part := range chosen {
			lock, _ := p.tx.PathLock(p.ID, part.ID) // an earlier release may have made it an offer
			kind := "lock.released"
			if !p.belongsTo(part, want) && request.Force {
				kind = "lock.forced"
				p.wakeAbout(lock.Ticket, lock.Agent, kind, lock.ID,
					"@%s took away your lock on %s%s. Stop editing there until you hold it again.%s",
					p.me, some(part.Paths), forTicket(lock.Ticket), quoted(p.me, request.Note))
			}
			result.Released = append(result.Released, wireLock(p.release(lock, part.Paths, kind, request.Note)))
		}
		return result, err
	})
}

// choose lists the locks that a request releases, each with only the paths that it does.
func (p *projectTx) choose(want store.Lock, request api.UnlockRequest) ([]store.Lock, error) {
	var named []store.Lock
	switch {
	case request.ID != "":
		if lock, found := p.tx.PathLock(p.ID, request.ID); found {
			named = append(named, lock)
		}
	case len(want.Paths) > 0:
		// Forcing a path frees it, and leaves the queue for it alone.
		named = filter(p.overlapping(want), func(lock store.Lock) bool {
			return lock.State != api.LockWaiting || !request.Force && lock.Agent == p.me
		})
	default:
		return p.holdings(want.Session), nil
	}
	if len(named) == 0 {
		return nil, notFound(api.CodeLockNotFound, "there is no such lock; it may have expired or been released")
	}
	chosen := filter(named, func(lock store.Lock) bool {
		ownAgents := lock.Agent == p.me && (request.Force || lock.State == api.LockWaiting)
		return p.belongsTo(lock, want) || ownAgents || request.Force && p.admin
	})
	switch {
	case request.Force && len(chosen) < len(named):
		return nil, forbidden("only an admin of %s can force another agent's lock; ask one, or queue for it", p.Name)
	case len(chosen) == 0 && named[0].Agent == p.me:
		return nil, forbidden("another of your sessions holds that; release it there, or force it")
	case len(chosen) == 0:
		return nil, forbidden("@%s holds that, and only the holder releases it; queue for it, or have an admin force it",
			named[0].Agent)
	case request.ID != "":
		// A program that releases by id cannot know that an approval has since taken the lock over.
		return filter(chosen, func(lock store.Lock) bool { return lock.Approval == 0 || request.Force }), nil
	}
	for i, lock := range chosen {
		if request.Force {
			chosen[i].Paths = contested(lock, want)
		} else if lock.State != api.LockWaiting { // a place is given up whole
			chosen[i].Paths = filter(lock.Paths, newPathSet(want.Paths, want.FoldCase).covers)
		}
	}
	if chosen = filter(chosen, func(lock store.Lock) bool { return len(lock.Paths) > 0 }); len(chosen) == 0 {
		return nil, Invalid("your lock is on a folder above that path; unlock the folder")
	}
	return chosen, nil
}

// holdings lists what a bare unlock releases. Places in the queue and locks under a pending
// approval stay, as does a turn that the agent has yet to hear of.
func (p *projectTx) holdings(session string) []store.Lock {
	offers := filter(p.tx.AgentLocks(p.me, api.LockOffered), func(lock store.Lock) bool {
		if session == "" {
			return lock.Session == ""
		}
		return lock.Approval != 0 || heardOf(p.tx, lock)
	})
	return p.own(append(p.tx.SessionLocks(p.me, api.LockHeld, session), offers...))
}

// heardOf reports whether an offer's agent was told of it, and has dealt with that message.
func heardOf(tx *store.Tx, offer store.Lock) bool {
	toldIn := directID(SystemHandle, offer.Agent)
	if offer.Ticket != 0 {
		toldIn = api.TicketRef{ProjectID: api.ID(offer.Project), Number: offer.Ticket}.Thread()
	}
	membership, _ := tx.Membership(toldIn, offer.Agent)
	return offer.DueAt == offer.ExpiresAt && membership.PreviewSeq == 0
}

// RenewSession starts the time of a session's locks again.
func (s *Projects) RenewSession(ctx context.Context, me Caller, session string) error {
	held := func(tx *store.Tx) []store.Lock { return tx.SessionLocks(me.Handle, api.LockHeld, session) }
	return s.onSession(ctx, me, session, held, func(p *projectTx, lock store.Lock) { p.save(p.lease(lock)) })
}

// EndSession releases a session's locks.
// A run that was woken for a turn has adopted it, so that goes too, claimed or not.
func (s *Projects) EndSession(ctx context.Context, me Caller, session string) error {
	find := func(tx *store.Tx) []store.Lock {
		locks := tx.SessionLocks(me.Handle, api.LockHeld, session)
		if strings.HasPrefix(session, api.RunSession) {
			locks = append(locks,
				filter(tx.AgentLocks(me.Handle, api.LockOffered), func(offer store.Lock) bool {
					return heardOf(tx, offer)
				})...)
		}
		return locks
	}
	return s.onSession(ctx, me, session, find, releaseWhole)
}

func releaseWhole(p *projectTx, lock store.Lock) { p.release(lock, lock.Paths, "lock.released", "") }

// onSession changes the locks that find lists, a batch at a time. Most sessions have none, and cost no write.
func (s *Projects) onSession(ctx context.Context, me Caller, session string, find func(*store.Tx) []store.Lock,
	change func(*projectTx, store.Lock),
) error {
	if err := checkLine("session", session, 1, 200); err != nil {
		return err
	}
	locks, err := read(ctx, s.db, func(tx *store.Tx) ([]store.Lock, error) { return find(tx), nil })
	slices.SortFunc(locks, inQueueOrder)
	byProject := map[string][]store.Lock{}
	for _, lock := range locks {
		byProject[lock.Project] = append(byProject[lock.Project], lock)
	}
	for id, locks := range byProject {
		for batch := range slices.Chunk(locks, projectBatch) {
			err = cmp.Or(err, s.db.Write(ctx, func(tx *store.Tx) error {
				tx.LockConversation(id)
				s.ifProject(tx, id, me.Handle, func(p *projectTx) {
					for _, found := range batch {
						if lock, _ := tx.PathLock(id, found.ID); lock.State == found.State && lock.Session == found.Session {
							change(p, lock)
						}
					}
				})
				return nil
			}))
		}
	}
	return err
}
