package store

// Trigger is written only under the lock that LockConversation takes for its handle.
type Trigger struct {
	Name string
	Spec string // JSON
	Zone string // of whoever added it
	// Secret is kept as it is, since a signature cannot be checked against a hash. A schedule has none.
	Secret      string
	ScheduledAt Millis // when its schedule was last set
	InputDigest string // of what a script last fired
	LastTicket  int64
	CreatedAt   Millis
}

const triggerColumns = `name, spec, zone, secret, scheduled_at, input_digest, last_ticket, created_at`

func (t *Trigger) fields() []any {
	return []any{&t.Name, &t.Spec, &t.Zone, &t.Secret, &t.ScheduledAt, &t.InputDigest, &t.LastTicket, &t.CreatedAt}
}

// Trigger finds a trigger.
func (tx *Tx) Trigger(name string) (Trigger, bool) {
	return one[Trigger](tx, `SELECT `+triggerColumns+` FROM triggers WHERE name = $1`, name)
}

// Triggers lists them all, in no order.
func (tx *Tx) Triggers() []Trigger {
	return all[Trigger](tx, `SELECT `+triggerColumns+` FROM triggers`)
}

// CountTriggers counts them.
func (tx *Tx) CountTriggers() int64 { return value[int64](tx, `SELECT count(*) FROM triggers`) }

// SaveTrigger adds or replaces a trigger.
func (tx *Tx) SaveTrigger(t Trigger) {
	tx.exec(`INSERT INTO triggers (`+triggerColumns+`) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
		ON CONFLICT (name) DO UPDATE SET spec = excluded.spec, zone = excluded.zone, secret = excluded.secret,
		scheduled_at = excluded.scheduled_at, input_digest = excluded.input_digest, last_ticket = excluded.last_ticket`,
		t.Name, t.Spec, t.Zone, t.Secret, t.ScheduledAt, t.InputDigest, t.LastTicket, t.CreatedAt)
}

// DeleteTrigger deletes a trigger and the record of its deliveries.
func (tx *Tx) DeleteTrigger(name string) {
	tx.exec(`DELETE FROM triggers WHERE name = $1`, name)
	tx.exec(`DELETE FROM trigger_deliveries WHERE name = $1`, name)
}

// TriggerDelivery is what came of setting a trigger off.
type TriggerDelivery struct {
	Seq       int64
	CreatedAt Millis
	Result    string
	Count     int64
	Event     string
	Detail    string
}

const triggerDeliveryColumns = `seq, created_at, result, repeats, event, detail`

func (d *TriggerDelivery) fields() []any {
	return []any{&d.Seq, &d.CreatedAt, &d.Result, &d.Count, &d.Event, &d.Detail}
}

// TriggerDeliveries lists a trigger's deliveries, latest first.
func (tx *Tx) TriggerDeliveries(name string, limit int) []TriggerDelivery {
	return all[TriggerDelivery](tx, `SELECT `+triggerDeliveryColumns+` FROM trigger_deliveries
		WHERE name = $1 ORDER BY seq DESC LIMIT $2`, name, limit)
}

// LastTriggerDeliveries lists the last delivery of each trigger, by name.
func (tx *Tx) LastTriggerDeliveries() map[string][]TriggerDelivery {
	return byKey[TriggerDelivery](tx, `SELECT name, `+triggerDeliveryColumns+` FROM trigger_deliveries
		WHERE (name, seq) IN (SELECT name, max(seq) FROM trigger_deliveries GROUP BY name)`)
}

// SaveTriggerDelivery adds a trigger's latest delivery or counts it again, and keeps only its latest few.
func (tx *Tx) SaveTriggerDelivery(name string, d TriggerDelivery, keep int64) {
	tx.exec(`INSERT INTO trigger_deliveries (name, `+triggerDeliveryColumns+`) VALUES ($1, $2, $3, $4, $5, $6, $7)
		ON CONFLICT (name, seq) DO UPDATE SET created_at = excluded.created_at, repeats = excluded.repeats`,
		name, d.Seq, d.CreatedAt, d.Result, d.Count, d.Event, d.Detail)
	tx.exec(`DELETE FROM trigger_deliveries WHERE name = $1 AND seq <= $2`, name, d.Seq-keep)
}

// HasReceipt reports whether a delivery has been passed on before.
func (tx *Tx) HasReceipt(mark string) bool {
	return value[bool](tx, `SELECT EXISTS (SELECT 1 FROM trigger_receipts WHERE mark = $1)`, mark)
}

// AddReceipt notes that a delivery has been passed on.
func (tx *Tx) AddReceipt(mark string, now Millis) {
	tx.exec(`INSERT INTO trigger_receipts (mark, created_at) VALUES ($1, $2)`, mark, now)
}

// PruneReceipts deletes up to limit receipts from before a time, and returns how many.
func (tx *Tx) PruneReceipts(before Millis, limit int) int64 {
	return tx.prune("trigger_receipts", "mark", "created_at", before, limit)
}
