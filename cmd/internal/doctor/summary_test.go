package doctor

import (
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/listener/control"
)

func TestMailThatWaitsForAStartingListenerIsExplained(t *testing.T) {
	report := Report{Tray: &Tray{Owed: 1}, Listener: &control.Status{Phase: control.Starting}}
	if line := report.waitLine(); !strings.Contains(line, "is starting") {
		t.Errorf("the wait is %q", line)
	}
}
