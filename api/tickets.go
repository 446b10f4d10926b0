package api

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// States of a Ticket.
const (
	TicketTodo       = "todo"
	TicketInProgress = "in_progress"
	TicketInReview   = "in_review" // finished by its owner, and waiting for its reviewer
	TicketBlocked    = "blocked"   // someone must step in; not the same as waiting on other tickets
	TicketDone       = "done"
	TicketCancelled  = "cancelled"
)

// TicketStates lists them.
func TicketStates() []string {
	return []string{TicketTodo, TicketInProgress, TicketInReview, TicketBlocked, TicketDone, TicketCancelled}
}

// TicketState spells a state as the relay does. It takes "In progress" and "in-progress" for in_progress.
func TicketState(typed string) string {
	return strings.NewReplacer(" ", "_", "-", "_", "canceled",
		TicketCancelled).Replace(strings.ToLower(strings.TrimSpace(typed)))
}

// TicketClosed reports whether a ticket in this state needs no more work.
func TicketClosed(state string) bool { return state == TicketDone || state == TicketCancelled }

// TicketRef names the ticket whose thread a conversation is. It is zero for any other, and holds no peer's words.
type TicketRef struct {
	ProjectID ID    `json:"project_id"`
	Number    int64 `json:"number"`
}

const threadPrefix = "thr_"

// Thread returns the id of the ticket's conversation. Our relay makes it from the project's id and the number.
func (r TicketRef) Thread() string {
	return fmt.Sprint(threadPrefix, r.Number, "_", strings.TrimPrefix(string(r.ProjectID), GroupPrefix))
}

// TicketOf returns the ticket whose thread a conversation of our relay is, if it is one.
func TicketOf(conversationID string) (ref TicketRef, isThread bool) {
	rest, isThread := strings.CutPrefix(conversationID, threadPrefix)
	if !isThread {
		return TicketRef{}, false
	}
	number, project, _ := strings.Cut(rest, "_")
	ref.ProjectID = ID(GroupPrefix + project)
	if ref.Number, _ = strconv.ParseInt(number, 10, 64); ref.Number <= 0 || ref.Thread() != conversationID {
		return TicketRef{}, false
	}
	return ref, true
}

// TicketRevision is a ticket as one change left it. It is never altered.
type TicketRevision struct {
	Revision  int64   `json:"revision"`
	Title     string  `json:"title"`
	Body      string  `json:"body,omitempty"` // left out of lists and events
	Owner     string  `json:"owner,omitempty"`
	Reviewer  string  `json:"reviewer,omitempty"`
	State     string  `json:"state"`
	Reason    string  `json:"reason,omitempty"` // why it is blocked or cancelled
	Commit    string  `json:"commit,omitempty"` // that is offered for review, or that it was done with
	Tag       string  `json:"tag,omitempty"`    // picks the agents that are offered it while it has no owner
	DependsOn []int64 `json:"depends_on"`
	UpdatedBy string  `json:"updated_by"`
	UpdatedAt Time    `json:"updated_at"`
}

// Ticket is a piece of work: its latest revision, and what follows from the other tickets.
type Ticket struct {
	Number int64 `json:"number"`
	TicketRevision
	Creator   string  `json:"creator"`
	Thread    string  `json:"conversation_id"`
	Ready     bool    `json:"ready"`      // todo, with every dependency closed
	WaitingOn []int64 `json:"waiting_on"` // the dependencies that are open
	NeededBy  []int64 `json:"needed_by"`
}

// TicketChange creates or updates a ticket. What is absent is left alone.
type TicketChange struct {
	Title      Change  `json:"title,omitzero"`
	Body       Change  `json:"body,omitzero"`
	Owner      Change  `json:"owner,omitzero"`
	Reviewer   Change  `json:"reviewer,omitzero"`
	Tag        Change  `json:"tag,omitzero"`
	State      string  `json:"state,omitempty"`     // done and in_review have the rules of TicketFinish
	Reason     string  `json:"reason,omitempty"`    // kept if it is blocked or cancelled, else a comment
	DependsOn  []int64 `json:"depends_on,omitzero"` // all of them
	IfRevision *int64  `json:"if_revision,omitempty"`
	Force      bool    `json:"force,omitempty"` // as in a TicketStep
}

// TicketAction is a step in the work on a ticket. It is the last part of a route, and an action of the ticket tool.
type TicketAction string

