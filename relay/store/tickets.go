package store

import (
	"database/sql"
	"encoding/json"
	"errors"
)

// Numbers is a list of tickets.
type Numbers []int64

func (n Numbers) text() string {
	text, _ := json.Marshal(append([]int64{}, n...))
	return string(text)
}

// Scan implements sql.Scanner.
func (n *Numbers) Scan(column any) error {
	var text sql.NullString
	err := text.Scan(column)
	return errors.Join(err, json.Unmarshal([]byte(text.String), (*[]int64)(n)))
}

// Ticket is one revision of a ticket.
type Ticket struct {
	Number    int64
	Revision  int64
	Owner     string
	State     string
	DependsOn Numbers
	Author    string
	CreatedAt Millis
	Title     string
	Body      string
	Reviewer  string
	Reason    string
	Commit    string
	Tag       string

	// These are the same in every revision.
	Creator string
	AskedBy string // whose message woke the run that created it
}

const (
	selectRevision = `SELECT r.number, r.revision, r.owner, r.state, r.depends_on, r.author, r.created_at,
		r.title, r.body, r.reviewer, r.reason, r.commit_hash, r.tag, coalesce(nullif(t.creator, ''),
			(SELECT f.author FROM ticket_revisions f WHERE f.project = t.project AND f.number = t.number AND f.revision = 1)),
		t.asked_by FROM tickets t JOIN ticket_revisions r ON r.project = t.project AND r.number = t.number
		WHERE t.project = $1 `
	selectTicket = selectRevision + `AND r.revision = t.revision `
	openStates   = `('todo', 'in_progress', 'in_review', 'blocked')`
	// unfinished is the edges of project $1 whose dependency is open.
	unfinished = ` FROM ticket_edges e WHERE e.project = $1
		AND (SELECT d.state FROM tickets d WHERE d.project = e.project AND d.number = e.dependency) IN ` + openStates + ` `
)

func (t *Ticket) fields() []any {
	return []any{&t.Number, &t.Revision, &t.Owner, &t.State, &t.DependsOn, &t.Author, &t.CreatedAt, &t.Title, &t.Body,
		&t.Reviewer, &t.Reason, &t.Commit, &t.Tag, &t.Creator, &t.AskedBy}
}

// Ticket finds a ticket's latest revision.
func (tx *Tx) Ticket(project string, number int64) (Ticket, bool) {
	return one[Ticket](tx, selectTicket+`AND t.number = $2`, project, number)
}

// TicketFilter picks tickets. The zero value picks all.
type TicketFilter struct {
	State, Owner   string
	Ready, Unowned bool
}

// Tickets pages through the tickets that fit filter, by number.
func (tx *Tx) Tickets(project string, filter TicketFilter, after int64, limit int) []Ticket {
	query := selectTicket + `AND t.number > $2 AND ($3 = '' OR t.state = $3) AND ($4 = '' OR t.owner = $4) `
	if filter.Unowned {
		query += `AND t.owner = '' `
	}
	if filter.Ready {
		query += `AND t.state = 'todo' AND NOT EXISTS (SELECT 1` + unfinished + `AND e.number = t.number) `
	}
	return all[Ticket](tx, query+`ORDER BY t.number LIMIT $5`, project, after, filter.State, filter.Owner, limit)
}

// TicketRevisions pages through a ticket's revisions, oldest first.
func (tx *Tx) TicketRevisions(project string, number, after int64, limit int) []Ticket {
	return overPage[Ticket](tx, selectRevision+`AND t.number = $2 AND r.revision > $3 ORDER BY r.revision LIMIT $4`,
		project, number, after, limit)
}

// WaitingOn lists a ticket's dependencies that are open.
func (tx *Tx) WaitingOn(project string, number int64) []int64 {
	return column[int64](tx, `SELECT e.dependency`+unfinished+`AND e.number = $2 ORDER BY e.dependency`, project, number)
}

// NeededBy lists the tickets that depend on one.
func (tx *Tx) NeededBy(project string, number int64) []int64 {
	return column[int64](tx, `SELECT number FROM ticket_edges WHERE project = $1 AND dependency = $2 ORDER BY number`,
		project, number)
}

