//go:build unix

package config

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentchat-go/agentchat/internal/paths"
)

func load(t *testing.T, content string) (Agent, error) {
	home := paths.Home(t.TempDir())
	if err := os.WriteFile(Path(home), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(home)
}

func TestTheNodeCLIsFilesOpenAsTheyAre(t *testing.T) {
	for content, want := range map[string]Agent{
		`{"version":1,"mode":"preset","preset":"codex","profile":"answer","workdir":"/w","updated_at":"2026-10-01T00:00:00.000Z"}`: {
			Mode: Preset, Preset: "codex", Profile: "answer", Workdir: "/w", PerConversation: true,
		},
		"\uFEFF{\r\n" + `"version":2,"mode":"run","command":"go","with_key":true,"workdir":"/w","budget_ms":1000` + "\r\n}\r\n": {
			Mode: Run, Command: "go", WithKey: true, Workdir: "/w", Budget: 1000, PerConversation: true,
		},
		`{"version":2,"mode":"forward","url":"https://x.test","workdir":"/w"}`: {Mode: Forward, URL: "https://x.test"},
	} {
		got, err := load(t, content)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", content, err, diff)
		}
	}
}

func TestABrokenFileNamesItsFault(t *testing.T) {
	for content, want := range map[string]string{
		"{\n\"mode\": \"run\",\n}":                                   "line 3 is not valid JSON",
		"{\n\"budget_ms\": \"10m\"}":                                 `on line 2, "budget_ms" has the wrong kind`,
		`{"mode":"shell"}`:                                           `"mode" must be`,
		`{"mode":"run","command":"x","workdir":"here"}`:              "not an absolute path",
		`{"mode":"run","command":"x","workdir":"/w","budget_ms":-1}`: "must be between",
		`{"mode":"run","command":"x","workdir":"/w","run_mode":"x"}`: `"run_mode" must be`,
		`{"version":3,"mode":{}}`:                                    "newer agentchat",
	} {
		if _, err := load(t, content); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", content, err, want)
		}
	}
}

func TestAMisspeltFieldIsNamed(t *testing.T) {
	if got, err := load(t, `{"mode":"run","command":"x","workdir":"/w","form":["bob"]}`); err != nil || !strings.Contains(got.Warning, `unknown field "form"`) {
		t.Errorf("got %q, %v", got.Warning, err)
	}
}

func TestWhatIsSavedComesBack(t *testing.T) {
	home := paths.Home(t.TempDir())
	for _, perConversation := range []bool{false, true} {
		saved := Agent{Mode: Run, Command: `a && b > "c"`, Workdir: "/w", PerConversation: perConversation}
		saved.Env = map[string]string{"HTTPS_PROXY": "http://proxy.test"}
		if err := Save(home, saved); err != nil {
			t.Fatal(err)
		}
		got, err := Load(home)
		if diff := cmp.Diff(saved, got); err != nil || diff != "" {
			t.Errorf("%v, %v\n%s", got.Env, err, diff)
		}
	}
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]Milliseconds{
		"600": 600_000, "0.5": 500, "10m": 600_000, "1H 30M": 5_400_000, "1us": 1, "0": 0,
		"": -1, "-1": -1, "1e9": -1, "inf": -1, "25h": -1, "1,5": -1,
	} {
		got := Milliseconds(-1)
		if err := got.Set(text); got != want || (err != nil) != (want < 0) {
			t.Errorf("%q: got %d, %v", text, got, err)
		}
	}
}

func TestParseCaps(t *testing.T) {
	for text, want := range map[string]string{
		"60/h,500/d": "60/h,500/d", "10 / Hour, 20/DAY": "10/h,20/d", "5/d": "5/d", "OFF": "off",
		"": "", "60": "", "0/h": "", "-1/h": "", "1/w": "", "1/h,2/h": "", "1/h,": "",
	} {
		caps, err := ParseCaps(text)
		if (err != nil) != (want == "") || err == nil && caps.String() != want {
			t.Errorf("%q: got %v, %v; want %q", text, caps, err, want)
		}
	}
}

func TestTheReleasedFileOpensWhole(t *testing.T) {
	want := Agent{
		Mode: Preset, Preset: "claude-code", Profile: "work", Args: "--model opus", Instructions: "/srv/role.md", Resume: true,
		MaxCostUSD: 2.5, Workdir: "/srv/shop", Budget: 90_000, Settle: 2000, MaxRuns: "10/h", From: []string{"@Bob"},
		ShowOutput: true, EnvFile: "/srv/env", Local: true, Handle: "ada", RelayData: "/srv/relay",
		Env:             map[string]string{"PATH": "/usr/bin"},
		PerConversation: true, // the file says "tray", which was the default
	}
	got, err := Load("testdata/released")
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestValidateNamesTheSettingThatIsWrong(t *testing.T) {
	for want, wrong := range map[string]Agent{
		"--run is blank":                        {Mode: Run, Workdir: "/w"},
		"--resume applies only with --preset":   {Mode: Run, Command: "x", Workdir: "/w", Resume: true},
		"--from does not apply to a listener":   {Mode: Forward, URL: "https://x.test", From: []string{"bob"}},
		`--from: "bob smith" is not a handle`:   {Mode: Preset, From: []string{"bob smith"}},
		`--max-runs: "60" is not a cap`:         {Mode: Preset, MaxRuns: "60"},
		"--to: plain http to x.test":            {Mode: Forward, URL: "http://x.test"},
		`--env-file: "env" is not an absolute`:  {Mode: Preset, EnvFile: "env"},
		"--settle must be between 0 and 24 hou": {Mode: Preset, Settle: -1},
	} {
		if err := wrong.Validate(); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAPresetKeepsTheWholeTrayOnceThatIsChosen(t *testing.T) {
	home := paths.Home(t.TempDir())
	if err := Save(home, Agent{Mode: Preset, Preset: "codex"}); err != nil {
		t.Fatal(err)
	}
	if got, err := Load(home); err != nil || got.PerConversation {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestTheChoiceOfTranscriptsIsSavedAndARefusalOutlastsTheMode(t *testing.T) {
	home := paths.Home(t.TempDir())
	for _, c := range []struct {
		saved           Agent
		keeps, switched bool
	}{
		{Agent{Mode: Preset}, true, false},
		{Agent{Mode: Preset, Transcripts: new(false)}, false, false},
		{Agent{Mode: Preset, Transcripts: new(true)}, true, false},
		{Agent{Mode: Run, Command: "x", Workdir: string(home)}, false, true},
		{Agent{Mode: Run, Command: "x", Workdir: string(home), Transcripts: new(true)}, true, true},
		{Agent{Mode: Run, Command: "x", Workdir: string(home), Transcripts: new(false)}, false, false},
	} {
		if err := Save(home, c.saved); err != nil {
			t.Fatal(err)
		}
		got, err := Load(home)
		other := got.InMode(map[Mode]Mode{Run: Preset, Preset: Run}[got.Mode])
		if err != nil || got.KeepsTranscripts() != c.keeps || other.KeepsTranscripts() != c.switched {
			t.Errorf("%+v keeps %v, and in the other mode %v: %v", c, got.KeepsTranscripts(), other.KeepsTranscripts(), err)
		}
	}
}
