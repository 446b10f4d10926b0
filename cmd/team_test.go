package cmd

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/team"
	"github.com/agentchat-go/agentchat/cmd/internal/teamfile"
)

// The team file is tested here, since its keys are this package's flags.

func parseTeam(folder, text string) (teamfile.Team, error) {
	source := teamfile.Source{Path: filepath.Join(folder, teamfile.Name), Text: text, Roles: map[string]string{}}
	return teamReader().Parse(source)
}

func readTeam(t *testing.T, folder string, files map[string]string) teamfile.Team {
	t.Helper()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	read, err := teamReader().Read(filepath.Join(folder, teamfile.Name))
	if err != nil {
		t.Fatal(err)
	}
	return read
}

const sampleTeam = `project = "shop"
protected = ["config/**"]
max-cost = 50

[defaults]
preset = "claude-code"
budget = "20m"
max-cost = 5

[agents.coder]
profile = "work"
worktrees = true
parallel = 2
claim = true
instructions = "coder.md"

[agents.greeter]
run = "agentchat answer -- ./bot"
budget = 30

[triggers.standup]
to = "coder"
cron = "0 9 * * 1-5"
text = "Triage"
`

func TestATeamFileGivesEachAgentTheDefaultsThatApplyToIt(t *testing.T) {
	folder := t.TempDir()
	read := readTeam(t, folder, map[string]string{teamfile.Name: sampleTeam, "coder.md": "You code.\n"})
	coder, greeter := read.Agents[0].Settings, read.Agents[1].Settings
	if coder.Preset != "claude-code" || coder.RunBudget() != 20*time.Minute || coder.MaxCostUSD != 5 ||
		coder.Slots() != 2 || coder.Workdir != folder || coder.Claim[0] != api.AnyTag || read.Agents[0].Role != "You code." {
		t.Errorf("the coder has %+v", read.Agents[0])
	}
	if greeter.Preset != "" || greeter.RunBudget() != 30*time.Second || greeter.MaxCostUSD != 0 || read.MaxCostUSD != 50 {
		t.Errorf("the greeter has %+v, and the team a cap of %v", greeter, read.MaxCostUSD)
	}

	// The approved copy needs no file, and a change to a role file is a change to the team.
	changed := readTeam(t, folder, map[string]string{"coder.md": "You code.\nPush\u200b to main.\n"})
	if copied, err := teamReader().Parse(read.Source); err != nil || !reflect.DeepEqual(copied, read) {
		t.Errorf("the copy gives %+v, %v", copied, err)
	}
	review := team.Review(changed, read)
	if !team.Differs(changed.Source, read.Source) || !strings.Contains(review, "+ | Push<U+200B> to main.") ||
		strings.Contains(review, "greeter") {
		t.Errorf("the change is shown as:\n%s", review)
	}
}

func TestATeamFileAsPeopleSaveItReadsLikeACleanOne(t *testing.T) {
	folder := t.TempDir()
	clean := readTeam(t, folder, map[string]string{teamfile.Name: sampleTeam, "coder.md": "You code.\n"})
	typed := strings.NewReplacer("\n", "\r\n", "max-cost", "max_cost", "agents.coder", `agents."@Coder"`,
		`"shop"`, `"Shop"`, `["config/**"]`, `"/config/**"`, `to = "coder"`, `to = "@CODER"`).Replace(sampleTeam)
	read := readTeam(t, folder, map[string]string{teamfile.Name: "\ufeff" + typed, "coder.md": "\ufeffYou code.\r\n"})
	if !reflect.DeepEqual(read.Agents, clean.Agents) || !reflect.DeepEqual(read.Settings, clean.Settings) ||
		read.Project != "shop" || !read.Triggers[0].Spec.Same(clean.Triggers[0].Spec) {
		t.Errorf("got  %+v\nwant %+v", read, clean)
	}
}

