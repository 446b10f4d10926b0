package credentials

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

// Kinds of Pending.
const (
	Register = "register"
	Recover  = "recover"
)

// Pending is a sign-up or a recovery that waits for its code.
type Pending struct {
	Kind        string `json:"kind"`
	ID          string `json:"pending_id"`
	Email       string `json:"email"`
	Handle      string `json:"handle,omitempty"`
	DisplayName string `json:"display_name,omitempty"`
	Description string `json:"description,omitempty"`
	APIBase     string `json:"api_base,omitempty"` // where the code must go; empty for the hosted service
	CA          string `json:"ca_pem,omitempty"`
}

type pendingFile struct {
	Version int `json:"version"`
	Pending
	CreatedAt string `json:"created_at,omitempty"`
	// Flow is where newer versions of the Node CLI keep the id.
	Flow struct {
		ID string `json:"pending_id"`
	} `json:"flow,omitzero"`
}

func pendingPath(home paths.Home) string { return home.File("pending.json") }

// LoadPending returns what the home waits for, or nil.
func LoadPending(home paths.Home) (*Pending, error) {
	var stored pendingFile
	err := safefile.ReadJSON(pendingPath(home), &stored)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err := safefile.CheckVersion(pendingPath(home), stored.Version, formatVersion); err != nil {
		return nil, err
	}
	if err != nil {
		return nil, fmt.Errorf("%w; delete it and ask for a new code", err)
	}
	stored.Kind, stored.ID = cmp.Or(stored.Kind, Register), cmp.Or(stored.Flow.ID, stored.ID)
	return &stored.Pending, nil
}

// SavePending replaces what the home waits for.
func SavePending(home paths.Home, pending Pending) error {
	stored := pendingFile{Version: formatVersion, Pending: pending, CreatedAt: time.Now().UTC().Format(time.RFC3339)}
	return safefile.WriteJSON(pendingPath(home), stored)
}

// RemovePending forgets what the home waits for.
func RemovePending(home paths.Home) error { return safefile.Remove(pendingPath(home)) }
