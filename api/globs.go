package api

import (
	"fmt"
	"io/fs"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	maxGlobs      = 100
	maxGlobLength = 200
	// maxGlobChoices bounds the alternatives in one glob, whose cost multiplies.
	maxGlobChoices = 8
)

// CleanGlobs checks a project's protected globs. It takes "./config/", "/config" and "config" for the same,
// since any of them left as typed would protect nothing.
func CleanGlobs(typed []string) ([]string, error) {
	if len(typed) > maxGlobs {
		return nil, fmt.Errorf("give at most %d protected globs", maxGlobs)
	}
	globs := make([]string, len(typed))
	for i, text := range typed {
		glob := path.Clean(strings.TrimLeft(strings.TrimSpace(text), "/"))
		// A space left at either end, as in "./ config", would be trimmed when the relay cleans the glob again.
		namesFiles := glob != "." && fs.ValidPath(glob) && glob == strings.TrimSpace(glob)
		switch {
		case strings.ContainsFunc(text, unicode.IsControl) || utf8.RuneCountInString(text) > maxGlobLength:
			return nil, fmt.Errorf("protected glob %d must be one line of at most %d characters", i+1, maxGlobLength)
		case !doublestar.ValidatePattern(glob) || !namesFiles || strings.HasPrefix(glob, "!"):
			return nil, fmt.Errorf("protected glob %d cannot match; write it from the repository's root, "+
				"like config/** or **/*.sql", i+1)
		case strings.Count(glob, ",") >= maxGlobChoices:
			return nil, fmt.Errorf("protected glob %d has more than %d alternatives; split it", i+1, maxGlobChoices)
		}
		globs[i] = glob
	}
	return globs, nil
}
