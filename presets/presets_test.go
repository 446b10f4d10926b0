//go:build unix

package presets

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/keyfolders"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/presets/claudecode"
	"github.com/agentchat-go/agentchat/presets/codex"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

func TestArgsAreNormalised(t *testing.T) {
	for _, c := range []struct {
		agent   codingagent.Agent
		profile codingagent.Profile
		text    string
		want    []string
	}{
		{claudecode.Agent{}, codingagent.Answer, "", nil},
		{claudecode.Agent{}, codingagent.Answer, `--model opus --effort=high --append-system-prompt "Be brief."`, []string{"--model=opus", "--effort=high", "--append-system-prompt=Be brief."}},
		{claudecode.Agent{}, codingagent.Answer, `--append-system-prompt "- Be brief."`, []string{"--append-system-prompt=- Be brief."}},
		{claudecode.Agent{}, codingagent.Own, "--allowed-tools Bash", []string{"--allowedTools=Bash"}},
		{codex.Agent{}, codingagent.Work, "-m gpt --oss -c model_reasoning_effort=high", []string{"--model=gpt", "--oss", "--config=model_reasoning_effort=high"}},
	} {
		got, err := parseArgs(c.text, c.agent.Facts(), c.profile)
		if diff := cmp.Diff(c.want, got); diff != "" || err != nil {
			t.Errorf("%q (-want +got):\n%s%v", c.text, diff, err)
		}
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	type s = config.Agent
	for want, cases := range map[string][]s{
		"is not a preset; use claude-code, codex, ": {{Preset: "emacs"}, {}},
		"needs the command":                         {{Preset: "acp", Profile: "own"}, {Preset: "acp", AgentCommand: `""`}},
		"give --profile own or":                     {{Preset: "acp", AgentCommand: "x"}, {Preset: "acp", AgentCommand: "x", Profile: "work"}},
		"give its whole path":                       {{Preset: "acp", AgentCommand: "./x", Profile: "own"}},
		"put its flags in --command":                {{Preset: "acp", AgentCommand: "x", Profile: "own", Args: "-m y"}},
		"only with --preset acp":                    {{Preset: "gemini", AgentCommand: "x"}},
		"is not a profile":                          {{Preset: "Codex", Profile: "safe"}},
		"reports no cost":                           {{Preset: "codex", MaxCostUSD: 1}},
		"applies only with --profile work":          {{Preset: "codex", AllowHost: []string{"example.com"}}, {Preset: "codex", Profile: "full", AllowRead: []string{"/"}}},
		"unclosed quote":                            {{Preset: "codex", Args: `-m "x`}},
		"has no value":                              {{Preset: "claude-code", Args: "--model --dangerously-skip-permissions"}},
		"is not a flag": {
			{Preset: "claude-code", Args: "--model opus @/etc/passwd"},
			{Preset: "claude-code", Args: "--disallowedTools WebSearch Grep"},
			{Preset: "claude-code", Args: `""`},
			{Preset: "codex", Args: "resume --last"},
		},
		"could undo": {
			{Preset: "claude-code", Args: "--dangerously-skip-permissions", Profile: "own"},
			{Preset: "claude-code", Args: "--add-dir /", Profile: "work"},
			{Preset: "claude-code", Args: "--settings={}"},
			{Preset: "claude-code", Args: "--output-format text", Profile: "full"},
			{Preset: "codex", Args: "-sdanger-full-access"},
			{Preset: "codex", Args: "-c sandbox_mode=danger-full-access"},
			{Preset: "codex", Args: "-c model_instructions_file=/etc/passwd"},
			{Preset: "codex", Args: "--enable hooks"},
			{Preset: "copilot", Args: "--allow-tool shell", Profile: "work"},
			{Preset: "gemini", Args: "--yolo", Profile: "own"},
		},
	} {
		for _, chosen := range cases {
			if _, err := New("/home", chosen); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%+v: %v, want %q", chosen, err, want)
			}
		}
	}
}

// user is a home folder, with a `claude` that prints its version and says that it is signed in.
type user struct {
	*testing.T
	dir string
}