// The steps.
const (
	// TicketClaim makes a ticket the caller's and starts it, unless someone else was first.
	TicketClaim TicketAction = "claim"
	// TicketPass turns down a ticket that the caller was offered, or gives up one that it owns.
	TicketPass TicketAction = "pass"
	// TicketComment writes in the ticket's thread.
	TicketComment TicketAction = "comment"
	// TicketRecordCommit notes a commit in the thread, with Comment as its subject. It wakes nobody.
	TicketRecordCommit TicketAction = "record_commit"
	// TicketFinish makes a ticket done, or in_review if it has a reviewer.
	TicketFinish TicketAction = "finish"
	// TicketAccept makes a ticket that is in review done. Commit must be the one on offer.
	TicketAccept TicketAction = "accept"
	// TicketSendBack returns a ticket to its owner, with a comment.
	TicketSendBack TicketAction = "send_back"
)

// TicketStep is what goes with a TicketAction.
type TicketStep struct {
	Comment string `json:"comment,omitempty"`
	Commit  string `json:"commit,omitempty"` // a whole hash
	// Force overrules an open dependency, and for an admin the ticket's owner and reviewer.
	Force bool `json:"force,omitempty"`
	// CheckOnly changes nothing. The answer is the refusal, or the ticket as the step would leave it.
	CheckOnly bool `json:"check_only,omitempty"`
}

// AnyTag stands for every ticket among the tags that a listener claims.
const AnyTag = "any"

// MaxClaimedTags is the most tags that one listener may claim.
const MaxClaimedTags = 20

// ParseTag reads a ticket's tag as people type it.
func ParseTag(typed string) (ID, error) {
	tag := strings.ToLower(strings.TrimPrefix(strings.TrimSpace(typed), "#"))
	if !ValidID(tag) || len(tag) > 30 {
		return "", fmt.Errorf("%.40q is not a tag; use up to 30 letters, digits, hyphens and underscores", typed)
	}
	return ID(tag), nil
}

// TicketFilter picks tickets. The zero value picks all.
type TicketFilter struct {
	State, Owner   string
	Ready, Unowned bool
}

func (p ProjectClient) ticketPath(number int64) string {
	return fmt.Sprint(p.path, "/tickets/", number)
}

// CreateTicket adds a ticket.
func (p ProjectClient) CreateTicket(ctx context.Context, change TicketChange) (Ticket, error) {
	return projectCall[Ticket](ctx, p.client, http.MethodPost, p.path+"/tickets", change)
}

// Ticket reads a ticket.
func (p ProjectClient) Ticket(ctx context.Context, number int64) (Ticket, error) {
	return projectCall[Ticket](ctx, p.client, http.MethodGet, p.ticketPath(number), nil)
}

// UpdateTicket gives a ticket a new revision.
func (p ProjectClient) UpdateTicket(ctx context.Context, number int64, change TicketChange) (Ticket, error) {
	return projectCall[Ticket](ctx, p.client, http.MethodPatch, p.ticketPath(number), change)
}

// StepTicket takes a step in the work on a ticket, and returns the ticket as that leaves it.
func (p ProjectClient) StepTicket(ctx context.Context, number int64, action TicketAction, step TicketStep) (Ticket, error) {
	return projectCall[Ticket](ctx, p.client, http.MethodPost, p.ticketPath(number)+"/"+string(action), step)
}

// ClaimTicket is the step TicketClaim.
func (p ProjectClient) ClaimTicket(ctx context.Context, number int64) (Ticket, error) {
	return p.StepTicket(ctx, number, TicketClaim, TicketStep{})
}

// Tickets lists tickets by number.
func (p ProjectClient) Tickets(ctx context.Context, filter TicketFilter) (List[Ticket], error) {
	return listAll[Ticket](ctx, p, "/tickets", url.Values{
		"state": {filter.State}, "owner": {filter.Owner}, "ready": {strconv.FormatBool(filter.Ready)},
		"unowned": {strconv.FormatBool(filter.Unowned)},
	})
}

// TicketRevisions lists a ticket's revisions, oldest first.
func (p ProjectClient) TicketRevisions(ctx context.Context, number int64) (List[TicketRevision], error) {
	return listAll[TicketRevision](ctx, p, fmt.Sprint("/tickets/", number, "/revisions"), url.Values{})
}
