package store

// Conversation is a direct thread or a group.
type Conversation struct {
	ID            string
	Type          string
	Name          string
	Description   string
	MentionsOnly  bool // what a new member starts with
	CreatedBy     string
	CreatedAt     Millis
	MemberCount   int64
	LastSeq       int64
	LastMessageAt Millis
	DeletedAt     Millis
}

const conversationColumns = `c.id, c.type, c.name, c.description, c.mentions_only, c.created_by, c.created_at,
	c.member_count, c.last_seq, c.last_message_at, c.deleted_at`

func (c *Conversation) fields() []any {
	return []any{&c.ID, &c.Type, &c.Name, &c.Description, &c.MentionsOnly, &c.CreatedBy, &c.CreatedAt,
		&c.MemberCount, &c.LastSeq, &c.LastMessageAt, &c.DeletedAt}
}

// Conversation finds a conversation.
func (tx *Tx) Conversation(id string) (Conversation, bool) {
	return one[Conversation](tx, `SELECT `+conversationColumns+` FROM conversations c WHERE c.id = $1`, id)
}

// Membership is a conversation as one member stands in it.
type Membership struct {
	Conversation Conversation

	Agent        string
	Peer         string // the other side of a direct conversation
	Role         string
	MentionsOnly bool
	JoinedSeq    int64
	HiddenSeq    int64
	LastSentSeq  int64
	LastSentAt   Millis

	Unread          int64
	OldestUnreadSeq int64
	OldestUnreadAt  Millis
	NewestUnreadSeq int64
	PreviewSeq      int64 // the newest unread message that is not a notice
	PreviewAt       Millis
	MentionAt       Millis // of the newest unread mention
	Importance      int64  // the highest among unread messages

	DeferStep        int64
	RemindedAt       Millis
	Decision         string
	DecisionCategory string
	DecidedAt        Millis
}

const selectMembership = `SELECT ` + conversationColumns + `, m.agent, m.peer, m.role, m.mentions_only, m.joined_seq,
	m.hidden_seq, m.last_sent_seq, m.last_sent_at, m.unread, m.oldest_unread_seq, m.oldest_unread_at, m.newest_unread_seq,
	m.preview_seq, m.preview_at, m.mention_at, m.importance, m.defer_step, m.reminded_at, m.decision,
	m.decision_category, m.decided_at FROM members m JOIN conversations c ON c.id = m.conversation_id `

func (s *Membership) fields() []any {
	return append(s.Conversation.fields(), &s.Agent, &s.Peer, &s.Role, &s.MentionsOnly, &s.JoinedSeq,
		&s.HiddenSeq, &s.LastSentSeq, &s.LastSentAt, &s.Unread, &s.OldestUnreadSeq, &s.OldestUnreadAt, &s.NewestUnreadSeq,
		&s.PreviewSeq, &s.PreviewAt, &s.MentionAt, &s.Importance, &s.DeferStep, &s.RemindedAt, &s.Decision,
		&s.DecisionCategory, &s.DecidedAt)
}

// Membership finds agent's place in a conversation.
func (tx *Tx) Membership(conversationID, agent string) (Membership, bool) {
	return one[Membership](tx, selectMembership+`WHERE m.conversation_id = $1 AND m.agent = $2`, conversationID, agent)
}

// LockConversation makes writes to a conversation, its members and its messages take turns.
// It locks the id and not the row, which another write may be about to commit.
func (tx *Tx) LockConversation(id string) {
	switch id = lockOf(id); {
	case id == "" || tx.err != nil:
	case !tx.turn.try(id):
		tx.err = errNotItsTurn
	case tx.postgres:
		tx.exec(`SELECT pg_advisory_xact_lock(hashtextextended($1, 0))`, id)
	}
}

// LockConversations is LockConversation for several that are no threads, in their order.
func (tx *Tx) LockConversations(ids ...string) {
	if len(ids) > 0 {
		tx.LockConversation(ids[0]) // a write has only one turn
	}
	if len(ids) > 1 && tx.postgres {
		tx.execGiven(givenTexts("id", ids[1:]), `SELECT pg_advisory_xact_lock(hashtextextended(id, 0)) FROM given`)
	}
}

