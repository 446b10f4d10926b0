package store

// These queries serve the views, which look across conversations and projects.

// AllProjects is ProjectsOf for the whole relay.
func (tx *Tx) AllProjects() []Project {
	return all[Project](tx, `SELECT `+projectColumns+` FROM projects p
		WHERE EXISTS (SELECT 1 FROM conversations c WHERE c.id = p.id AND c.deleted_at = 0) ORDER BY name`)
}

// listed is the conversations of some agents.
// Everyone's leave out the relay's prompts to agents, which would drown the rest.
func listed(whose Whose) string {
	if whose.Text == "" {
		return ` FROM conversations c WHERE $1 = '' AND c.deleted_at = 0
			AND (c.created_by <> 'relay' OR c.id IN (SELECT conversation_id FROM members WHERE agent = 'owner')) `
	}
	return ` FROM conversations c WHERE c.deleted_at = 0
		AND c.id IN (SELECT conversation_id FROM members WHERE` + whose.in("agent") + `) `
}

// LatestConversations pages through some agents' conversations, latest first.
func (tx *Tx) LatestConversations(whose Whose, limit, offset int) []Conversation {
	return all[Conversation](tx, `SELECT `+conversationColumns+listed(whose)+`
		ORDER BY c.last_message_at DESC, c.id LIMIT $2 OFFSET $3`, whose.Text, limit, offset)
}

// CountConversations counts what LatestConversations lists.
func (tx *Tx) CountConversations(whose Whose) int {
	return value[int](tx, `SELECT count(*)`+listed(whose), whose.Text)
}

// MessagesBefore is LettersBefore for someone who may see everything.
func (tx *Tx) MessagesBefore(conversationID string, seq int64, limit int) []Message {
	return all[Message](tx,
		`SELECT `+messageColumns+` FROM messages g WHERE g.conversation_id = $1 AND g.seq < $2 ORDER BY g.seq DESC LIMIT $3`,
		conversationID, seq, limit)
}

// ProjectCounts is what is open in a project.
type ProjectCounts struct{ Locks, Waiters, Approvals int64 }

func (c *ProjectCounts) fields() []any { return []any{&c.Locks, &c.Waiters, &c.Approvals} }

// ProjectCounts counts some agents' locks, places in the queue and pending approvals, by their projects' ids.
func (tx *Tx) ProjectCounts(projects []string, whose Whose) map[string]ProjectCounts {
	if len(projects) == 0 {
		return nil
	}
	query, args := tx.with(givenTexts("id", projects), `SELECT id,
		(SELECT count(*) FROM locks WHERE project = given.id AND state <> 'waiting' AND`+whose.in("agent")+`),
		(SELECT count(*) FROM locks WHERE project = given.id AND state = 'waiting' AND`+whose.in("agent")+`),
		(SELECT count(*) FROM approvals WHERE project = given.id AND due_at > 0 AND`+whose.in("requester")+`)
		FROM given`, whose.Text)
	return oneByKey[ProjectCounts](tx, query, args...)
}

// LocksFrom is Locks by position, for some agents.
func (tx *Tx) LocksFrom(project string, whose Whose, limit, offset int) []Lock {
	return all[Lock](tx, selectLock+`WHERE`+whose.in("agent")+`AND project = $2 ORDER BY seq LIMIT $3 OFFSET $4`,
		whose.Text, project, limit, offset)
}

func selectApprovalsOf(whose Whose) string {
	return `SELECT ` + approvalColumns + ` FROM approvals WHERE` + whose.in("requester") + `AND project = $2 `
}

// PendingApprovals pages through some agents' pending requests in a project, soonest to expire first.
func (tx *Tx) PendingApprovals(project string, whose Whose, limit, offset int) []Approval {
	return all[Approval](tx, selectApprovalsOf(whose)+`AND due_at > 0 ORDER BY due_at, number LIMIT $3 OFFSET $4`,
		whose.Text, project, limit, offset)
}

// Decisions lists the latest of those requests that have been decided, but for the ones that needed no approver.
func (tx *Tx) Decisions(project string, whose Whose, limit int) []Approval {
	return all[Approval](tx, selectApprovalsOf(whose)+`AND decided_at > 0 AND state <> 'replaced'
		AND (decided_by <> 'relay' OR state = 'rejected') ORDER BY decided_at DESC LIMIT $3`, whose.Text, project, limit)
}

// TicketLabel is what a ticket is searched by.
type TicketLabel struct {
	Number                             int64
	State, Owner, Reviewer, Title, Tag string
}

func (l *TicketLabel) fields() []any {
	return []any{&l.Number, &l.State, &l.Owner, &l.Reviewer, &l.Title, &l.Tag}
}

// TicketLabels lists those of all a project's tickets, by number.
func (tx *Tx) TicketLabels(project string) []TicketLabel {
	return all[TicketLabel](tx, `SELECT t.number, t.state, t.owner, r.reviewer, r.title, r.tag
		FROM tickets t JOIN ticket_revisions r ON r.project = t.project AND r.number = t.number AND r.revision = t.revision
		WHERE t.project = $1 ORDER BY t.number`, project)
}

// UnfinishedDependents is NeededBy without the tickets that are closed.
func (tx *Tx) UnfinishedDependents(project string, number int64) []int64 {
	return column[int64](tx, `SELECT e.number FROM ticket_edges e WHERE e.project = $1 AND e.dependency = $2
		AND (SELECT t.state FROM tickets t WHERE t.project = e.project AND t.number = e.number) IN `+openStates+` ORDER BY e.number`, project, number)
}

// shownEvents leaves out the taking and release of the lock around each edit, which would be two lines in three.
func shownEvents(whose Whose) string {
	return ` FROM project_events WHERE` + whose.in("actor") + `AND project = $2
		AND NOT (kind IN ('lock.granted', 'lock.released') AND detail LIKE '%"brief":true%') `
}

// EventsBefore lists what some agents did in a project before a time and a number, newest first.
func (tx *Tx) EventsBefore(project string, whose Whose, before Millis, seq int64, limit int) []Event {
	return all[Event](tx, `SELECT seq, created_at, actor, kind, subject, detail`+shownEvents(whose)+`
		AND (created_at, seq) < ($3, $4) ORDER BY created_at DESC, seq DESC LIMIT $5`, whose.Text, project, before, seq, limit)
}

// CountEvents counts what EventsBefore lists on all of its pages.
func (tx *Tx) CountEvents(project string, whose Whose) int {
	return value[int](tx, `SELECT count(*)`+shownEvents(whose), whose.Text, project)
}
