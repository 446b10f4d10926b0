package rules

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// A lock is marked "at" each of its paths and "beneath" each folder above them.
// What overlaps a path is then marked at it, at a folder above it, or beneath it:
// a few lookups, however many locks there are. Marks ignore case, and so only find candidates.
const (
	markAt      = "at"
	markBeneath = "beneath"
	// maxMarked is how many paths and folders a lock is marked or looked up by. Beyond it, folders stand in for
	// what is beneath them. That finds more candidates, and misses none.
	maxMarked = 512
)

// marks lists, each once, the marks of the given kinds for paths themselves and for the folders above them.
func (p *projectTx) marks(paths []string, own []string, above string) []string {
	marks := map[string]bool{}
	add := func(kind, path string) {
		sum := sha256.Sum256([]byte(p.ID + " " + kind + " " + path))
		marks[base64.RawURLEncoding.EncodeToString(sum[:9])] = true
	}
	covering, folders := outline(each(paths, api.FoldPath))
	for _, path := range covering {
		for _, kind := range own {
			add(kind, path)
		}
	}
	for _, folder := range folders {
		add(above, folder)
	}
	return slices.Sorted(maps.Keys(marks))
}

// outline returns paths that cover the given ones, and the folders above those, at most maxMarked in all.
// It goes down from the root a level at a time, and stops above the level that would be too much.
func outline(paths []string) (covering, folders []string) {
	level := map[string][]string{".": paths} // what each name of the level is or holds
	for len(level) > 0 {
		next := map[string][]string{}
		var ends, parents []string
		for name, within := range level {
			if slices.Contains(within, name) {
				ends = append(ends, name) // it covers the rest
				continue
			}
			parents = append(parents, name)
			for _, path := range within {
				child := childToward(name, path)
				next[child] = append(next[child], path)
			}
		}
		if len(covering)+len(folders)+len(level)+len(next) > maxMarked {
			return slices.Concat(covering, ends, parents), folders
		}
		covering, folders, level = append(covering, ends...), append(folders, parents...), next
	}
	return covering, folders
}

// childToward returns what is directly in folder and is path, or is above it.
func childToward(folder, path string) string {
	start := len(folder) + 1
	if folder == "." {
		start = 0
	}
	if end := strings.IndexByte(path[start:], '/'); end >= 0 {
		return path[:start+end]
	}
	return path
}

// insert stores a lock that has no row.
func (p *projectTx) insert(lock store.Lock) {
	p.save(lock)
	p.tx.MarkLock(lock.ID, p.marks(lock.Paths, []string{markAt}, markBeneath))
}

func (p *projectTx) save(lock store.Lock) {
	p.tx.SaveLock(lock)
	p.dueBy(lock.DueAt)
}

// overlapping lists the other locks, in any state, that share a path with lock, in the order of the queue.
func (p *projectTx) overlapping(lock store.Lock) (found []store.Lock) {
	if len(lock.Paths) == 0 {
		return nil
	}
	exact := sync.OnceValue(func() pathSet { return newPathSet(lock.Paths, false) })
	folded := sync.OnceValue(func() pathSet { return newPathSet(lock.Paths, true) })
	for _, other := range p.tx.LocksMarked(p.marks(lock.Paths, []string{markAt, markBeneath}, markAt), lock.Checkout) {
		own := exact
		if lock.FoldCase || other.FoldCase {
			own = folded
		}
		if other.ID != lock.ID && other.Project == p.ID && slices.ContainsFunc(other.Paths, own().touches) {
			found = append(found, other)
		}
	}
	slices.SortFunc(found, inQueueOrder)
	return found
}

func inQueueOrder(a, b store.Lock) int { return cmp.Compare(a.Seq, b.Seq) }

// own keeps the locks of this project, in the order of the queue.
func (p *projectTx) own(locks []store.Lock) []store.Lock {
	locks = slices.DeleteFunc(locks, func(lock store.Lock) bool { return lock.Project != p.ID })
	slices.SortFunc(locks, inQueueOrder)
	return locks
}

func overlap(a, b store.Lock) bool { return len(contested(a, b)) > 0 }

// contested lists the paths of a that are at, above or beneath one of b.
func contested(a, b store.Lock) []string {
	if a.Checkout != "" && b.Checkout != "" && a.Checkout != b.Checkout {
		return nil
	}
	set := newPathSet(b.Paths, a.FoldCase || b.FoldCase)
	return filter(a.Paths, set.touches)
}

// uncovered lists the paths of want that none of locks covers wherever want counts.
func uncovered(want store.Lock, locks []store.Lock) []string {
	var paths []string
	for _, lock := range locks {
		if lock.Checkout == "" || lock.Checkout == want.Checkout {
			paths = append(paths, lock.Paths...)
		}
	}
	set := newPathSet(paths, want.FoldCase)
	return filter(want.Paths, func(path string) bool { return !set.covers(path) })
}

func sameSet(a, b store.Lock) bool { return a.Checkout == b.Checkout && slices.Equal(a.Paths, b.Paths) }
