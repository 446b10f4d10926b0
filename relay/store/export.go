package store

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	exportFormat = "agentchat-relay-export"
	exportPage   = 250
)

var (
	// ErrNotEmpty means that an import would have mixed with existing data.
	ErrNotEmpty = errors.New("this relay already has agents")
	// ErrBadExport means that a file is not a whole export.
	ErrBadExport = errors.New("not a complete relay export")
)

type table struct {
	name string
	key  []string
}

// exportedTables lists every table that outlives a restart of all nodes, with
// its primary key. A test fails when a new table is neither here nor transient.
func exportedTables() []table {
	return []table{
		{"agents", []string{"handle"}},
		{"conversations", []string{"id"}},
		{"members", []string{"conversation_id", "agent"}},
		{"messages", []string{"conversation_id", "seq"}},
		{"envelopes", []string{"agent", "feed_seq"}},
		{"hidden_messages", []string{"conversation_id", "seq", "agent"}},
		{"invites", []string{"id"}},
		{"contacts", []string{"agent", "contact"}},
		{"blocks", []string{"agent", "blocked"}},
		{"mutes", []string{"agent", "target"}},
		{"notes", []string{"agent", "conversation_id", "topic", "origin"}},
		{"timers", []string{"kind", "agent", "subject"}},
		{"listener_reports", []string{"agent", "instance_id"}},
		{"runs", []string{"agent", "id"}},
		{"spend", []string{"started_at", "agent", "scope"}},
		{"orders", []string{"agent", "given_at"}},
		{"chains", []string{"id"}},
		{"chain_runs", []string{"agent", "run", "chain"}},
		{"chain_messages", []string{"conversation_id", "seq"}},
		{"projects", []string{"id"}},
		{"project_events", []string{"project", "seq"}},
		{"locks", []string{"id"}},
		{"lock_marks", []string{"mark", "lock_id"}},
		{"entries", []string{"project", "namespace", "name"}},
		{"tickets", []string{"project", "number"}},
		{"ticket_revisions", []string{"project", "number", "revision"}},
		{"ticket_edges", []string{"project", "number", "dependency"}},
		{"duties", []string{"thread"}},
		{"approvals", []string{"project", "number"}},
		{"edits", []string{"mark", "agent", "session"}},
		{"triggers", []string{"name"}},
		{"trigger_deliveries", []string{"name", "seq"}},
		{"trigger_receipts", []string{"mark"}},
	}
}

// An export is JSON lines: a header, then for each table its columns and its
// rows, then a trailer that proves the file was not cut short.
type exportLine struct {
	Format  string   `json:"format,omitempty"`
	Schema  int64    `json:"schema,omitempty"`
	Table   string   `json:"table,omitempty"`
	Columns []string `json:"columns,omitempty"`
	Row     []any    `json:"row,omitempty"`
	Total   *int64   `json:"total_rows,omitempty"`
}

// Export writes one snapshot of all lasting data. The same data gives the same bytes.
func (db *DB) Export(ctx context.Context, w io.Writer) error {
	buffered := bufio.NewWriter(w)
	out := json.NewEncoder(buffered)
	out.SetEscapeHTML(false)
	// It keeps its connection for as long as its reader takes, so it must not count as its caller's only one.
	return db.Read(As(ctx, "(export)"), func(tx *Tx) error {
		tx.allowPauses()
		err := out.Encode(exportLine{Format: exportFormat, Schema: tx.schemaVersion()})
		var total int64
		for _, t := range exportedTables() {
			columns := tx.columnsOf(t.name)
			err = errors.Join(err, out.Encode(exportLine{Table: t.name, Columns: columns}))
			for rows := tx.page(t, columns, nil); err == nil && len(rows) > 0; rows = tx.page(t, columns, rows[len(rows)-1]) {
				for i := 0; err == nil && i < len(rows); i++ {
					err = out.Encode(exportLine{Row: rows[i]})
				}
				total += int64(len(rows))
			}
			if err != nil || tx.err != nil {
				return err
			}
		}
		return errors.Join(out.Encode(exportLine{Total: &total}), buffered.Flush())
	})
}

