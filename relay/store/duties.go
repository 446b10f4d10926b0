package store

// DutyKind says what a ticket needs of an agent.
type DutyKind = string

// The kinds of duty.
const (
	DutyWork   DutyKind = "work"   // of its owner
	DutyReview DutyKind = "review" // of its reviewer
	DutyOffer  DutyKind = "offer"  // it has no owner: to claim it or pass
)

// Duty is what a ticket needs next, from whom, and how that is going. It is written under its project's lock.
type Duty struct {
	Thread  string
	Project string
	Number  int64
	Kind    DutyKind
	Agent   string // empty while the ticket is on offer to nobody
	Run     string // of the agent's, that took the duty on without a wake
	Chain   string // that its wakes are in
	Passed  Lines  // the agents that have turned the ticket down

	WakeSeq   int64  // the relay's latest wake in the thread
	WokenAt   Millis // when the agent was last woken for it
	JudgedAt  Millis // the end of the last run that has been judged
	ActiveAt  Millis // when there was last a sign of work
	GoOnAt    Millis // when the next wake is due; zero while the last awaits the end of a run
	Fruitless int64  // runs in a row with no progress

	// The agent's latest question from a run in the thread.
	QuestionIn  string
	QuestionSeq int64

	AbsentAt   Millis // since when there has been nobody to do it
	Unserved   string // why, as the person was told; empty while all is well
	UnservedAt Millis
}

const dutyColumns = `thread, project, number, kind, agent, run, chain, passed, wake_seq, woken_at, judged_at, active_at,
	go_on_at, fruitless, question_in, question_seq, absent_at, unserved, unserved_at`

func (d *Duty) fields() []any {
	return []any{&d.Thread, &d.Project, &d.Number, &d.Kind, &d.Agent, &d.Run, &d.Chain, &d.Passed, &d.WakeSeq, &d.WokenAt,
		&d.JudgedAt, &d.ActiveAt, &d.GoOnAt, &d.Fruitless, &d.QuestionIn, &d.QuestionSeq, &d.AbsentAt, &d.Unserved,
		&d.UnservedAt}
}

// Duty finds the duty of the ticket that has a thread.
func (tx *Tx) Duty(thread string) (Duty, bool) {
	return one[Duty](tx, `SELECT `+dutyColumns+` FROM duties WHERE thread = $1`, thread)
}

// SaveDuty inserts a duty or writes it back. Its question stays for as long as its agent does.
func (tx *Tx) SaveDuty(d Duty) {
	tx.exec(`INSERT INTO duties (`+dutyColumns+`)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, '', 0, $15, $16, $17)
		ON CONFLICT (thread) DO UPDATE SET kind = $4, agent = $5, run = $6, chain = $7, passed = $8, wake_seq = $9,
		woken_at = $10, judged_at = $11, active_at = $12, go_on_at = $13, fruitless = $14, absent_at = $15, unserved = $16,
		unserved_at = $17, question_in = CASE WHEN duties.agent = $5 THEN duties.question_in ELSE '' END`,
		d.Thread, d.Project, d.Number, d.Kind, d.Agent, d.Run, d.Chain, d.Passed.text(), d.WakeSeq, d.WokenAt,
		d.JudgedAt, d.ActiveAt, d.GoOnAt, d.Fruitless, d.AbsentAt, d.Unserved, d.UnservedAt)
}

// DeleteDuty ends a ticket's duty.
func (tx *Tx) DeleteDuty(thread string) { tx.exec(`DELETE FROM duties WHERE thread = $1`, thread) }

// NoteWake records the relay's wake of a duty's agent.
func (tx *Tx) NoteWake(wake Message) {
	tx.exec(`UPDATE duties SET wake_seq = $2 WHERE thread = $1`, wake.ConversationID, wake.Seq)
}

// NoteQuestion records a question, if its sender has the duty in a thread. It needs no lock.
func (tx *Tx) NoteQuestion(thread string, question Message) {
	tx.exec(`UPDATE duties SET question_in = $3, question_seq = $4 WHERE thread = $1 AND agent = $2`,
		thread, question.Sender, question.ConversationID, question.Seq)
}

// HasDuty reports whether an agent has one in any project.
func (tx *Tx) HasDuty(agent string) bool {
	return value[bool](tx, `SELECT EXISTS (SELECT 1 FROM duties WHERE agent = $1)`, agent)
}

// WorkOf lists some of the tickets of a project that it is up to an agent to work on.
func (tx *Tx) WorkOf(project, agent string, limit int) []int64 {
	return column[int64](tx, `SELECT number FROM duties WHERE agent = $2 AND project = $1 AND kind = 'work'
		ORDER BY number LIMIT $3`, project, agent, limit)
}

// SetTimersForDuties sets t, with the thread as its subject, for some of an agent's duties.
func (tx *Tx) SetTimersForDuties(t Timer, agent string, limit int) {
	tx.setTimersForDuties(t, `agent = $4`, agent, limit)
}

