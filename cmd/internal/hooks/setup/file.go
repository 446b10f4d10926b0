package setup

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/agentchat-go/agentchat/internal/safefile"
)

// maxFile holds a .claude.json with years of history in it.
const maxFile = 64 << 20

const byteOrderMark = "\uFEFF"

// file is one of a host's settings files, with the habits of whoever saved it.
type file struct {
	path          string
	before, after []byte // without the mark
	mark, newline string
	mode          fs.FileMode
	existed, gone bool
}

func readFile(path string) (*file, error) {
	f := &file{path: path, newline: "\n", mode: 0o600}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if _, err := os.Lstat(path); err == nil {
			return nil, f.unreadable("is a link to nothing")
		}
		return f, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular() || info.Size() > maxFile:
		return nil, fmt.Errorf("%s is not a file of up to %d MiB; move it away", path, maxFile>>20)
	}
	if f.before, err = os.ReadFile(path); err != nil {
		return nil, err
	}
	f.existed, f.mode = true, info.Mode().Perm()
	if text, marked := bytes.CutPrefix(f.before, []byte(byteOrderMark)); marked {
		f.before, f.mark = text, byteOrderMark
	}
	if bytes.Contains(f.before, []byte("\r\n")) {
		f.newline = "\r\n"
	}
	return f, nil
}

// name is the file's in a record.
func (f *file) name() string { return filepath.Base(f.path) }

func (f *file) changed() bool {
	if f.gone {
		return f.existed
	}
	return !bytes.Equal(f.before, f.after)
}

// save writes through a link, as to a folder of dotfiles, rather than over it.
func (f *file) save() error {
	path := realPath(f.path)
	if f.gone {
		return os.Remove(path)
	}
	if err := safefile.Write(path, append([]byte(f.mark), f.after...)); err != nil {
		return fmt.Errorf("cannot write %s: %w", f.path, err)
	}
	return os.Chmod(path, f.mode)
}

// restore undoes save.
func (f *file) restore() error {
	f.after, f.gone = f.before, !f.existed
	return f.save()
}

func (f *file) unreadable(problem string) error {
	return fmt.Errorf("%s %s, so nothing was changed; repair it and try again", f.path, problem)
}
