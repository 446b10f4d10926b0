package setup

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentchat-go/agentchat/cmd/internal/hooks"
	"github.com/agentchat-go/agentchat/presets/codingagent"
	"github.com/agentchat-go/agentchat/presets/opencode"
)

const (
	cursorServers   = ".cursor/mcp.json"
	windsurfServers = "user/.codeium/windsurf/mcp_config.json"
	windsurfRules   = "user/.codeium/windsurf/memories/global_rules.md"
)

// withUser is inProject, with the user's folder where a snapshot has it.
func withUser(t *testing.T, program Program, files tree) Target {
	root := inProject(t, cursor(), files).place.Root
	if err := os.MkdirAll("user", 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", root+"/user")
	t.Setenv("USERPROFILE", root+"/user")
	target, err := Find(program, Scopes(program)[0])
	if err != nil {
		t.Fatal(err)
	}
	return target
}

func TestAPluginAndAnEditorsEntriesAreRemovedToTheByte(t *testing.T) {
	const pasted = `{"mcpServers": {"agentchat": {"command": "mine", "args": ["mcp"]}}}`
	for name, files := range map[string]tree{
		"nothing": {},
		"empty":   {cursorServers: `{"mcpServers": {}}`, windsurfServers: "{}", windsurfRules: "", ".opencode/x": ""},
		"in use": {
			cursorServers: `{"mcpServers": {"other": {"url": "u"}}}`, ".cursor/rules/mine.mdc": "Mine.",
			windsurfServers: "\uFEFF{\r\n\t\"a\": 1\r\n}", windsurfRules: "\uFEFFOne.\r\nTwo.", ".opencode/plugins/x.js": "",
		},
		"their server": {cursorServers: pasted, windsurfServers: pasted},
	} {
		for _, program := range []Program{opencode.New(), cursor(), windsurf()} {
			t.Run(name+"/"+program.Facts().Title, func(t *testing.T) {
				target := withUser(t, program, files)
				before, theirs := snapshot(), name == "their server" && target.IsEditor()
				if _, err := target.Add("/an earlier home", hooks.Choices{}); err != nil {
					t.Fatal(err)
				}
				mustAdd(t, target)
				if again := mustAdd(t, target); len(again.Written) > 0 || again.TheirServer != theirs {
					t.Errorf("adding again gave %+v", again)
				}
				if status := target.Status(); !status.Installed || status.Problem != "" {
					t.Errorf("%+v", status)
				}
				servers, _ := os.ReadFile(target.ServersFile)
				text, _ := os.ReadFile(target.HooksFile)
				if strings.Contains(string(servers), `"/home"`) == theirs || strings.Count(string(text), "agentchat_inbox") != 1 {
					t.Errorf("wrote %s and %s", servers, text)
				}
				if _, err := target.Remove(); err != nil || target.Status().Installed {
					t.Fatalf("%v, %+v", err, target.Status())
				}
				if diff := cmp.Diff(before, snapshot()); diff != "" {
					t.Error(diff)
				}
			})
		}
	}
}

func TestAFileOfTheUsersWithOurNameStays(t *testing.T) {
	for _, program := range []Program{opencode.New(), cursor()} {
		target := withUser(t, program, tree{".opencode/plugins/agentchat.js": "mine", ".cursor/rules/agentchat.mdc": "mine"})
		before := snapshot()
		if _, err := target.Add("/home", hooks.Choices{}); err == nil || !strings.Contains(err.Error(), "rename it") {
			t.Errorf("adding gave %v", err)
		}
		if _, err := target.Remove(); err != nil || !cmp.Equal(before, snapshot()) {
			t.Errorf("%v, and left %v", err, snapshot())
		}
	}
}

func TestAPluginOfAnotherVersionIsAProblem(t *testing.T) {
	withUser(t, opencode.New(), nil)
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	target, _ := Find(opencode.New(), codingagent.User)
	mustAdd(t, target)
	text, _ := os.ReadFile(target.HooksFile)
	if err := os.WriteFile(target.HooksFile, append(text, "// older\n"...), 0o600); err != nil {
		t.Fatal(err)
	}
	if status := target.Status(); !strings.Contains(status.Problem, "hooks add opencode --scope user` again") {
		t.Errorf("%+v", status)
	}
}

func TestRulesInAnotherEncodingAreNotAddedTo(t *testing.T) {
	target := withUser(t, windsurf(), tree{windsurfRules: "\xff\xfeO\x00n\x00e\x00"})
	before := snapshot()
	_, err := target.Add("/home", hooks.Choices{})
	if err == nil || !strings.Contains(err.Error(), "not UTF-8") || !cmp.Equal(before, snapshot()) {
		t.Errorf("adding gave %v, and left %q", err, snapshot())
	}
}