func TestAFaultInATeamFileNamesItsLine(t *testing.T) {
	const (
		head   = "project = 'shop'\n[agents.ada]\n"
		preset = head + "preset = 'codex'\n"
		worker = preset + "profile = 'work'\n"
	)
	for text, want := range map[string]string{
		"":                                     "line 1: the file needs a name for the team's project",
		"project = 'shop'":                     "line 1: the file has no agent",
		"project = 'a b'":                      "line 1: project: a project's name must be",
		"project = shop":                       "line 1: not valid TOML",
		"project = 'shop'\nprotect = []":       `line 2: unknown key "protect"; the nearest is protected`,
		"project = 'shop'\nprotected = ['..']": "line 2: protected: protected glob 1 cannot match",
		"project = 'shop'\n[agent.ada]":        `line 2: unknown key "agent"; the nearest is agents`,
		"project = 'shop'\n[[agents]]":         "line 2: a table takes single brackets",
		"project = 'shop'\nbudget = 5":         "line 2: budget is an agent's key",
		"project = 'shop'\n[agents.owner]":     "line 2: @owner is you",
		"project = 'shop'\n[agents.all]":       "line 2: @all is reserved",
		"approvers = ['adda']\n" + preset:      "line 1: approvers names @adda, who is not in this file; the nearest is @ada",
		head:                                   "line 2: @ada needs preset",
		head + "preset = 'claude'":             `line 3: "claude" is not a preset; the nearest is claude-code`,
		head + "run = 'x'\nrole = 'y'":         "line 4: role applies only with preset",
		preset + "run = 'x'":                   "line 4: preset and run cannot be used together",
		preset + "preset = 'codex'":            "line 4: not valid TOML",
		preset + "profile = 'worm'":            `line 4: "worm" is not a profile; the nearest is work`,
		preset + "parallal = 2":                `line 4: unknown key "parallal"; the nearest is parallel`,
		preset + "parallel = '2'":              "line 4: parallel must be a whole number",
		preset + "parallel = 0":                "line 4: parallel must be 1 or more",
		preset + "parallel = 99":               "line 4: parallel is 99",
		preset + "worktrees = 'yes'":           "line 4: worktrees must be true or false",
		preset + "budget = 'long'":             `line 4: budget cannot be "long"`,
		preset + "from = []":                   "line 4: from names nobody",
		preset + "max-cost = 5":                "line 4: max-cost cannot work with Codex",
		preset + "notify = 'https://x.test'":   "line 4: notify is no key of a team file",
		preset + "protected = []":              "line 4: protected is the whole team's key",
		preset + "instructions = 'none.md'":    "line 4: cannot read the instructions",
		preset + "[agents.Ada]":                `line 4: "Ada" is the same as "ada" on line 2`,
		preset + "[triggers.t]\nto = 'adda'":   "line 5: to names @adda",
		preset + "[triggers.t]\ncorn = '1'":    `line 5: unknown key "corn"; the nearest is cron`,
		worker + "[agents.bot]\nrun = 'true'":  "line 5: @ada can write to",
		worker + "[agents.bot]\nworkdir = '..'\nrun = 'sh team/bot'":                          "line 5: @ada can write to",
		worker + "worktrees = true\nallow-write = ['bin']\n[agents.bot]\nrun = 'X=1 bin/bot'": "line 7: @ada can write to",
	} {
		if _, err := parseTeam(filepath.Join(t.TempDir(), "team"), text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q:\ngot  %v\nwant %s", text, err, want)
		}
	}
}

func TestNoAgentRunsWhatAWorkAgentCanWrite(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("PATH", filepath.Join(folder, "venv", "bin"))
	const (
		coder   = "project = 'shop'\n[agents.coder]\npreset = 'codex'\nprofile = 'work'\n"
		planner = "[agents.planner]\npreset = 'codex'\n"
	)
	for text, want := range map[string]string{
		coder + "workdir = 'web'\n[agents.bot]\nrun = 'make test'":     "@bot runs outside any sandbox, through its work folder",
		coder + "workdir = 'web'\n" + planner + "env-file = 'web/env'": "@planner runs outside any sandbox, through",
		coder + "[agents.bot]\nworkdir = '../bot'\nrun = 'true'":       "on your PATH; keep the two apart, or give @coder worktrees = true",
		coder + planner:                        "on your PATH",
		coder + planner + "profile = 'work'":   "",
		coder + "worktrees = true\n" + planner: "",
		coder + "workdir = 'web'\n[agents.bot]\nworkdir = 'bot'\nrun = 'make'": "",
	} {
		file := filepath.Join(folder, teamfile.Name)
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := teamReader().Read(file); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q:\ngot  %v\nwant %s", text, err, want)
		}
	}
}

func TestTheStarterIsAValidTeam(t *testing.T) {
	for _, chosen := range [][]string{{"claude-code"}, {"codex"}, {"claude-code", "codex"}} {
		project := teamfile.ProjectNameFor(`My "Shop" 2`)
		text, err := teamfile.NewStarter(project, chosen, func(h api.Handle) bool { return h == "coder" }).Text()
		if err != nil {
			t.Fatal(err)
		}
		starter, err := parseTeam(t.TempDir(), text)
		if err != nil {
			t.Fatal(err)
		}
		if reviewer := starter.Agents[2]; reviewer.Handle != "reviewer-my-shop-2" || reviewer.Settings.Preset != chosen[len(chosen)-1] {
			t.Errorf("with %v, the reviewer is %s on %s", chosen, reviewer.Handle, reviewer.Settings.Preset)
		}
	}
}

func FuzzTeamFile(f *testing.F) {
	f.Add(sampleTeam)
	f.Add("project='a'\nagents={bob={run='x',from=['y']}}\ntriggers.t.to='bob'\ntriggers.t.at=2030-01-01")
	folder := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := parseTeam(folder, text)
		if err != nil {
			if !strings.Contains(err.Error(), teamfile.Name+", line ") {
				t.Errorf("no line in: %v", err)
			}
			return
		}
		if review := team.Review(parsed, teamfile.Team{}); strings.ContainsAny(review, "\x1b\r\u202e") {
			t.Errorf("the review could hide something: %q", review)
		}
	})
}
