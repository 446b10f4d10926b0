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
	folders []string // that did not exist
}

func (b *batch) save(f *hostfile.File) error {
	if !f.Changed() {
		return nil
	}
	if _, err := os.Stat(filepath.Dir(f.Path)); err != nil {
		b.folders = append(b.folders, filepath.Dir(f.Path))
	}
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
