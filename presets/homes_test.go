package presets

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/paths"
)

func TestOnlyHomesLongUnusedAreRemovedAndNeverUnderARun(t *testing.T) {
	home, outside := paths.Home(t.TempDir()), t.TempDir()
	old, fresh := useHome(home, "project-old"), useHome(home, "trusted")
	longAgo := time.Now().Add(-homeLasts - time.Hour)
	err := errors.Join(
		os.MkdirAll(filepath.Join(old, "go", "mod"), 0o700), os.Chmod(filepath.Join(old, "go"), 0o500),
		os.WriteFile(filepath.Join(outside, "toolchain"), nil, 0o600), os.Symlink(outside, filepath.Join(old, "link")),
		os.Chtimes(old+usedSuffix, longAgo, longAgo),
		os.Mkdir(fresh, 0o700), os.Chtimes(fresh, longAgo, longAgo),
		os.Mkdir(filepath.Join(homesFolder(home), "unstamped"), 0o700),
		os.Mkdir(filepath.Join(homesFolder(home), "half"+doomedSuffix), 0o700),
	)
	if err != nil {
		t.Fatal(err)
	}

	s := &sweeper{home: home}
	leave := s.enter()
	s.enter()()
	if _, err := os.Stat(old); err != nil {
		t.Errorf("a home went while a run was in flight: %v", err)
	}
	leave()
	var left []string
	entries, _ := os.ReadDir(homesFolder(home))
	for _, entry := range entries {
		left = append(left, entry.Name())
	}
	if want := []string{"trusted", "trusted.used", "unstamped", "unstamped.used"}; !slices.Equal(left, want) {
		t.Errorf("left %q, want %q", left, want)
	}
	if _, err := os.Stat(filepath.Join(outside, "toolchain")); err != nil {
		t.Errorf("a link was followed: %v", err)
	}
}
