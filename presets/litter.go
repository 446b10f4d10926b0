package presets

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/rundir"
	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/presets/box"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// litter is what a run may leave outside its own folder. A sandbox keeps a name from being written by mounting over
// it, for which it makes an empty placeholder. It removes those after each command, unless it is killed.
//
// The list is saved before the run starts, so that the next listener can clear up if this one is killed too.
type litter struct {
	Version int `json:"version"`
	// Absent are the placeholders that did not exist before the run, by the folder that they would be in.
	Absent map[string][]string `json:"absent"`
	Temp   string              `json:"temp,omitempty"`
	Nested nestedLitter        `json:"nested,omitzero"`
	// Links are those that were there before the run, by folder. Our sandbox puts them back after each command,
	// but not if it is killed, and not rightly if two commands overlap.
	Links map[string]box.Links `json:"links,omitempty"`
}

// nestedLitter is the folders that a sandbox makes wherever in the work folder its shell goes.
type nestedLitter struct {
	Workdir string   `json:"workdir"`
	Names   []string `json:"names"`
	// Existing are the folders with those names that were there before the run.
	Existing []string `json:"existing"`
}

// find returns the folders that have one of the names. It reports false if there is too much to search.
func (n nestedLitter) find() (found []string, complete bool) {
	if len(n.Names) == 0 {
		return nil, true
	}
	searched := 0
	_ = fs.WalkDir(os.DirFS(n.Workdir), ".", func(path string, entry fs.DirEntry, err error) error {
		switch searched++; {
		case searched > maxSearched:
			return fs.SkipAll
		case err != nil || !entry.IsDir():
		case entry.Name() == ".git" || entry.Name() == "node_modules":
			return fs.SkipDir
		case slices.Contains(n.Names, entry.Name()):
			found = append(found, path)
		}
		return nil
	})
	return found, searched <= maxSearched
}

// clear reports false if a run is using the work folder.
func (n nestedLitter) clear() (cleared bool) {
	return len(n.Names) == 0 || whenUnused(n.Workdir, func() {
		found, _ := n.find()
		removePlaceholders(n.Workdir, slices.DeleteFunc(found, func(path string) bool {
			return slices.Contains(n.Existing, path) || n.inAnotherWorkdir(path)
		}))
	})
}

// inAnotherWorkdir reports whether a path lies in a subfolder that is the work folder of a run in flight.
func (n nestedLitter) inAnotherWorkdir(path string) bool {
	for dir := filepath.Dir(path); dir != "."; dir = filepath.Dir(dir) {
		if !whenUnused(filepath.Join(n.Workdir, dir), func() {}) {
			return true
		}
	}
	return false
}

const litterVersion = 1

func litterFolder(home paths.Home) string { return home.File("presets", "litter") }

// expectLitter notes what a work run's sandbox may make. Nobody removes that until release is called.
func (r *Runner) expectLitter(ctx context.Context, l *codingagent.Launch) (release func(), err error) {
	if r.profile != codingagent.Work {
		return func() {}, nil
	}
	possible := possiblePlaceholders(l.View.Write, r.facts.Placeholders)
	release = func() {}
	if !r.facts.Placeholders.Ours {
		release = useFolders(ctx, slices.Collect(maps.Keys(possible)))
	}
	expected := litter{Version: litterVersion, Absent: map[string][]string{}, Temp: l.Temp}
	for folder, names := range possible {
		for _, name := range names {
			if _, err := os.Lstat(filepath.Join(folder, name)); errors.Is(err, fs.ErrNotExist) {
				expected.Absent[folder] = append(expected.Absent[folder], name)
			}
		}
	}
	if r.facts.Placeholders.Ours {
		expected.Links = map[string]box.Links{l.Workdir: box.FindLinks(l.Workdir, possible[l.Workdir])}
	}
	nested := nestedLitter{Workdir: l.Workdir, Names: r.facts.Placeholders.Nested}
	if existing, complete := nested.find(); complete {
		nested.Existing = existing
		expected.Nested = nested
	}
	list := fmt.Sprintf("%020d-%s.json", time.Now().UnixNano(), rand.Text())
	return release, safefile.WriteJSON(filepath.Join(litterFolder(l.Home), list), expected)
}

// possiblePlaceholders returns the names that a sandbox may make, by folder.
func possiblePlaceholders(writable []string, made codingagent.Placeholders) map[string][]string {
	possible := map[string][]string{}
	add := func(folder string, names []string) {
		if len(names) > 0 {
			possible[folder] = append(possible[folder], names...)
		}
	}
	for _, folder := range writable {
		add(folder, made.Folder)
		c, err := checkout.Find(folder)
		if err != nil {
			continue
		}
		add(c.CommonDir, made.Git)
		add(filepath.Dir(c.CommonDir), made.Main)
		worktrees, _ := os.ReadDir(filepath.Join(c.CommonDir, "worktrees"))
		for _, worktree := range worktrees {
			add(filepath.Join(c.CommonDir, "worktrees", worktree.Name()), made.Git)
		}
	}
	return possible
}

// clearAllLitter reports false if some has to wait for another agent's run.
func clearAllLitter(home paths.Home) (cleared bool) {
	cleared = true
	entries, _ := os.ReadDir(litterFolder(home))
	// The oldest list has the last word, since a later run may have found a link that an earlier one had replaced.
	for _, entry := range slices.Backward(entries) {
		if !clearLitter(filepath.Join(litterFolder(home), entry.Name())) {
			cleared = false
		}
	}
	return cleared
}

// clearLitter removes what a list names, and then the list. What has to wait stays on the list.
func clearLitter(list string) (cleared bool) {
	var left litter
	if safefile.ReadJSON(list, &left) != nil || left.Version != litterVersion {
		_ = safefile.Remove(list)
		return true
	}
	before := left.parts()
	left.clear()
	switch left.parts() {
	case 0:
		_ = safefile.Remove(list)
		return true
	case before:
	default:
		_ = safefile.WriteJSON(list, left) // or those parts are only cleared again
	}
	return false
}

// clear removes what no run relies on, and forgets it.
func (l *litter) clear() {
	_ = rundir.RemoveAll(l.Temp)
	for folder, links := range l.Links {
		links.Restore(folder)
	}
	l.Links = nil
	if l.Nested.clear() {
		l.Nested = nestedLitter{}
	}
	for folder, names := range l.Absent {
		if whenUnused(folder, func() { removePlaceholders(folder, names) }) {
			delete(l.Absent, folder)
		}
	}
}

// parts counts what is still to be cleared.
func (l *litter) parts() int { return len(l.Absent) + len(l.Nested.Names) + len(l.Links) }

// removePlaceholders takes only empty files and folders. Anything else is somebody's work.
func removePlaceholders(folder string, names []string) {
	// The run may have made links that lead out.
	root, err := os.OpenRoot(folder)
	if err != nil {
		return
	}
	defer root.Close()
	// Backwards, so that a folder comes after what is in it.
	for _, name := range slices.Backward(slices.Sorted(slices.Values(names))) {
		if info, err := root.Lstat(name); err == nil && isPlaceholder(info) {
			_ = root.Remove(name) // fails for a folder that is not empty
		}
	}
}

// isPlaceholder spares an empty file that can be written, such as one that the user has just made or a lock that
// git holds. Only two of git's own are made like that, and to git they mean the same empty as absent.
func isPlaceholder(info fs.FileInfo) bool {
	if !info.Mode().IsRegular() {
		return info.IsDir()
	}
	return info.Size() == 0 && (info.Mode()&0o222 == 0 || info.Name() == "config.worktree" || info.Name() == "alternates")
}
