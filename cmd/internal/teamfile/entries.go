package teamfile

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// Error is a fault on one line of a team file.
type Error struct {
	Path    string
	Line    int
	Problem string
}

func (e *Error) Error() string { return fmt.Sprintf("%s, line %d: %s", e.Path, e.Line, e.Problem) }

// entry is a key with its value, or a table. Decoding into structs would lose its line.
type entry struct {
	key  string // as it was written
	line int
	kind unstable.Kind
	// values has one text for a plain value, and one for each item of a list.
	values  []string
	entries []*entry // of a table
}

func (e *entry) errorf(format string, args ...any) error {
	return &Error{Line: e.line, Problem: fmt.Sprintf(format, args...)}
}

// name is the key as a flag spells it.
func (e *entry) name() string { return strings.ReplaceAll(strings.ToLower(e.key), "_", "-") }

func (e *entry) isTable() bool { return e.kind == unstable.Table }

// find returns the table's entry with a name, or nil.
func (e *entry) find(name string) *entry {
	if i := slices.IndexFunc(e.entries, func(inner *entry) bool { return inner.name() == name }); i >= 0 {
		return e.entries[i]
	}
	return nil
}

// maxEntries bounds a table, far above the agents that a project can have.
const maxEntries = 1000

// parseEntries returns a TOML document as its outermost table.
func parseEntries(text string) (*entry, error) {
	document := []byte(text)
	// The parser below leaves out the rules that span lines, such as that no key comes twice.
	if err := toml.Unmarshal(document, new(any)); err != nil {
		line := 1
		if placed, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ = placed.Position()
		}
		return nil, &Error{Line: line, Problem: "not valid TOML: " + strings.TrimPrefix(err.Error(), "toml: ")}
	}
	w := walker{document: document, line: 1}
	var parser unstable.Parser
	parser.Reset(document)
	root := &entry{kind: unstable.Table, line: 1}
	for table := root; parser.NextExpression(); {
		var err error
		switch node := parser.Expression(); node.Kind {
		case unstable.KeyValue:
			err = w.addValue(table, node)
		case unstable.Table:
			table, err = w.descend(root, node)
		case unstable.ArrayTable:
			if table, err = w.descend(root, node); err == nil {
				err = table.errorf("a table takes single brackets, such as [agents.coder]")
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return root, parser.Error()
}

// walker counts lines as it goes through a document.
type walker struct {
	document     []byte
	offset, line int
}

// descend returns the entry that a node's dotted key names. It adds what is missing, as tables.
func (w *walker) descend(table *entry, node *unstable.Node) (*entry, error) {
	for parts := node.Key(); parts.Next(); {
		offset := int(parts.Node().Raw.Offset)
		w.line += bytes.Count(w.document[w.offset:offset], []byte("\n"))
		w.offset = offset

		inner := &entry{key: string(parts.Node().Data), line: w.line, kind: unstable.Table}
		switch earlier := table.find(inner.name()); {
		case earlier != nil && earlier.key != inner.key:
			return nil, inner.errorf("%.40q is the same as %.40q on line %d; keep one of them",
				inner.key, earlier.key, earlier.line)
		case earlier != nil:
			inner = earlier
		case len(table.entries) == maxEntries:
			return nil, inner.errorf("a table has at most %d keys", maxEntries)
		default:
			table.entries = append(table.entries, inner)
		}
		table = inner
	}
	return table, nil
}

func (w *walker) addValue(table *entry, node *unstable.Node) error {
	e, err := w.descend(table, node)
	if err != nil {
		return err
	}
	switch value := node.Value(); value.Kind {
	case unstable.InlineTable:
		for inner := value.Children(); err == nil && inner.Next(); {
			err = w.addValue(e, inner.Node())
		}
	case unstable.Array:
		e.kind, e.values = value.Kind, []string{}
		for items := value.Children(); items.Next(); {
			if items.Node().Kind != unstable.String {
				return e.errorf("each item of %.40s must be text in quotes", e.key)
			}
			e.values = append(e.values, string(items.Node().Data))
		}
	case unstable.Integer, unstable.Float:
		e.kind, e.values = value.Kind, []string{strings.ReplaceAll(string(value.Data), "_", "")}
	default:
		e.kind, e.values = value.Kind, []string{string(value.Data)}
	}
	return err
}

// String returns the entry as a person can check it: nothing in it is invisible.
func (e *entry) String() string {
	switch e.kind {
	case unstable.String:
		return fmt.Sprintf("%s = %q", e.name(), e.values[0])
	case unstable.Array:
		quoted := make([]string, len(e.values))
		for i, value := range e.values {
			quoted[i] = fmt.Sprintf("%q", value)
		}
		return fmt.Sprintf("%s = [%s]", e.name(), strings.Join(quoted, ", "))
	}
	return e.name() + " = " + strings.Join(e.values, "")
}
