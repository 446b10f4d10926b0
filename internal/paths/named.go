package paths

import (
	"os"
	"path/filepath"
)

const (
	ownerName = "owner"
	// A named agent has a folder of its own, with its home inside. What is kept beside a home, such as
	// a preset's work folder, then cannot take another agent's name.
	namedAgents = "~/.agentchat-agents"
	homeInside  = "home"
)

// OwnerHome returns the home of the person who runs the relay in a data folder.
func OwnerHome(data string) Home { return Home(filepath.Join(data, ownerName)) }

// NamedHome returns the home that --as gives for a handle, whether or not it exists.
func NamedHome(handle string) (Home, error) {
	if handle == ownerName {
		data, err := RelayData("")
		return OwnerHome(data), err
	}
	folder, err := Abs(namedAgents)
	return Home(filepath.Join(folder, handle, homeInside)), err
}

// NamedHomes lists the homes of this machine's named agents, in the order of their names.
func NamedHomes() (homes []Home) {
	folder, err := Abs(namedAgents)
	if err != nil {
		return nil
	}
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		homes = append(homes, Home(filepath.Join(folder, entry.Name(), homeInside)))
	}
	return homes
}

// Name returns what --as takes for this home, or "" if it is not a named one.
func (h Home) Name() string {
	for _, name := range []string{ownerName, filepath.Base(filepath.Dir(string(h)))} {
		if named, err := NamedHome(name); err == nil && named == h {
			return name
		}
	}
	return ""
}
