package githook

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A guard of format 1 is a whole pre-commit script. It runs the hook that it displaced, and then the guard.
const (
	format1Hook = "pre-commit"
	format1Mark = "# agentchat commit guard, format 1."
	// format1Aside holds the displaced hook, beside links to its neighbours.
	format1Aside = "hooks.before-agentchat"
)

// findFormat1 returns the guards of format 1, which other tools may have renamed.
func (r Repository) findFormat1() []string {
	return slices.DeleteFunc(r.ownFiles(), func(file string) bool { return !strings.Contains(read(file), format1Mark) })
}

func runsGuard(line string) bool {
	return strings.HasPrefix(line, "exec ") && strings.Contains(line, " hooks run git ")
}

func format1Command(script string) string {
	for line := range strings.Lines(read(script)) {
		if runsGuard(line) {
			return strings.TrimPrefix(line, "exec ")
		}
	}
	return ""
}

// removeFormat1 takes out each guard of format 1. It keeps the lines that others have added, and the displaced hook.
func (r Repository) removeFormat1() (found bool, err error) {
	scripts := r.findFormat1()
	for _, script := range scripts {
		if err := r.undoFormat1(script); err != nil {
			return false, err
		}
	}
	return len(scripts) > 0, nil
}

func (r Repository) undoFormat1(script string) error {
	displaced := filepath.Join(r.git.CommonDir, format1Aside, format1Hook)
	var others, chained string // the script without us, and the same still calling the displaced hook
	for line := range strings.Lines(read(script)) {
		switch {
		case strings.HasPrefix(line, format1Mark), runsGuard(line):
		case strings.HasPrefix(line, "earlier="), strings.HasPrefix(line, `if [ -x "$earlier" ]`):
			chained += line
		default:
			others += line
			chained += line
		}
	}
	_, missing := os.Lstat(displaced)
	// Once pre-commit has installed itself again, it refuses to be run from the script that it renamed.
	superseded := filepath.Base(script) != format1Hook && isPreCommits(read(displaced))
	var err error
	switch {
	case missing != nil || superseded:
		err = rewrite(script, others)
	case others == newScript:
		err = os.Rename(displaced, script)
	default:
		return rewrite(script, chained)
	}
	if err != nil {
		return err
	}
	return os.RemoveAll(filepath.Dir(displaced))
}
