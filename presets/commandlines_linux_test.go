package presets

import (
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/environ"
	"github.com/agentchat-go/agentchat/presets/acp"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

var update = flag.Bool("update", false, "rewrite testdata/commandlines")

// What a coding agent is started with is the boundary of its profile, so every change to that shows in a file.
// After a change that is meant, run `go test ./presets -run CommandLines -update` and read the difference.
func TestCommandLines(t *testing.T) {
	for _, agent := range All() {
		facts := agent.Facts()
		for _, profile := range facts.Profiles() {
			name := fmt.Sprintf("%s-%s", facts.Name, profile)
			t.Run(name, func(t *testing.T) {
				got := describeStart(t, facts, profile)
				file := filepath.Join("testdata", "commandlines", name+".txt")
				if *update {
					if err := os.WriteFile(file, []byte(got), 0o644); err != nil {
						t.Fatal(err)
					}
				}
				want, err := os.ReadFile(file)
				if diff := cmp.Diff(string(want), got); diff != "" || err != nil {
					t.Errorf("(-want +got):\n%s%v", diff, err)
				}
			})
		}
	}
}

// install puts fakes of the coding agents and the sandbox on PATH, and gives the user settings that no confined
// run may keep.
func (u user) install() {
	const record = "#!/bin/sh\nprintf '%%s\\n' \"$@\" >%[1]s/args\n/usr/bin/env >%[1]s/env\n"
	for _, program := range []string{"bwrap", "socat", "opencode", "copilot", "gemini", "qwen", "other"} {
		u.write("bin/"+program, fmt.Sprintf(record, u.dir))
	}
	u.write("bin/codex", "#!/bin/sh\necho 'network_proxy stable true'\n")
	u.write(".ssh/id", "")
	u.write(".claude/settings.json", `{"model": "mine", "hooks": {"Stop": []}, "permissions": {"allow": ["Bash"]}}`)
	u.write(".codex/config.toml", "model = 'mine'\nnotify = ['mine']\n[mcp_servers.mine]\ncommand = 'mine'\n")
	u.write(".config/opencode/opencode.json", `{"model": "mine", "plugin": ["mine"], "mcp": {"mine": {}}}`)
	u.write(".local/share/opencode/auth.json", "{}")
	for _, folder := range []string{".copilot", ".gemini", ".qwen"} {
		u.write(folder+"/settings.json", `{"model": "mine", "hooks": {"mine": []}, "mcpServers": {"mine": {}}}`)
	}
	for _, name := range []string{
		"AGENTCHAT_API_KEY", "OPENAI_API_KEY", "OPENCODE_MINE", "COPILOT_ALLOW_ALL", "GEMINI_CLI_TRUST_WORKSPACE", "QWEN_MINE",
	} {
		u.Setenv(name, "mine")
	}
}

// describeStart returns the arguments, variables and files that a coding agent is given.
func describeStart(t *testing.T, facts codingagent.Facts, profile codingagent.Profile) string {
	u := newBareUser(t)
	u.install()
	settings := config.Agent{Preset: string(facts.Name), Profile: string(profile)}
	if facts.TakesCommand {
		settings.AgentCommand = "other acp"
	}
	users := environ.List(os.Environ())
	l, args := u.launch(settings)
	env, arguments := l.Env, strings.Join(args, "\n")
	if args[0] == acp.Command {
		// The driver inherits the launch's variables, and a fake records what the driver starts.
		for _, entry := range users {
			if name, _, _ := strings.Cut(entry, "="); l.Getenv(name) == "" {
				_ = os.Unsetenv(name)
			}
		}
		for _, entry := range l.Env {
			name, value, _ := strings.Cut(entry, "=")
			t.Setenv(name, value)
		}
		u.drive(t.Context(), args, io.Discard)
		env = u.lines("env")
		arguments = strings.ReplaceAll(strings.Join(u.lines("args"), " "), " --", "\n--") // each with its values
	}

	var text strings.Builder
	fmt.Fprintf(&text, "# The bridge\n%s\n", strings.Join(l.Bridge, " "))
	fmt.Fprintf(&text, "\n# Arguments\n%s\n", arguments)
	fmt.Fprintf(&text, "\n# Variables that differ from the user's\n%s\n", strings.Join(differences(users, env), "\n"))
	_ = filepath.WalkDir(u.path("agents/ada"), func(path string, entry fs.DirEntry, _ error) error {
		content, _ := os.ReadFile(path)
		if entry.Type().IsRegular() && len(content) > 0 && entry.Name() != "credentials" && entry.Name() != "orders.json" {
			fmt.Fprintf(&text, "\n# %s\n%s\n", path, strings.TrimSpace(string(content)))
		}
		return nil
	})
	return withoutAccidents(strings.NewReplacer(l.Self, "agentchat", u.dir, "~").Replace(text.String()))
}

func (u user) lines(name string) []string {
	text, err := os.ReadFile(u.path(name))
	if err != nil {
		u.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(text)), "\n")
}

func differences(before, after environ.List) (lines []string) {
	for _, entry := range slices.Concat(before, after) {
		name, _, _ := strings.Cut(entry, "=")
		switch value := after.Get(name); {
		case value == before.Get(name), name == "_", name == "SHLVL": // some shells set those
		case value == "":
			lines = append(lines, "no "+name)
		default:
			lines = append(lines, name+"="+value)
		}
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

// withoutAccidents drops what differs from one machine or run to the next.
func withoutAccidents(text string) string {
	for pattern, replacement := range map[string]string{
		`(?m)^--(ro-bind-try|symlink \S+) /.*\n`: "", // the system's folders
		`\[projects\.'/[^']+'\]\n.*\n\n`:         "", // the folders above the test's
		`/tmp/agentchat-\d+`:                     "/tmp/agentchat-N",
		`(--port=|PASSWORD=|sha256:)\w+`:         "${1}N",
	} {
		text = regexp.MustCompile(pattern).ReplaceAllString(text, replacement)
	}
	return text
}
