package acp

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/agentchat-go/agentchat/internal/safefile"
)

// Settings are a JSON object of a coding agent's. A key with dots names a member of an object within it.
type Settings map[string]json.RawMessage

// ReadSettings reads a file that may have comments. One that is missing or empty has no settings.
func ReadSettings(path string) (Settings, error) {
	text, err := safefile.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Settings{}, nil
	} else if err != nil {
		return nil, err
	}
	return ParseSettings(path, text)
}

// ParseSettings is ReadSettings for text from source.
func ParseSettings(source string, text []byte) (Settings, error) {
	settings := Settings{}
	if len(bytes.TrimSpace(text)) == 0 {
		return settings, nil
	}
	// The parser's own words would quote the text, which may hold a key.
	text, err := hujson.Standardize(append(text, '\n'))
	if err != nil || json.Unmarshal(text, &settings) != nil || settings == nil {
		return nil, fmt.Errorf("%s is not a JSON object; repair it, since it names your model and sign-in", source)
	}
	return settings, nil
}

// Get returns nil for a key that is not set.
func (s Settings) Get(key string) json.RawMessage {
	name, rest, nested := strings.Cut(key, ".")
	if !nested {
		return s[name]
	}
	return s.object(name).Get(rest)
}

// Set sets a key to anything that encodes as JSON.
func (s Settings) Set(key string, value any) {
	name, rest, nested := strings.Cut(key, ".")
	if nested {
		inner := s.object(name)
		inner.Set(rest, value)
		value = inner
	}
	s[name], _ = json.Marshal(value)
}

// Keep merges those of the keys that are set in from.
func (s Settings) Keep(from Settings, keys ...string) {
	for _, key := range keys {
		if value := from.Get(key); value != nil {
			s.Set(key, merge(s.Get(key), value))
		}
	}
}

// merge joins two objects, member by member. Of any other two values, the later one counts.
func merge(earlier, later json.RawMessage) json.RawMessage {
	var joined, added Settings
	if json.Unmarshal(earlier, &joined) != nil || json.Unmarshal(later, &added) != nil || joined == nil {
		return later
	}
	for name, value := range added {
		joined[name] = merge(joined[name], value)
	}
	return json.RawMessage(joined.String())
}

func (s Settings) object(name string) Settings {
	var inner Settings
	if json.Unmarshal(s[name], &inner) != nil || inner == nil {
		return Settings{}
	}
	return inner
}

func (s Settings) String() string {
	text, _ := json.Marshal(s)
	return string(text)
}
