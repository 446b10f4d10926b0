package opencode

import (
	"slices"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/presets/codingagent"
)

func read(t *testing.T, fields string) codingagent.Event {
	t.Helper()
	e, err := Agent{}.ReadEvent(strings.NewReader(`{"session": "one", ` + fields + `}`))
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func TestEveryFileOfAnEditGoesToTheGate(t *testing.T) {
	for call, want := range map[string][]string{
		`"tool": "edit", "args": {"filePath": "a"}`: {"a"},
		`"tool": "read", "args": {"filePath": "a"}`: nil,
		`"tool": "other", "args": {"filePath": 1}`:  nil,
		`"tool": "apply_patch", "args": {"patchText":
			"*** Update File: a b\r\n*** Move to:c\n+*** Add File: no\n*** Delete File: d"}`: {"a b", "c", "d"},
	} {
		e := read(t, `"name": "before", `+call)
		if !slices.Equal(e.Files, want) || (e.Kind == codingagent.BeforeEdit) != (want != nil) {
			t.Errorf("%s is %q of %q", call, e.Kind, e.Files)
		}
	}
}

func TestASessionThatRunsAnyCommandCountsAsBypassed(t *testing.T) {
	const allowAll = `{"permission": "*", "pattern": "*", "action": "allow"}`
	const askBash = `{"permission": "bash", "pattern": "*", "action": "ask"}`
	for rules, want := range map[string]bool{
		"":                       true,
		allowAll:                 true,
		allowAll + "," + askBash: false,
		askBash + "," + allowAll: true,
		askBash + `, {"permission": "bash", "pattern": "git *", "action": "allow"}`: false,
		allowAll + `, {"permission": "bash", "pattern": "rm *", "action": "ask"}`:   true,
	} {
		if e := read(t, `"name": "start", "rules": [`+rules+`]`); *e.Bypass != want {
			t.Errorf("%s: bypassed is %v", rules, *e.Bypass)
		}
	}
}
