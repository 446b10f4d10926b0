package presets

import (
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/agentchat-go/agentchat/internal/words"
	"github.com/agentchat-go/agentchat/listener/run"
)

// maxListed bounds the files of a work folder that are compared, since that is done twice for each run.
const maxListed = 20_000

// A listing is the files of a work folder at one time. Comparing two finds what a run's commands have changed,
// of which no coding agent tells.
type listing map[string]fileStamp

type fileStamp struct{ size, modified int64 }

// list returns nil if there is too much to list.
func list(workdir string) listing {
	files := listing{}
	_ = fs.WalkDir(os.DirFS(workdir), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case len(files) > maxListed:
			return fs.SkipAll
		case err != nil:
		case entry.IsDir() && slices.Contains([]string{".git", "node_modules", ".venv", "__pycache__"}, entry.Name()):
			return fs.SkipDir
		case !entry.IsDir():
			if info, err := entry.Info(); err == nil && !isPlaceholder(info) {
				files[path] = fileStamp{info.Size(), info.ModTime().UnixNano()}
			}
		}
		return nil
	})
	if len(files) > maxListed {
		return nil
	}
	return files
}

// changesSince returns what has become of each file that differs.
func (now listing) changesSince(before listing) map[string]run.Change {
	changes := map[string]run.Change{}
	for path, stamp := range now {
		if old, existed := before[path]; !existed {
			changes[path] = run.Added
		} else if old != stamp {
			changes[path] = run.Modified
		}
	}
	for path := range before {
		if _, exists := now[path]; !exists {
			changes[path] = run.Deleted
		}
	}
	return changes
}

// watchFiles returns a function that tells of the files that have changed meanwhile, and have not been told yet.
func (s *eventWriter) watchFiles() (tell func()) {
	const maxTold = 100 // a build may make thousands
	before := list(s.workdir)
	return func() {
		if before == nil {
			return
		}
		now := list(s.workdir)
		if now == nil {
			return
		}
		changes := now.changesSince(before)
		maps.DeleteFunc(changes, func(path string, change run.Change) bool {
			return s.changed[path] != "" && (s.changed[path] == run.Deleted) == (change == run.Deleted)
		})
		paths := slices.Sorted(maps.Keys(changes))
		for _, path := range paths[:min(len(paths), maxTold)] {
			s.emit(run.Event{Kind: run.EventChanged, Path: path, Change: changes[path]})
		}
		if len(paths) > maxTold {
			s.emit(run.Event{Kind: run.EventNote, Text: "the run changed " + words.Count(len(paths)-maxTold, "more file")})
		}
	}
}
