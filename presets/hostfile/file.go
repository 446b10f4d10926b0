// Package hostfile changes a coding agent's settings files, and leaves all else in them as it was, to the byte.
package hostfile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

// maxFile holds settings with years of history in it.
const maxFile = 64 << 20

const byteOrderMark = "\uFEFF"

// File is one of a host's settings files, with the habits of whoever saved it.
type File struct {
	Path          string
	Before, After []byte // without the byte order mark
	Newline       string
	Existed       bool
	Gone          bool // Save deletes it

	mark string
	mode fs.FileMode
}

// ReadFile reads a file, which need not exist.
func ReadFile(path string) (*File, error) {
	f := &File{Path: path, Newline: "\n", mode: 0o600}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if _, err := os.Lstat(path); err == nil {
			return nil, f.Unreadable("is a link to nothing")
		}
		return f, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular() || info.Size() > maxFile:
		return nil, fmt.Errorf("%s is not a file of up to %d MiB; move it away", path, maxFile>>20)
	}
	if f.Before, err = os.ReadFile(path); err != nil {
		return nil, err
	}
	f.Existed, f.mode = true, info.Mode().Perm()
	if text, marked := bytes.CutPrefix(f.Before, []byte(byteOrderMark)); marked {
		f.Before, f.mark = text, byteOrderMark
	}
	if bytes.Contains(f.Before, []byte("\r\n")) {
		f.Newline = "\r\n"
	}
	return f, nil
}

// Name is the file's in a record.
func (f *File) Name() string { return filepath.Base(f.Path) }

// Changed reports whether Save has anything to do.
func (f *File) Changed() bool {
	if f.Gone {
		return f.Existed
	}
	return !bytes.Equal(f.Before, f.After)
}

// Save writes through a link, as to a folder of dotfiles, rather than over it.
func (f *File) Save() error {
	path := paths.Real(f.Path)
	if f.Gone {
		return os.Remove(path)
	}
	if err := safefile.Write(path, append([]byte(f.mark), f.After...)); err != nil {
		return fmt.Errorf("cannot write %s: %w", f.Path, err)
	}
	return os.Chmod(path, f.mode)
}

// Restore undoes Save.
func (f *File) Restore() error {
	f.After, f.Gone = f.Before, !f.Existed
	return f.Save()
}

// Unreadable returns the error for a file that has a problem.
func (f *File) Unreadable(problem string) error {
	return fmt.Errorf("%s %s, so nothing was changed; repair it and try again", f.Path, problem)
}
