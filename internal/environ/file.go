package environ

import (
	"errors"
	"fmt"
	"strings"

	"github.com/agentchat-go/agentchat/internal/safefile"
)

// ReadFile returns the variables of a dotenv file. Unlike the usual libraries it expands nothing,
// because a "$" in a secret must stay one. Errors quote nothing from the file.
func ReadFile(path string) (List, error) {
	content, err := safefile.Read(path)
	if err != nil {
		return nil, err
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(content))
	var env List
	for rest := strings.TrimSpace(text); rest != ""; rest = strings.TrimSpace(rest) {
		if rest[0] == '#' {
			_, rest, _ = strings.Cut(rest, "\n")
			continue
		}
		entry, after, err := cutEntry(rest)
		if err != nil {
			line := 1 + strings.Count(text[:strings.LastIndex(text, rest)], "\n")
			return nil, fmt.Errorf("line %d of %s %w", line, path, err)
		}
		env = append(env, entry)
		rest = after
	}
	return env, nil
}

// cutEntry reads the NAME=value at the start of text, and returns the lines after it as well.
func cutEntry(text string) (entry, rest string, err error) {
	name, typed, hasValue := strings.Cut(text, "=")
	if name = strings.Trim(name, " \t"); strings.HasPrefix(name, "export ") || strings.HasPrefix(name, "export\t") {
		name = strings.TrimLeft(strings.TrimPrefix(name, "export"), " \t")
	}
	if !hasValue || !ValidName(name) {
		return "", "", errors.New("is not NAME=value")
	}
	value, rest, err := cutValue(typed)
	if strings.ContainsRune(value, 0) {
		err = errors.New("has a NUL, which no variable can hold")
	}
	return name + "=" + value, rest, err
}

// cutValue drops the quotes around a value and a comment after it. A quoted value may take several lines.
func cutValue(text string) (value, rest string, err error) {
	quoted := strings.TrimLeft(text, " \t")
	var closed bool
	switch {
	case strings.HasPrefix(quoted, "'"):
		value, rest, closed = strings.Cut(quoted[1:], "'")
	case strings.HasPrefix(quoted, `"`):
		value, rest, closed = cutEscaped(quoted[1:])
	default:
		value, rest, _ = strings.Cut(text, "\n")
		value, _, _ = strings.Cut(value, " #")
		value, _, _ = strings.Cut(value, "\t#")
		return strings.TrimSpace(value), rest, nil
	}
	if !closed {
		return "", "", errors.New("opens a quote that is never closed")
	}
	after, rest, _ := strings.Cut(rest, "\n")
	if after = strings.TrimSpace(after); after != "" && after[0] != '#' {
		return "", "", errors.New(`has a value that goes on after its closing quote; write a quote inside "..." as \"`)
	}
	return value, rest, nil
}

// cutEscaped reads up to a closing double quote. A backslash that starts no escape stays as it is.
func cutEscaped(text string) (value, rest string, closed bool) {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			escapes := strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\t`, "\t", `\"`, `"`, `\\`, `\`, `\$`, "$")
			return escapes.Replace(text[:i]), text[i+1:], true
		}
	}
	return "", "", false
}
