package store

// These queries serve the views, which look across conversations and projects.

// AllProjects is ProjectsOf for the whole relay.
func (tx *Tx) AllProjects() []Project {
	return all[Project](tx, `SELECT `+projectColumns+` FROM projects p
		WHERE EXISTS (SELECT 1 FROM conversations c WHERE c.id = p.id AND c.deleted_at = 0) ORDER BY name`)
}

// LatestConversations pages through an agent's conversations, or with no agent everyone's, latest first.
// That leaves out the relay's prompts to agents, which would drown the rest.
func (tx *Tx) LatestConversations(agent string, limit, offset int) []Conversation {
	whose := `$1 = '' AND (c.created_by <> 'relay' OR c.id IN (SELECT conversation_id FROM members WHERE agent = 'owner'))`
	if agent != "" {
		whose = `c.id IN (SELECT conversation_id FROM members WHERE agent = $1)`
	}
	return all[Conversation](tx, `SELECT `+conversationColumns+` FROM conversations c WHERE `+whose+` AND c.deleted_at = 0
		ORDER BY c.last_message_at DESC, c.id LIMIT $2 OFFSET $3`, agent, limit, offset)
}

// MessagesBefore is LettersBefore for someone who may see everything.
func (tx *Tx) MessagesBefore(conversationID string, seq int64, limit int) []Message {
	return all[Message](tx, `SELECT `+messageColumns+` FROM messages g WHERE g.conversation_id = $1 AND g.seq < $2 ORDER BY g.seq DESC LIMIT $3`,
		conversationID, seq, limit)
}

// ProjectCounts is what is open in a project.
type ProjectCounts struct{ Locks, Waiters, Approvals int64 }

func (c *ProjectCounts) fields() []any { return []any{&c.Locks, &c.Waiters, &c.Approvals} }

// ProjectCounts counts the locks, places in the queue and pending approvals of some projects, by their ids.
func (tx *Tx) ProjectCounts(projects []string) map[string]ProjectCounts {
	if len(projects) == 0 {
		return nil
	}
	query, args := tx.with(givenTexts("id", projects), `SELECT id,
		(SELECT count(*) FROM locks WHERE project = given.id AND state <> 'waiting'),
		(SELECT count(*) FROM locks WHERE project = given.id AND state = 'waiting'),
		(SELECT count(*) FROM approvals WHERE project = given.id AND due_at > 0) FROM given`)
	return oneByKey[ProjectCounts](tx, query, args...)
}

// LocksFrom is Locks by position.
func (tx *Tx) LocksFrom(project string, limit, offset int) []Lock {
	return all[Lock](tx, selectLock+`WHERE project = $1 ORDER BY seq LIMIT $2 OFFSET $3`, project, limit, offset)
}

// PendingApprovals pages through a project's pending requests, soonest to expire first.
func (tx *Tx) PendingApprovals(project string, limit, offset int) []Approval {
	return all[Approval](tx, selectApproval+`AND due_at > 0 ORDER BY due_at, number LIMIT $2 OFFSET $3`, project, limit, offset)
}

// CountTickets counts a project's tickets in one state.
func (tx *Tx) CountTickets(project, state string) int64 {
	return value[int64](tx, `SELECT count(*) FROM tickets WHERE project = $1 AND state = $2`, project, state)
}

// TicketsIn pages through the tickets in one state: oldest first, but for those that are closed.
func (tx *Tx) TicketsIn(project, state string, limit, offset int) []Ticket {
	order := `t.number`
	if state == "done" || state == "cancelled" {
		order += ` DESC`
	}
	return all[Ticket](tx, selectTicket+`AND t.state = $2 ORDER BY `+order+` LIMIT $3 OFFSET $4`, project, state, limit, offset)
}

// UnfinishedDependents is NeededBy without the tickets that are closed.
func (tx *Tx) UnfinishedDependents(project string, number int64) []int64 {
	return column[int64](tx, `SELECT e.number FROM ticket_edges e WHERE e.project = $1 AND e.dependency = $2
		AND (SELECT t.state FROM tickets t WHERE t.project = e.project AND t.number = e.number) IN `+openStates+` ORDER BY e.number`, project, number)
}

// EventsBefore lists the events that come before a time and a number, newest first. It leaves out
// the taking and release of the lock around each edit, which would be two lines in three.
func (tx *Tx) EventsBefore(project string, before Millis, seq int64, limit int) []Event {
	return all[Event](tx, `SELECT seq, created_at, actor, kind, subject, detail FROM project_events
		WHERE project = $1 AND (created_at, seq) < ($2, $3)
		AND NOT (kind IN ('lock.granted', 'lock.released') AND detail LIKE '%"brief":true%')
		ORDER BY created_at DESC, seq DESC LIMIT $4`, project, before, seq, limit)
}
