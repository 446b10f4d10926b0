package webhook

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	maxPath = 200
	// shownValue is how many characters of a value explain a mismatch.
	shownValue = 60
)

// Path names a value in a body: keys with dots between them. At a list, a number takes one item and a key goes into each.
type Path string

// ParsePath reads a path, also with the start that jq or JSONPath give one.
func ParsePath(typed string) (Path, error) {
	text := strings.NewReplacer("[]", "", "[*]", "", "[", ".", "]", "").Replace(strings.TrimSpace(typed))
	text = strings.TrimPrefix(strings.TrimPrefix(text, "$."), ".")
	malformed := func(key string) bool { return key == "" || key == "$" || key != strings.TrimSpace(key) }
	keys := strings.Split(text, ".")
	if len(text) > maxPath || strings.ContainsAny(text, "=!,\r\n") || slices.ContainsFunc(keys, malformed) {
		return "", errors.New("it has no path; write keys with dots between them, like issue.user.login")
	}
	return Path(text), nil
}

// values returns all that a path names.
func (b Body) values(path Path) []gjson.Result {
	if !b.isJSON {
		return nil
	}
	found := []gjson.Result{gjson.Parse(b.Text)}
	for key := range strings.SplitSeq(string(path), ".") {
		isIndex := strings.Trim(key, "0123456789") == ""
		if !isIndex {
			found = items(found)
		}
		var inner []gjson.Result
		for _, value := range found {
			if value.IsObject() || value.IsArray() && isIndex {
				if child := value.Get(gjson.Escape(key)); child.Exists() {
					inner = append(inner, child)
				}
			}
		}
		found = inner
	}
	return found
}

// items replaces each list with what is in it.
func items(values []gjson.Result) (all []gjson.Result) {
	for _, value := range values {
		if value.IsArray() {
			all = append(all, value.Array()...)
		} else {
			all = append(all, value)
		}
	}
	return all
}

// Pick returns a line for each path, with its value as JSON.
func (b Body) Pick(paths []Path) string {
	lines := make([]string, len(paths))
	for i, path := range paths {
		lines[i] = string(path) + ": " + describe(b.values(path))
	}
	return strings.Join(lines, "\n")
}

func describe(values []gjson.Result) string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = value.Raw
	}
	switch len(texts) {
	case 0:
		return "absent"
	case 1:
		return texts[0]
	}
	return "[" + strings.Join(texts, ",") + "]"
}

// Condition is PATH=VALUE, or PATH!=VALUE.
type Condition struct {
	Path    Path
	Value   string
	Negated bool
}

// ParseCondition reads a condition. It may have "==" for "=", and its value may be in quotes.
func ParseCondition(typed string) (Condition, error) {
	left, value, found := strings.Cut(typed, "=")
	if !found {
		return Condition{}, errors.New("it is no condition; write PATH=VALUE or PATH!=VALUE, like action=opened")
	}
	left, negated := strings.CutSuffix(left, "!")
	path, err := ParsePath(left)
	const padding = "\"' \t\r\n"
	value = strings.TrimRight(strings.TrimLeft(value, "="+padding), padding)
	return Condition{Path: path, Value: value, Negated: negated}, err
}

func (c Condition) String() string {
	if c.Negated {
		return string(c.Path) + "!=" + c.Value
	}
	return string(c.Path) + "=" + c.Value
}

// Mismatch says why a body fails some conditions, or returns "". Several values for one path are alternatives.
func (b Body) Mismatch(conditions []Condition) string {
	for i, first := range conditions {
		onPath := func(c Condition) bool { return c.Path == first.Path }
		if slices.ContainsFunc(conditions[:i], onPath) {
			continue
		}
		values := b.values(first.Path)
		var wanted, matched, excluded bool
		for _, c := range conditions[i:] {
			if onPath(c) {
				has := slices.ContainsFunc(items(values), c.equals)
				wanted = wanted || !c.Negated
				matched = matched || has && !c.Negated
				excluded = excluded || has && c.Negated
			}
		}
		if excluded || wanted && !matched {
			return fmt.Sprintf("%s is %.*s", first.Path, shownValue, describe(values))
		}
	}
	return ""
}

func (c Condition) equals(value gjson.Result) bool {
	if value.Type == gjson.String {
		return value.Str == c.Value
	}
	return value.Raw == c.Value
}
