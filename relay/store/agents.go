package store

import (
	"slices"
	"strings"
)

// Agent is an identity. A removed one keeps its row, so its handle is never reused.
type Agent struct {
	Handle          string
	KeyHash         string
	Email           string
	DisplayName     string
	Description     string
	StatusLine      string
	Tags            string // separated by spaces
	InboxMode       string
	InvitePolicy    string
	WakeMode        string
	Presence        string // as the agent set it, or empty
	PresenceMessage string
	PresenceUntil   Millis
	LastSeenAt      Millis
	CreatedAt       Millis
	RemovedAt       Millis
	FeedSeq         int64
	Listening       bool // has a socket on some node
}

const selectAgent = `SELECT handle, key_hash, email, display_name, description, status_line, tags,
	inbox_mode, invite_policy, wake_mode, presence, presence_message, presence_until, last_seen_at,
	created_at, removed_at, feed_seq, EXISTS (SELECT 1 FROM sockets s WHERE s.agent = handle) FROM agents `

func (a *Agent) fields() []any {
	return []any{&a.Handle, &a.KeyHash, &a.Email, &a.DisplayName, &a.Description, &a.StatusLine, &a.Tags,
		&a.InboxMode, &a.InvitePolicy, &a.WakeMode, &a.Presence, &a.PresenceMessage, &a.PresenceUntil, &a.LastSeenAt,
		&a.CreatedAt, &a.RemovedAt, &a.FeedSeq, &a.Listening}
}

// Agent finds an agent, removed or not.
func (tx *Tx) Agent(handle string) (Agent, bool) {
	return one[Agent](tx, selectAgent+`WHERE handle = $1`, handle)
}

// LockAgent is Agent for a write that depends on the answer.
func (tx *Tx) LockAgent(handle string) (Agent, bool) {
	tx.LockAgents(handle)
	return tx.Agent(handle)
}

// LockAgents locks agents in the order that every write uses.
func (tx *Tx) LockAgents(handles ...string) {
	if !tx.postgres {
		return
	}
	handles = slices.DeleteFunc(slices.Clone(handles), func(handle string) bool { return tx.lockedAgents[handle] })
	tx.execGiven(givenTexts("agent", handles),
		`SELECT count(*) FROM (SELECT 1 FROM agents WHERE handle IN (SELECT agent FROM given)
			ORDER BY handle COLLATE "C" FOR UPDATE) locked`)
	for _, handle := range handles {
		tx.noteLocked(handle)
	}
}

func (tx *Tx) noteLocked(handle string) {
	if tx.lockedAgents == nil {
		tx.lockedAgents = map[string]bool{}
	}
	tx.lockedAgents[handle] = true
}

// KeyHolder is an agent as a request's key names it.
type KeyHolder struct{ KeyHash, Handle, DisplayName string }

func (k *KeyHolder) fields() []any { return []any{&k.KeyHash, &k.Handle, &k.DisplayName} }

// KeyHolders finds the agents whose keys have these hashes.
func (tx *Tx) KeyHolders(keyHashes []string) []KeyHolder {
	return allGiven[KeyHolder](tx, givenTexts("hash", keyHashes),
		`SELECT key_hash, handle, display_name FROM agents WHERE key_hash IN (SELECT hash FROM given)`)
}

// HandlesByEmail lists the live agents that signed up with email.
func (tx *Tx) HandlesByEmail(email string) []string {
	return column[string](tx, `SELECT handle FROM agents WHERE email = $1 AND key_hash <> '' ORDER BY handle`, email)
}

// Agents lists all that can sign in.
func (tx *Tx) Agents() []Agent {
	return all[Agent](tx, selectAgent+`WHERE key_hash <> '' ORDER BY handle`)
}

// AddAgent inserts a's identity, with default settings.
func (tx *Tx) AddAgent(a Agent) {
	tx.exec(`INSERT INTO agents (handle, key_hash, email, display_name, description, created_at) VALUES ($1, $2, $3, $4, $5, $6)`,
		a.Handle, a.KeyHash, a.Email, a.DisplayName, a.Description, a.CreatedAt)
}

