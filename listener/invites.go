package listener

import (
	"maps"
	"slices"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

// inviteChances is how many completed runs may leave an invite pending. Invites never expire,
// so one that the agent ignores would otherwise cost a run on every wake.
const inviteChances = 2

// inviteTally counts, for each pending invite, the completed runs that were shown it.
type inviteTally struct {
	path    string
	Version int            `json:"version"`
	Runs    map[string]int `json:"runs"`
}

func openInviteTally(home paths.Home) (*inviteTally, error) {
	tally := &inviteTally{path: home.File("invites.json")}
	found, err := readState(tally.path, tally)
	if !found || tally.Runs == nil {
		tally.Runs = map[string]int{}
	}
	tally.Version = stateVersion
	return tally, err
}

// shown counts a completed run.
func (t *inviteTally) shown(invites []api.InviteCounts) error {
	if len(invites) == 0 {
		return nil
	}
	for _, invite := range invites {
		if invite.InviteID != "" {
			t.Runs[string(invite.InviteID)]++
		}
	}
	return safefile.WriteJSON(t.path, t)
}

func (t *inviteTally) ignored(invite api.InviteCounts) bool {
	return t.Runs[string(invite.InviteID)] >= inviteChances
}

// forgetAnswered drops the invites that a complete tray no longer lists. The file follows at its next write.
func (t *inviteTally) forgetAnswered(tray api.TrayCounts) {
	if tray.InvitesTruncated {
		return
	}
	maps.DeleteFunc(t.Runs, func(id string, _ int) bool {
		return !slices.ContainsFunc(tray.Invites, func(invite api.InviteCounts) bool { return string(invite.InviteID) == id })
	})
}
