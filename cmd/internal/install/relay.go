package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/service"
)

const relayFormat = 1

// relaySettings is the flags that a relay's service runs with. A database's URL may hold a password,
// so they are in the data folder rather than in the service's definition.
type relaySettings struct {
	Version int               `json:"version"`
	Flags   map[string]string `json:"flags"`
}

func relaySettingsPath(data string) string { return filepath.Join(data, "service.json") }

// RelayLog returns the path of the log that a relay's service writes.
func RelayLog(data string) string { return filepath.Join(data, "relay.log") }

// RelayService describes the service of a data folder.
func RelayService(data string) service.Definition {
	return definition("agentchatd-relay", ".agentchat-relay", "agentchat relay", data,
		"relay", "serve", "--data", data, "--"+ServiceCommand)
}

// RelayInstalled reports, without asking the service manager, whether a data folder has a service.
func RelayInstalled(data string) bool {
	_, err := os.Stat(RelayService(data).Executable)
	return err == nil
}

// SavedRelay returns the flags saved in a data folder, if they can be trusted. There may be none.
func SavedRelay(data string) (map[string]string, error) {
	path := relaySettingsPath(data)
	if err := checkOwned(trusted(RelayService(data), path)); err != nil {
		return nil, err
	}
	var saved relaySettings
	err := safefile.ReadJSON(path, &saved)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		err = fmt.Errorf("%w; repair it, or delete it and install again", err)
	}
	return saved.Flags, cmp.Or(safefile.CheckVersion(path, saved.Version, relayFormat), err)
}

// Relay saves the flags, installs a data folder's service, and returns once up reports that a relay answers.
func Relay(ctx context.Context, data string, flags map[string]string, up func() bool) ([]string, error) {
	d, path := RelayService(data), relaySettingsPath(data)
	if state, _ := service.Inspect(ctx, d); !state.Running && up() {
		return nil, fmt.Errorf("a relay is already running on %s, from `relay serve`, `listen --local`, "+
			"`team up` or `open`; stop it, then install again", data)
	}
	save := func() error { return safefile.WriteJSON(path, relaySettings{Version: relayFormat, Flags: flags}) }
	notes, err := register(ctx, d, path, save)
	if err != nil {
		return notes, err
	}
	return notes, awaitStart(ctx, d, paths.Quote(RelayLog(data)), up)
}

// RemoveRelay stops and removes a data folder's service, and reports whether there was one. The data stays.
func RemoveRelay(ctx context.Context, data string) (bool, error) {
	removed, err := unregister(ctx, RelayService(data))
	if err == nil {
		// Even if the definition was deleted by hand, RelayInstalled must now say no.
		_ = os.Remove(RelayService(data).Executable)
	}
	return removed, err
}
