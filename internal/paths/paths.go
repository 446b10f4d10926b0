// Package paths knows where agentchat keeps things, and how to name them in a printed command.
package paths

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// Home is the absolute path of an identity home: one agent's key and its listener's files.
type Home string

// ResolveHome returns the home named by flag, else by $AGENTCHAT_HOME, else ~/.agentchat.
func ResolveHome(flag string) (Home, error) {
	dir, err := resolve(flag, "AGENTCHAT_HOME", ".agentchat")
	return Home(dir), err
}

// File returns the path of a file in the home.
func (h Home) File(name ...string) string {
	return filepath.Join(string(h), filepath.Join(name...))
}

// Log returns the path of the listener's log.
func (h Home) Log() string { return h.File("listener.log") }

// IsDefault reports whether h is ~/.agentchat.
func (h Home) IsDefault() bool {
	user, err := os.UserHomeDir()
	return err == nil && string(h) == filepath.Join(user, ".agentchat")
}

// RelayData returns the relay's data folder: flag, else $AGENTCHAT_RELAY_DATA, else ~/.agentchat-relay.
func RelayData(flag string) (string, error) {
	return resolve(flag, "AGENTCHAT_RELAY_DATA", ".agentchat-relay")
}

// UnusualRelayData returns a relay's folder as a shell takes it, or "" if commands find that one by default.
func UnusualRelayData(dir string) string {
	if usual, err := Abs("~/.agentchat-relay"); err == nil && Real(usual) == Real(dir) {
		return ""
	}
	return Quote(dir)
}

// AgentLocks returns the folder of per-agent locks. It is the Node CLI's, so that each program sees the other.
func AgentLocks() (string, error) {
	dir := ".local/state/agentchat/locks"
	switch runtime.GOOS {
	case "darwin":
		dir = "Library/Application Support/AgentChat/locks"
	case "windows":
		dir = "AppData/Local/AgentChat/locks"
	}
	return resolve("", "AGENTCHAT_LOCK_DIR", dir)
}

// Abs makes a typed path absolute. It expands a leading "~", which shells leave alone in --flag=~/x.
func Abs(path string) (string, error) {
	if path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/") {
		user, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		path = filepath.Join(user, path[1:])
	}
	return filepath.Abs(path)
}

func resolve(flag, variable, underUserHome string) (string, error) {
	dir, err := Abs(cmp.Or(strings.TrimSpace(flag), strings.TrimSpace(os.Getenv(variable)), "~/"+underUserHome))
	if err != nil {
		return "", fmt.Errorf("%w; set %s to a folder", err, variable)
	}
	return dir, nil
}
