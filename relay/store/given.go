package store

import (
	"encoding/json"
	"fmt"
	"strings"
)

// given is rows that a statement reads as a table of that name, so that it costs one statement however many they are.
// A value is a string, an int64 or a bool.
type given struct {
	columns string // their names, with commas
	rows    [][]any
}

func (g *given) add(values ...any) { g.rows = append(g.rows, values) }

// givenTexts is a table of one column.
func givenTexts(column string, texts []string) given {
	g := given{columns: column}
	for _, text := range texts {
		g.add(text)
	}
	return g
}

// with puts the table's definition before query, and its rows after args. There must be a row.
func (tx *Tx) with(g given, query string, args ...any) (string, []any) {
	for _, values := range g.rows {
		tx.convert(values)
	}
	parts := make([]string, len(g.rows[0]))
	var source string
	switch {
	case len(g.rows) == 1:
		for i, value := range g.rows[0] {
			args = append(args, value)
			parts[i] = fmt.Sprintf("CAST($%d AS %s)", len(args), typeOf(value))
		}
		source = strings.Join(parts, ", ")
	case tx.postgres:
		for i, value := range g.rows[0] {
			args = append(args, g.array(i))
			parts[i] = fmt.Sprintf("CAST($%d AS %s[])", len(args), typeOf(value))
		}
		source = "* FROM unnest(" + strings.Join(parts, ", ") + ")"
	default:
		encoded, err := json.Marshal(g.rows)
		tx.check(err)
		args = append(args, string(encoded))
		for i := range parts {
			parts[i] = fmt.Sprintf("value ->> %d", i)
		}
		source = fmt.Sprintf("%s FROM jsonb_each($%d)", strings.Join(parts, ", "), len(args))
	}
	return "WITH given (" + g.columns + ") AS (SELECT " + source + ") " + query, args
}

func typeOf(value any) string {
	if _, text := value.(string); text {
		return "TEXT"
	}
	return "BIGINT"
}

func (g given) array(column int) any {
	if _, text := g.rows[0][column].(string); text {
		return arrayOf[string](g.rows, column)
	}
	return arrayOf[int64](g.rows, column)
}

func arrayOf[T any](rows [][]any, column int) []T {
	values := make([]T, len(rows))
	for i, row := range rows {
		values[i] = row[column].(T)
	}
	return values
}

// execGiven is exec for a statement that reads g. With no rows it does nothing.
func (tx *Tx) execGiven(g given, query string, args ...any) {
	if len(g.rows) > 0 {
		query, args = tx.with(g, query, args...)
		tx.exec(query, args...)
	}
}

// allGiven is all for a query that reads g.
func allGiven[T any, P record[T]](tx *Tx, g given, query string, args ...any) []T {
	if len(g.rows) == 0 {
		return nil
	}
	query, args = tx.with(g, query, args...)
	return all[T, P](tx, query, args...)
}
