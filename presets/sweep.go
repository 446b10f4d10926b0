package presets

import (
	"context"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/agentchat-go/agentchat/internal/paths"
)

const (
	// sweepAgain is how soon litter is looked at again, if another agent's run was using its folder.
	sweepAgain = 2 * time.Second
	// sweepPatience outlasts the search of a large work folder, for which a sweep has its lock.
	sweepPatience = 30 * time.Second
)

// sweeper clears a home's litter while none of its runs is in flight. Runs in one folder share their placeholders,
// and removing one would lift the mount that guards that name for another run. Other homes' runs are known
// by a lock on the folder itself, which package box takes too.
type sweeper struct {
	home paths.Home

	mu       sync.Mutex
	inFlight int
	retry    *time.Timer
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
	if s.retry != nil {
		s.retry.Stop()
	}
	if s.inFlight > 0 || clearAllLitter(s.home) {
		return
	}
	s.retry = time.AfterFunc(sweepAgain, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.sweepLocked()
	})
}

// folderLock does not wait at a pipe that a run has put in a folder's place.
func folderLock(folder string) *flock.Flock {
	return flock.New(folder, flock.SetFlag(os.O_RDONLY|syscall.O_NONBLOCK))
}

// useFolders keeps every sweep out of some folders until release is called, or this process ends.
func useFolders(ctx context.Context, folders []string) (release func()) {
	ctx, cancel := context.WithTimeout(ctx, sweepPatience)
	defer cancel()
	var locks []*flock.Flock
	for _, folder := range folders {
		lock := folderLock(folder)
		_, _ = lock.TryRLockContext(ctx, 20*time.Millisecond) // a file system may have no locks
		locks = append(locks, lock)
	}
	return func() {
		for _, lock := range locks {
			_ = lock.Close()
		}
	}
}

// whenUnused calls action, unless a run is using the folder. It reports whether it did.
func whenUnused(folder string, action func()) bool {
	lock := folderLock(folder)
	defer lock.Close()
	if taken, err := lock.TryLock(); !taken && err == nil {
		return false
	}
	action()
	return true
}
