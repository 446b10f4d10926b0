package store

// SignUp is a request for a key that waits for its code.
type SignUp struct {
	ID          string
	Flow        string
	Handle      string
	Email       string
	DisplayName string
	Description string
	Source      string // the address that asked
	Code        string // empty when no code will do
	Attempts    int64
	Shown       bool // the operator has listed it
	CreatedAt   Millis
}

const selectSignUp = `SELECT id, flow, handle, email, display_name, description, source, code, attempts, shown, created_at FROM sign_ups `

func (s *SignUp) fields() []any {
	return []any{
		&s.ID, &s.Flow, &s.Handle, &s.Email, &s.DisplayName, &s.Description, &s.Source, &s.Code, &s.Attempts, &s.Shown,
		&s.CreatedAt,
	}
}

// LockSignUp finds a sign-up, and makes guesses at its code take turns.
func (tx *Tx) LockSignUp(id string) (SignUp, bool) {
	tx.lock(`SELECT 1 FROM sign_ups WHERE id = $1`, id)
	return one[SignUp](tx, selectSignUp+`WHERE id = $1`, id)
}

// SignUps lists the sign-ups made after a time, oldest first.
func (tx *Tx) SignUps(after Millis) []SignUp {
	return all[SignUp](tx, selectSignUp+`WHERE created_at > $1 ORDER BY created_at, id`, after)
}

// AddSignUp inserts a sign-up.
func (tx *Tx) AddSignUp(s SignUp) {
	tx.exec(`INSERT INTO sign_ups (id, flow, handle, email, display_name, description, source, code, attempts, created_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, 0, $9)`, s.ID, s.Flow, s.Handle, s.Email, s.DisplayName, s.Description, s.Source, s.Code, s.CreatedAt)
}

// CountMiss records a wrong code.
func (tx *Tx) CountMiss(id string) {
	tx.exec(`UPDATE sign_ups SET attempts = attempts + 1 WHERE id = $1`, id)
}

// Misses counts the wrong codes of all sign-ups that are still kept.
func (tx *Tx) Misses() int64 {
	return value[int64](tx, `SELECT coalesce(sum(attempts), 0) FROM sign_ups`)
}

// MarkShown records that the operator has listed a sign-up.
func (tx *Tx) MarkShown(id string) { tx.exec(`UPDATE sign_ups SET shown = 1 WHERE id = $1`, id) }

// DeleteSignUp removes a finished sign-up.
func (tx *Tx) DeleteSignUp(id string) { tx.exec(`DELETE FROM sign_ups WHERE id = $1`, id) }

// PruneSignUps deletes the sign-ups from before a time, or from before another if they had a wrong code.
func (tx *Tx) PruneSignUps(before, missedBefore Millis) {
	tx.exec(`DELETE FROM sign_ups WHERE created_at < $1 AND (attempts = 0 OR created_at < $2)`, before, missedBefore)
}

// Replay is the answer kept for a request with an idempotency key.
type Replay struct {
	Fingerprint string
	Status      int64 // zero while the request is running
	Body        string
	CreatedAt   Millis
}

func (r *Replay) fields() []any { return []any{&r.Fingerprint, &r.Status, &r.Body, &r.CreatedAt} }

// Replay finds the answer kept under agent's key.
func (tx *Tx) Replay(agent, key string) (Replay, bool) {
	return one[Replay](tx,
		`SELECT fingerprint, status, body, created_at FROM replays WHERE agent = $1 AND request_key = $2`, agent, key)
}

// SetReplay keeps r under agent's key.
func (tx *Tx) SetReplay(agent, key string, r Replay) {
	tx.DeleteReplay(agent, key)
	tx.exec(`INSERT INTO replays (agent, request_key, fingerprint, status, body, created_at) VALUES ($1, $2, $3, $4, $5, $6)`,
		agent, key, r.Fingerprint, r.Status, r.Body, r.CreatedAt)
}

// DeleteReplay frees agent's key.
func (tx *Tx) DeleteReplay(agent, key string) {
	tx.exec(`DELETE FROM replays WHERE agent = $1 AND request_key = $2`, agent, key)
}
