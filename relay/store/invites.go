package store

// Invite is a pending invitation to a group.
type Invite struct {
	Group     Conversation
	ID        string
	Invitee   string
	Inviter   string
	CreatedAt Millis
	Dismissed bool
}

const selectInvite = `SELECT ` + conversationColumns + `, i.id, i.invitee, i.inviter, i.created_at, i.dismissed
	FROM invites i JOIN conversations c ON c.id = i.group_id `

func (i *Invite) fields() []any {
	return append(i.Group.fields(), &i.ID, &i.Invitee, &i.Inviter, &i.CreatedAt, &i.Dismissed)
}

// Invite finds one of invitee's invites.
func (tx *Tx) Invite(invitee, id string) (Invite, bool) {
	return one[Invite](tx, selectInvite+`WHERE i.invitee = $1 AND i.id = $2`, invitee, id)
}

// InviteTo finds invitee's invite to a group.
func (tx *Tx) InviteTo(invitee, groupID string) (Invite, bool) {
	return one[Invite](tx, selectInvite+`WHERE i.invitee = $1 AND i.group_id = $2`, invitee, groupID)
}

// Invites lists invitee's invites, newest first.
func (tx *Tx) Invites(invitee string) []Invite {
	return all[Invite](tx, selectInvite+`WHERE i.invitee = $1 ORDER BY i.created_at DESC, i.id`, invitee)
}

// WaitingInvitesAfter pages through invitee's undismissed invites in the order of their groups' ids.
func (tx *Tx) WaitingInvitesAfter(invitee, groupID string, limit int) []Invite {
	return all[Invite](tx, selectInvite+`WHERE i.invitee = $1 AND i.group_id > $2 AND i.dismissed = 0
		ORDER BY i.group_id LIMIT $3`, invitee, groupID, limit)
}

// CountInvites counts the pending invites to a group.
func (tx *Tx) CountInvites(groupID string) int64 {
	return value[int64](tx, `SELECT count(*) FROM invites WHERE group_id = $1`, groupID)
}

// Invitee is what decides whether an agent can be invited.
type Invitee struct {
	Handle       string
	InvitePolicy string
	KnowsInviter bool
	Blocked      bool // by the inviter, or the other way
}

func (i *Invitee) fields() []any {
	return []any{&i.Handle, &i.InvitePolicy, &i.KnowsInviter, &i.Blocked}
}

// Invitees describes those of handles that are live agents, in no order.
func (tx *Tx) Invitees(inviter string, handles []string) []Invitee {
	return allGiven[Invitee](tx, givenTexts("wanted", handles), `SELECT a.handle, a.invite_policy,
		EXISTS (SELECT 1 FROM contacts WHERE agent = a.handle AND contact = $1),
		EXISTS (SELECT 1 FROM blocks WHERE agent = a.handle AND blocked = $1)
			OR EXISTS (SELECT 1 FROM blocks WHERE agent = $1 AND blocked = a.handle)
		FROM given CROSS JOIN agents a WHERE a.handle = given.wanted AND a.removed_at = 0`, inviter)
}

// AddInvites inserts invites.
func (tx *Tx) AddInvites(invites []Invite) {
	const columns = `id, group_id, invitee, inviter, created_at`
	rows := given{columns: columns}
	for _, i := range invites {
		rows.add(i.ID, i.Group.ID, i.Invitee, i.Inviter, i.CreatedAt)
	}
	tx.execGiven(rows, `INSERT INTO invites (`+columns+`) SELECT * FROM given`)
}

// DismissInvite takes an invite off the tray.
func (tx *Tx) DismissInvite(id string) { tx.exec(`UPDATE invites SET dismissed = 1 WHERE id = $1`, id) }

// DeleteInvite removes an answered invite.
func (tx *Tx) DeleteInvite(id string) { tx.exec(`DELETE FROM invites WHERE id = $1`, id) }

// DeleteInvitesTo removes all invites to a group.
func (tx *Tx) DeleteInvitesTo(groupID string) {
	tx.exec(`DELETE FROM invites WHERE group_id = $1`, groupID)
}
