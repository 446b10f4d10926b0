package checkout

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// maxLinks is the most links that Linux follows in one path.
const maxLinks = 40

// Path gives a path, typed in dir, its one spelling: from the root, with "/", and through every link. It need not exist.
func (c Checkout) Path(dir, typed string) (string, error) {
	if typed == "" {
		return "", errors.New("a path is empty; give . for the whole folder")
	}
	path, err := resolve(dir, typed)
	if err != nil {
		return "", err
	}
	if n := len(c.Root); c.FoldCase && len(path) >= n && strings.EqualFold(path[:n], c.Root) {
		path = c.Root + path[n:]
	}
	relative, err := filepath.Rel(c.Root, path)
	if relative = filepath.ToSlash(relative); err != nil || strings.HasPrefix(relative+"/", "../") {
		return "", fmt.Errorf("%s is outside the checkout %s; give a path inside it", path, c.Root)
	}
	return relative, nil
}

// Paths is Path for several.
func (c Checkout) Paths(dir string, typed []string) (paths []string, err error) {
	paths = make([]string, len(typed))
	for i := range typed {
		if paths[i], err = c.Path(dir, typed[i]); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

// resolve returns the absolute path that a write to typed would reach.
func resolve(dir, typed string) (string, error) {
	if !filepath.IsAbs(typed) {
		dir, err := filepath.Abs(dir)
		if err != nil {
			return "", err
		}
		typed = dir + string(filepath.Separator) + typed // Join would drop "link/.." unread
	}
	links := maxLinks
	return follow(typed, &links)
}

func follow(path string, links *int) (string, error) {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved, nil
	}
	parent, name := filepath.Split(strings.TrimRight(filepath.FromSlash(path), string(filepath.Separator)))
	if name == "" || parent == "" {
		return filepath.Clean(path), nil
	}
	parent, err := follow(parent, links)
	if err != nil {
		return "", err
	}
	path = filepath.Join(parent, name)
	target, err := os.Readlink(path)
	if err != nil {
		return path, nil
	}
	if *links--; *links < 0 {
		return "", fmt.Errorf("the links at %s form a loop; repair them", path)
	}
	if !filepath.IsAbs(target) {
		target = parent + string(filepath.Separator) + target
	}
	return follow(target, links)
}
