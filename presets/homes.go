package presets

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/rundir"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

const (
	// homeLasts is how long a lasting home is kept after a run last used it.
	homeLasts = 30 * 24 * time.Hour
	// usedSuffix names the file beside a home whose time is that of its last use. A run could change the home's own.
	usedSuffix = ".used"
	// doomedSuffix renames a home before it is removed, so that no run is given half of one.
	doomedSuffix = ".removed"
)

func homesFolder(home paths.Home) string { return home.File("presets", "homes") }

// useHome returns the path of a lasting home for work runs, and notes that it is in use.
func useHome(home paths.Home, name string) string {
	dir := filepath.Join(homesFolder(home), name)
	_ = safefile.WriteUnsynced(dir+usedSuffix, nil) // at worst, a later build is cold
	return dir
}

// pruneHomes removes the lasting homes that have long been unused. No run may be in flight.
func pruneHomes(home paths.Home) {
	entries, _ := os.ReadDir(homesFolder(home))
	for _, entry := range entries {
		dir := filepath.Join(homesFolder(home), entry.Name())
		used, err := os.Stat(dir + usedSuffix)
		switch {
		case !entry.IsDir():
		case strings.HasSuffix(dir, doomedSuffix):
			_ = rundir.RemoveAll(dir)
		case err != nil:
			useHome(home, entry.Name()) // its time starts now
		case time.Since(used.ModTime()) > homeLasts && os.Rename(dir, dir+doomedSuffix) == nil:
			_ = safefile.Remove(dir + usedSuffix)
			_ = rundir.RemoveAll(dir + doomedSuffix)
		}
	}
}
