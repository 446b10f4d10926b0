//go:build unix

package setup

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

func TestStatusNamesTheSettingThatSwitchesOursOff(t *testing.T) {
	const off, on = `{"disableAllHooks": true}`, `{"disableAllHooks": false}`
	for _, c := range []struct {
		host            codingagent.Host
		files           tree
		codexUser, want string
	}{
		{host: claudeHost, files: tree{"settings.json": "\uFEFF" + off}, want: "settings.json sets disableAllHooks"},
		{host: claudeHost, files: tree{".claude/settings.json": off}, want: "disableAllHooks"},
		{host: claudeHost, files: tree{claudeSettings: off}, want: "settings.local.json sets disableAllHooks"},
		{host: claudeHost, files: tree{"settings.json": off, claudeSettings: on}},
		{host: claudeHost, files: tree{"settings.json": `{"permissions": {"deny": ["mcp__*"]}}`}, want: "denies the agentchat tools"},
		{host: claudeHost, files: tree{claudeState: `{"projects": {"ROOT": {"disabledMcpServers": ["agentchat"]}}}`}, want: "/mcp"},
		{host: codexHost, codexUser: "[features]\r\nhooks = false\r\n", want: "switches hooks off"},
		{host: codexHost, codexUser: "features = {\ncodex_hooks = false,\n}", want: "switches hooks off"},
		{host: codexHost, files: tree{codexSettings: "features.hooks = false"}, want: "switches hooks off"},
		{host: codexHost, files: tree{codexSettings: "features.hooks = true"}, codexUser: "features.hooks = false"},
		{host: codexHost, codexUser: "mcp_servers.agentchat.enabled = false", want: "disables the agentchat server"},
		{host: codexHost, codexUser: "projects.'ROOT'.trust_level = 'untrusted'", want: "untrusted"},
		{host: codexHost, codexUser: "hooks.state.'HOOKS:post_tool_use:0:0'.enabled = false", want: "/hooks"},
	} {
		target := inProject(t, c.host, c.files)
		config := strings.NewReplacer("ROOT", target.place.Root, "HOOKS", target.HooksFile).Replace(c.codexUser)
		if err := os.WriteFile(filepath.Join(os.Getenv("CODEX_HOME"), "config.toml"), []byte(config), 0o600); err != nil {
			t.Fatal(err)
		}
		mustAdd(t, target)
		if got := target.Status().Problem; !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%v %q: the problem is %q, want %q", c.files, c.codexUser, got, c.want)
		}
	}
}

// The samples are what the first release wrote, with /bin/sh in the place of its own path.
func TestTheFirstReleasesHooksWorkAndCanBeReplacedOrRemoved(t *testing.T) {
	sample := func(name string) string {
		text, err := os.ReadFile(filepath.Join("testdata", "released", name))
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	const theirs = `{"permissions": {"allow": ["Bash(ls)"]}}` + "\n"
	for _, c := range []struct {
		host             codingagent.Host
		before, released tree
		record           string
	}{
		{claudeHost, tree{claudeSettings: theirs}, tree{claudeSettings: sample("settings.local.json"), ".mcp.json": sample("mcp.json")}, sample("claude-code-record.json")},
		{codexHost, nil, tree{codexHooks: sample("hooks.json"), codexSettings: sample("config.toml")}, sample("codex-record.json")},
	} {
		for _, steps := range []string{"remove", "add, remove", "lose the record, add, remove"} {
			t.Run(string(c.host.Facts().Name)+"/"+steps, func(t *testing.T) {
				inProject(t, c.host, c.before)
				_ = os.Chmod(".", 0o700)
				want := snapshot()
				target := inProject(t, c.host, c.released)
				_ = os.Chmod(".", 0o700)
				form := target.form.(settingsForm)
				if e, err := form.open(target, form.pairs[0]); err != nil {
					t.Fatal(err)
				} else if !strings.Contains(steps, "lose") {
					_ = safefile.Write(e.recordPath, []byte(c.record))
				}
				if s := target.Status(); s.Problem != "" || !strings.HasSuffix(s.Command, "--from bob") {
					t.Errorf("%+v", s)
				}
				if strings.Contains(steps, "add") {
					mustAdd(t, target)
					if left := fmt.Sprint(snapshot()); strings.Contains(left, "/bin/sh") || strings.Contains(left, "Mcpjson") {
						t.Errorf("add left %s", left)
					}
					if s := target.Status(); s.Problem != "" || !s.Installed {
						t.Errorf("%+v", s)
					}
				}
				if _, err := target.Remove(); err != nil {
					t.Fatal(err)
				}
				got := snapshot()
				if strings.Contains(steps, "lose") {
					delete(got, ".codex") // nothing says that the empty folder is ours
				}
				if diff := cmp.Diff(want, got); diff != "" {
					t.Error(diff)
				}
			})
		}
	}
}
