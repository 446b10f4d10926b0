package box

import (
	"crypto/rand"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// Links are the guarded names in a folder that are links, with their targets. Nothing can be mounted on a link,
// so a command can replace one.
type Links map[string]string

// FindLinks returns those of some names in dir that are links.
func FindLinks(dir string, names []string) Links {
	links := Links{}
	for _, name := range names {
		if target, err := os.Readlink(filepath.Join(dir, name)); err == nil {
			links[filepath.Clean(name)] = target
		}
	}
	return links
}

// Restore moves aside whatever has taken the place of a link, and puts the link back.
func (links Links) Restore(dir string) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return
	}
	defer root.Close()
	// Sorted, so that a folder comes before what is in it.
	for _, name := range slices.Sorted(maps.Keys(links)) {
		if now, _ := root.Readlink(name); now != links[name] {
			_ = root.Rename(name, name+".refused-"+rand.Text()[:8])
			_ = root.Symlink(links[name], name)
		}
	}
}
