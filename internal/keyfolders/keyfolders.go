// Package keyfolders remembers where this user's identity homes and relay data folders are, so that
// a sandboxed run can be kept out of all of them.
package keyfolders

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

// register is a folder with one file for each path, so that writers need no lock.
func register() (string, error) {
	locks, err := paths.AgentLocks()
	return filepath.Join(locks, "folders"), err
}

// Add notes a folder that holds a key or is about to. A user with no writable folder of their own
// must still be able to work, so a failure is not reported.
func Add(folder string) {
	dir, err := register()
	if err != nil {
		return
	}
	entry := filepath.Join(dir, fmt.Sprintf("%.16x", sha256.Sum256([]byte(folder))))
	if info, err := os.Stat(entry); err != nil || info.Size() == 0 {
		_ = safefile.WriteUnsynced(entry, []byte(folder))
	}
}

// List returns every folder ever noted. It may be gone, or have been put to another use.
func List() (folders []string) {
	dir, err := register()
	if err != nil {
		return nil
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if folder, err := safefile.Read(filepath.Join(dir, entry.Name())); err == nil && len(folder) > 0 {
			folders = append(folders, string(folder))
		}
	}
	return folders
}
