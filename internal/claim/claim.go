// Package claim decides which of this machine's processes serves a home, an agent, or a home's mail.
// Each claim is an OS lock, so it ends with its process, however that ends.
package claim

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/nodecli"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/proc"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

const (
	// patience outlasts the instant for which Held has the lock.
	patience = 250 * time.Millisecond
	// lingering outlasts a child that a killed listener had just forked, which shares the lock until it starts its program.
	lingering = 10 * time.Second
	// The holder is named beside the lock rather than in it, because Windows lets nobody else read a locked file.
	holderSuffix = ".holder"
)

// Claim is a listener's sole right to serve a home or an agent. Its file is never removed: two could then hold it.
type Claim struct {
	path string
	node nodecli.Lock // the Node CLI's lock on the same thing
	lock *flock.Flock
	// Previous is who had the claim last, once it is taken.
	Previous Holder
}

// Holder is the listener that has a claim.
type Holder struct {
	PID      int        `json:"pid"`
	Home     paths.Home `json:"home"`
	Instance api.ID     `json:"instance,omitempty"` // its name on the relay
	Node     bool       `json:"-"`                  // it is the Node CLI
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

// OnHome returns the claim on a home, not yet taken.
func OnHome(home paths.Home) *Claim {
	return &Claim{path: home.File("listener.lock"), node: nodecli.HomeLock(home)}
}

// OnAgent returns the claim that is shared by all of this user's homes that hold a key of an agent.
func OnAgent(base string, handle api.Handle) (*Claim, error) {
	node, err := nodecli.AgentLock(base, handle)
	return &Claim{path: strings.TrimSuffix(string(node), ".lock") + ".oslock", node: node}, err
}

// Take claims for a listener of home. If another has the claim, the error is a *Holder.
func (c *Claim) Take(home paths.Home, instance api.ID) error {
	if err := os.MkdirAll(filepath.Dir(c.path), 0o700); err != nil {
		return err
	}
	if err := c.acquire(); err != nil {
		return err
	}
	if err := c.announce(Holder{PID: os.Getpid(), Home: home, Instance: instance}); err != nil {
		_ = c.lock.Close()
		return err
	}
	return nil
}

// acquire takes the lock. It waits only briefly for a holder that is alive.
func (c *Claim) acquire() error {
	c.lock = flock.New(c.path)
	for began := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		waited := time.Since(began)
		if locked, err := c.lock.TryLock(); locked || err != nil {
			return err
		}
		if waited < patience {
			continue
		}
		if holder := c.LastHolder(); waited >= lingering || holder.PID == 0 || proc.Alive(holder.PID) {
			return &holder
		}
	}
}

// announce names us to both kinds of contender.
func (c *Claim) announce(holder Holder) error {
	c.Previous = c.LastHolder()
	if node := c.NodeHolder(); node != nil {
		return node
	}
	if err := c.node.Remove(); err != nil {
		return err
	}
	text, _ := json.Marshal(holder)
	if err := safefile.Write(c.path+holderSuffix, text); err != nil {
		return err
	}
	err := c.node.Create()
	if errors.Is(err, fs.ErrExist) {
		return &Holder{Node: true}
	}
	return err
}

// Release gives up a claim that was taken.
func (c *Claim) Release() {
	_ = c.node.Remove()
	_ = c.lock.Close()
}

// Held asks the system, not a file that a dead listener could have left.
func (c *Claim) Held() (bool, error) {
	probe := flock.New(c.path, flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	free, err := probe.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return !free && err == nil, err
}

// LastHolder returns the listener of ours that took the claim last. It may be dead.
func (c *Claim) LastHolder() Holder {
	var holder Holder
	_ = safefile.ReadJSON(c.path+holderSuffix, &holder)
	return holder
}

// NodeHolder returns the Node CLI's listener, if a live one has the claim.
func (c *Claim) NodeHolder() *Holder {
	owner, alive := c.node.Owner(c.LastHolder().PID)
	if !alive {
		return nil
	}
	return &Holder{PID: owner.PID, Home: owner.Home, Node: true}
}

// KnownHomes returns the home from which each of this user's agents was last served.
func KnownHomes() (homes []paths.Home) {
	dir, _ := paths.AgentLocks()
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		var holder Holder
		if safefile.ReadJSON(path, &holder) != nil {
			owner, _ := nodecli.Lock(path).Owner(0)
			holder.Home = owner.Home
		}
		if holder.Home != "" {
			homes = append(homes, holder.Home)
		}
	}
	return homes
}
