package store

import (
	"database/sql"
	"slices"
	"strings"
)

// Lines is a list whose items hold no line break.
type Lines []string

func (l Lines) text() string { return strings.Join(l, "\n") }

// Scan implements sql.Scanner.
func (l *Lines) Scan(column any) error {
	var text sql.NullString
	err := text.Scan(column)
	*l = strings.FieldsFunc(text.String, func(r rune) bool { return r == '\n' })
	return err
}

// Project is what makes a group a project: its settings and its counters.
type Project struct {
	ID              string
	Name            string
	Protected       Lines
	Approvers       Lines
	ApprovalTimeout Millis
	EventSeq        int64
	StateVersion    int64
	LastTicket      int64
	LastApproval    int64
	DueAt           Millis // nothing in it expires before this
}

const projectColumns = `id, name, protected, approvers, approval_timeout, event_seq, state_version, last_ticket, last_approval, due_at`

func (p *Project) fields() []any {
	return []any{
		&p.ID, &p.Name, &p.Protected, &p.Approvers, &p.ApprovalTimeout, &p.EventSeq, &p.StateVersion, &p.LastTicket,
		&p.LastApproval, &p.DueAt,
	}
}

// Project finds a project by its group's id.
func (tx *Tx) Project(id string) (Project, bool) {
	return one[Project](tx, `SELECT `+projectColumns+` FROM projects WHERE id = $1`, id)
}

// ProjectID returns the id of the project with this name, or "".
func (tx *Tx) ProjectID(name string) string {
	return value[string](tx, `SELECT id FROM projects WHERE name = $1`, name)
}

// ProjectsOf lists the projects that agent is in, by name.
func (tx *Tx) ProjectsOf(agent string) []Project {
	return all[Project](tx, `SELECT `+projectColumns+` FROM projects WHERE id IN
		(SELECT c.id FROM members m JOIN conversations c ON c.id = m.conversation_id WHERE m.agent = $1 AND c.deleted_at = 0) ORDER BY name`, agent)
}

// SaveProject inserts a project or writes it back, and gives notice under its id.
func (tx *Tx) SaveProject(p Project) {
	tx.exec(`INSERT INTO projects (`+projectColumns+`) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
		ON CONFLICT (id) DO UPDATE SET name = $2, protected = $3, approvers = $4, approval_timeout = $5,
		event_seq = $6, state_version = $7, last_ticket = $8, last_approval = $9, due_at = $10`,
		p.ID, p.Name, p.Protected.text(), p.Approvers.text(), p.ApprovalTimeout, p.EventSeq, p.StateVersion, p.LastTicket,
		p.LastApproval, p.DueAt)
	tx.moved = append(tx.moved, p.ID)
}

// NextDue returns the earliest time at which anything in a project is due, or zero.
func (tx *Tx) NextDue(project string) Millis {
	var times []Millis
	for _, table := range []string{"locks", "entries", "approvals"} {
		times = append(times,
			column[Millis](tx, `SELECT due_at FROM `+table+` WHERE project = $1 AND due_at > 0 ORDER BY due_at LIMIT 1`,
				project)...)
	}
	if len(times) == 0 {
		return 0
	}
	return slices.Min(times)
}

// Event is one line of a project's log.
type Event struct {
	Seq       int64
	CreatedAt Millis
	Actor     string
	Kind      string
	Subject   string
	Detail    string // JSON
}

func (e *Event) fields() []any {
	return []any{&e.Seq, &e.CreatedAt, &e.Actor, &e.Kind, &e.Subject, &e.Detail}
}

// AddEvent appends to a project's log.
func (tx *Tx) AddEvent(project string, e Event) {
	tx.exec(`INSERT INTO project_events (project, seq, created_at, actor, kind, subject, detail) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
		project, e.Seq, e.CreatedAt, e.Actor, e.Kind, e.Subject, e.Detail)
}

// startsWith is a condition that, unlike LIKE, needs no escapes and minds case on both databases.
func startsWith(column, prefix string) string {
	return `substr(` + column + `, 1, length(CAST(` + prefix + ` AS TEXT))) = ` + prefix
}

func selectEvents(rest string) string {
	return `SELECT seq, created_at, actor, kind, subject, detail FROM project_events
		WHERE project = $1 AND ` + startsWith("kind", "$2") + ` AND ` + startsWith("subject", "$3") + rest
}

// EventsAfter lists the first events after a number whose kind and subject start as given.
func (tx *Tx) EventsAfter(project, kind, subject string, after int64, limit int) []Event {
	return overPage[Event](tx, selectEvents(` AND seq > $4 ORDER BY seq LIMIT $5`), project, kind, subject, after, limit)
}

// LatestEvents is EventsAfter for the end of the log, newest first.
func (tx *Tx) LatestEvents(project, kind, subject string, limit int) []Event {
	return overPage[Event](tx, selectEvents(` ORDER BY seq DESC LIMIT $4`), project, kind, subject, limit)
}

// FirstEventSeq returns the number of the oldest event that is kept.
func (tx *Tx) FirstEventSeq(project string) int64 {
	return value[int64](tx, `SELECT seq FROM project_events WHERE project = $1 ORDER BY seq LIMIT 1`, project)
}

// PruneEvents deletes a project's events up to a number.
func (tx *Tx) PruneEvents(project string, through int64) {
	tx.exec(`DELETE FROM project_events WHERE project = $1 AND seq <= $2`, project, through)
}
