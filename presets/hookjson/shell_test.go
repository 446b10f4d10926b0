package hookjson

import (
	"slices"
	"testing"

	"github.com/agentchat-go/agentchat/presets/codingagent"
)

func TestACommandKeepsItsWordsInEachShell(t *testing.T) {
	command := []string{`C:\Program Files\O'Neil’s $x\agentchat.exe`, "--max-runs", "60/h,500/d", "''"}
	const want = `& 'C:\Program Files\O''Neil’’s $x\agentchat.exe' '--max-runs' '60/h,500/d' ''''''`
	if got := powerShellLine(command); got != want {
		t.Errorf("got %s", got)
	}
	for _, line := range []string{want, ShellLine(command)} {
		if got := Words(codingagent.Hook{Command: line}); !slices.Equal(got, command) {
			t.Errorf("%s was read as %q", line, got)
		}
	}
}
