// Package environ treats an environment as a value, so that each listener in a process can have its own.
package environ

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// List is NAME=value entries. Of two with the same name, the later one counts.
type List []string

// Get returns a variable's value, or "".
func (l List) Get(name string) string {
	for _, entry := range slices.Backward(l) {
		if key, value, _ := strings.Cut(entry, "="); sameName(key, name) {
			return value
		}
	}
	return ""
}

// With returns a copy in which a variable is set.
func (l List) With(name, value string) List { return append(slices.Clip(l), name+"="+value) }

// Without returns a copy that lacks the named variables.
func (l List) Without(names ...string) List {
	return slices.DeleteFunc(slices.Clone(l), func(entry string) bool {
		key, _, _ := strings.Cut(entry, "=")
		return slices.ContainsFunc(names, func(name string) bool { return sameName(key, name) })
	})
}

// Path returns the folders of PATH.
func (l List) Path() []string { return filepath.SplitList(l.Get("PATH")) }

// LookPath finds a program as a shell in dir would. It returns "" if there is none.
func (l List) LookPath(dir, program string) string {
	folders := l.Path()
	if filepath.Base(program) != program {
		folders = []string{""}
	}
	for _, folder := range folders {
		candidate := filepath.Join(folder, program)
		if !filepath.IsAbs(candidate) {
			candidate = filepath.Join(dir, candidate)
		}
		if found, err := exec.LookPath(candidate); err == nil {
			return found
		}
	}
	return ""
}

func sameName(a, b string) bool {
	return a == b || runtime.GOOS == "windows" && strings.EqualFold(a, b)
}

// ValidName reports whether a shell would take name for a variable's.
func ValidName(name string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
	return name != "" && strings.Contains(letters, name[:1]) && strings.Trim(name, letters+"0123456789") == ""
}