// NeededByAfter is a page of NeededBy.
func (tx *Tx) NeededByAfter(project string, number, after int64, limit int) []int64 {
	return column[int64](tx, `SELECT number FROM ticket_edges WHERE project = $1 AND dependency = $2 AND number > $3
		ORDER BY number LIMIT $4`, project, number, after, limit)
}

// Downstream lists the tickets that depend on one, directly or through others.
func (tx *Tx) Downstream(project string, number int64) []int64 {
	// CROSS JOIN fixes the order of SQLite's loops, which would otherwise scan the project's edges at each step.
	return column[int64](tx, `WITH RECURSIVE reached (number) AS (
		SELECT number FROM ticket_edges WHERE project = $1 AND dependency = $2
		UNION SELECT e.number FROM reached CROSS JOIN ticket_edges e WHERE e.project = $1 AND e.dependency = reached.number
	) SELECT number FROM reached`, project, number)
}

// AddRevision makes t its ticket's latest revision.
func (tx *Tx) AddRevision(project string, t Ticket) {
	tx.exec(`INSERT INTO ticket_revisions (project, number, revision, owner, state, depends_on, author, created_at,
		title, body, reviewer, reason, commit_hash, tag) VALUES (`+placeholders(14)+`)`,
		project, t.Number, t.Revision, t.Owner, t.State, t.DependsOn.text(), t.Author, t.CreatedAt,
		t.Title, t.Body, t.Reviewer, t.Reason, t.Commit, t.Tag)
	tx.exec(`INSERT INTO tickets (project, number, revision, owner, state, creator, asked_by)
		VALUES ($1, $2, $3, $4, $5, $6, $7)
		ON CONFLICT (project, number) DO UPDATE SET revision = $3, owner = $4, state = $5, creator = $6`,
		project, t.Number, t.Revision, t.Owner, t.State, t.Creator, t.AskedBy)
	tx.exec(`DELETE FROM ticket_edges WHERE project = $1 AND number = $2`, project, t.Number)
	for _, dependency := range t.DependsOn {
		tx.exec(`INSERT INTO ticket_edges (project, number, dependency) VALUES ($1, $2, $3)`, project, t.Number, dependency)
	}
}

// HasOpenTickets reports whether any ticket that an agent created in a project is open.
func (tx *Tx) HasOpenTickets(project, creator string) bool {
	return value[bool](tx, `SELECT EXISTS
		(SELECT 1 FROM tickets WHERE creator = $2 AND project = $1 AND state IN `+openStates+`)`, project, creator)
}

// OpenTicketsOf pages through the open tickets that an agent owns or reviews.
func (tx *Tx) OpenTicketsOf(project, agent string, after int64, limit int) []Ticket {
	return all[Ticket](tx, selectTicket+`AND t.state IN `+openStates+` AND (t.owner = $2 OR r.reviewer = $2)
		AND t.number > $3 ORDER BY t.number LIMIT $4`, project, agent, after, limit)
}

// FinishedSince reports whether an agent has finished or accepted a ticket since a time.
func (tx *Tx) FinishedSince(project, agent string, since Millis) bool {
	return value[bool](tx, `SELECT EXISTS (SELECT 1 FROM project_events WHERE project = $1 AND created_at >= $3
		AND actor = $2 AND kind LIKE 'ticket.%' AND (detail LIKE '%"state":"done"%' OR detail LIKE '%"state":"in_review"%'))`,
		project, agent, since)
}

// TicketKey names a ticket among all projects.
type TicketKey struct {
	Project string
	Number  int64
}

func (k *TicketKey) fields() []any { return []any{&k.Project, &k.Number} }

// UnadoptedTickets lists some of the open tickets that were stored before tickets had duties.
func (tx *Tx) UnadoptedTickets(limit int) []TicketKey {
	return all[TicketKey](tx, `SELECT project, number FROM tickets
		WHERE creator = '' AND state IN `+openStates+` LIMIT $1`, limit)
}

// AdoptTicket takes a ticket off that list, and reports whether it was on it.
func (tx *Tx) AdoptTicket(project string, t Ticket) bool {
	return tx.change(`UPDATE tickets SET creator = $3 WHERE project = $1 AND number = $2 AND creator = ''`,
		project, t.Number, t.Creator) > 0
}
