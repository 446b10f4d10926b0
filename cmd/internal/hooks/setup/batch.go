package setup

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/agentchat-go/agentchat/presets/hostfile"
)

// batch is files that change together or not at all.
type batch struct {
	saved   []*hostfile.File
	folders []string // that did not exist, each before the one that it is in
}

func (b *batch) save(f *hostfile.File) error {
	if !f.Changed() {
		return nil
	}
	var missing []string
	for dir := filepath.Dir(f.Path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); err != nil {
			missing = append(missing, dir)
		}
	}
	b.folders = append(missing, b.folders...)
	if err := f.Save(); err != nil {
		return err
	}
	b.saved = append(b.saved, f)
	return nil
}

func (b *batch) undo() (err error) {
	for _, f := range slices.Backward(b.saved) {
		err = errors.Join(err, f.Restore())
	}
	for _, folder := range b.folders {
		_ = os.Remove(folder)
	}
	return err
}
