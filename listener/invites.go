package listener

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/logging"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/listener/inbox"
)

const (
	// inviteChances is how many completed runs may leave an invite pending. Invites never expire,
	// so one that the agent ignores would otherwise cost a run on every wake.
	inviteChances = 2
	// chanceSpacing keeps a burst of other mail from using up an invite's chances in a second.
	chanceSpacing  = time.Minute
	invitesVersion = 1
)

// inviteTally counts, for each pending invite, the completed runs that were shown it.
type inviteTally struct {
	path string
	logf logging.Func

	mu     sync.Mutex
	stored storedInvites
}

type storedInvites struct {
	Version   int                  `json:"version"`
	Runs      map[string]int       `json:"runs"`
	CountedAt map[string]time.Time `json:"counted_at"` // the start of the last run that counted
}

func openInviteTally(home paths.Home, logf logging.Func) (*inviteTally, error) {
	var stored storedInvites
	t := &inviteTally{path: home.File("invites.json"), logf: logf}
	t.stored = storedInvites{invitesVersion, map[string]int{}, map[string]time.Time{}}
	found, err := safefile.ReadOptional(t.path, invitesVersion, &stored)
	if found {
		maps.Copy(t.stored.Runs, stored.Runs)
		maps.Copy(t.stored.CountedAt, stored.CountedAt)
	}
	return t, err
}

// count notes a completed run.
func (t *inviteTally) count(invites []api.InviteCounts, started time.Time) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	changed := false
	for _, invite := range invites {
		if id := string(invite.InviteID); id != "" && started.Sub(t.stored.CountedAt[id]).Abs() >= chanceSpacing {
			t.stored.Runs[id]++
			t.stored.CountedAt[id] = started
			changed = true
		}
	}
	if !changed {
		return nil
	}
	return safefile.WriteJSON(t.path, t.stored)
}

// dismissIgnored returns the tray without the invites that have had their chances, and dismisses those.
// If that fails, the next read tries again.
func (t *inviteTally) dismissIgnored(ctx context.Context, relay relay, tray api.TrayCounts) api.TrayCounts {
	ignored := t.ignored(tray)
	tray.Invites = slices.DeleteFunc(tray.Invites, func(invite api.InviteCounts) bool {
		return slices.Contains(ignored, invite.InviteID)
	})
	ctx, cancel := context.WithTimeout(ctx, inbox.ReadLimit)
	defer cancel()
	for _, id := range ignored {
		err := relay.DismissInvite(ctx, id)
		if refusal, ok := errors.AsType[*api.Error](err); err == nil || ok && refusal.Status == http.StatusNotFound {
			t.logf("dismissed invite %s, which %d runs left pending", id, inviteChances)
		} else {
			t.logf("warning: cannot dismiss invite %s, but it will start no more runs: %v", id, err)
		}
	}
	return tray
}

// ignored also forgets the invites that a complete tray no longer lists. The file follows at its next write.
func (t *inviteTally) ignored(tray api.TrayCounts) (ids []api.ID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	pending := map[string]bool{}
	for _, invite := range tray.Invites {
		pending[string(invite.InviteID)] = true
		if t.stored.Runs[string(invite.InviteID)] >= inviteChances {
			ids = append(ids, invite.InviteID)
		}
	}
	for id := range t.stored.Runs {
		if !pending[id] && !tray.InvitesTruncated {
			delete(t.stored.Runs, id)
			delete(t.stored.CountedAt, id)
		}
	}
	return ids
}
