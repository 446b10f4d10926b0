package api

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"sync"
	"time"
)

const (
	// RunSession starts the session of a listener's run. The run's id follows.
	RunSession = "run:"
	// ProcessSession starts the session of any other process that renews its own locks.
	ProcessSession = "process:"
	// RenewEvery is how often whatever stands for a session renews its locks.
	RenewEvery = 15 * time.Second
	// SessionLease outlasts three missed renewals.
	SessionLease = 4 * RenewEvery
)

// Origin says where an agent acts from.
type Origin struct {
	// Session names the run or host session, which with the agent makes a lock's holder. Empty is a plain shell.
	Session string `json:"session,omitempty"`
	// Checkout names the working tree that paths are in. Empty means every checkout of the project.
	Checkout string `json:"checkout,omitempty"`
	// FoldCase says that its file system takes "A" and "a" for one name.
	FoldCase bool `json:"fold_case,omitempty"`
}

// States of a Lock. Only a held one belongs to a session; the others are
// the agent's, and any of its sessions adopts them.
const (
	LockHeld    = "held"
	LockWaiting = "waiting" // a place in the queue
	LockOffered = "offered" // the agent's turn, until it expires or is claimed
	LockKept    = "kept"    // while an approval is pending
)

// Lock is a set of paths that is held, or waited for, as a whole. Its id is never used again.
type Lock struct {
	ID        string   `json:"id"`
	State     string   `json:"state"`
	Agent     string   `json:"agent"`
	Session   string   `json:"session,omitempty"`
	Checkout  string   `json:"checkout,omitempty"`
	Paths     []string `json:"paths"`
	Reason    string   `json:"reason,omitempty"`
	Note      string   `json:"note,omitempty"` // what those before it in the queue said on leaving
	Approval  int64    `json:"approval,omitempty"`
	Brief     bool     `json:"brief,omitempty"` // taken for the length of one edit
	CreatedAt Time     `json:"created_at"`
	ExpiresAt Time     `json:"expires_at"` // null while waiting
}

// LockRequest is the body of POST /v1/projects/{project}/locks.
type LockRequest struct {
	Origin
	Paths      []string `json:"paths"` // from the repository's root, with "/"
	Reason     string   `json:"reason,omitempty"`
	TTLSeconds int64    `json:"ttl_seconds,omitempty"`
	// Queue takes a place if the paths are not free. Asking again for the same paths resumes it.
	Queue bool `json:"queue,omitempty"`
	// WaitMS implies Queue, and holds the request for the turn.
	WaitMS int64 `json:"wait_ms,omitempty"`
}

// Outcomes of a LockRequest.
const (
	LockGranted     = "granted"
	LockAlreadyHeld = "already_held" // by this holder, so one that only borrowed it should not release it
	LockQueued      = "queued"
	LockRefused     = "refused"
)

// LockResult answers a LockRequest.
type LockResult struct {
	Outcome string `json:"outcome"`
	Lock    *Lock  `json:"lock,omitempty"`
	// Blockers are the first few locks in the way, holders first, each with only its paths that are.
	Blockers []Lock `json:"blockers,omitempty"`
	// CannotQueue says why a request to queue was refused.
	CannotQueue string `json:"cannot_queue,omitempty"`
}

// Holds reports whether the caller has the paths now.
func (r LockResult) Holds() bool { return r.Outcome == LockGranted || r.Outcome == LockAlreadyHeld }

// UnlockRequest is the body of POST /v1/projects/{project}/locks/release.
// Without ID or Paths it releases all that the holder has.
type UnlockRequest struct {
	Origin
	ID    string   `json:"id,omitempty"`
	Paths []string `json:"paths,omitempty"` // also gives up a place in the queue
	Note  string   `json:"note,omitempty"`
	Force bool     `json:"force,omitempty"` // whoever holds it
}

// Released lists what an unlock gave up.
type Released struct {
	Released []Lock `json:"released"`
}

// Lock asks for paths. A refusal because they are taken is a result, not an error.
func (p ProjectClient) Lock(ctx context.Context, request LockRequest) (LockResult, error) {
	ctx, cancel := withWaitTimeout(ctx, time.Duration(request.WaitMS)*time.Millisecond)
	defer cancel()
	result, err := projectCall[LockResult](ctx, p.client, http.MethodPost, p.path+"/locks", request)
	if refusal, ok := errors.AsType[*Error](err); ok && refusal.Code == CodeLocked && json.Unmarshal(refusal.Details, &result) == nil {
		err = nil
	}
	return result, err
}

// Unlock releases locks.
func (p ProjectClient) Unlock(ctx context.Context, request UnlockRequest) (Released, error) {
	return projectCall[Released](ctx, p.client, http.MethodPost, p.path+"/locks/release", request)
}

// Locks lists every lock and place in the queue, oldest first.
func (p ProjectClient) Locks(ctx context.Context) (List[Lock], error) {
	return listAll[Lock](ctx, p, "/locks", url.Values{})
}

// RenewSession starts the time of a session's locks again, in every project.
func (c *Client) RenewSession(ctx context.Context, session string) error {
	return WithoutWords(c.Do(ctx, http.MethodPost, "/v1/sessions/renew", Origin{Session: session}, nil))
}

// EndSession releases a session's locks, in every project.
func (c *Client) EndSession(ctx context.Context, session string) error {
	return WithoutWords(c.Do(ctx, http.MethodPost, "/v1/sessions/end", Origin{Session: session}, nil))
}

// Renewer is the part of a Client that KeepSession uses.
type Renewer interface {
	RenewSession(ctx context.Context, session string) error
}

// KeepSession renews a session's locks until stop is called. A renewal that fails is made good by the next.
func KeepSession(ctx context.Context, relay Renewer, session string) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for ticks := time.Tick(RenewEvery); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
			attempt, done := context.WithTimeout(ctx, RenewEvery)
			_ = relay.RenewSession(attempt, session)
			done()
		}
	})
	return func() {
		cancel()
		renewing.Wait()
	}
}
