// Package safefile reads and writes the small owner-only files of a home,
// so that a crash leaves the old content or the new, never a mix.
package safefile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// Write replaces path with data, durably and readable only by its owner. It creates the folder.
func Write(path string, data []byte) error {
	return publish(path, writing(data), rename, true)
}

// WriteUnsynced is Write for a file that means nothing after a power cut.
func WriteUnsynced(path string, data []byte) error {
	return publish(path, writing(data), rename, false)
}

// Create is Write for a file that must not be replaced: it fails with fs.ErrExist if path exists.
func Create(path string, data []byte) error {
	return publish(path, writing(data), os.Link, true)
}

// WriteFrom is Write for content too large to hold, which fill writes. If fill fails, path is untouched.
func WriteFrom(path string, fill func(io.Writer) error) error {
	return publish(path, fill, rename, true)
}

// WriteMode is Write for a file with other permissions, which it has from the moment that it appears.
func WriteMode(path string, data []byte, mode fs.FileMode) error {
	return publish(path, writing(data), func(from, to string) error {
		if err := os.Chmod(from, mode); err != nil {
			return err
		}
		return rename(from, to)
	}, true)
}

// WriteJSON is Write for a value, indented for people to read.
func WriteJSON(path string, value any) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	return Write(path, text.Bytes())
}

// Remove deletes path if it exists.
func Remove(path string) error {
	if err := whenFree(func() error { return os.Remove(path) }); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

func rename(from, to string) error {
	return whenFree(func() error { return os.Rename(from, to) })
}

func writing(data []byte) func(io.Writer) error {
	return func(file io.Writer) error {
		_, err := file.Write(data)
		return err
	}
}

func publish(path string, fill func(io.Writer) error, move func(from, to string) error, durable bool) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	temp, err := os.CreateTemp(dir, "."+filepath.Base(path)+".*.tmp")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	if err = fill(temp); err == nil && durable {
		err = temp.Sync()
	}
	if err := cmp.Or(err, temp.Close()); err != nil {
		return err
	}
	if err := move(temp.Name(), path); err != nil || !durable {
		return err
	}
	return syncDir(dir)
}

// syncDir makes a new name durable. Windows cannot sync a folder.
func syncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}
