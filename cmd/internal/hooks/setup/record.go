package setup

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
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

// loadedRecord is the record of one target, as it is read and changed.
type loadedRecord struct {
	theirs     map[string]bool
	record     record
	recordPath string
	recorded   bool
}

// readRecord looks outside any home, because Remove may be given another than Add was.
func (m *loadedRecord) readRecord(hooksFile string) error {
	m.theirs = map[string]bool{}
	dir, err := paths.AgentLocks()
	if err != nil {
		return err
	}
	m.recordPath = filepath.Join(dir, "hooks", fmt.Sprintf("%.16x.json", sha256.Sum256([]byte(hooksFile))))
	if err := safefile.ReadJSON(m.recordPath, &m.record); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("%w; delete it", err)
	}
	for _, name := range m.record.Theirs {
		m.theirs[name] = true
	}
	m.recorded = true
	return safefile.CheckVersion(m.recordPath, m.record.Version, recordVersion)
}

func (m *loadedRecord) saveRecord(b *batch, wanted bool, serversFile string) error {
	f, err := hostfile.ReadFile(m.recordPath)
	if err != nil {
		return err
	}
	f.Gone = !wanted
	f.After, _ = json.Marshal(record{recordVersion, slices.Sorted(maps.Keys(m.theirs)), serversFile})
	return b.save(f)
}

// folderDepth is how many folders above a file of ours Add may have made.
const folderDepth = 3

// noteFolders notes which of those are there already.
func (m *loadedRecord) noteFolders(file string) {
	for range folderDepth {
		file = filepath.Dir(file)
		if _, err := os.Lstat(file); err == nil {
			m.theirs[theirFolder+":"+file] = true
		}
	}
}

// removeFolders removes the others, if they are empty.
func (m *loadedRecord) removeFolders(file string) {
	for range folderDepth {
		if file = filepath.Dir(file); m.recorded && !m.theirs[theirFolder+":"+file] {
			_ = os.Remove(file)
		}
	}
}
