package paths

import (
	"os"
	"path/filepath"
)

// Temporary reports whether path lies in a folder that a logout or a reboot empties.
func Temporary(path string) bool {
	if inRuntime(path) {
		return true
	}
	// A user's files last as long as the user does, wherever they are. But Windows keeps its own among them.
	user, _ := os.UserHomeDir()
	if temp := os.TempDir(); inside(path, temp) && inside(temp, user) {
		return true
	}
	return (inside(path, os.TempDir()) || inside(path, "/tmp")) && !inside(path, user)
}

func inRuntime(path string) bool {
	return inside(path, os.Getenv("XDG_RUNTIME_DIR")) || inside(path, "/run/user")
}

func inside(path, dir string) bool {
	relative, err := filepath.Rel(dir, path)
	return filepath.IsAbs(dir) && err == nil && relative != "." && filepath.IsLocal(relative)
}

// Lasting returns a path that is fit to save. It follows the temporary links in path, such as a version
// manager makes for each shell. It keeps all other links, since they are what outlasts an upgrade.
func Lasting(path string) string {
	const mostLinks = 16
	followed := path
	for range mostLinks {
		followed = followTemporary(followed)
	}
	// Nothing is gained if the target goes together with the link.
	if Temporary(followed) && !inRuntime(path) {
		return path
	}
	return followed
}

// followTemporary replaces the outermost temporary link in path by its target.
func followTemporary(path string) string {
	if !Temporary(path) {
		return path
	}
	dir, name := filepath.Dir(filepath.Clean(path)), filepath.Base(path)
	if followed := followTemporary(dir); followed != dir {
		return filepath.Join(followed, name)
	}
	target, err := os.Readlink(filepath.Join(dir, name))
	switch {
	case err != nil:
		return path
	case filepath.IsAbs(target):
		return target
	}
	return filepath.Join(dir, target)
}
