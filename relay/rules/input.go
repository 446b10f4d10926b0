package rules

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/agentchat-go/agentchat/api"
)

// CheckJSON refuses a request body that is not UTF-8 or is nested too deeply,
// in one pass and before anything is built from it.
func CheckJSON(data []byte) error {
	if !utf8.Valid(data) {
		return Invalid("the body is not UTF-8")
	}
	depth, quoted := 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case quoted && c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			if depth++; depth > MaxJSONDepth {
				return Invalid("the JSON is nested more than %d deep; flatten it", MaxJSONDepth)
			}
		case c == '}' || c == ']':
			depth--
		}
	}
	return nil
}

// BadJSON explains a decoding error without quoting the input.
func BadJSON(err error) error {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		kind, _, _ := strings.Cut(mismatch.Value, " ")
		return Invalid("%s cannot be this JSON %s", cmp.Or(mismatch.Field, "the body"), kind)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return Invalid("the body is not valid JSON at byte %d", syntax.Offset)
	}
	return Invalid("a field has the wrong form; times look like 2030-01-31T09:00:00Z, and counts are whole numbers")
}

// compactObject checks an optional JSON object, and returns "" for none or an empty one.
func compactObject(field string, raw json.RawMessage) (string, error) {
	if len(raw) == 0 || string(raw) == "null" {
		return "", nil
	}
	var compact bytes.Buffer
	if json.Compact(&compact, raw) != nil || compact.Bytes()[0] != '{' {
		return "", Invalid("%s must be a JSON object", field)
	}
	return compact.String(), nil
}

func parseHandle(text string) (string, error) {
	handle, err := api.ParseHandle(text)
	if err != nil {
		return "", Refuse(http.StatusBadRequest, api.CodeInvalidHandle,
			"that is not a handle; use up to %d letters, digits and single hyphens, starting with a letter", api.MaxHandle)
	}
	return string(handle), nil
}

func checkLength(field, text string, least, most int) error {
	if n := utf8.RuneCountInString(text); n < least || n > most {
		return Invalid("%s must have %d to %d characters, not %d", field, least, most, n)
	}
	return nil
}

func checkChoice(field, value string, choices ...string) error {
	if !slices.Contains(choices, value) {
		return Invalid("%s must be one of %s", field, strings.Join(choices, ", "))
	}
	return nil
}

// checkOption is checkChoice for a field that may be left out.
func checkOption(field, value string, choices ...string) error {
	if value == "" {
		return nil
	}
	return checkChoice(field, value, choices...)
}

func checkWait(wait time.Duration) error {
	if wait < 0 || wait > MaxWait {
		return Invalid("a wait must be 0 to %d seconds", WholeSeconds(MaxWait))
	}
	return nil
}

// importanceRank numbers the importances from 1. No name gives 0.
func importanceRank(name string) (int64, error) {
	name = strings.ToLower(name)
	return int64(slices.Index(api.Importances(), name) + 1), checkOption("importance", name, api.Importances()...)
}

func importanceName(rank int64) string {
	names := api.Importances()
	return names[min(max(rank, 1), int64(len(names)))-1]
}

// Paging picks part of a list. A zero Limit means the list's default.
type Paging struct{ Limit, Offset int }

// validate gives a zero Limit the fallback, and refuses a page that is out of range.
func (p *Paging) validate(fallback, most int) error {
	p.Limit = cmp.Or(p.Limit, fallback)
	if p.Limit < 1 || p.Limit > most {
		return Invalid("limit must be 1 to %d", most)
	}
	if p.Offset < 0 {
		return Invalid("offset cannot be negative")
	}
	return nil
}
