package rules

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// A lease does not run out, so a listener with no rival costs no writes. It is lost by leaving a rival's challenges
// unanswered. They are counted rather than timed, so that time in which the relay was down counts for nothing.
const (
	challengesToLose = 3
	challengeSpacing = 8 * time.Second
	// challengeMemory is the longest gap between two challenges that count together.
	challengeMemory = 30 * time.Second
	// heirMemory is how long after asking an open session is next in line.
	heirMemory = 2 * challengeSpacing
)

// AskLease gives the caller the lease if it is free, its own or lost, and otherwise challenges its holder.
func (s *Listeners) AskLease(ctx context.Context, me Caller, request api.LeaseRequest) (api.Lease, error) {
	if err := checkLeaseRequest(request); err != nil {
		return api.Lease{}, err
	}
	var changed bool
	lease, err := write(ctx, s.db, func(tx *store.Tx) (api.Lease, error) {
		tx.LockAgents(me.Handle)
		before := tx.Lease(me.Handle)
		lease := s.afterRequest(before, request)
		if lease != before {
			tx.SaveLease(me.Handle, lease)
		}
		if lease.Holder != before.Holder {
			tx.LoseRuns(me.Handle, s.now())
		}
		changed = lease.Holder != before.Holder || lease.Terms != before.Terms
		replaced := before.Holder != "" && lease.Holder != before.Holder
		challenged := lease.Challenges > 0 && lease.ChallengedAt != before.ChallengedAt
		if replaced || challenged || lease.Heir != before.Heir {
			s.announceLease(tx, me.Handle)
		}
		return s.wireLease(lease), nil
	})
	if err == nil && changed {
		s.projects.hurryDutiesOf(ctx, me.Handle)
	}
	return lease, err
}

func checkLeaseRequest(request api.LeaseRequest) error {
	if len(request.Replaces) > api.MaxReplaced || len(request.Terms.From) > api.MaxTermsPeers {
		return Invalid("name at most %d in replaces, and %d in terms.from", api.MaxReplaced, api.MaxTermsPeers)
	}
	if len(request.Terms.Claim) > api.MaxClaimedTags || slices.Contains(request.Terms.Claim, "") {
		return Invalid("terms.claim takes up to %d tags, each of letters, digits, hyphens or underscores",
			api.MaxClaimedTags)
	}
	return cmp.Or(
		checkToken("holder", string(request.Holder), 64),
		checkChoice("kind", string(request.Kind), string(api.HolderListener), string(api.HolderSession)),
		checkLength("machine", string(request.Machine), 0, api.MaxMachineName),
	)
}

func (s *Listeners) afterRequest(lease store.Lease, request api.LeaseRequest) store.Lease {
	sinceChallenge := s.since(lease.ChallengedAt)
	if sinceChallenge > challengeMemory {
		lease.Challenges = 0
	}
	due := sinceChallenge >= challengeSpacing
	holder := api.ID(lease.Holder)
	lost := due && lease.Challenges >= challengesToLose
	if holder == "" || holder == request.Holder || slices.Contains(request.Replaces, holder) || lost {
		return granted(lease, request)
	}
	if due {
		lease.Challenges++
		lease.ChallengedAt = s.now()
	}
	mayInherit := lease.Heir == string(request.Holder) || !s.hasHeir(lease)
	if request.Kind == api.HolderSession && mayInherit && s.since(lease.HeirAskedAt) >= challengeSpacing {
		lease.Heir = string(request.Holder)
		lease.HeirMachine = string(request.Machine)
		lease.HeirAskedAt = s.now()
	}
	return lease
}

func granted(lease store.Lease, request api.LeaseRequest) store.Lease {
	lease.Holder = string(request.Holder)
	lease.Kind = string(request.Kind)
	lease.Machine = string(request.Machine)
	lease.Challenges, lease.Terms = 0, ""
	if len(request.Terms.From) > 0 || request.Terms.Hold.Reason != "" || len(request.Terms.Claim) > 0 {
		lease.Terms = string(Encode(request.Terms))
	}
	if lease.Heir == lease.Holder {
		lease.Heir = ""
		lease.HeirMachine = ""
		lease.HeirAskedAt = 0
	}
	return lease
}

// since allows for nodes whose clocks differ, and for one that is set back.
func (s *core) since(then store.Millis) time.Duration {
	return s.clock().Sub(time.UnixMilli(then)).Abs()
}

func (s *Listeners) hasHeir(lease store.Lease) bool {
	return lease.Heir != "" && s.since(lease.HeirAskedAt) < heirMemory
}

// ReleaseLease passes holder's lease to an open session that waits for it, or frees it. It also ends holder's own wait.
func (s *Listeners) ReleaseLease(ctx context.Context, me Caller, holder string) error {
	return s.db.Write(ctx, func(tx *store.Tx) error {
		tx.LockAgents(me.Handle)
		switch lease := tx.Lease(me.Handle); holder {
		case lease.Heir:
			lease.Heir = ""
			lease.HeirMachine = ""
			lease.HeirAskedAt = 0
			tx.SaveLease(me.Handle, lease)
		case lease.Holder:
			var next store.Lease
			if s.hasHeir(lease) {
				next = store.Lease{Holder: lease.Heir, Kind: string(api.HolderSession), Machine: lease.HeirMachine}
			}
			tx.SaveLease(me.Handle, next)
			s.announceLease(tx, me.Handle)
		}
		return nil
	})
}

// checkNotReplaced refuses a run whose listener has lost the lease.
// After a sleep, it may act before its listener has heard.
func checkNotReplaced(tx *store.Tx, me Caller) error {
	if me.Run.Holder == "" || tx.Lease(me.Handle).Holder == string(me.Run.Holder) {
		return nil
	}
	return Refuse(http.StatusConflict, api.CodeReplaced,
		"another machine has taken over from this run's listener, and answers in its place; stop")
}

// announceLease has the agent's listeners ask about the lease. For its holder, that answers a challenge.
func (s *Listeners) announceLease(tx *store.Tx, agent string) {
	frame := EncodeFrame(api.FrameLease, struct{}{})
	s.signal(tx, agent, listenerSockets, frame, frame)
}

func (s *Listeners) wireLease(lease store.Lease) api.Lease {
	return api.Lease{
		Holder: api.ID(lease.Holder), Kind: api.HolderKind(lease.Kind), Machine: api.ID(lease.Machine),
		Wanted: s.hasHeir(lease),
	}
}
