package team

import (
	"errors"
	"os"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/teamfile"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/listener/budget"
)

func TestStatusCountsAnAgentThatHasLeftTheFileAsTheCapDoes(t *testing.T) {
	scratchUser(t)
	dir, _ := DirOf("shop")
	home, _ := paths.NamedHome("gone")
	now := time.Now()
	ledger, err := budget.Open(home, config.Run, now)
	err = errors.Join(err, os.MkdirAll(string(home), 0o700), dir.Save(State{Handles: []api.Handle{"gone"}}),
		ledger.Reserve("run", nil, 5, now), ledger.Settle("run", budget.Cost{USD: 3}, now))
	if err != nil {
		t.Fatal(err)
	}
	if status, err := Examine(t.Context(), dir, teamfile.Team{}); err != nil || status.CostUSD != 3 {
		t.Errorf("got %+v, %v", status, err)
	}
}
