package store

// Order is the owner's word to an agent's listeners.
type Order struct {
	GivenAt Millis
	Action  string
	EndsAt  Millis
	AtOnce  bool
	Run     string
}

func (o *Order) fields() []any { return []any{&o.GivenAt, &o.Action, &o.EndsAt, &o.AtOnce, &o.Run} }

// Orders lists an agent's orders, oldest first.
func (tx *Tx) Orders(agent string) []Order {
	return all[Order](tx, `SELECT given_at, action, ends_at, at_once, run FROM orders WHERE agent = $1 ORDER BY given_at`,
		agent)
}

// AddOrder adds an order for a locked agent.
func (tx *Tx) AddOrder(agent string, o Order) {
	tx.exec(`INSERT INTO orders (agent, given_at, action, ends_at, at_once, run) VALUES ($1, $2, $3, $4, $5, $6)`,
		agent, o.GivenAt, o.Action, o.EndsAt, o.AtOnce, o.Run)
}

// DeleteOrder deletes one order.
func (tx *Tx) DeleteOrder(agent string, givenAt Millis) {
	tx.exec(`DELETE FROM orders WHERE agent = $1 AND given_at = $2`, agent, givenAt)
}

// OrderedPauses lists the agents whose standing order is a pause that has not ended.
func (tx *Tx) OrderedPauses(now Millis) []string {
	return column[string](tx, `SELECT agent FROM orders WHERE action = 'pause' AND (ends_at = 0 OR ends_at > $1)`, now)
}