func newUser(t *testing.T, version string) user {
	u := user{t, paths.Real(t.TempDir())}
	for _, name := range []string{"AGENTCHAT_HOME", "AGENTCHAT_RELAY_DATA", "AGENTCHAT_LOCK_DIR", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR"} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", u.dir)
	t.Setenv("PATH", u.path("bin"))
	u.write("bin/claude", "#!/bin/sh\necho 'Now using node v1.2.3 {lts}'\ncase $1 in --version) echo '"+version+" (Claude Code)';; *) echo '{\"loggedIn\":true}';; esac\n")
	u.write("agents/ada/credentials", `{"api_key": "k", "handle": "ada"}`)
	return u
}

func (u user) path(name string) string { return filepath.Join(u.dir, name) }

func (u user) write(name, content string) {
	if err := os.MkdirAll(filepath.Dir(u.path(name)), 0o700); err != nil {
		u.Fatal(err)
	}
	if err := os.WriteFile(u.path(name), []byte(content), 0o700); err != nil {
		u.Fatal(err)
	}
}

func (u user) link(name, target string) {
	if err := os.Symlink(u.path(target), u.path(name)); err != nil {
		u.Fatal(err)
	}
}

func (u user) runner(s config.Agent) *Runner {
	s.Preset = "claude-code"
	s.PerConversation = true
	r, err := New(paths.Home(u.path("agents/ada")), s)
	if err != nil {
		u.Fatal(err)
	}
	return r
}

func (u user) wantRefusal(s config.Agent, want string) {
	u.Helper()
	if _, err := u.runner(s).Preflight(u.Context()); err == nil || !strings.Contains(err.Error(), want) {
		u.Errorf("%+v: %v, want %q", s, err, want)
	}
}

func TestWorkersAreTheProgramsOnPath(t *testing.T) {
	u := newUser(t, "3.0.0")
	u.write("bin/gemini", "")
	names := Workers(os.Environ())
	if want := []string{"claude-code", "gemini"}; !slices.Equal(names, want) {
		t.Errorf("found %v, want %v", names, want)
	}
}

