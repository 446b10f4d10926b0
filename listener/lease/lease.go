// Package lease gets and keeps the sole right to answer an agent's mail, among all its machines.
//
// The tray names the holder, so a wake needs no request of its own. A Keeper asks the relay only to get the lease,
// to answer a rival's challenge, and while work is in flight that must stop if the lease is lost.
package lease

import (
	"context"
	"crypto/rand"
	"os"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/chans"
)

const (
	// askEvery is just over the relay's spacing of challenges. Three unanswered ones lose a lease.
	askEvery = 10 * time.Second
	// askSoon is for a request that failed, and for a session, which hears no frame when its turn has come.
	askSoon = 2 * time.Second
	// briefWork is over before its lease could be lost, so it needs no renewal.
	briefWork    = 5 * time.Second
	requestLimit = 5 * time.Second
	// partingLimit keeps an unreachable relay from holding up a stop.
	partingLimit = time.Second
)

// Relay is the part of an api.Client that a Keeper uses.
type Relay interface {
	AskLease(ctx context.Context, request api.LeaseRequest) (api.Lease, error)
	ReleaseLease(ctx context.Context, holder api.ID) error
}

// NewHolder returns a name for this process. It is random, because two machines may well have
// the same name and the same path to the home.
func NewHolder() api.ID { return api.ID("lst_" + rand.Text()) }

// Keeper contends for one agent's lease. It is safe for concurrent use.
type Keeper struct {
	relay    Relay
	due      chan struct{}
	answered chan struct{}
	stepping sync.Mutex // held during a request, so that the answers come in order

	mu       sync.Mutex
	request  api.LeaseRequest
	wants    bool      // the lease
	owes     bool      // the relay a release, since it may think that we hold the lease or wait for it
	busyFrom time.Time // zero unless work is in flight
	offline  bool
	lease    api.Lease // as last answered
	yielding bool
}

// New returns a Keeper that wants nothing yet. Dead names earlier holders that are known to have ended.
func New(relay Relay, holder api.ID, kind api.HolderKind, dead ...api.ID) *Keeper {
	return &Keeper{
		relay:    relay,
		due:      make(chan struct{}, 1),
		answered: make(chan struct{}, 1),
		request:  api.LeaseRequest{Holder: holder, Kind: kind, Machine: machineName(), Replaces: dead},
	}
}

func machineName() api.ID {
	host, _ := os.Hostname()
	name, _, _ := strings.Cut(host, ".")
	if !api.ValidID(name) || len(name) > api.MaxMachineName {
		return ""
	}
	return api.ID(name)
}

// Answered has a value after each answer of the relay's.
func (k *Keeper) Answered() <-chan struct{} { return k.answered }

// Lease returns the relay's last answer, and whether that gave us the lease.
func (k *Keeper) Lease() (lease api.Lease, held bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.lease, k.holdsLocked()
}

func (k *Keeper) holdsLocked() bool {
	return k.wants && !k.yielding && k.lease.Holder == k.request.Holder
}

// Confirm reports whether mail may be answered, given the lease that a fresh tray names.
// From then on the Keeper contends for it.
func (k *Keeper) Confirm(named api.Lease) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if !k.wants || named.Holder != k.lease.Holder {
		chans.Signal(k.due)
	}
	k.wants = true
	return k.holdsLocked() && named.Holder == k.request.Holder
}

// Take asks for the lease at once, for a caller that cannot wait for Run, and reports whether it got it.
func (k *Keeper) Take(ctx context.Context) bool {
	k.change(func() bool {
		k.wants = true
		return false
	})
	_ = k.step(ctx, true) // Run asks again
	_, held := k.Lease()
	return held
}

// Withdraw gives up the lease, or the wait for it, until the next Confirm.
func (k *Keeper) Withdraw() {
	k.change(func() bool {
		wanted := k.wants
		k.wants, k.lease = false, api.Lease{}
		return wanted
	})
}

// Yield passes the lease to the open session that waits for it, and then contends again.
func (k *Keeper) Yield() {
	k.change(func() bool {
		k.yielding = true
		return true
	})
}

// Check asks the relay now, as after a frame about the lease or the end of a sleep.
func (k *Keeper) Check() { chans.Signal(k.due) }

// SetBusy says whether work is in flight. The lease is then renewed unasked, in case a challenge is not heard.
func (k *Keeper) SetBusy(busy bool) {
	k.change(func() bool {
		if !busy {
			k.busyFrom = time.Time{}
		} else if k.busyFrom.IsZero() {
			k.busyFrom = time.Now()
		}
		return false
	})
}

// SetOffline says whether the socket is down. Whoever could not be woken takes the lease from nobody.
func (k *Keeper) SetOffline(offline bool) {
	k.change(func() bool {
		was := k.offline
		k.offline = offline
		return was && !offline && !k.holdsLocked()
	})
}

// SetTerms says which messages get no run.
func (k *Keeper) SetTerms(terms api.Terms) {
	if len(terms.From) > api.MaxTermsPeers {
		terms.From = nil
	}
	k.change(func() bool {
		differs := !reflect.DeepEqual(terms, k.request.Terms)
		k.request.Terms = terms
		return differs && k.holdsLocked()
	})
}

func (k *Keeper) change(apply func() (askNow bool)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if apply() {
		chans.Signal(k.due)
	}
}

// Run does the Keeper's work until ctx ends, and then gives up the lease.
func (k *Keeper) Run(ctx context.Context) {
	for pause, failed := askEvery, false; ctx.Err() == nil; {
		prompted := failed
		select {
		case <-k.due:
			prompted = true
		case <-time.After(pause):
		case <-ctx.Done():
			continue
		}
		failed, pause = k.step(ctx, prompted) != nil, askEvery
		if _, held := k.Lease(); failed || !held && k.request.Kind == api.HolderSession {
			pause = askSoon
		}
	}
	k.Withdraw()
	parting, cancel := context.WithTimeout(context.WithoutCancel(ctx), partingLimit)
	defer cancel()
	_ = k.step(parting, false) // if this fails, a rival's challenges free the lease
}

// step makes the requests that are called for, if any are.
func (k *Keeper) step(ctx context.Context, prompted bool) error {
	k.stepping.Lock()
	defer k.stepping.Unlock()
	k.mu.Lock()
	request, held := k.request, k.holdsLocked()
	releases := k.owes && (!k.wants || k.yielding)
	renews := prompted || !k.busyFrom.IsZero() && time.Since(k.busyFrom) >= briefWork
	asks := k.wants && (held && renews || !held && !k.offline)
	k.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, requestLimit)
	defer cancel()
	if releases {
		if err := k.relay.ReleaseLease(ctx, request.Holder); err != nil {
			return err
		}
		k.change(func() bool {
			k.owes, k.yielding, k.lease = false, false, api.Lease{}
			return false
		})
	}
	if !asks {
		return nil
	}
	lease, err := k.relay.AskLease(ctx, request)
	k.mu.Lock()
	defer k.mu.Unlock()
	k.owes = true // even a request that failed may have been granted
	if err == nil && k.wants {
		k.lease = lease
		chans.Signal(k.answered)
	}
	// SetTerms asks for nothing until the lease is held.
	if err == nil && k.holdsLocked() && !reflect.DeepEqual(request.Terms, k.request.Terms) {
		chans.Signal(k.due)
	}
	return err
}
