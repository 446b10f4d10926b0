package hostfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/agentchat-go/agentchat/internal/safefile"
)

// Document is a JSON file that is changed in place, so that its order and layout stay.
type Document struct {
	*File
	root   hujson.Value
	indent string
	err    error // a value in the way was of the wrong kind
}

// ReadDocument reads a file, which need not exist.
func ReadDocument(path string) (*Document, error) {
	f, err := ReadFile(path)
	if err != nil {
		return nil, err
	}
	text := f.Before
	if len(bytes.TrimSpace(text)) == 0 {
		text = []byte("{}\n")
	}
	// The hosts take no comments or trailing commas, though hujson would.
	if syntax, bad := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); bad {
		return nil, f.Unreadable(fmt.Sprintf("is not valid JSON at line %d", safefile.LineAt(text, syntax.Offset)))
	}
	d := &Document{File: f, indent: "  "}
	d.root, err = hujson.Parse(text)
	root, isObject := d.root.Value.(*hujson.Object)
	if err != nil || !isObject {
		return nil, f.Unreadable("does not hold a JSON object")
	}
	if len(root.Members) > 0 {
		if indent := bytes.TrimLeft(root.Members[0].Name.BeforeExtra, "\r\n"); len(indent) > 0 {
			d.indent = string(indent)
		}
	}
	return d, nil
}

func named(name string) func(hujson.ObjectMember) bool {
	return func(m hujson.ObjectMember) bool { return IsString(name)(m.Name) }
}

func members(v *hujson.Value) []hujson.ObjectMember {
	if v != nil {
		if object, ok := v.Value.(*hujson.Object); ok {
			return object.Members
		}
	}
	return nil
}

// Elements returns those of a list. Any other value has none.
func Elements(v *hujson.Value) []hujson.Value {
	if v != nil {
		if array, ok := v.Value.(*hujson.Array); ok {
			return array.Elements
		}
	}
	return nil
}

// Find returns the value at a path, or nil. Of a name that is repeated, the hosts read the last.
func (d *Document) Find(path ...string) *hujson.Value {
	v := &d.root
	for _, name := range path {
		list := members(v)
		v = nil
		for i := range list {
			if named(name)(list[i]) {
				v = &list[i].Value
			}
		}
	}
	return v
}

// Names lists the members of the object at a path.
func (d *Document) Names(path ...string) (names []string) {
	for _, m := range members(d.Find(path...)) {
		names = append(names, m.Name.Value.(hujson.Literal).String())
	}
	return names
}

func (d *Document) lineStart(depth int) hujson.Extra {
	return hujson.Extra(d.Newline + strings.Repeat(d.indent, depth))
}

// Encode lays a value out for a depth in this document.
func (d *Document) Encode(value any, depth int) hujson.Value {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(strings.Repeat(d.indent, depth), d.indent)
	_ = encoder.Encode(value)
	encoded, _ := hujson.Parse([]byte(strings.ReplaceAll(strings.TrimSpace(text.String()), "\n", d.Newline)))
	return encoded
}

// Ensure returns the value at a path. If there is none it puts initial there, and the objects above it.
func (d *Document) Ensure(initial any, path ...string) *hujson.Value {
	if v := d.Find(path...); v != nil {
		return v
	}
	above := path[:len(path)-1]
	object, ok := d.Ensure(struct{}{}, above...).Value.(*hujson.Object)
	value := d.Encode(initial, len(path))
	if !ok {
		d.err = d.Unreadable(fmt.Sprintf("has a %q that is not an object", strings.Join(above, ".")))
		return &value
	}
	if len(object.Members) == 0 {
		object.AfterExtra = d.lineStart(len(above))
	}
	value.BeforeExtra = hujson.Extra(" ")
	name := hujson.Value{BeforeExtra: d.lineStart(len(path)), Value: hujson.String(path[len(above)])}
	object.Members = append(object.Members, hujson.ObjectMember{Name: name, Value: value})
	return &object.Members[len(object.Members)-1].Value
}

// AddElement appends to the list at a path, which it makes if need be.
func (d *Document) AddElement(value any, path ...string) {
	array, ok := d.Ensure([]string{}, path...).Value.(*hujson.Array)
	if !ok {
		d.err = d.Unreadable(fmt.Sprintf("has a %q that is not a list", strings.Join(path, ".")))
		return
	}
	if len(array.Elements) == 0 {
		array.AfterExtra = d.lineStart(len(path))
	}
	element := d.Encode(value, len(path)+1)
	element.BeforeExtra = d.lineStart(len(path) + 1)
	array.Elements = append(array.Elements, element)
}

// DropElements reports whether it took any out of list, which may be nil or no list.
func DropElements(list *hujson.Value, unwanted func(hujson.Value) bool) bool {
	before := len(Elements(list))
	if before == 0 {
		return false
	}
	array := list.Value.(*hujson.Array)
	if array.Elements = slices.DeleteFunc(array.Elements, unwanted); len(array.Elements) == 0 {
		array.AfterExtra = nil
	} else {
		array.Elements[len(array.Elements)-1].AfterExtra = nil // or it is written with a trailing comma
	}
	return len(array.Elements) < before
}

// Drop takes out the value at a path.
func (d *Document) Drop(path ...string) {
	if d.Find(path...) == nil {
		return
	}
	object := d.Find(path[:len(path)-1]...).Value.(*hujson.Object)
	if object.Members = slices.DeleteFunc(object.Members, named(path[len(path)-1])); len(object.Members) == 0 {
		object.AfterExtra = nil
	} else {
		object.Members[len(object.Members)-1].Value.AfterExtra = nil
	}
}

func (d *Document) key(path []string) string {
	return strings.Join(append([]string{d.Name()}, path...), "/")
}

// NoteExisting notes the file, and each value on the way down a path, if it is there.
func (d *Document) NoteExisting(theirs map[string]bool, path ...string) {
	for depth := 0; d.Existed && depth <= len(path) && d.Find(path[:depth]...) != nil; depth++ {
		theirs[d.key(path[:depth])] = true
	}
}

// Prune takes out the list or object at a path, and those above it, while they are empty and not theirs.
func (d *Document) Prune(theirs map[string]bool, path ...string) {
	for ; len(path) > 0 && !theirs[d.key(path)]; path = path[:len(path)-1] {
		if v := d.Find(path...); v != nil {
			if _, scalar := v.Value.(hujson.Literal); !scalar && len(members(v))+len(Elements(v)) == 0 {
				d.Drop(path...)
			}
		}
	}
}

// Render leaves the new text in the File, which is not yet saved.
func (d *Document) Render(theirs map[string]bool) (*File, error) {
	d.After, d.Gone = d.root.Pack(), len(members(&d.root)) == 0 && !theirs[d.key(nil)]
	return d.File, d.err
}

// IsString returns a test for one string.
func IsString(want string) func(hujson.Value) bool {
	return func(v hujson.Value) bool {
		literal, _ := v.Value.(hujson.Literal)
		return literal.Kind() == '"' && literal.String() == want
	}
}
