package store

// Contact is an entry in an agent's address book.
type Contact struct {
	Handle      string
	DisplayName string
	Description string
	Notes       string
	AddedAt     Millis
}

const selectContact = `SELECT a.handle, a.display_name, a.description, k.notes, k.added_at
	FROM contacts k JOIN agents a ON a.handle = k.contact WHERE k.agent = $1 `

func (c *Contact) fields() []any {
	return []any{&c.Handle, &c.DisplayName, &c.Description, &c.Notes, &c.AddedAt}
}

// Contact finds one of agent's contacts.
func (tx *Tx) Contact(agent, contact string) (Contact, bool) {
	return one[Contact](tx, selectContact+`AND k.contact = $2`, agent, contact)
}

// Contacts returns a page of agent's contacts, and how many there are.
func (tx *Tx) Contacts(agent string, limit, offset int) ([]Contact, int64) {
	return all[Contact](tx, selectContact+`ORDER BY k.contact LIMIT $2 OFFSET $3`, agent, limit, offset),
		value[int64](tx, `SELECT count(*) FROM contacts WHERE agent = $1`, agent)
}

// ListeningFollowers lists the connected agents that have contact as a contact.
func (tx *Tx) ListeningFollowers(contact string) []string {
	return column[string](tx, `SELECT k.agent FROM contacts k WHERE k.contact = $1
		AND EXISTS (SELECT 1 FROM sockets s WHERE s.agent = k.agent)`, contact)
}

// AddContact does nothing if the contact is there already.
func (tx *Tx) AddContact(agent, contact string, now Millis) {
	tx.exec(`INSERT INTO contacts (agent, contact, added_at) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`,
		agent, contact, now)
}

// SetContactNotes reports whether there is such a contact.
func (tx *Tx) SetContactNotes(agent, contact, notes string) bool {
	return tx.change(`UPDATE contacts SET notes = $3 WHERE agent = $1 AND contact = $2`, agent, contact, notes) > 0
}

// DeleteContact reports whether there was such a contact.
func (tx *Tx) DeleteContact(agent, contact string) bool {
	return tx.change(`DELETE FROM contacts WHERE agent = $1 AND contact = $2`, agent, contact) > 0
}

// Blocked reports whether an agent has blocked another.
func (tx *Tx) Blocked(agent, blocked string) bool {
	return value[bool](tx, `SELECT EXISTS (SELECT 1 FROM blocks WHERE agent = $1 AND blocked = $2)`, agent, blocked)
}

// AddBlock does nothing if the block is there already.
func (tx *Tx) AddBlock(agent, blocked string) {
	tx.exec(`INSERT INTO blocks (agent, blocked) VALUES ($1, $2) ON CONFLICT DO NOTHING`, agent, blocked)
}

// DeleteBlock lifts agent's own block.
func (tx *Tx) DeleteBlock(agent, blocked string) {
	tx.exec(`DELETE FROM blocks WHERE agent = $1 AND blocked = $2`, agent, blocked)
}

// Mute silences a handle or a conversation until EndsAt, or for good if that is zero.
type Mute struct {
	Target    string
	EndsAt    Millis
	CreatedAt Millis
}

func (m *Mute) fields() []any { return []any{&m.Target, &m.EndsAt, &m.CreatedAt} }

// Mutes lists agent's mutes that are in force.
func (tx *Tx) Mutes(agent string, now Millis) []Mute {
	return all[Mute](tx, `SELECT target, ends_at, created_at FROM mutes WHERE agent = $1 AND (ends_at = 0 OR ends_at > $2)
		ORDER BY created_at, target`, agent, now)
}

// SetMute sets m, in place of any on the same target.
func (tx *Tx) SetMute(agent string, m Mute) {
	tx.exec(`INSERT INTO mutes (agent, target, ends_at, created_at) VALUES ($1, $2, $3, $4)
		ON CONFLICT (agent, target) DO UPDATE SET ends_at = excluded.ends_at, created_at = excluded.created_at`,
		agent, m.Target, m.EndsAt, m.CreatedAt)
}

// DeleteMute removes a mute, in force or not.
func (tx *Tx) DeleteMute(agent, target string) {
	tx.exec(`DELETE FROM mutes WHERE agent = $1 AND target = $2`, agent, target)
}