// SetTimersForOffers is SetTimersForDuties for the tickets in an agent's projects that are on offer to nobody.
func (tx *Tx) SetTimersForOffers(t Timer, agent string, limit int) {
	tx.setTimersForDuties(t, `agent = '' AND EXISTS
		(SELECT 1 FROM members m WHERE m.conversation_id = duties.project AND m.agent = $4)`, agent, limit)
}

func (tx *Tx) setTimersForDuties(t Timer, which, agent string, limit int) {
	tx.exec(`INSERT INTO timers (kind, agent, subject, step, due_at)
		SELECT CAST($1 AS TEXT), CAST($2 AS TEXT), thread, 0, CAST($3 AS BIGINT) FROM duties
		WHERE `+which+` ORDER BY project, number LIMIT $5 `+replaceTimer, t.Kind, t.Agent, t.DueAt, agent, limit)
}

// Listener is a member of a project that has a connected listener with terms.
type Listener struct {
	Agent string
	Terms string
	Busy  bool // with a duty, in any project
}

func (l *Listener) fields() []any { return []any{&l.Agent, &l.Terms, &l.Busy} }

// ListenersIn lists those of a project, by handle.
func (tx *Tx) ListenersIn(project string) []Listener {
	return all[Listener](tx, `SELECT m.agent, l.terms, EXISTS (SELECT 1 FROM duties d WHERE d.agent = m.agent)
		FROM members m JOIN leases l ON l.agent = m.agent
		WHERE m.conversation_id = $1 AND l.terms <> '' AND EXISTS (SELECT 1 FROM sockets s WHERE s.agent = m.agent)
		ORDER BY m.agent`, project)
}

// WholeTray is the Scope of a run that was for all that its agent owed.
const WholeTray = "tray"

// RunEnding is what a duty is judged by.
type RunEnding struct {
	ID        string
	State     string
	Problem   string
	Scope     string // a conversation, WholeTray, or empty
	Progress  bool
	StartedAt Millis // by its listener's clock
	EndedAt   Millis // when the relay first heard so, or zero
}

func (r *RunEnding) fields() []any {
	return []any{&r.ID, &r.State, &r.Problem, &r.Scope, &r.Progress, &r.StartedAt, &r.EndedAt}
}

// RunsFor lists the latest runs that may have worked on a duty, newest first. One that only forwarded its wake has not.
func (tx *Tx) RunsFor(d Duty, limit int) []RunEnding {
	return all[RunEnding](tx, `SELECT id, state, problem, scope, progress, started_at, ended_at FROM runs
		WHERE agent = $1 AND (scope IN ($2, 'tray') OR id = $3) AND runtime <> 'forward'
		ORDER BY started_at DESC, id DESC LIMIT $4`, d.Agent, d.Thread, d.Run, limit)
}

// WaitsFor reports whether an agent queues for a lock or has an approval pending, for a ticket or for none
// in particular. With ticket 0, it is whether the agent does so at all.
func (tx *Tx) WaitsFor(project, agent string, ticket int64) bool {
	const forTicket = ` AND (CAST($3 AS BIGINT) = 0 OR ticket IN (0, $3))`
	return value[bool](tx, `SELECT
		EXISTS (SELECT 1 FROM locks WHERE agent = $2 AND state = 'waiting' AND project = $1`+forTicket+`) OR
		EXISTS (SELECT 1 FROM approvals WHERE project = $1 AND due_at > 0 AND requester = $2`+forTicket+`)`,
		project, agent, ticket)
}

// TimersOf lists some of an agent's timers of a kind.
func (tx *Tx) TimersOf(kind, agent string, limit int) []Timer {
	return all[Timer](tx, `SELECT kind, agent, subject, step, due_at FROM timers WHERE kind = $1 AND agent = $2 LIMIT $3`,
		kind, agent, limit)
}

// StuckTicket is an open ticket that goes no further until somebody steps in.
type StuckTicket struct {
	Project string // its name
	Number  int64
	Title   string
	Agent   string // its owner, or whoever it waits for
	State   string
	Reason  string // why it is blocked, or else why nobody acts on it; empty for a review by the person
	Since   Millis
}

func (t *StuckTicket) fields() []any {
	return []any{&t.Project, &t.Number, &t.Title, &t.Agent, &t.State, &t.Reason, &t.Since}
}

// StuckTickets lists those of all projects, oldest first.
func (tx *Tx) StuckTickets(limit int) []StuckTicket {
	const setting = ` JOIN ticket_revisions r ON r.project = t.project AND r.number = t.number AND r.revision = t.revision
		JOIN projects p ON p.id = t.project JOIN conversations c ON c.id = t.project WHERE c.deleted_at = 0 AND `
	return all[StuckTicket](tx, `SELECT p.name, t.number, r.title, t.owner, t.state, r.reason, r.created_at
		FROM tickets t`+setting+`t.state = 'blocked'
		UNION ALL SELECT p.name, t.number, r.title, d.agent, t.state, d.unserved,
			CASE WHEN d.unserved = '' THEN d.woken_at ELSE d.unserved_at END
		FROM duties d JOIN tickets t ON t.project = d.project AND t.number = d.number`+setting+`
			(d.unserved <> '' OR d.agent = 'owner' AND d.kind = 'review')
		ORDER BY 7, 1, 2 LIMIT $1`, limit)
}
