package notify

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

const formatVersion = 1

// Setting is the address that a home's listener or a data folder's relay notifies, in an owner-only file.
type Setting struct {
	Version int    `json:"version"`
	Address string `json:"address"`
	// Home is the listener that gave a relay this address, if `relay serve` did not.
	Home string `json:"home,omitempty"`
}

func settingPath(folder string) string { return filepath.Join(folder, "notify.json") }

// Load returns a folder's setting, which is zero if it has none.
func Load(folder string) (Setting, error) {
	var setting Setting
	path := settingPath(folder)
	err := safefile.ReadJSON(path, &setting)
	if errors.Is(err, fs.ErrNotExist) {
		return Setting{}, nil
	}
	if err := safefile.CheckVersion(path, setting.Version, formatVersion); err != nil {
		return Setting{}, err
	}
	if err != nil {
		return Setting{}, fmt.Errorf("cannot read %s; give --notify again", path)
	}
	// It may name a command.
	if err := credentials.CheckOwned(path); err != nil {
		return Setting{}, err
	}
	return setting, nil
}

// Save replaces a folder's setting. An address that is off removes it.
func Save(folder string, setting Setting) error {
	if IsOff(setting.Address) {
		return safefile.Remove(settingPath(folder))
	}
	setting.Version = formatVersion
	return safefile.WriteJSON(settingPath(folder), setting)
}
