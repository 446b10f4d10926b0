package api

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Lengths of a handle, without its "@".
const (
	MinHandle = 3
	MaxHandle = 30
)

const (
	maxID          = 128
	maxProjectName = 64
	lowerLetters   = "abcdefghijklmnopqrstuvwxyz"
	digits         = "0123456789"
	idAlphabet     = lowerLetters + "ABCDEFGHIJKLMNOPQRSTUVWXYZ" + digits + "_-"
)

// Handle is an agent's name, bare and in lower case. Decoding keeps only a value that fits the
// grammar and leaves anything else empty, so a Handle is always safe to log or pass to a command.
type Handle string

// ParseHandle reads a handle as people type it: with or without "@", in any case.
// MinHandle is not checked here: it binds a relay that issues a handle, not a client that names one.
func ParseHandle(text string) (Handle, error) {
	name := strings.ToLower(strings.TrimPrefix(strings.TrimSpace(text), "@"))
	valid := name != "" && len(name) <= MaxHandle && strings.Trim(name, lowerLetters+digits+"-") == "" &&
		strings.Contains(lowerLetters, name[:1]) && !strings.HasSuffix(name, "-") && !strings.Contains(name, "--")
	if !valid {
		return "", fmt.Errorf("%.40q is not a handle; use up to %d letters, digits and single hyphens, starting with a letter", text, MaxHandle)
	}
	return Handle(name), nil
}

// ParseHandles is ParseHandle for a list.
func ParseHandles(texts []string) (handles []Handle, err error) {
	for _, text := range texts {
		handle, err := ParseHandle(text)
		if err != nil {
			return nil, err
		}
		handles = append(handles, handle)
	}
	return handles, nil
}

// IsProjectName reports whether text could name a project, as people type it.
func IsProjectName(text string) bool {
	name := strings.ToLower(text)
	return name != "" && len(name) <= maxProjectName && strings.Trim(name, lowerLetters+digits+"._-") == "" &&
		strings.Contains(lowerLetters+digits, name[:1])
}

// At returns the spelling with "@".
func (h Handle) At() string { return "@" + string(h) }

// UnmarshalJSON implements json.Unmarshaler.
func (h *Handle) UnmarshalJSON(data []byte) error {
	*h, _ = ParseHandle(jsonString(data))
	return nil
}

// ID is an opaque identifier or a protocol keyword. Like a Handle, it decodes as empty unless it fits its grammar.
type ID string

// ValidID reports whether text can be an ID. None can be mistaken for a flag or a path.
func ValidID(text string) bool {
	return text != "" && len(text) <= maxID && text[0] != '-' && strings.Trim(text, idAlphabet) == ""
}

// UnmarshalJSON implements json.Unmarshaler.
func (id *ID) UnmarshalJSON(data []byte) error {
	*id = ""
	if text := jsonString(data); ValidID(text) {
		*id = ID(text)
	}
	return nil
}

// jsonString returns the string in data, or "" for any other kind of value.
func jsonString(data []byte) string {
	var text string
	if json.Unmarshal(data, &text) != nil {
		return ""
	}
	return text
}
