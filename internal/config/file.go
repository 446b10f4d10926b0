package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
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
	Agent
	RunMode string `json:"run_mode,omitempty"`
	// WholeTray says that a preset's run_mode of "tray" was chosen. Without it, that was only the default of its day.
	WholeTray bool   `json:"whole_tray,omitempty"`
	UpdatedAt string `json:"updated_at"`
}

// Path returns the file that holds the choice that a home's service runs.
func Path(home paths.Home) string { return home.File("listener.json") }

// Load returns the home's saved settings. If there are none the error is fs.ErrNotExist.
func Load(home paths.Home) (Agent, error) {
	var stored file
	err := safefile.ReadJSON(Path(home), &stored)
	if err := safefile.CheckVersion(Path(home), stored.Version, formatVersion); err != nil {
		return Agent{}, err
	}
	if err != nil {
		return Agent{}, err
	}
	loaded, err := stored.settings()
	if err != nil {
		return Agent{}, fmt.Errorf("%s is damaged: %w", Path(home), err)
	}
	loaded.Warning = unknownField(Path(home))
	return loaded, nil
}

func (f file) settings() (Agent, error) {
	a := f.Agent
	a.Mode = Mode(strings.ToLower(string(a.Mode)))
	if !a.Mode.valid() {
		return a, errors.New(`"mode" must be run, preset or forward`)
	}
	switch strings.ToLower(f.RunMode) {
	case "":
		// The Node CLI that writes version 2 names no run mode, and has only this one.
		a.PerConversation = f.Version == 2
	case conversation:
		a.PerConversation = true
	case wholeTray:
	default:
		return a, errors.New(`"run_mode" must be tray or conversation`)
	}
	if a.Mode == Preset {
		a.PerConversation = a.PerConversation || !f.WholeTray
	}
	// The Node CLI also saves settings that the mode has no use for.
	for _, setting := range a.Settings() {
		if setting.CheckApplies(a.Mode) != nil {
			setting.value.SetZero()
		}
	}
	if wrong, ok := errors.AsType[*Error](a.Validate()); ok {
		return a, fmt.Errorf("%q%s", wrong.Setting.Field, wrong.Problem)
	}
	return a, nil
}

// unknownField names a field that has no effect. The Node CLI may add some, but a misspelt limit looks the same.
func unknownField(path string) string {
	text, _ := safefile.Read(path)
	strict := json.NewDecoder(bytes.NewReader(text))
	strict.DisallowUnknownFields()
	if err := strict.Decode(new(file)); err != nil {
		return fmt.Sprintf("%s has an %s, which has no effect; check its spelling",
			path, strings.TrimPrefix(err.Error(), "json: "))
	}
	return ""
}

// Save replaces the home's saved settings.
func Save(home paths.Home, a Agent) error {
	stored := file{Version: formatVersion, Agent: a, RunMode: wholeTray, UpdatedAt: time.Now().UTC().Format(time.RFC3339)}
	if a.PerConversation {
		stored.RunMode = conversation
	}
	stored.WholeTray = a.Mode == Preset && !a.PerConversation
	return safefile.WriteJSON(Path(home), stored)
}
