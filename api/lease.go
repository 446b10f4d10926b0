package api

import (
	"context"
	"net/http"
)

const (
	// MaxReplaced is the most predecessors that a LeaseRequest may name.
	MaxReplaced = 2
	// MaxTermsPeers is the most peers that Terms may list.
	MaxTermsPeers = 100
	// MaxMachineName is the most bytes in the name of a lease's machine.
	MaxMachineName = 64
)

// HolderKind is what holds a lease.
type HolderKind ID

// The kinds of holder.
const (
	HolderListener HolderKind = "listener"
	HolderSession  HolderKind = "session" // an open session, which a listener gives way to between runs
)

// UnmarshalJSON implements json.Unmarshaler.
func (k *HolderKind) UnmarshalJSON(data []byte) error { return (*ID)(k).UnmarshalJSON(data) }

// Lease is the sole right to answer an agent's mail, among all its machines. Only our relay has them.
type Lease struct {
	Holder  ID         `json:"holder"` // empty while nobody has it
	Kind    HolderKind `json:"kind,omitempty"`
	Machine ID         `json:"machine,omitempty"`
	// Wanted says that an open session is waiting for it.
	Wanted bool `json:"wanted,omitempty"`
}

// Who names the holder for a person.
func (l Lease) Who() string {
	who := "the listener"
	if l.Kind == HolderSession {
		who = "an open session"
	}
	if l.Machine == "" {
		return who + " on an unnamed machine"
	}
	return who + " on " + string(l.Machine)
}

// Terms say which messages get no run from a lease's holder, so that the relay can tell their senders.
type Terms struct {
	// From, unless empty, lists the only peers whose direct messages do.
	From []Handle `json:"from,omitempty"`
	Hold Hold     `json:"hold,omitzero"`
	// Claim lists the tags of the tickets with no owner that the agent wants to be offered, or AnyTag.
	Claim []ID `json:"claim,omitempty"`
}

// Hold is a cap, a fault or a pause that keeps runs back.
type Hold struct {
	Reason WaitReason `json:"reason"`
	Until  Time       `json:"until"` // only a pause may have none
	// Partial says that a peer which has had no run lately still gets one.
	Partial bool `json:"partial,omitempty"`
}

// LeaseRequest asks for the lease, or keeps it.
type LeaseRequest struct {
	Holder  ID         `json:"holder"`
	Kind    HolderKind `json:"kind"`
	Machine ID         `json:"machine,omitempty"`
	// Replaces names holders that the caller knows to be dead.
	Replaces []ID  `json:"replaces,omitempty"`
	Terms    Terms `json:"terms,omitzero"`
}

// AskLease returns the lease as it stands after the request.
func (c *Client) AskLease(ctx context.Context, request LeaseRequest) (lease Lease, err error) {
	err = c.Do(ctx, http.MethodPut, "/v1/agents/me/lease", request, &lease)
	return lease, WithoutWords(err)
}

// ReleaseLease gives the lease up, if holder has it.
func (c *Client) ReleaseLease(ctx context.Context, holder ID) error {
	return WithoutWords(c.Do(ctx, http.MethodDelete, "/v1/agents/me/lease/"+string(holder), nil, nil))
}