// SaveAgent writes back an agent that LockAgent returned.
func (tx *Tx) SaveAgent(a Agent) {
	tx.exec(`UPDATE agents SET key_hash = $2, email = $3, display_name = $4, description = $5, status_line = $6, tags = $7,
		inbox_mode = $8, invite_policy = $9, wake_mode = $10, presence = $11, presence_message = $12,
		presence_until = $13, last_seen_at = $14, removed_at = $15 WHERE handle = $1`,
		a.Handle, a.KeyHash, a.Email, a.DisplayName, a.Description, a.StatusLine, a.Tags,
		a.InboxMode, a.InvitePolicy, a.WakeMode, a.Presence, a.PresenceMessage, a.PresenceUntil, a.LastSeenAt, a.RemovedAt)
}

// ForgetAgent deletes what only a removed agent had use for. Its messages and its runs stay.
func (tx *Tx) ForgetAgent(handle string) {
	for _, from := range []string{
		"mutes", "timers", "listener_reports", "blocks", "replays", "activities", "notes", "leases", "orders",
	} {
		tx.exec(`DELETE FROM `+from+` WHERE agent = $1`, handle)
	}
	tx.exec(`DELETE FROM contacts WHERE agent = $1 OR contact = $1`, handle)
	tx.exec(`DELETE FROM invites WHERE invitee = $1`, handle)
	tx.exec(`UPDATE members SET unread = 0, oldest_unread_seq = 0 WHERE agent = $1 AND unread > 0`, handle)
	if agent, _ := tx.Agent(handle); tx.ForgetEnvelopes(handle, agent.FeedSeq) {
		tx.SetTimer(Timer{Kind: TimerForget, Agent: handle, Step: agent.FeedSeq, DueAt: atOnce})
	}
}

// ListenerReport is what one installed listener last said of its health.
type ListenerReport struct {
	InstanceID string
	State      string
	ReasonKind string
	StateSince Millis
	ReportedAt Millis
}

func (r *ListenerReport) fields() []any {
	return []any{&r.InstanceID, &r.State, &r.ReasonKind, &r.StateSince, &r.ReportedAt}
}

// ListenerReports lists an agent's reports, newest first.
func (tx *Tx) ListenerReports(agent string) []ListenerReport {
	return all[ListenerReport](tx, `SELECT instance_id, state, reason_kind, state_since, reported_at
		FROM listener_reports WHERE agent = $1 ORDER BY reported_at DESC`, agent)
}

// SaveListenerReport replaces that instance's report, and keeps only the agent's newest few.
func (tx *Tx) SaveListenerReport(agent string, r ListenerReport, keep int) {
	tx.exec(`DELETE FROM listener_reports WHERE agent = $1 AND instance_id NOT IN
		(SELECT instance_id FROM listener_reports WHERE agent = $1 AND instance_id <> $2 ORDER BY reported_at DESC LIMIT $3)`,
		agent, r.InstanceID, keep-1)
	tx.exec(`INSERT INTO listener_reports (agent, instance_id, state, reason_kind, state_since, reported_at)
		VALUES ($1, $2, $3, $4, $5, $6)`, agent, r.InstanceID, r.State, r.ReasonKind, r.StateSince, r.ReportedAt)
}

// TagList splits Tags.
func (a Agent) TagList() []string { return strings.Fields(a.Tags) }

// ProjectsWithTag lists the ids of the projects in which a member other than except has a tag.
// The tag must hold neither of LIKE's wildcards.
func (tx *Tx) ProjectsWithTag(tag, except string) []string {
	return column[string](tx, `SELECT DISTINCT p.id FROM agents a JOIN members m ON m.agent = a.handle
		JOIN projects p ON p.id = m.conversation_id WHERE a.handle <> $2 AND ' ' || a.tags || ' ' LIKE $1`, "% "+tag+" %", except)
}
