package team

import (
	"slices"
	"testing"

	"github.com/agentchat-go/agentchat/cmd/internal/teamfile"
)

func TestAnAnswerThatAnotherHasOvertakenChangesNothing(t *testing.T) {
	scratchUser(t)
	dir, _ := DirOf("shop")
	approve := func(trigger string) error {
		file := teamfile.Team{Source: teamfile.Source{Text: trigger}, Triggers: []teamfile.Trigger{{Name: trigger}}}
		return (&Setup{Team: file}).Apply(t.Context(), dir, nil, nil)
	}
	if err := approve("quick"); err != nil {
		t.Fatal(err)
	}
	err := approve("slow")
	if state, _ := dir.Load(); err == nil || state.Approved.Text != "quick" || !slices.Equal(state.Triggers, []string{"quick"}) {
		t.Errorf("got %v, and the state %+v", err, state)
	}
}
