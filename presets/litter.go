package presets

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/rundir"
	"github.com/agentchat-go/agentchat/internal/safefile"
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

func (n nestedLitter) clear() {
	found, _ := n.find()
	removePlaceholders(n.Workdir, slices.DeleteFunc(found, func(path string) bool { return slices.Contains(n.Existing, path) }))
}

const litterVersion = 1

func litterFolder(home paths.Home) string { return home.File("presets", "litter") }

// expectLitter notes what a work run's sandbox may make.
func (r *Runner) expectLitter(l *codingagent.Launch) error {
	expected := litter{Version: litterVersion, Absent: map[string][]string{}, Temp: l.Temp}
	expect := func(folder string, names []string) {
		for _, name := range names {
			if _, err := os.Lstat(filepath.Join(folder, name)); errors.Is(err, fs.ErrNotExist) {
				expected.Absent[folder] = append(expected.Absent[folder], name)
			}
		}
	}
	for _, folder := range l.View.Write {
		expect(folder, r.facts.Placeholders.Folder)
		c, err := checkout.Find(folder)
		if err != nil {
			continue
		}
		expect(c.CommonDir, r.facts.Placeholders.Git)
		expect(filepath.Dir(c.CommonDir), r.facts.Placeholders.Main)
		worktrees, _ := os.ReadDir(filepath.Join(c.CommonDir, "worktrees"))
		for _, worktree := range worktrees {
			expect(filepath.Join(c.CommonDir, "worktrees", worktree.Name()), r.facts.Placeholders.Git)
		}
	}
	nested := nestedLitter{Workdir: l.Workdir, Names: r.facts.Placeholders.Nested}
	if existing, complete := nested.find(); complete {
		nested.Existing = existing
		expected.Nested = nested
	}
	return safefile.WriteJSON(filepath.Join(litterFolder(l.Home), rand.Text()+".json"), expected)
}

// sweeper clears litter only while no run is in flight. Runs in one folder share their placeholders, and
// removing one would lift the mount that guards that name for another run.
type sweeper struct {
	home paths.Home

	mu       sync.Mutex
	inFlight int
}

// enter notes a run until leave is called. The first clears up after a listener that was killed, and the last
// to leave also removes the homes that have long been unused.
func (s *sweeper) enter() (leave func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sweepLocked()
	s.inFlight++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.inFlight--
		s.sweepLocked()
		if s.inFlight == 0 {
			pruneHomes(s.home)
		}
	}
}

func (s *sweeper) sweepLocked() {
	if s.inFlight == 0 {
		clearAllLitter(s.home)
	}
}

func clearAllLitter(home paths.Home) {
	entries, _ := os.ReadDir(litterFolder(home))
	for _, entry := range entries {
		clearLitter(filepath.Join(litterFolder(home), entry.Name()))
	}
}

// clearLitter removes what a list names, and the list.
func clearLitter(list string) {
	var left litter
	if safefile.ReadJSON(list, &left) == nil && left.Version == litterVersion {
		left.Nested.clear()
		for folder, names := range left.Absent {
			removePlaceholders(folder, names)
		}
		_ = rundir.RemoveAll(left.Temp)
	}
	_ = safefile.Remove(list)
}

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
