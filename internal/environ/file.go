package environ

import (
	"fmt"
	"strings"

	"github.com/agentchat-go/agentchat/internal/safefile"
)

// ReadFile returns a file's NAME=value lines. Unlike the usual dotenv libraries it expands
// nothing, because a "$" in a secret must stay one. Errors quote nothing from the file.
func ReadFile(path string) (List, error) {
	text, err := safefile.Read(path)
	if err != nil {
		return nil, err
	}
	var env List
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		name, typed, hasValue := strings.Cut(strings.TrimPrefix(line, "export "), "=")
		value, ok := unquote(typed)
		if name = strings.TrimSpace(name); !hasValue || !ok || !ValidName(name) || strings.ContainsRune(value, 0) {
			return nil, fmt.Errorf("line %d of %s is not NAME=value, with any quotes closed on that line", i+1, path)
		}
		env = append(env, name+"="+value)
	}
	return env, nil
}

// unquote drops the quotes around a value and a comment after it.
func unquote(typed string) (string, bool) {
	value := strings.TrimSpace(typed)
	if value == "" || value[0] != '"' && value[0] != '\'' {
		value, _, _ = strings.Cut(typed, " #")
		value, _, _ = strings.Cut(value, "\t#")
		return strings.TrimSpace(value), true
	}
	inner, rest, closed := strings.Cut(value[1:], value[:1])
	rest = strings.TrimSpace(rest)
	return inner, closed && (rest == "" || rest[0] == '#')
}