func TestPreflightComparesVersionsAsNumbers(t *testing.T) {
	newUser(t, "2.1.99").wantRefusal(config.Agent{}, "older than "+claudecode.Agent{}.Facts().Oldest)
	newUser(t, "").wantRefusal(config.Agent{}, "prints no version")
	if _, err := newUser(t, "10.0.0-beta").runner(config.Agent{}).Preflight(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestPreflightRefusesALayoutThatCannotBeConfined(t *testing.T) {
	u := newUser(t, "3.0.0")
	u.write("project/deep/bob/credentials", `{"api_key": "k", "handle": "bob"}`)
	u.write("agents/ada/inside/x", "")
	u.write("clean/role.md", "")
	u.write("roles/role.md", "")
	u.link("alias", "agents")
	u.link("clean/roles", "roles")
	type s = config.Agent

	u.wantRefusal(s{Workdir: u.dir}, "whose keys")
	u.wantRefusal(s{Workdir: u.path("alias")}, "whose keys")
	u.wantRefusal(s{Workdir: u.path("project")}, "deep/bob")
	u.write("team/stopped-relay/metrics.key", "k")
	u.wantRefusal(s{Workdir: u.path("team")}, "stopped-relay")
	u.wantRefusal(s{Workdir: u.path("agents/ada/inside")}, "kept from runs")
	u.wantRefusal(s{Workdir: u.path("missing")}, "does not exist")
	u.wantRefusal(s{Instructions: u.path("missing")}, "cannot read the instructions")
	u.wantRefusal(s{Profile: "work", Workdir: u.path("clean"), Instructions: u.path("clean/role.md")}, "one run could change it")
	u.wantRefusal(s{Profile: "work", Workdir: u.path("clean"), Instructions: u.path("clean/roles/role.md")}, "one run could change it")
	u.wantRefusal(s{Profile: "work", Workdir: u.path("bin")}, "not on PATH")
	u.write("agents/bob[2]/credentials", `{"api_key": "k", "handle": "bob"}`)
	u.wantRefusal(s{Profile: "work", AllowRead: []string{u.path("agents")}}, "as a pattern")

	if advice, err := u.runner(s{Profile: "own", Workdir: u.dir}).Preflight(t.Context()); err != nil || len(advice.Warnings) != 2 {
		t.Errorf("profile own: %+v, %v", advice, err)
	}
}

func TestAConfinedRunIsNotShownASignInInGitsConfig(t *testing.T) {
	u := newUser(t, "3.0.0")
	u.write("shop/.git/HEAD", "ref: refs/heads/main")
	u.write("shop/.git/config", "[remote \"origin\"]\n\turl = https://ada:secret@git.example.com/shop.git\n")
	u.write("shop/docs/x", "")
	u.write("src/old/.git/config", "[http]\n\textraHeader = Authorization: Bearer secret\n")
	type s = config.Agent

	u.wantRefusal(s{Workdir: u.path("shop")}, "config has a password or token")
	u.wantRefusal(s{Profile: "work", Workdir: u.path("shop/docs")}, "config has a password or token")
	u.wantRefusal(s{Workdir: u.path("src")}, "old/.git/config, whose keys")
	for _, allowed := range []s{{Workdir: u.path("shop/docs")}, {Profile: "own", Workdir: u.path("shop")}} {
		if _, err := u.runner(allowed).Preflight(t.Context()); err != nil {
			t.Errorf("%+v: %v", allowed, err)
		}
	}
}

func TestSecretsCoverEveryKnownHome(t *testing.T) {
	u := newUser(t, "3.0.0")
	u.write("agents/bob/credentials", `{"handle": "bob"}`)
	u.write("agents/notes/credentials", "mine")
	u.write("relay/admin.key", "k")
	u.write("far/node/credentials", `{"handle": "node"}`)
	u.write("locks/agent-1.lock", "7\n"+`{"pid": 7, "home": "`+u.path("far/node")+`"}`)
	t.Setenv("AGENTCHAT_LOCK_DIR", u.path("locks"))
	u.write("far/used/admin.key", "k")
	keyfolders.Add(u.path("far/used"))
	keyfolders.Add(u.path("agents/notes"))
	u.write("far/stopped/metrics.key", "k")
	keyfolders.Add(u.path("far/stopped"))
	u.write("far/unstarted/tls/ca-key.pem", "k")
	keyfolders.Add(u.path("far/unstarted"))
	u.write(".pgpass", "*:*:*:relay:password")

	l, err := u.runner(config.Agent{}).newLaunch(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	got := slices.DeleteFunc(l.Secrets, func(path string) bool { return !paths.Contains(u.dir, path) })
	want := []string{
		u.path(".pgpass"), u.path("agents/ada"), u.path("agents/bob"), u.path("far/node"), u.path("far/stopped"),
		u.path("far/unstarted/tls/ca-key.pem"), u.path("far/used"), u.path("relay"),
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestNoFlagAllowsAKeyOrWhatLaterRunsDependOn(t *testing.T) {
	u := newUser(t, "3.0.0")
	u.write(".ssh/id", "")
	u.write("far/deep/eve/credentials", `{"handle": "eve"}`)
	u.write("src/shop/file", "")
	u.write("Documents/taxes", "")
	u.link("src/shop/data", "Documents")
	u.link("ssh", ".ssh")
	for name, want := range map[string]string{
		"agents/ada/credentials": "holds keys", "ssh": "holds keys", "far": "deep/eve",
		"missing": "create it", "src/shop/data": "could change a link",
	} {
		u.wantRefusal(config.Agent{Profile: "work", Workdir: u.path("src/shop"), AllowRead: []string{u.path(name)}}, want)
	}
	for name, want := range map[string]string{"agents": "holds keys", "src": "contains the work folder", "bin": "not on PATH"} {
		u.wantRefusal(config.Agent{Profile: "work", Workdir: u.path("src/shop"), AllowWrite: []string{u.path(name)}}, want)
	}
}

func TestStartingInARepositoryPointsToWorkdir(t *testing.T) {
	u := newUser(t, "3.0.0")
	u.write("shop/.git/HEAD", "ref: refs/heads/main")
	for _, c := range []struct {
		dir, workdir string
		want         bool
	}{{"shop", "", true}, {"shop", u.path("shop"), false}, {"bin", "", false}} {
		t.Chdir(u.path(c.dir))
		advice, err := u.runner(config.Agent{Workdir: c.workdir}).Preflight(t.Context())
		if got := strings.Contains(strings.Join(advice.Notes, "\n"), "`--workdir .`"); got != c.want || err != nil {
			t.Errorf("%+v: %q, %v", c, advice.Notes, err)
		}
	}
}
