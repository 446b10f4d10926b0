package rules

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"slices"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// A lock is marked "at" each of its paths and "beneath" each folder above them.
// What overlaps a path is then marked at it, at a folder above it, or beneath it:
// a few lookups, however many locks there are. Marks ignore case, and so only find candidates.
const (
	markAt      = "at"
	markBeneath = "beneath"
)

// marks lists, each once, the marks of the given kinds for paths themselves and for the folders above them.
func (p *projectTx) marks(paths []string, own []string, above string) []string {
	marks := map[string]bool{}
	add := func(kind, path string) {
		sum := sha256.Sum256([]byte(p.ID + " " + kind + " " + path))
		marks[base64.RawURLEncoding.EncodeToString(sum[:9])] = true
	}
	for _, path := range paths {
		path = api.FoldPath(path)
		for _, kind := range own {
			add(kind, path)
		}
		for folder := range api.Lineage(path) {
			if folder != path {
				add(above, folder)
			}
		}
	}
	return slices.Sorted(maps.Keys(marks))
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
	seen := map[string]bool{lock.ID: true}
	for _, mark := range p.marks(lock.Paths, []string{markAt, markBeneath}, markAt) {
		for _, other := range p.tx.LocksMarked(mark, lock.Checkout) {
			if !seen[other.ID] && other.Project == p.ID && overlap(lock, other) {
				found = append(found, other)
			}
			seen[other.ID] = true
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
	return filter(a.Paths, func(path string) bool { return set.covers(path) || set.above[set.spell(path)] })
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

type pathSet struct {
	foldCase  bool
	at, above map[string]bool
}

func newPathSet(paths []string, foldCase bool) pathSet {
	set := pathSet{foldCase, map[string]bool{}, map[string]bool{}}
	for _, path := range paths {
		path = set.spell(path)
		set.at[path] = true
		for folder := range api.Lineage(path) {
			set.above[folder] = true
		}
	}
	return set
}

func (s pathSet) spell(path string) string {
	if s.foldCase {
		return api.FoldPath(path)
	}
	return path
}

func (s pathSet) covers(path string) bool {
	for name := range api.Lineage(s.spell(path)) {
		if s.at[name] {
			return true
		}
	}
	return false
}

func filter[T any](list []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return !keep(item) })
}
