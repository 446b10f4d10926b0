package api

import (
	"encoding/json"
	"fmt"
	"slices"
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

// The mentions that name several members of a group.
const (
	MentionHere   = "here"   // those who are connected or present
	MentionGlobal = "global" // every member
	MentionAll    = "all"    // the same
)

// GroupPrefix starts the id of a group.
const GroupPrefix = "grp_"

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

// CheckIssuable refuses a handle that our relay gives to no agent.
func (h Handle) CheckIssuable() error {
	switch {
	case len(h) < MinHandle:
		return fmt.Errorf("a handle needs at least %d characters; choose a longer one", MinHandle)
	case slices.Contains([]Handle{RelayHandle, MentionHere, MentionGlobal, MentionAll}, h):
		return fmt.Errorf("%s is reserved; choose another handle", h.At())
	case strings.HasPrefix(string(h), TriggerPrefix):
		return fmt.Errorf("handles that start with %s are for triggers; choose another", TriggerPrefix)
	}
	return nil
}

// ParseTeamHandle is ParseHandle for an agent that a team is to have.
func ParseTeamHandle(text string) (Handle, error) {
	handle, err := ParseHandle(text)
	switch {
	case err != nil:
		return "", err
	case handle == OwnerHandle:
		return "", fmt.Errorf("%s is you; choose another handle", handle.At())
	}
	return handle, handle.CheckIssuable()
}

// ParseProjectName reads the name of a project that is to be made, in any case.
func ParseProjectName(text string) (string, error) {
	switch name := strings.ToLower(strings.TrimSpace(text)); {
	case !IsProjectName(name):
		return "", fmt.Errorf("a project's name must be 1 to %d letters, digits, dots, hyphens and underscores, "+
			"starting with a letter or a digit", maxProjectName)
	case strings.HasPrefix(name, GroupPrefix):
		return "", fmt.Errorf("a project's name cannot start with %s, as ids do", GroupPrefix)
	default:
		return name, nil
	}
}

// IsProjectName reports whether text could name a project, as people type it.
func IsProjectName(text string) bool {
	name := strings.ToLower(text)
	return name != "" && len(name) <= maxProjectName && strings.Trim(name, lowerLetters+digits+"._-") == "" &&
		!strings.ContainsAny(name[:1], "._-")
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
