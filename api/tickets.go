package api

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
)

// States of a Ticket. Any may follow any other.
const (
	TicketTodo       = "todo"
	TicketInProgress = "in_progress"
	TicketBlocked    = "blocked" // set by hand; not the same as waiting on other tickets
	TicketDone       = "done"
)

// TicketStates lists them.
func TicketStates() []string {
	return []string{TicketTodo, TicketInProgress, TicketBlocked, TicketDone}
}

// TicketRevision is a ticket as one change left it. It is never altered.
type TicketRevision struct {
	Revision  int64   `json:"revision"`
	Title     string  `json:"title"`
	Body      string  `json:"body,omitempty"` // left out of lists and events
	Owner     string  `json:"owner,omitempty"`
	State     string  `json:"state"`
	DependsOn []int64 `json:"depends_on"`
	UpdatedBy string  `json:"updated_by"`
	UpdatedAt Time    `json:"updated_at"`
}

// Ticket is a piece of work: its latest revision, and what follows from the other tickets.
type Ticket struct {
	Number int64 `json:"number"`
	TicketRevision
	Ready     bool    `json:"ready"`      // todo, with every dependency done
	WaitingOn []int64 `json:"waiting_on"` // the dependencies that are not done
	NeededBy  []int64 `json:"needed_by"`
}

// TicketChange creates or updates a ticket. What is absent is left alone.
type TicketChange struct {
	Title      Change  `json:"title,omitzero"`
	Body       Change  `json:"body,omitzero"`
	Owner      Change  `json:"owner,omitzero"`
	State      string  `json:"state,omitempty"`
	DependsOn  []int64 `json:"depends_on,omitzero"` // all of them
	IfRevision *int64  `json:"if_revision,omitempty"`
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
	return coordinate[Ticket](ctx, p.client, http.MethodPost, p.path+"/tickets", change)
}

// Ticket reads a ticket.
func (p ProjectClient) Ticket(ctx context.Context, number int64) (Ticket, error) {
	return coordinate[Ticket](ctx, p.client, http.MethodGet, p.ticketPath(number), nil)
}

// UpdateTicket gives a ticket a new revision.
func (p ProjectClient) UpdateTicket(ctx context.Context, number int64, change TicketChange) (Ticket, error) {
	return coordinate[Ticket](ctx, p.client, http.MethodPatch, p.ticketPath(number), change)
}

// ClaimTicket makes a ticket the caller's and starts it, unless someone else was first.
func (p ProjectClient) ClaimTicket(ctx context.Context, number int64) (Ticket, error) {
	return coordinate[Ticket](ctx, p.client, http.MethodPost, p.ticketPath(number)+"/claim", struct{}{})
}

// Tickets lists tickets by number.
func (p ProjectClient) Tickets(ctx context.Context, filter TicketFilter) (List[Ticket], error) {
	return listAll[Ticket](ctx, p, "/tickets", url.Values{
		"state": {filter.State}, "owner": {filter.Owner}, "ready": {strconv.FormatBool(filter.Ready)}, "unowned": {strconv.FormatBool(filter.Unowned)},
	})
}

// TicketRevisions lists a ticket's revisions, oldest first.
func (p ProjectClient) TicketRevisions(ctx context.Context, number int64) (List[TicketRevision], error) {
	return listAll[TicketRevision](ctx, p, fmt.Sprint("/tickets/", number, "/revisions"), url.Values{})
}
