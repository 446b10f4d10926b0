package store

// AddPass records the hash of a secret that opens the dashboard.
func (tx *Tx) AddPass(hash string, expiresAt Millis) {
	tx.exec(`INSERT INTO passes (hash, expires_at) VALUES ($1, $2)`, hash, expiresAt)
}

// HasPass reports whether a pass is good.
func (tx *Tx) HasPass(hash string, now Millis) bool {
	return value[bool](tx, `SELECT EXISTS (SELECT 1 FROM passes WHERE hash = $1 AND expires_at > $2)`, hash, now)
}

// TakePass deletes a good pass. Of all who try, it reports true to one.
func (tx *Tx) TakePass(hash string, now Millis) bool {
	return tx.change(`DELETE FROM passes WHERE hash = $1 AND expires_at > $2`, hash, now) > 0
}

// PrunePasses deletes the passes that expire by a time.
func (tx *Tx) PrunePasses(by Millis) { tx.exec(`DELETE FROM passes WHERE expires_at <= $1`, by) }
