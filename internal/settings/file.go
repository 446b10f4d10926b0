package settings

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

// formatVersion is the Node CLI's. Our fields only add to its format.
const formatVersion = 2

// The values of run_mode.
const (
	wholeTray    = "tray"
	conversation = "conversation"
)

type file struct {
	Version int `json:"version"`
	Settings
	RunMode   string `json:"run_mode,omitempty"`
	UpdatedAt string `json:"updated_at"`
}

// Path returns the file that holds the choice that a home's service runs.
func Path(home paths.Home) string { return home.File("listener.json") }

// Load returns the home's saved settings. If there are none the error is fs.ErrNotExist.
func Load(home paths.Home) (Settings, error) {
	var stored file
	err := safefile.ReadJSON(Path(home), &stored)
	if err := safefile.CheckVersion(Path(home), stored.Version, formatVersion); err != nil {
		return Settings{}, err
	}
	if err != nil {
		return Settings{}, err
	}
	s := stored.Settings
	s.Mode = Mode(strings.ToLower(string(s.Mode)))
	runMode := strings.ToLower(stored.RunMode)
	// The Node CLI that writes version 2 names no run mode, and has only this one.
	s.PerConversation = s.Mode != Forward && (runMode == conversation || runMode == "" && stored.Version == 2)
	if err := s.check(runMode); err != nil {
		return Settings{}, fmt.Errorf("%s is damaged: %w", Path(home), err)
	}
	s.Warning = unknownField(Path(home))
	return s, nil
}

// unknownField names a field that has no effect. The Node CLI may add some, but a misspelt limit looks the same.
func unknownField(path string) string {
	text, _ := safefile.Read(path)
	strict := json.NewDecoder(bytes.NewReader(text))
	strict.DisallowUnknownFields()
	if err := strict.Decode(new(file)); err != nil {
		return fmt.Sprintf("%s has an %s, which has no effect; check its spelling", path, strings.TrimPrefix(err.Error(), "json: "))
	}
	return ""
}

func (s Settings) check(runMode string) error {
	const most = Milliseconds(MaxDuration / time.Millisecond)
	switch {
	case s.Mode != Run && s.Mode != Preset && s.Mode != Forward:
		return errors.New(`"mode" must be run, preset or forward`)
	case runMode != "" && runMode != wholeTray && runMode != conversation:
		return errors.New(`"run_mode" must be tray or conversation`)
	case s.Budget < 0 || s.Budget > most || s.Settle < 0 || s.Settle > most:
		return fmt.Errorf(`"budget_ms" and "settle_ms" must be between 0 and %d`, most)
	case s.MaxCostUSD < 0:
		return errors.New(`"max_cost_usd" is negative`)
	case s.Mode == Run && s.Workdir == "":
		return errors.New(`"workdir" is missing`)
	}
	for _, path := range []string{s.Workdir, s.EnvFile, s.Instructions, s.RelayData} {
		if path != "" && !filepath.IsAbs(path) {
			return fmt.Errorf("%q is not an absolute path", path)
		}
	}
	return nil
}

// Save replaces the home's saved settings.
func Save(home paths.Home, s Settings) error {
	stored := file{Version: formatVersion, Settings: s, RunMode: wholeTray, UpdatedAt: time.Now().UTC().Format(time.RFC3339)}
	if s.PerConversation {
		stored.RunMode = conversation
	}
	return safefile.WriteJSON(Path(home), stored)
}
