// Package hostfile changes a coding agent's settings files, and leaves all else in them as it was, to the byte.
package hostfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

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
	text := append([]byte(f.mark), f.After...)
	err := safefile.WriteMode(path, text, f.mode)
	// A file that is mounted by itself, as into a container, cannot be replaced, and its folder is often not ours.
	if f.Existed && (errors.Is(err, syscall.EBUSY) || errors.Is(err, syscall.EROFS) || errors.Is(err, fs.ErrPermission)) {
		err = overwrite(path, text)
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", f.Path, cmp.Or(errors.Unwrap(err), err))
	}
	return nil
}

// overwrite changes a file in place. It adds to the end first, so that a full disk leaves the old text whole.
func overwrite(path string, text []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if _, err := file.Write(text[min(size, int64(len(text))):]); err != nil {
		return cmp.Or(file.Truncate(size), err)
	}
	if _, err := file.WriteAt(text, 0); err != nil {
		return err
	}
	return cmp.Or(file.Truncate(int64(len(text))), file.Sync())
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
