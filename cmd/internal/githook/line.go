package githook

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/internal/safefile"
)

// Line calls the guard from a hook script. It ends the script if the guard refuses, and otherwise lets it go on.
// It names nothing of this machine and does nothing where the guard was not added, so a team can commit it.
const Line = `eval "$(git config ` + scriptKey + `)" || exit`

const (
	// addedLine is Line as we write it, which is all that we ever take out of a script.
	addedLine = Line + " # Added by: agentchat hooks add git\n"
	newScript = "#!/bin/sh\n"
)

// placeLine adds Line to one of the repository's own hooks, unless git runs it already.
// It does nothing where there is no such hook, as under core.hooksPath.
func (r Repository) placeLine(ctx context.Context) error {
	hooks, err := r.findHooks(ctx)
	if err != nil || !hooks.own {
		return err
	}
	if script := hooks.scriptWith(scriptKey); script != "" {
		return r.removeLines(script)
	}
	for _, name := range vetoingHooks {
		script := hooks.ownScript(name)
		if text, mode, fits := withLine(script); fits {
			if err := safefile.WriteMode(script, []byte(text), mode); err != nil {
				return err
			}
			return r.removeLines(script)
		}
	}
	return nil
}

// withLine returns a shell script with Line as its first command, where no exec or exit can keep it from running.
// Line does not fit in a link, a program in another language, or a script that its owner has switched off.
func withLine(script string) (text string, mode fs.FileMode, fits bool) {
	info, err := os.Lstat(script)
	if errors.Is(err, fs.ErrNotExist) || read(script) == newScript+addedLine {
		return newScript + addedLine, 0o755, true
	}
	if err != nil || !info.Mode().IsRegular() || !executable(script) {
		return "", 0, false
	}
	text = read(script)
	interpreter := regexp.MustCompile(`^#!.*[/ ](ba|da|k|z)?sh\b.*\n`).FindString(text)
	return interpreter + addedLine + text[len(interpreter):], info.Mode().Perm(), interpreter != ""
}

// removeLines takes our line out of the repository's own hooks, under whatever names they now have, but for keep.
func (r Repository) removeLines(keep string) error {
	for _, script := range r.ownFiles() {
		if text := read(script); script != keep && strings.Contains(text, addedLine) {
			if err := rewrite(script, strings.ReplaceAll(text, addedLine, "")); err != nil {
				return err
			}
		}
	}
	return nil
}

// rewrite replaces a script's text, and deletes a script that has no command left.
func rewrite(script, text string) error {
	if text == newScript {
		return os.Remove(script)
	}
	info, err := os.Stat(script)
	if err != nil {
		return err
	}
	return safefile.WriteMode(script, []byte(text), info.Mode().Perm())
}

// ownFiles lists the regular files among the repository's own hooks.
func (r Repository) ownFiles() (files []string) {
	if isLink(r.ownHooks()) {
		return nil
	}
	entries, _ := os.ReadDir(r.ownHooks())
	for _, entry := range slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return !e.Type().IsRegular() }) {
		files = append(files, filepath.Join(r.ownHooks(), entry.Name()))
	}
	return files
}
