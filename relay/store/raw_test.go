package store

// Exec lets tests run SQL of their own.
func (tx *Tx) Exec(query string) { tx.exec(query) }

// Strings lets tests read one column.
func (tx *Tx) Strings(query string) []string { return column[string](tx, query) }
