package proc

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/agentchat-go/agentchat/internal/testkit"
)

// This is not parallel: a child that another test had just forked would hold the pipe too.
func TestAKilledProcessIsAliveUntilItsFilesAreClosed(t *testing.T) {
	for range 50 {
		supervisor := testkit.Must(startSupervisor())
		p, _ := Find(supervisor.process.Process.Pid)
		testkit.Eventually(t, "more threads", func() bool {
			return len(testkit.Must(os.ReadDir(fmt.Sprintf("/proc/%d/task", p.PID)))) > 2
		})
		p.Kill()
		for p.Alive() {
			continue // a pause would miss the moment
		}
		pipeIsOpen := supervisor.orders.Encode(orders{}) == nil
		_ = supervisor.dismiss()
		if pipeIsOpen {
			t.Fatal("it was taken for dead while it still had its pipe")
		}
	}
}

func TestAProcessIsAliveAllThroughAnExec(t *testing.T) {
	t.Parallel()
	pid := testkit.Start(t, exec.Command(testkit.Must(os.Executable()), "exec", "200")).Pid
	first, _ := Find(pid)
	for now := first; now.Name != "sleep"; {
		if now, _ = Find(pid); now.PID != pid || now.Started != first.Started {
			t.Fatalf("%+v became %+v", first, now)
		}
	}
}
