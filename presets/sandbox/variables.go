package sandbox

import (
	"slices"
	"strings"
)

// SecretVariables names the variables in env that a sandboxed shell is not given.
func SecretVariables(env []string) (names []string) {
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); looksSecret(name) || holdsPassword(value) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// holdsPassword reports whether value is a URL with a sign-in in it.
func holdsPassword(value string) bool {
	_, query, _ := strings.Cut(value, "?")
	return strings.Contains(value, "://") && (strings.Contains(value, "@") || looksSecret(query))
}

func looksSecret(name string) bool {
	name = strings.ReplaceAll(strings.ToUpper(name), "AUTHOR_", "") // as in GIT_AUTHOR_NAME
	return slices.ContainsFunc([]string{"KEY", "TOKEN", "SECRET", "PASSW", "CREDENTIAL", "AUTH", "HEADERS"}, func(word string) bool {
		return strings.Contains(name, word)
	})
}
