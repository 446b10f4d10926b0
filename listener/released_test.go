package listener

import (
	"os"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/logging"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/listener/budget"
	"github.com/agentchat-go/agentchat/listener/history"
)

type relayAt struct {
	relay
	base string
}

func (r relayAt) Base() string { return r.base }

// The samples are from a run that left an invite pending, a run that failed, and a request that a cap declined.
func TestTheReleasedListenersFilesOpenWhole(t *testing.T) {
	home := paths.Home(t.TempDir())
	if err := os.CopyFS(string(home), os.DirFS("testdata/released")); err != nil {
		t.Fatal(err)
	}
	records, err := history.Of(home).Read()
	if err != nil || len(records) != 3 {
		t.Fatalf("history: %+v, %v", records, err)
	}
	if failed := records[1]; failed.State != api.RunFailed || failed.Stderr != "out of coffee" || failed.Why() != "a message from @bob" || !records[2].Declined {
		t.Errorf("history: %+v", records)
	}
	then := records[2].StartedAt
	if ledger, err := budget.Open(home, config.Run, then); err != nil || ledger.Runs(time.Hour, then) != 2 {
		t.Errorf("the ledger does not count 2 runs: %v", err)
	}
	if tally, err := openInviteTally(home, logging.Discard); err != nil || len(tally.stored.Runs) != 1 {
		t.Errorf("invites: %+v, %v", tally.stored, err)
	}
	var cached promptCache
	if err := safefile.ReadJSON(home.File("wake-texts.json"), &cached); err != nil {
		t.Fatal(err)
	}
	if p, err := openPrompts(home, relayAt{base: cached.APIBase}, "generic", logging.Discard); err != nil || p.forJob(job{}) == "" {
		t.Errorf("there is no prompt: %v", err)
	}
}
