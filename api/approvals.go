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
	ApprovalReplaced = "replaced" // by its requester's later request for those paths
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
	// Diff is given only when one request is read.
	Diff
}

// Caveat says what an approver cannot tell from a request's diff, or "" if that is whole.
func (a Approval) Caveat() string {
	switch {
	case a.Cut:
		return "THE DIFF IS CUT: the change is longer than what is shown, and approving covers all of it. " +
			"Read the rest in the checkout, or ask for smaller changes."
	case a.Text == "":
		return "This request has no diff, so nothing here shows what it would change."
	}
	return ""
}

// ApprovalFilter picks requests. The zero value picks all.
type ApprovalFilter struct{ State, Checkout string }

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
	Diff
}

// Ruling is the body that approves or rejects. A rejection needs a reason.
type Ruling struct {
	Reason string `json:"reason,omitempty"`
}

// RequestApproval asks for a change to be approved. Asking again for the same change returns the same request,
// and asking for another change to those paths replaces one that is pending.
func (p ProjectClient) RequestApproval(ctx context.Context, request ApprovalRequest) (Approval, error) {
	return projectCall[Approval](ctx, p.client, http.MethodPost, p.path+"/approvals", request)
}

// Approval reads one request, with its diff.
func (p ProjectClient) Approval(ctx context.Context, number int64) (Approval, error) {
	return projectCall[Approval](ctx, p.client, http.MethodGet, fmt.Sprint(p.path, "/approvals/", number), nil)
}

// Approvals lists requests by number.
func (p ProjectClient) Approvals(ctx context.Context, filter ApprovalFilter) (List[Approval], error) {
	return listAll[Approval](ctx, p, "/approvals", url.Values{"state": {filter.State}, "checkout": {filter.Checkout}})
}

// Rule decides a pending request. The verb is approve or reject.
func (p ProjectClient) Rule(ctx context.Context, number int64, verb string, ruling Ruling) (Approval, error) {
	return projectCall[Approval](ctx, p.client, http.MethodPost, fmt.Sprint(p.path, "/approvals/", number, "/", verb),
		ruling)
}

// UseApproval spends the caller's approval of exactly this change.
func (p ProjectClient) UseApproval(ctx context.Context, change ChangeSet) (Approval, error) {
	return projectCall[Approval](ctx, p.client, http.MethodPost, p.path+"/approvals/use", change)
}
