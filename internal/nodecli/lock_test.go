package nodecli

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/api"
)

func TestAnAgentsLockHasTheNodeCLIsName(t *testing.T) {
	t.Setenv("AGENTCHAT_LOCK_DIR", t.TempDir())
	base, _ := api.ParseBase("https://API.agentchat.me:443/")
	lock, err := AgentLock(base, "my-agent")
	if err != nil || filepath.Base(string(lock)) != "agent-1d9128e4ed1c3a7f34d5b73249c08656.lock" {
		t.Errorf("got %s, %v", lock, err)
	}
}

func TestWhichNodeLocksAreLive(t *testing.T) {
	alive, dead := os.Getppid(), 1<<30
	host, _ := os.Hostname()
	lease := func(pid int, host string) string { return fmt.Sprintf("%d\n{\"host\":%q}\n", pid, host) }
	for name, c := range map[string]struct {
		content string
		age     time.Duration
		ours    int
		live    bool
	}{
		"renewed":                    {lease(alive, host), 0, 0, true},
		"its process is gone":        {lease(dead, host), 0, 0, false},
		"its pid has been reused":    {lease(alive, host), time.Hour, 0, false},
		"on another host":            {lease(dead, "elsewhere"), 0, 0, true},
		"bare":                       {fmt.Sprintln(alive), time.Minute, 0, true},
		"bare, from before the boot": {fmt.Sprintln(alive), 3650 * 24 * time.Hour, 0, false},
		"bare, ours, a reused pid":   {fmt.Sprintln(alive), time.Minute, alive, false},
		"being written":              {"", 0, 0, true},
		"torn":                       {"", time.Minute, 0, false},
	} {
		path := filepath.Join(t.TempDir(), "daemon.lock")
		if err := os.WriteFile(path, []byte(c.content), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(path, time.Time{}, time.Now().Add(-c.age)); err != nil {
			t.Fatal(err)
		}
		if _, live := Lock(path).Owner(c.ours); live != c.live {
			t.Errorf("%s: live is %v", name, live)
		}
	}
}
