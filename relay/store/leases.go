package store

// Lease says which listener or open session answers an agent's mail.
type Lease struct {
	Holder  string
	Kind    string
	Machine string
	Terms   string // JSON, or empty

	Challenges   int64 // that the holder has left unanswered
	ChallengedAt Millis

	// Heir is an open session that has asked for the lease.
	Heir        string
	HeirMachine string
	HeirAskedAt Millis
}

const leaseColumns = `holder, kind, machine, terms, challenges, challenged_at, heir, heir_machine, heir_asked_at`

func (l *Lease) fields() []any {
	return []any{
		&l.Holder, &l.Kind, &l.Machine, &l.Terms, &l.Challenges, &l.ChallengedAt, &l.Heir, &l.HeirMachine, &l.HeirAskedAt,
	}
}

// Lease returns an agent's lease, which is zero if nobody has it.
func (tx *Tx) Lease(agent string) Lease {
	lease, _ := one[Lease](tx, `SELECT `+leaseColumns+` FROM leases WHERE agent = $1`, agent)
	return lease
}

// LeasesByAgent returns every lease.
func (tx *Tx) LeasesByAgent() map[string]Lease {
	return oneByKey[Lease](tx, `SELECT agent, `+leaseColumns+` FROM leases`)
}

// SaveLease replaces the lease of a locked agent.
func (tx *Tx) SaveLease(agent string, l Lease) {
	tx.exec(`INSERT INTO leases (agent, `+leaseColumns+`) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
		ON CONFLICT (agent) DO UPDATE SET holder = $2, kind = $3, machine = $4, terms = $5,
		challenges = $6, challenged_at = $7, heir = $8, heir_machine = $9, heir_asked_at = $10`,
		agent, l.Holder, l.Kind, l.Machine, l.Terms, l.Challenges, l.ChallengedAt, l.Heir, l.HeirMachine, l.HeirAskedAt)
}
