package setup

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentchat-go/agentchat/cmd/internal/hooks"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/presets/claudecode"
	"github.com/agentchat-go/agentchat/presets/codex"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

var claudeHost, codexHost codingagent.Host = claudecode.Agent{}, codex.Agent{}

type tree map[string]string

// inProject makes a project of these files the current folder, and returns its target for a host.
func inProject(t *testing.T, host Program, files tree) Target {
	t.Setenv("AGENTCHAT_LOCK_DIR", t.TempDir())
	t.Setenv("CODEX_HOME", t.TempDir())
	dir := paths.Real(t.TempDir())
	t.Chdir(dir)
	t.Setenv("CLAUDE_CONFIG_DIR", dir) // so that a snapshot has .claude.json
	for name, text := range files {
		_ = os.MkdirAll(filepath.Dir(name), 0o700)
		if err := os.WriteFile(name, []byte(strings.ReplaceAll(text, "ROOT", filepath.ToSlash(dir))), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	target, err := Find(host, Scopes(host)[0])
	if err != nil {
		t.Fatal(err)
	}
	return target
}

func snapshot() tree {
	files := tree{}
	_ = filepath.WalkDir(".", func(path string, entry fs.DirEntry, _ error) error {
		text, _ := os.ReadFile(path)
		info, _ := entry.Info()
		files[filepath.ToSlash(path)] = info.Mode().String() + string(text)
		return nil
	})
	return files
}

const claudeSettings, codexHooks, codexSettings = ".claude/settings.local.json", ".codex/hooks.json", ".codex/config.toml"

const claudeState, theirClaudeServer = ".claude.json", `{"projects":{"ROOT":{"mcpServers":{"agentchat":{"url":"u"}}}}}`

func TestRemoveUndoesAddToTheByte(t *testing.T) {
	for name, files := range map[string]tree{
		"nothing": {},
		"empty":   {claudeSettings: `{"hooks":{"Stop":[]},"permissions":{}}`, claudeState: `{"projects":{"ROOT":{"mcpServers":{}}}}`, codexHooks: "{}\n", codexSettings: ""},
		"in use": {
			claudeSettings: "{\n\t\"z\": 1.50,\n\t\"hooks\": {\"Stop\": [{\"hooks\": [{\"command\": \"say <done>\"}]}], \"Other\": []},\n" +
				"\t\"permissions\": {\"allow\": [\"mcp__agentchat__agentchat_inbox\" ]}\n}",
			claudeState:   `{"mcpServers": {"other": {"command": "x"}}, "projects": {"/other": {}}}`,
			".mcp.json":   "{ // damaged",
			codexSettings: "# mine\nmodel = 'x'\n\n[mcp_servers.other]\ncommand = 'x' # no final line break",
		},
		"from Windows": {claudeSettings: "\uFEFF{\r\n    \"a\": \"\\u00e9\"\r\n}\r\n", codexSettings: "\uFEFFmodel = 'x'\r\n"},
		"their server": {claudeState: theirClaudeServer, codexSettings: "[mcp_servers.agentchat]\nurl = 'u'\n"},
	} {
		for _, host := range []codingagent.Host{claudeHost, codexHost} {
			t.Run(name+"/"+string(host.Facts().Name), func(t *testing.T) {
				target := inProject(t, host, files)
				before := snapshot()
				add := func(choices hooks.Choices) Result {
					result, err := target.Add("/it's a home", choices)
					if status := target.Status(); err != nil || !status.Installed || status.Problem != "" {
						t.Fatalf("%v, %+v", err, status)
					}
					return result
				}
				add(hooks.Choices{WakeBypass: true})
				add(hooks.Choices{})
				if again := add(hooks.Choices{}); len(again.Written) > 0 || again.TheirServer != (name == "their server") {
					t.Errorf("adding again gave %+v", again)
				}
				text, _ := os.ReadFile(target.HooksFile)
				if !json.Valid([]byte(strings.TrimPrefix(string(text), "\uFEFF"))) || strings.Contains(string(text), "wake-bypass") {
					t.Errorf("wrote %s", text)
				}
				if approves := strings.Contains(string(text), "mcp__agentchat__agentchat_lock"); approves != (host == claudeHost && name != "their server") {
					t.Errorf("approves the server: %v", approves)
				}
				if _, err := target.Remove(); err != nil {
					t.Fatal(err)
				}
				if diff := cmp.Diff(before, snapshot()); diff != "" {
					t.Error(diff)
				}
			})
		}
	}
}

func TestAFileThatCannotBeChangedSafelyStopsEverything(t *testing.T) {
	for _, c := range []struct{ file, text, want string }{
		{claudeSettings, "{\n// mine\n}", "not valid JSON at line 2"},
		{claudeSettings, `{"hooks": []}`, `"hooks" that is not an object`},
		{claudeSettings, `{"permissions": {"allow": "all"}}`, `"permissions.allow" that is not a list`},
		{claudeState, "[]", "does not hold a JSON object"},
		{codexSettings, "\nmodel = ", "not valid TOML at line 2"},
		{codexSettings, "mcp_servers = {}", "cannot be changed safely"},
	} {
		host := claudeHost
		if c.file == codexSettings {
			host = codexHost
		}
		target := inProject(t, host, tree{c.file: c.text})
		before := snapshot()
		if _, err := target.Add("/home", hooks.Choices{}); err == nil || !strings.Contains(err.Error(), c.want) || !cmp.Equal(before, snapshot()) {
			t.Errorf("%s gave %v, and left %v", c.text, err, snapshot())
		}
	}
}

func TestLaterChangesOutlastRemove(t *testing.T) {
	target := inProject(t, codexHost, tree{"dotfiles": "model = 'x'\n", codexHooks: "{}"})
	if err := os.Symlink("../dotfiles", codexSettings); err != nil {
		t.Fatal(err)
	}
	if _, err := target.Add("/home", hooks.Choices{}); err != nil {
		t.Fatal(err)
	}
	const later = "\n# trust\n[hooks.state.x]\ntrusted_hash = 'h'\n"
	config, _ := os.ReadFile("dotfiles")
	_ = os.WriteFile("dotfiles", append(config, "[mcp_servers.agentchat.tools.x]\napproval_mode = 'approve'\n"+later...), 0o600)
	ours, _ := os.ReadFile(codexHooks)
	_ = os.WriteFile(codexHooks, []byte(strings.Replace(string(ours), `"hooks": [`, `"hooks": [{"command":"mine"},`, 1)), 0o600)
	if _, err := target.Remove(); err != nil {
		t.Fatal(err)
	}
	config, _ = os.ReadFile("dotfiles")
	left, _ := os.ReadFile(codexHooks)
	if string(config) != "model = 'x'\n"+later || strings.Join(strings.Fields(string(left)), "") != `{"hooks":{"Interrupt":[{"hooks":[{"command":"mine"}]}]}}` {
		t.Errorf("left %s and %s", config, left)
	}
}

func TestTheirServerOutlastsRemoveInAProjectThatHasMoved(t *testing.T) {
	theirs := tree{claudeState: theirClaudeServer, codexSettings: "[mcp_servers.agentchat]\nurl = 'u'\n"}
	for _, host := range []codingagent.Host{claudeHost, codexHost} {
		for _, files := range []tree{theirs, {}} {
			target := inProject(t, host, files)
			before, _ := os.ReadFile(target.ServersFile)
			mustAdd(t, target)
			t.Setenv("AGENTCHAT_LOCK_DIR", t.TempDir()) // the record goes by the path
			if _, err := target.Remove(); err != nil {
				t.Fatal(err)
			}
			if after, _ := os.ReadFile(target.ServersFile); string(after) != string(before) {
				t.Errorf("%s: %q became %q", host, before, after)
			}
		}
	}
}

func TestAServerThatTheUserPutInPlaceOfOursStaysUnapproved(t *testing.T) {
	target := inProject(t, claudeHost, nil)
	theirs := strings.ReplaceAll(theirClaudeServer, "ROOT", filepath.ToSlash(target.place.Root))
	mustAdd(t, target)
	_ = os.WriteFile(target.ServersFile, []byte(theirs), 0o600)
	mustAdd(t, target)
	servers, _ := os.ReadFile(target.ServersFile)
	if settings, _ := os.ReadFile(target.HooksFile); string(servers) != theirs || strings.Contains(string(settings), "mcp__") {
		t.Errorf("left %s and %s", servers, settings)
	}
}

func TestOurServerIsStillOursOnceTheHooksFileIsDeleted(t *testing.T) {
	for _, host := range []codingagent.Host{claudeHost, codexHost} {
		target := inProject(t, host, nil)
		before := snapshot()
		mustAdd(t, target)
		_ = os.Remove(target.HooksFile)
		if mustAdd(t, target).TheirServer {
			t.Errorf("%s: took our server for theirs", host)
		}
		if _, err := target.Remove(); err != nil || !cmp.Equal(before, snapshot()) {
			t.Errorf("%s: %v, and left %v", host, err, snapshot())
		}
	}
}

func TestAFileThatCannotBeWrittenLeavesTheOtherAsItWas(t *testing.T) {
	for _, files := range []tree{{}, {claudeState: "{ }"}} {
		target := inProject(t, claudeHost, files)
		// Not even root can write this: the temporary file's name is too long.
		target.form.(settingsForm).pairs[0].HooksFile = filepath.Join(filepath.Dir(target.HooksFile), strings.Repeat("x", 250))
		before := snapshot()
		if _, err := target.Add("/home", hooks.Choices{}); err == nil || !cmp.Equal(before, snapshot()) {
			t.Errorf("%v, and left %v", err, snapshot())
		}
	}
}

func TestALinkToNothingIsNotReplaced(t *testing.T) {
	target := inProject(t, claudeHost, nil)
	if err := os.Symlink("dotfiles/claude.json", claudeState); err != nil {
		t.Fatal(err)
	}
	before := snapshot()
	if _, err := target.Add("/home", hooks.Choices{}); err == nil || !strings.Contains(err.Error(), "link to nothing") || !cmp.Equal(before, snapshot()) {
		t.Errorf("%v, and left %v", err, snapshot())
	}
}

func TestHooksThatDifferBetweenTheScopesAreAProblem(t *testing.T) {
	project := inProject(t, claudeHost, nil)
	user, _ := Find(claudeHost, codingagent.User)
	mustAdd(t, project)
	if mustAdd(t, user); project.Status().Problem != "" {
		t.Errorf("the same hooks: %+v", project.Status())
	}
	if _, err := user.Add("/another", hooks.Choices{}); err != nil {
		t.Fatal(err)
	}
	for _, target := range []Target{project, user} {
		if status := target.Status(); !strings.Contains(status.Problem, "hooks remove claude-code") {
			t.Errorf("%+v", status)
		}
	}
}

func mustAdd(t *testing.T, target Target) Result {
	t.Helper()
	result, err := target.Add("/home", hooks.Choices{})
	if err != nil {
		t.Fatal(err)
	}
	return result
}
