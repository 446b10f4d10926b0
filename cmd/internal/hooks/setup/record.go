package setup

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/presets/hostfile"
)

const recordVersion = 1

// record lists what was there before Add and looks like its work, such as an empty list or the same permission.
type record struct {
	Version int      `json:"version"`
	Theirs  []string `json:"theirs"`
	// ServersFile is the one that went with the hooks. A record without it is of a pair in one checkout or home.
	ServersFile string `json:"servers_file,omitempty"`
}

// readRecord looks outside any home, because Remove may be given another than Add was.
func (e *edit) readRecord() error {
	dir, err := paths.AgentLocks()
	if err != nil {
		return err
	}
	e.recordPath = filepath.Join(dir, "hooks", fmt.Sprintf("%.16x.json", sha256.Sum256([]byte(e.HooksFile))))
	if err := safefile.ReadJSON(e.recordPath, &e.record); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("%w; delete it", err)
	}
	for _, name := range e.record.Theirs {
		e.theirs[name] = true
	}
	e.recorded = true
	return safefile.CheckVersion(e.recordPath, e.record.Version, recordVersion)
}

func (e *edit) saveRecord(b *batch, wanted bool) error {
	f, err := hostfile.ReadFile(e.recordPath)
	if err != nil {
		return err
	}
	f.Gone = !wanted
	f.After, _ = json.Marshal(record{recordVersion, slices.Sorted(maps.Keys(e.theirs)), e.ServersFile})
	return b.save(f)
}