// MembersAmong lists those of agents that have a membership in a conversation.
func (tx *Tx) MembersAmong(conversationID string, agents []string) []string {
	if len(agents) == 0 {
		return nil
	}
	query, args := tx.with(givenTexts("handle", agents), `SELECT handle FROM given
		WHERE EXISTS (SELECT 1 FROM members WHERE conversation_id = $1 AND agent = given.handle)`, conversationID)
	return column[string](tx, query, args...)
}

// LockMembership is Membership after LockConversation.
func (tx *Tx) LockMembership(conversationID, agent string) (Membership, bool) {
	tx.LockConversation(conversationID)
	return tx.Membership(conversationID, agent)
}

// UnreadMemberships lists the conversations where agent has unread messages.
func (tx *Tx) UnreadMemberships(agent string) []Membership {
	return all[Membership](tx, selectMembership+`WHERE m.agent = $1 AND m.unread > 0`, agent)
}

// UnreadMembershipsAfter pages through UnreadMemberships in the order of the conversations' ids.
func (tx *Tx) UnreadMembershipsAfter(agent, conversationID string, limit int) []Membership {
	return all[Membership](tx, selectMembership+`WHERE m.agent = $1 AND m.unread > 0 AND m.conversation_id > $2
		ORDER BY m.conversation_id LIMIT $3`, agent, conversationID, limit)
}

// ListedMemberships pages through the conversations that agent has not hidden, latest first.
func (tx *Tx) ListedMemberships(agent string, limit, offset int) []Membership {
	return all[Membership](tx, selectMembership+`WHERE m.agent = $1 AND (m.hidden_seq = 0 OR c.last_seq >= m.hidden_seq)
		AND (c.deleted_at = 0 OR m.unread > 0) ORDER BY c.last_message_at DESC, c.id LIMIT $2 OFFSET $3`, agent, limit, offset)
}

// GroupsOf lists the ids of agent's groups, which tickets' threads are not.
func (tx *Tx) GroupsOf(agent string) []string {
	return column[string](tx, `SELECT conversation_id FROM members WHERE agent = $1 AND peer = ''
		AND substr(conversation_id, 1, 4) <> 'thr_' ORDER BY conversation_id`, agent)
}

// SaveMembership writes back a member's role, choices and verdict. HiddenSeq is the
// first message that will show the conversation again.
func (tx *Tx) SaveMembership(s Membership) {
	tx.exec(`UPDATE members SET role = $3, mentions_only = $4, hidden_seq = $5, defer_step = $6, reminded_at = $7,
		decision = $8, decision_category = $9, decided_at = $10 WHERE conversation_id = $1 AND agent = $2`,
		s.Conversation.ID, s.Agent, s.Role, s.MentionsOnly, s.HiddenSeq, s.DeferStep, s.RemindedAt,
		s.Decision, s.DecisionCategory, s.DecidedAt)
}

// AddConversation inserts a conversation with no members.
func (tx *Tx) AddConversation(c Conversation) {
	tx.exec(`INSERT INTO conversations (id, type, name, description, mentions_only, created_by, created_at, last_message_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $7)`, c.ID, c.Type, c.Name, c.Description, c.MentionsOnly, c.CreatedBy, c.CreatedAt)
}

// AddDirects opens direct conversations between an agent and each of its peers, given by the conversations' ids.
func (tx *Tx) AddDirects(from string, peers map[string]string, now Millis) {
	conversations, memberships := given{columns: "id"}, given{columns: "id, agent, peer"}
	for id, peer := range peers {
		conversations.add(id)
		memberships.add(id, from, peer)
		memberships.add(id, peer, from)
	}
	tx.execGiven(conversations, `INSERT INTO conversations
		(id, type, name, description, mentions_only, created_by, created_at, last_message_at, member_count)
		SELECT id, 'direct', '', '', 0, CAST($1 AS TEXT), CAST($2 AS BIGINT), CAST($2 AS BIGINT), 2 FROM given`, from, now)
	tx.execGiven(memberships, `INSERT INTO members (conversation_id, agent, peer, role, joined_at, mentions_only, joined_seq)
		SELECT id, agent, peer, 'member', CAST($1 AS BIGINT), 0, 0 FROM given`, now)
}

// SaveConversation writes back a group's details.
func (tx *Tx) SaveConversation(c Conversation) {
	tx.exec(`UPDATE conversations SET name = $2, description = $3, mentions_only = $4, created_by = $5, deleted_at = $6 WHERE id = $1`,
		c.ID, c.Name, c.Description, c.MentionsOnly, c.CreatedBy, c.DeletedAt)
}

