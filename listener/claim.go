package listener

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

// claimPatience outlasts the instant for which Inspect holds the lock.
const claimPatience = 250 * time.Millisecond

// claim is the sole right to serve a home or an agent. It is an OS lock, so it ends with
// its process however that ends. The lock's file is never removed: two could then hold it.
type claim struct {
	path     string
	nodePath string // the Node CLI's lock on the same thing
	lock     *flock.Flock
	previous Holder // once taken, who had it last
}

// Holder is the listener that has a claim.
type Holder struct {
	PID  int        `json:"pid"`
	Home paths.Home `json:"home"`
	Node bool       `json:"-"` // it is the Node CLI
}

func (h *Holder) Error() string {
	who := "another listener"
	if h.Node {
		who = "the Node agentchat CLI"
	}
	if h.PID == 0 {
		return who
	}
	return fmt.Sprintf("%s (pid %d)", who, h.PID)
}

func homeClaim(home paths.Home) *claim {
	return &claim{path: home.File("listener.lock"), nodePath: home.File("daemon.lock")}
}

// agentClaim is shared by all of this user's homes that hold a key of the agent.
func agentClaim(agent Agent) (*claim, error) {
	dir, err := paths.AgentLocks()
	if err != nil {
		return nil, err
	}
	base, err := url.Parse(agent.Base())
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s://%s\n%s", base.Scheme, base.Host, agent.Handle))
	name := filepath.Join(dir, fmt.Sprintf("agent-%x", sum[:16]))
	return &claim{path: name + ".oslock", nodePath: name + ".lock"}, nil
}

// take claims for a listener of home. If another has the claim, the error is a *Holder.
func (c *claim) take(home paths.Home) error {
	if err := os.MkdirAll(filepath.Dir(c.path), 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), claimPatience)
	defer cancel()
	c.lock = flock.New(c.path)
	_, err := c.lock.TryLockContext(ctx, 10*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		return new(c.lastHolder())
	}
	if err != nil {
		return err
	}
	if err := c.announce(home); err != nil {
		_ = c.lock.Close()
		return err
	}
	return nil
}

// announce names us to both kinds of contender.
func (c *claim) announce(home paths.Home) error {
	c.previous = c.lastHolder()
	if node := liveNodeHolder(c.nodePath, c.previous.PID); node != nil {
		return node
	}
	if err := safefile.Remove(c.nodePath); err != nil {
		return err
	}
	// Beside the lock rather than in it, because Windows lets nobody else read a locked file.
	text, _ := json.Marshal(Holder{PID: os.Getpid(), Home: home})
	if err := safefile.Write(c.path+".holder", text); err != nil {
		return err
	}
	return writeNodeLock(c.nodePath)
}

func (c *claim) lastHolder() Holder {
	var holder Holder
	_ = safefile.ReadJSON(c.path+".holder", &holder)
	return holder
}

func (c *claim) release() {
	_ = safefile.Remove(c.nodePath)
	_ = c.lock.Close()
}

// held asks the system, not a file that a dead listener could have left.
func (c *claim) held() (bool, error) {
	probe := flock.New(c.path, flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	free, err := probe.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return !free && err == nil, err
}

// Inspect returns the status of the home's listener, or nil if none is alive.
func Inspect(home paths.Home) (*Status, error) {
	c := homeClaim(home)
	if held, err := c.held(); !held {
		return nil, err
	}
	var status Status
	found, err := readState(statusPath(home), &status)
	if pid := c.lastHolder().PID; !found || status.PID != pid {
		status = Status{PID: pid, Phase: Starting, Socket: Off}
	}
	return &status, err
}

// KnownHomes returns the home from which each of this user's agents was last served.
func KnownHomes() (homes []paths.Home) {
	dir, _ := paths.AgentLocks()
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		// Our holder files are JSON, and the Node CLI's locks are a pid and then JSON.
		text, _ := safefile.Read(filepath.Join(dir, entry.Name()))
		var holder Holder
		if json.Unmarshal(bytes.TrimLeft(text, "0123456789"), &holder) == nil && holder.Home != "" {
			homes = append(homes, holder.Home)
		}
	}
	return homes
}

// NodeListener returns the Node CLI's listener if one is alive for the home.
func NodeListener(home paths.Home) *Holder {
	c := homeClaim(home)
	return liveNodeHolder(c.nodePath, c.lastHolder().PID)
}
