// Package checkout finds the git working tree around a folder, and the project that it is bound to.
// It runs in every edit hook, so it reads a few of git's files itself rather than start git.
package checkout

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// Keys in the repository's own config, which its worktrees share.
const (
	ProjectKey = "agentchat.project"
	CloneKey   = "agentchat.clone"
)

// ErrNone means that a folder is in no working tree.
var ErrNone = errors.New("not in a git checkout")

// Checkout is one working tree. Its paths are absolute, and Root holds no links.
type Checkout struct {
	Root      string
	GitDir    string // its HEAD and index
	CommonDir string // the config, hooks and objects that all worktrees share
	Project   string // empty if it is bound to none
	// Clone names the repository. Binding records it, so that it outlasts a move or a new host name.
	Clone string
	// FoldCase says that its file system takes "A" and "a" for one name.
	FoldCase bool
}

// ID tells this working tree from every other of its project.
func (c Checkout) ID() string {
	if c.GitDir == c.CommonDir {
		return c.Clone
	}
	return c.Clone + "/" + filepath.Base(c.GitDir)
}

// Find returns the innermost working tree around a path, which need not exist.
func Find(path string) (Checkout, error) {
	dir, err := resolve(".", path)
	for ; err == nil; dir = filepath.Dir(dir) {
		if c, found := at(dir); found {
			return c, nil
		}
		if dir == filepath.Dir(dir) {
			err = ErrNone
		}
	}
	return Checkout{}, err
}

// FindBound is Find for the innermost one that is bound to a project, so a submodule belongs to the checkout around it.
func FindBound(path string) (Checkout, bool) {
	c, err := Find(path)
	for err == nil && c.Project == "" && c.Root != filepath.Dir(c.Root) {
		c, err = Find(filepath.Dir(c.Root))
	}
	return c, c.Project != ""
}

func at(root string) (Checkout, bool) {
	c := Checkout{Root: root, GitDir: filepath.Join(root, ".git")}
	info, err := os.Stat(c.GitDir)
	if err != nil {
		return c, false
	}
	if !info.IsDir() {
		named, ok := strings.CutPrefix(read(c.GitDir), "gitdir: ")
		if !ok {
			// Or a sandbox's empty placeholder would make a git folder of root, in which the run can write.
			return c, false
		}
		c.GitDir = under(root, named)
	}
	if read(c.GitDir, "HEAD") == "" {
		return c, false // sandboxes leave empty ones behind
	}
	c.CommonDir = under(c.GitDir, read(c.GitDir, "commondir"))
	other, err := os.Stat(filepath.Join(root, ".GIT"))
	c.FoldCase = err == nil && os.SameFile(info, other)
	config := ownSettings(read(c.CommonDir, "config"))
	c.Project = strings.ToLower(config[ProjectKey])
	c.Clone = config[CloneKey]
	if c.Clone == "" {
		host, _ := os.Hostname()
		c.Clone = fmt.Sprintf("%.6x", sha256.Sum256([]byte(host+"\n"+c.CommonDir)))
	}
	return c, true
}

func under(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// read returns one of git's small files, or "". A pipe or a device in its place would never end.
func read(path ...string) string {
	name := filepath.Join(path...)
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, 16<<20))
	return strings.TrimSpace(strings.TrimPrefix(string(text), "\uFEFF"))
}

// ownSettings picks our section out of a git config. Its values are plain words, which need no escapes.
func ownSettings(config string) map[string]string {
	settings, ours := map[string]string{}, false
	for line := range strings.Lines(config) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "[") {
			var section string
			section, line, _ = strings.Cut(line[1:], "]")
			ours = strings.EqualFold(section, "agentchat")
		}
		line = line[:strings.IndexAny(line+"#", "#;")]
		if key, value, assigns := strings.Cut(line, "="); ours && assigns {
			settings["agentchat."+strings.ToLower(strings.TrimSpace(key))] = strings.Trim(value, " \t\"")
		}
	}
	return settings
}

// Head returns the id of the commit that is checked out. It is "" before the first commit, and where refs are kept in a reftable.
func (c Checkout) Head() string {
	ref, symbolic := strings.CutPrefix(read(c.GitDir, "HEAD"), "ref: ")
	id := ref
	if symbolic {
		if id = read(c.CommonDir, ref); id == "" {
			before, _, found := strings.Cut(read(c.CommonDir, "packed-refs")+"\n", " "+ref+"\n")
			if found {
				id = before[strings.LastIndexByte(before, '\n')+1:]
			}
		}
	}
	if !IsObjectID(id) {
		return ""
	}
	return id
}

// IsObjectID reports whether text is the full name of a git object.
func IsObjectID(text string) bool {
	return (len(text) == 40 || len(text) == 64) && strings.Trim(text, "0123456789abcdef") == ""
}