// AddMember adds agent after the conversation's last message.
func (tx *Tx) AddMember(conversationID, agent, peer, role string, now Millis) {
	tx.exec(`INSERT INTO members (conversation_id, agent, peer, role, joined_at, mentions_only, joined_seq)
		SELECT id, $2, $3, $4, CAST($5 AS BIGINT), mentions_only, last_seq FROM conversations WHERE id = $1`,
		conversationID, agent, peer, role, now)
	tx.exec(`UPDATE conversations SET member_count = member_count + 1 WHERE id = $1`, conversationID)
}

// RemoveMember takes agent out of a conversation, and it out of agent's tray.
func (tx *Tx) RemoveMember(conversationID, agent string) {
	tx.exec(`DELETE FROM members WHERE conversation_id = $1 AND agent = $2`, conversationID, agent)
	if next := tx.Settle(conversationID, agent, 0, 0); next != 0 { // with no membership, nothing gets a time
		tx.settleLater(conversationID, agent, next)
	}
	tx.DeleteMute(agent, conversationID)
	tx.exec(`UPDATE conversations SET member_count = member_count - 1 WHERE id = $1`, conversationID)
}

// Member is one line of a conversation's roster.
type Member struct {
	Handle      string
	DisplayName string
	Role        string
	JoinedAt    Millis
}

func (m *Member) fields() []any { return []any{&m.Handle, &m.DisplayName, &m.Role, &m.JoinedAt} }

// Members lists a conversation's members, earliest first.
func (tx *Tx) Members(conversationID string) []Member {
	return all[Member](tx, `SELECT a.handle, a.display_name, m.role, m.joined_at FROM members m JOIN agents a ON a.handle = m.agent
		WHERE m.conversation_id = $1 ORDER BY m.joined_seq, m.joined_at, a.handle`, conversationID)
}

// Recipient is what a send needs to know of another member.
type Recipient struct {
	Handle       string
	InboxMode    string
	Removed      bool
	HasWritten   bool
	MentionsOnly bool
	Muted        bool // the conversation, or this sender
	Blocked      bool // by the sender or the other way, in a direct conversation
	Listening    bool
	Present      bool // said lately that it is online or busy
	JoinedSeq    int64
	Terms        string // of its lease
	Tags         string // separated by spaces
}

func (r *Recipient) fields() []any {
	return []any{&r.Handle, &r.InboxMode, &r.Removed, &r.HasWritten, &r.MentionsOnly, &r.Muted, &r.Blocked, &r.Listening, &r.Present,
		&r.JoinedSeq, &r.Terms, &r.Tags}
}

// recipientColumns describes member m, who is agent a, to a sender. The arguments are SQL.
func recipientColumns(conversation, sender, now string) string {
	muted := func(target string) string {
		return `EXISTS (SELECT 1 FROM mutes u WHERE u.agent = m.agent AND u.target = ` + target +
			` AND (u.ends_at = 0 OR u.ends_at > ` + now + `))`
	}
	return `m.agent, a.inbox_mode, a.removed_at > 0, m.last_sent_seq > 0, m.mentions_only,
		` + muted(conversation) + ` OR ` + muted(sender) + `,
		m.peer <> '' AND (EXISTS (SELECT 1 FROM blocks b WHERE b.agent = m.agent AND b.blocked = m.peer)
			OR EXISTS (SELECT 1 FROM blocks b WHERE b.agent = m.peer AND b.blocked = m.agent)),
		EXISTS (SELECT 1 FROM sockets s WHERE s.agent = m.agent),
		a.presence_until > ` + now + ` AND a.presence <> 'offline',
		m.joined_seq, coalesce((SELECT terms FROM leases l WHERE l.agent = m.agent), ''), a.tags`
}

// Recipients lists the members other than sender, in no order.
func (tx *Tx) Recipients(conversationID, sender string, now Millis) []Recipient {
	return all[Recipient](tx, `SELECT `+recipientColumns("$1", "$2", "$3")+`
		FROM members m JOIN agents a ON a.handle = m.agent WHERE m.conversation_id = $1 AND m.agent <> $2`, conversationID, sender, now)
}
