package cmd

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/cmd/internal/local"
	"github.com/agentchat-go/agentchat/cmd/internal/steer"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/listener/history"
	"github.com/agentchat-go/agentchat/listener/transcript"
)

// homesOfRuns returns the homes whose runs a command in home is about. For the person, those are all on this machine.
// So they are for a run's id, which `ask` or a team's log may have shown, unless the home was chosen.
func (a *app) homesOfRuns(home paths.Home, id string) []paths.Home {
	if local.IsOwner(home) || id != "" && !a.homeGiven() && atKeyboard() {
		if all := steer.Homes(); len(all) > 0 {
			return all
		}
	}
	return []paths.Home{home}
}

// runID reads the start of a run's id, as it is copied from a line of output.
func runID(typed string) string { return strings.ToLower(strings.Trim(typed, " []():.,")) }

// foundRun is a run and the home that it is of.
type foundRun struct {
	history.Record
	home paths.Home
}

// findRun returns the run whose id starts with id, in flight or not. With no id it is the one that started last.
func (a *app) findRun(home paths.Home, id string) (foundRun, error) {
	var found []foundRun
	var unread error
	for _, each := range a.homesOfRuns(home, id) {
		records, err := transcript.Known(each)
		unread = errors.Join(unread, err)
		for _, record := range records {
			if strings.HasPrefix(record.ID, id) {
				found = append(found, foundRun{record, each})
			}
		}
	}
	switch {
	case len(found) == 0 && unread != nil:
		return foundRun{}, unread
	case len(found) == 0 && id == "":
		return foundRun{}, errors.New(noRunsYet(home))
	case len(found) == 0:
		return foundRun{}, fmt.Errorf("no run has the id %.40q; `%s` lists them", id, home.Command("runs"))
	// A copy of a home has the same runs.
	case id != "" && slices.ContainsFunc(found, func(r foundRun) bool { return r.ID != found[0].ID }):
		return foundRun{}, fmt.Errorf("%d runs have an id that starts with %q; give more of it", len(found), id)
	}
	return slices.MaxFunc(found, func(a, b foundRun) int { return a.StartedAt.Compare(b.StartedAt) }), nil
}

func noRunsYet(home paths.Home) string {
	if local.IsOwner(home) {
		return "no agent of this machine has had a run; `" + paths.Command("top") + "` shows those of other machines too"
	}
	return "no runs yet; `" + home.Command("wake") + "` asks a running listener for one"
}
