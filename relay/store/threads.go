package store

import (
	"strings"

	"github.com/agentchat-go/agentchat/api"
)

// lockOf returns the conversation whose lock guards one. A ticket's thread is written under its project's.
func lockOf(conversationID string) string {
	if ticket, isThread := api.TicketOf(conversationID); isThread {
		return string(ticket.ProjectID)
	}
	return conversationID
}

// AddReaders adds those of agents, who differ, that have no membership in a locked thread. All of its history is theirs.
func (tx *Tx) AddReaders(thread string, agents []string, now Millis) {
	if len(agents) == 0 {
		return
	}
	tx.execGiven(givenTexts("handle", agents), `INSERT INTO members
		(conversation_id, agent, peer, role, joined_at, mentions_only, joined_seq)
		SELECT CAST($1 AS TEXT), handle, '', 'member', CAST($2 AS BIGINT), 0, 0 FROM given
		WHERE NOT EXISTS (SELECT 1 FROM members WHERE conversation_id = $1 AND agent = given.handle)`, thread, now)
	tx.exec(`UPDATE conversations SET member_count = (SELECT count(*) FROM members WHERE conversation_id = $1)
		WHERE id = $1`, thread)
}

// LeaveThreads is RemoveMember for all the threads of a locked project.
func (tx *Tx) LeaveThreads(project, agent string) {
	// A thread's id is a prefix, its ticket's number and this.
	ending := project[strings.IndexByte(project, '_'):]
	const memberships = ` IN (SELECT conversation_id FROM members WHERE agent = $1
		AND conversation_id IN (SELECT 'thr_' || CAST(number AS TEXT) || CAST($3 AS TEXT) FROM tickets WHERE project = $2))`
	for _, statement := range []string{
		`UPDATE conversations SET member_count = member_count - 1 WHERE id`,
		`DELETE FROM envelopes WHERE agent = $1 AND conversation_id`,
		`DELETE FROM hidden_messages WHERE agent = $1 AND conversation_id`,
		`DELETE FROM mutes WHERE agent = $1 AND target`,
		`DELETE FROM members WHERE agent = $1 AND conversation_id`,
	} {
		tx.exec(statement+memberships, agent, project, ending)
	}
}

// HasHeld reports whether a conversation has a message that waits for its chain to be continued.
func (tx *Tx) HasHeld(conversationID string) bool {
	return value[bool](tx, `SELECT EXISTS (SELECT 1 FROM chain_messages WHERE conversation_id = $1 AND held = 1)`,
		conversationID)
}

// AnsweredAfter reports whether a member other than asker has written in a conversation after a number.
func (tx *Tx) AnsweredAfter(conversationID, asker string, seq int64) bool {
	return value[bool](tx, `SELECT EXISTS
		(SELECT 1 FROM members WHERE conversation_id = $1 AND agent <> $2 AND last_sent_seq > $3)`,
		conversationID, asker, seq)
}
