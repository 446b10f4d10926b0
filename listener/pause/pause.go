// Package pause keeps, in an agent's home, whether its owner has paused it. The file is the truth: a listener
// reads it before every run, so a pause needs no listener to be alive and outlasts a restart.
package pause

import (
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

const formatVersion = 1

// State is a pause. The zero State is none.
type State struct {
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"` // zero for a pause that only a resume ends
}

// Holds reports whether the agent is paused at a time.
func (s State) Holds(now time.Time) bool {
	return !s.Since.IsZero() && (s.Until.IsZero() || s.Until.After(now))
}

// String says for how long a pause holds.
func (s State) String() string {
	if s.Until.IsZero() {
		return "paused until it is resumed"
	}
	return "paused until " + s.Until.Local().Format(time.DateTime)
}

type file struct {
	Version int `json:"version"`
	State
	// Obeyed is the time of the latest order that has been taken in.
	Obeyed time.Time `json:"obeyed,omitzero"`
}

func path(home paths.Home) string { return home.File("pause.json") }

func load(home paths.Home) (file, error) {
	var stored file
	_, err := safefile.ReadOptional(path(home), formatVersion, &stored)
	stored.Version = formatVersion
	return stored, err
}

// Read returns the home's pause, which may have run out.
func Read(home paths.Home) (State, error) {
	stored, err := load(home)
	return stored.State, err
}

// Write replaces the home's pause.
func Write(home paths.Home, state State) error {
	stored, err := load(home)
	if err != nil {
		return err
	}
	stored.State = state
	return safefile.WriteJSON(path(home), stored)
}

// Obey takes in the orders of a tray. It returns the pause as it then stands, even if that could not be saved,
// and the orders that this home had not had before.
func Obey(home paths.Home, orders []api.Order) (state State, news []api.Order, err error) {
	stored, err := load(home)
	if err != nil {
		return State{}, nil, err
	}
	for _, order := range orders {
		if !order.At.After(stored.Obeyed) {
			continue
		}
		news = append(news, order)
		stored.Obeyed = order.At.Time
		switch {
		case order.Action == api.OrderPause:
			stored.State = State{Since: order.At.Time, Until: order.Until.Time}
		// A pause may have been made here since, while the relay could not be told.
		case order.Action == api.OrderResume && order.At.After(stored.Since):
			stored.State = State{}
		}
	}
	if len(news) > 0 {
		err = safefile.WriteJSON(path(home), stored)
	}
	return stored.State, news, err
}
