package setup

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// document is a JSON file that is changed in place, so that its order and layout stay.
type document struct {
	*file
	root   hujson.Value
	indent string
	err    error // a value in the way was of the wrong kind
}

func readDocument(path string) (*document, error) {
	f, err := readFile(path)
	if err != nil {
		return nil, err
	}
	text := f.before
	if len(bytes.TrimSpace(text)) == 0 {
		text = []byte("{}\n")
	}
	// The hosts take no comments or trailing commas, though hujson would.
	if syntax, bad := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); bad {
		return nil, f.unreadable(fmt.Sprintf("is not valid JSON at line %d", 1+bytes.Count(bytes.TrimRight(text[:syntax.Offset], "\r\n"), []byte("\n"))))
	}
	d := &document{file: f, indent: "  "}
	d.root, err = hujson.Parse(text)
	root, isObject := d.root.Value.(*hujson.Object)
	if err != nil || !isObject {
		return nil, f.unreadable("does not hold a JSON object")
	}
	if len(root.Members) > 0 {
		if indent := bytes.TrimLeft(root.Members[0].Name.BeforeExtra, "\r\n"); len(indent) > 0 {
			d.indent = string(indent)
		}
	}
	return d, nil
}

func named(name string) func(hujson.ObjectMember) bool {
	return func(m hujson.ObjectMember) bool { return isString(name)(m.Name) }
}

func members(v *hujson.Value) []hujson.ObjectMember {
	if v != nil {
		if object, ok := v.Value.(*hujson.Object); ok {
			return object.Members
		}
	}
	return nil
}

func elements(v *hujson.Value) []hujson.Value {
	if v != nil {
		if array, ok := v.Value.(*hujson.Array); ok {
			return array.Elements
		}
	}
	return nil
}

// find returns the value at a path, or nil. Of a name that is repeated, the hosts read the last.
func (d *document) find(path ...string) *hujson.Value {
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

func (d *document) names(path ...string) (names []string) {
	for _, m := range members(d.find(path...)) {
		names = append(names, m.Name.Value.(hujson.Literal).String())
	}
	return names
}

func (d *document) lineStart(depth int) hujson.Extra {
	return hujson.Extra(d.newline + strings.Repeat(d.indent, depth))
}

func (d *document) encode(value any, depth int) hujson.Value {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(strings.Repeat(d.indent, depth), d.indent)
	_ = encoder.Encode(value)
	encoded, _ := hujson.Parse([]byte(strings.ReplaceAll(strings.TrimSpace(text.String()), "\n", d.newline)))
	return encoded
}

// ensure returns the value at a path. If there is none it puts initial there, and the objects above it.
func (d *document) ensure(initial any, path ...string) *hujson.Value {
	if v := d.find(path...); v != nil {
		return v
	}
	above := path[:len(path)-1]
	object, ok := d.ensure(struct{}{}, above...).Value.(*hujson.Object)
	value := d.encode(initial, len(path))
	if !ok {
		d.err = d.unreadable(fmt.Sprintf("has a %q that is not an object", strings.Join(above, ".")))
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

func (d *document) addElement(value any, path ...string) {
	array, ok := d.ensure([]string{}, path...).Value.(*hujson.Array)
	if !ok {
		d.err = d.unreadable(fmt.Sprintf("has a %q that is not a list", strings.Join(path, ".")))
		return
	}
	if len(array.Elements) == 0 {
		array.AfterExtra = d.lineStart(len(path))
	}
	element := d.encode(value, len(path)+1)
	element.BeforeExtra = d.lineStart(len(path) + 1)
	array.Elements = append(array.Elements, element)
}

// dropElements reports whether it took any out of list, which may be nil or no list.
func dropElements(list *hujson.Value, unwanted func(hujson.Value) bool) bool {
	before := len(elements(list))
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

func (d *document) drop(path ...string) {
	if d.find(path...) == nil {
		return
	}
	object := d.find(path[:len(path)-1]...).Value.(*hujson.Object)
	if object.Members = slices.DeleteFunc(object.Members, named(path[len(path)-1])); len(object.Members) == 0 {
		object.AfterExtra = nil
	} else {
		object.Members[len(object.Members)-1].Value.AfterExtra = nil
	}
}

func (d *document) key(path []string) string {
	return strings.Join(append([]string{d.name()}, path...), "/")
}

// noteExisting notes the file, and each value on the way down a path, if it is there.
func (d *document) noteExisting(theirs map[string]bool, path ...string) {
	for depth := 0; d.existed && depth <= len(path) && d.find(path[:depth]...) != nil; depth++ {
		theirs[d.key(path[:depth])] = true
	}
}

// prune takes out the list or object at a path, and those above it, while they are empty and not theirs.
func (d *document) prune(theirs map[string]bool, path ...string) {
	for ; len(path) > 0 && !theirs[d.key(path)]; path = path[:len(path)-1] {
		if v := d.find(path...); v != nil {
			if _, scalar := v.Value.(hujson.Literal); !scalar && len(members(v))+len(elements(v)) == 0 {
				d.drop(path...)
			}
		}
	}
}

func (d *document) render(theirs map[string]bool) (*file, error) {
	d.after, d.gone = d.root.Pack(), len(members(&d.root)) == 0 && !theirs[d.key(nil)]
	return d.file, d.err
}
