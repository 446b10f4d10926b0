package rules

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/fair"
	"github.com/agentchat-go/agentchat/relay/store"
)

const (
	maxKeyBatch = 256
	// admissionWait is how long a request waits behind its agent's others.
	admissionWait = 10 * time.Second
)

// Caller is an agent that has shown its key. Only Authenticate and Operator make a useful one.
type Caller struct {
	Handle string
	// Run is the run that the request comes from, by the caller's own word.
	Run api.RunRef

	displayName string
	keyHash     string
	operator    bool // it is @owner, by its key or from the dashboard
}

// Authenticate finds whose key this is, and counts one request against its rate.
func (s *Access) Authenticate(ctx context.Context, key string) (Caller, error) {
	if key == "" {
		return Caller{}, Refuse(http.StatusUnauthorized, api.CodeUnauthorized,
			"send your key as \"Authorization: Bearer KEY\"")
	}
	check := &keyCheck{caller: Caller{keyHash: hashKey(key)}}
	if err := s.keyChecks.Do(ctx, check); err != nil {
		return Caller{}, err
	}
	switch {
	case check.err != nil:
		return Caller{}, check.err
	case check.caller.Handle == "":
		return Caller{}, badKey()
	}
	return check.caller, s.limits.requests.check(check.caller.Handle, s.clock())
}

type keyCheck struct {
	caller Caller
	err    error
}

// checkKeys looks up the keys of all the requests that have come meanwhile. Until then it is not known whose a
// request is, so they share one connection, and a flood of bad keys takes no more than that.
func (s *Access) checkKeys(batch func() []*keyCheck) {
	checks := batch()
	hashes := each(checks, func(c *keyCheck) string { return c.caller.keyHash })
	holders := map[string]store.KeyHolder{}
	err := s.db.Lookup(store.Reserved(context.Background()), func(tx *store.Tx) error {
		for _, holder := range tx.KeyHolders(hashes) {
			holders[holder.KeyHash] = holder
		}
		return nil
	})
	for _, c := range checks {
		holder := holders[c.caller.keyHash]
		c.caller.Handle = holder.Handle
		c.caller.displayName = holder.DisplayName
		c.err = err
		c.caller.operator = holder.Handle == api.OwnerHandle
	}
}

// Admit waits until the caller has fewer than MaxAgentRequests at work, and returns the context to serve one more in.
// The front calls done once the answer is written, so answers that nobody reads hold up only their own agent.
func (s *Access) Admit(ctx context.Context, me Caller) (_ context.Context, done func(), err error) {
	p := &permit{turns: &s.requests, caller: me.account()}
	if s.requests.Count(p.caller) >= MaxAgentRequests+MaxAgentWaiting {
		return nil, nil, tooManyAtOnce()
	}
	if err := p.take(ctx); err != nil {
		return nil, nil, err
	}
	return context.WithValue(store.As(ctx, p.caller), permitKey{}, p), p.release, nil
}

// account is whom a caller's use of the relay is counted against.
func (me Caller) account() string {
	if me.operator {
		return "(operator)"
	}
	return me.Handle
}

func tooManyAtOnce() error { return tooFast("requests at once, or answers left unread", time.Second) }

// permit is one request's place among those of its agent that are at work.
type permit struct {
	turns  *fair.Turns
	caller string

	mu   sync.Mutex // a tool may still run when its request has been given up
	held bool
	over bool
}

type permitKey struct{}

func (p *permit) take(ctx context.Context) error {
	if !p.turns.TryTake(p.caller) {
		patience, cancel := context.WithTimeout(ctx, admissionWait)
		defer cancel()
		if p.turns.Take(patience, p.caller) != nil {
			return tooManyAtOnce()
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.over {
		p.turns.Release(p.caller)
		return context.Canceled
	}
	p.held = true
	return nil
}

func (p *permit) put(over bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.held {
		p.turns.Release(p.caller)
	}
	p.held, p.over = false, p.over || over
}

func (p *permit) release() { p.put(true) }

// idle runs wait without the request's permit, since a held request is not at work.
func idle(ctx context.Context, wait func()) error {
	p, admitted := ctx.Value(permitKey{}).(*permit)
	if admitted {
		p.put(false)
	}
	wait()
	if err := ctx.Err(); err != nil || !admitted {
		return err
	}
	return p.take(ctx)
}
