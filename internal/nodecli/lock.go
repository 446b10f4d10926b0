// Package nodecli honours the locks of the Node agentchat CLI, and writes ones that it honours.
package nodecli

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/proc"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

const (
	leaseLife = time.Minute
	// writeTime is how long a lock may stay empty between being created and being written.
	writeTime = 5 * time.Second
	// A pid from before this boot names some other process now. bootSlack allows for the clock being set at boot.
	bootSlack = time.Minute
)

// Lock is the path of one of the Node CLI's locks. It is a file, not an OS lock: a pid on one line, then a lease
// as JSON that is rewritten every 10 seconds. A bare pid is honoured for as long as that process lives.
type Lock string

// HomeLock returns the lock on a home.
func HomeLock(home paths.Home) Lock { return Lock(home.File("daemon.lock")) }

// AgentLock returns the lock on an agent of the relay at base.
func AgentLock(base string, handle api.Handle) (Lock, error) {
	dir, err := paths.AgentLocks()
	if err != nil {
		return "", err
	}
	address, err := url.Parse(base)
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s://%s\n%s", address.Scheme, address.Host, handle))
	return Lock(filepath.Join(dir, fmt.Sprintf("agent-%x.lock", sum[:16]))), nil
}

// Owner is the process that a lock names.
type Owner struct {
	PID  int        `json:"-"`
	Host string     `json:"host"`
	Home paths.Home `json:"home"`
}

// Owner returns whom the lock names, and whether that is a live Node CLI. A bare pid that equals ours
// was written by this program.
func (l Lock) Owner(ours int) (owner Owner, alive bool) {
	info, err := os.Stat(string(l))
	if err != nil {
		return owner, false
	}
	age := time.Since(info.ModTime())
	text, _ := safefile.Read(string(l))
	pid, lease, _ := strings.Cut(string(text), "\n")
	if owner.PID, err = strconv.Atoi(strings.TrimSpace(pid)); err != nil {
		return owner, age < writeTime
	}
	if json.Unmarshal([]byte(lease), &owner) != nil {
		sinceBoot := age < proc.Uptime()+bootSlack
		return owner, owner.PID != ours && owner.PID != os.Getpid() && sinceBoot && proc.Alive(owner.PID)
	}
	host, _ := os.Hostname()
	return owner, age < leaseLife && (owner.Host != host || proc.Alive(owner.PID))
}

// Create takes the lock for this process. It fails with fs.ErrExist if another was quicker.
func (l Lock) Create() error {
	return safefile.Create(string(l), fmt.Appendf(nil, "%d\n", os.Getpid()))
}

// Remove deletes the lock.
func (l Lock) Remove() error { return safefile.Remove(string(l)) }
