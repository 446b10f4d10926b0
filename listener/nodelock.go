package listener

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/proc"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

// The Node CLI's locks are files, not OS locks: a pid on one line, then a lease as JSON that it
// rewrites every 10 seconds. It also honours a bare pid for as long as that process lives.
const (
	nodeLeaseLife = time.Minute
	// nodeWriteTime is how long its file may stay empty between being created and being written.
	nodeWriteTime = 5 * time.Second
	// A pid from before this boot names some other process now. bootSlack allows for the clock being set at boot.
	bootSlack = time.Minute
)

// liveNodeHolder returns the holder of a Node CLI lock, or nil. A bare pid that equals ours was written by this program.
func liveNodeHolder(path string, ours int) *Holder {
	info, err := os.Stat(path)
	if err != nil {
		return nil
	}
	text, _ := safefile.Read(path)
	first, rest, _ := strings.Cut(string(text), "\n")
	pid, err := strconv.Atoi(strings.TrimSpace(first))
	var lease struct {
		Host string     `json:"host"`
		Home paths.Home `json:"home"`
	}
	host, _ := os.Hostname()
	age := time.Since(info.ModTime())

	var live bool
	switch {
	case err != nil:
		live = age < nodeWriteTime
	case json.Unmarshal([]byte(rest), &lease) != nil:
		live = pid != ours && pid != os.Getpid() && age < proc.Uptime()+bootSlack && proc.Alive(pid)
	default:
		live = age < nodeLeaseLife && (lease.Host != host || proc.Alive(pid))
	}
	if !live {
		return nil
	}
	return &Holder{PID: pid, Home: lease.Home, Node: true}
}

func writeNodeLock(path string) error {
	err := safefile.Create(path, fmt.Appendf(nil, "%d\n", os.Getpid()))
	if errors.Is(err, fs.ErrExist) {
		return &Holder{Node: true}
	}
	return err
}
