package api

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
)

// States of an Approval.
const (
	ApprovalPending  = "pending"
	ApprovalApproved = "approved"
	ApprovalRejected = "rejected"
	ApprovalUsed     = "used"
)

// Approval is a request to make one change, and what came of it.
type Approval struct {
	Number    int64    `json:"number"`
	State     string   `json:"state"`
	Requester string   `json:"requester"`
	Summary   string   `json:"summary"`
	Digest    string   `json:"digest"`
	Checkout  string   `json:"checkout,omitempty"`
	Paths     []string `json:"paths"`
	// Protected and Unlocked are the paths for which it needs an approver.
	Protected []string `json:"protected,omitempty"`
	Unlocked  []string `json:"unlocked,omitempty"`
	DecidedBy string   `json:"decided_by,omitempty"` // RelayHandle if automatic or timed out
	Reason    string   `json:"reason,omitempty"`
	CreatedAt Time     `json:"created_at"`
	DecidedAt Time     `json:"decided_at"`
	ExpiresAt Time     `json:"expires_at"` // when a pending one is rejected
}

// ChangeSet is a change to a checkout. It is the body of POST /v1/projects/{project}/approvals/use.
type ChangeSet struct {
	Origin
	Paths  []string `json:"paths"`
	Digest string   `json:"digest"`
}

// ApprovalRequest is the body of POST /v1/projects/{project}/approvals.
type ApprovalRequest struct {
	ChangeSet
	Summary string `json:"summary"`
}

// Ruling is the body that approves or rejects. A rejection needs a reason.
type Ruling struct {
	Reason string `json:"reason,omitempty"`
}

// RequestApproval asks for a change to be approved. Asking again for the same change returns the same request.
func (p ProjectClient) RequestApproval(ctx context.Context, request ApprovalRequest) (Approval, error) {
	return coordinate[Approval](ctx, p.client, http.MethodPost, p.path+"/approvals", request)
}

// Approval reads one request.
func (p ProjectClient) Approval(ctx context.Context, number int64) (Approval, error) {
	return coordinate[Approval](ctx, p.client, http.MethodGet, fmt.Sprint(p.path, "/approvals/", number), nil)
}

// Approvals lists the requests in a state, or all of them, by number.
func (p ProjectClient) Approvals(ctx context.Context, state string) (List[Approval], error) {
	return listAll[Approval](ctx, p, "/approvals", url.Values{"state": {state}})
}

// Rule decides a pending request. The verb is approve or reject.
func (p ProjectClient) Rule(ctx context.Context, number int64, verb string, ruling Ruling) (Approval, error) {
	return coordinate[Approval](ctx, p.client, http.MethodPost, fmt.Sprint(p.path, "/approvals/", number, "/", verb), ruling)
}

// UseApproval spends the caller's approval of exactly this change.
func (p ProjectClient) UseApproval(ctx context.Context, change ChangeSet) (Approval, error) {
	return coordinate[Approval](ctx, p.client, http.MethodPost, p.path+"/approvals/use", change)
}
