package api

import (
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
)

func specOf(t *testing.T, table string) (spec TriggerSpec) {
	t.Helper()
	if err := toml.NewDecoder(strings.NewReader(strings.ReplaceAll(table, ";", "\n"))).DisallowUnknownFields().Decode(&spec); err != nil {
		t.Fatal(table, err)
	}
	return spec
}

func TestSpellingsOfATriggerAreTheSame(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{`to="@Ada"; cron=" 0  9 * * 1-5"; tz="europe/berlin"; text="a\r\nb\n"`, `to="ada"; cron="0 9 * * 1-5"; tz="Europe/Berlin"; text="a\nb"`, true},
		{`to="ada"; at=" 2030-01-31T09:00:00"; text="x"`, `to="ada"; at="2030-01-31T09:00:00"; text="x"`, true},
		{`to="ada"; webhook=true; event=["Pipeline Hook, issues"]; when=[".a = 'b'"]; pick=["a,b"]`,
			`to="ada"; webhook=true; event=["pipeline", "issues"]; when=["a=b"]; pick=["a", "b"]`, true},
		{`ticket=true; project="Shop"; tag="#Bug"; when=[]`, `ticket=true; project="shop"; tag="bug"`, true},
		{`to="ada"; webhook=true; when=["a=b"]`, `to="ada"; webhook=true; when=["a=B"]`, false},
		{`to="ada"`, `to="bob"`, false},
	} {
		if a := specOf(t, c.a); a.Same(specOf(t, c.b)) != c.same {
			t.Errorf("%s and %s: want same=%v (%v)", c.a, c.b, c.same, a.Validate())
		}
	}
}

func TestWrongTriggers(t *testing.T) {
	for table, want := range map[string]string{
		``:                                   "needs --to",
		`to="a b"`:                           "not a handle",
		`to="ada"; every="1h"; webhook=true`: "only one of",
		`to="ada"; every="1h"`:               "needs the text",
		`to="ada"; cron=" "; text="x"`:       "it has 0 fields",
		`to="ada"; every="1h"; text="x"; tz="CEST"`:           `--tz "CEST": it is no time zone`,
		`to="ada"; tz="UTC"`:                                  "--tz applies only",
		`to="ada"; ticket=true`:                               "--ticket needs --project",
		`to="ada"; tag="x"`:                                   "only with --ticket",
		`to="ada"; reviewer="@ada"; ticket=true; project="p"`: "cannot both",
		`to="ada"; event=["push"]`:                            "only with --webhook",
		`to="ada"; webhook=true; when=["action"]`:             "it is no condition",
		`to="ada"; webhook=true; when=[""]`:                   "it is no condition",
		`to="ada"; webhook=true; event=[""]`:                  "it is no event",
		`to="ada"; text="` + strings.Repeat("x", 9000) + `"`:  "the limit is 8192",
	} {
		spec := specOf(t, table)
		if err := spec.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %q", table, err, want)
		}
	}
}
