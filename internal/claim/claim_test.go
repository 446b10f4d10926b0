package claim

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gofrs/flock"

	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/testkit"
)

func TestOnlyTheLockOfADeadListenerIsWaitedFor(t *testing.T) {
	ended := exec.Command(os.Args[0], "-test.list=none")
	testkit.Check(ended.Run())
	for _, c := range []struct {
		pid     int
		heldFor time.Duration
		taken   bool
	}{
		{ended.Process.Pid, 3 * time.Second, true},
		{ended.Process.Pid, time.Minute, false},
		{os.Getpid(), 3 * time.Second, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			home := paths.Home(t.TempDir())
			claim := OnHome(home)
			testkit.Check(os.WriteFile(claim.path+holderSuffix, fmt.Appendf(nil, `{"pid":%d}`, c.pid), 0o600))
			held := flock.New(claim.path)
			testkit.Check(held.Lock())
			time.AfterFunc(c.heldFor, func() { held.Close() })

			err := claim.Take(home, "")
			if err == nil {
				defer claim.Release()
			}
			if holder, refused := errors.AsType[*Holder](err); c.taken && err != nil || !c.taken && (!refused || holder.PID != c.pid) {
				t.Errorf("%+v: %v", c, err)
			}
			time.Sleep(time.Hour)
		})
	}
}