// allowPauses lets a transaction wait for the other end of a pipe for as long as that takes.
func (tx *Tx) allowPauses() {
	if tx.postgres {
		value[string](tx, `SELECT set_config('idle_in_transaction_session_timeout', '0', true)`)
	}
}

func (tx *Tx) columnsOf(table string) []string {
	if tx.postgres {
		return column[string](tx, `SELECT CAST(attname AS TEXT) FROM pg_attribute
			WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum`, table)
	}
	return column[string](tx, `SELECT name FROM pragma_table_info($1) ORDER BY cid`, table)
}

// page returns the rows that follow last in key order, or the first rows.
func (tx *Tx) page(t table, columns []string, last []any) (page [][]any) {
	key := strings.Join(t.key, ", ")
	var where string
	var args []any
	if last != nil {
		where = fmt.Sprintf("WHERE (%s) > (%s)", key, placeholders(len(t.key)))
		for _, name := range t.key {
			args = append(args, last[slices.Index(columns, name)])
		}
	}
	tx.each(func(r row) error {
		values, targets := make([]any, len(columns)), make([]any, len(columns))
		for i := range values {
			targets[i] = &values[i]
		}
		page = append(page, values)
		return r.Scan(targets...)
	}, fmt.Sprintf("SELECT * FROM %s %s ORDER BY %s LIMIT %d", t.name, where, key, exportPage), args...)
	return page
}

func placeholders(n int) string {
	marks := make([]string, n)
	for i := range marks {
		marks[i] = fmt.Sprintf("$%d", i+1)
	}
	return strings.Join(marks, ", ")
}

// Import loads an export into a database with no agents: all of it, or nothing.
func (db *DB) Import(ctx context.Context, r io.Reader) error {
	in := json.NewDecoder(r)
	in.UseNumber()
	started := false
	return db.Write(ctx, func(tx *Tx) error {
		if started { // a conflict, and the input cannot be read twice
			return fmt.Errorf("%w: it holds a row twice, or the relay was used meanwhile", ErrBadExport)
		}
		started = true
		tx.allowPauses()
		var header exportLine
		if in.Decode(&header) != nil || header.Format != exportFormat {
			return fmt.Errorf("%w: its first line is not an export's header", ErrBadExport)
		}
		if known := tx.schemaVersion(); header.Schema > known {
			return fmt.Errorf("the export was %w (schema %d; this one knows %d)", ErrNewer, header.Schema, known)
		}
		if value[int64](tx, `SELECT count(*) FROM agents`) > 1 {
			return ErrNotEmpty
		}
		tx.exec(`DELETE FROM agents`) // the export has its own @relay
		return tx.importRows(in)
	})
}

func (tx *Tx) importRows(in *json.Decoder) error {
	var insert string
	var width int
	var total int64
	for number := 2; tx.err == nil; number++ {
		var line exportLine
		if in.Decode(&line) != nil {
			return fmt.Errorf("%w: line %d is missing or damaged", ErrBadExport, number)
		}
		switch {
		case line.Total != nil && *line.Total == total && !in.More():
			return nil
		case line.Table != "" && tx.hasColumns(line.Table, line.Columns):
			width = len(line.Columns)
			insert = fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)", line.Table, strings.Join(line.Columns, ", "),
				placeholders(width))
		case width > 0 && len(line.Row) == width && decodeNumbers(line.Row):
			tx.exec(insert, line.Row...)
			total++
		default:
			return fmt.Errorf("%w: line %d does not fit the lines before it", ErrBadExport, number)
		}
	}
	return nil
}

// hasColumns vets names from a file before they become part of a statement.
func (tx *Tx) hasColumns(name string, columns []string) bool {
	if !slices.ContainsFunc(exportedTables(), func(t table) bool { return t.name == name }) {
		return false
	}
	known := tx.columnsOf(name)
	return !slices.ContainsFunc(columns, func(c string) bool { return !slices.Contains(known, c) })
}

// decodeNumbers reports whether row holds only text and whole numbers.
func decodeNumbers(row []any) bool {
	for i, cell := range row {
		switch v := cell.(type) {
		case string:
		case json.Number:
			n, err := v.Int64()
			if err != nil {
				return false
			}
			row[i] = n
		default:
			return false
		}
	}
	return true
}
