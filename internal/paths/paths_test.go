//go:build unix

package paths

import (
	"os/exec"
	"strings"
	"testing"
)

func TestResolveHome(t *testing.T) {
	t.Setenv("HOME", "/users/ada")
	for _, c := range []struct{ flag, env, want string }{
		{"", "", "/users/ada/.agentchat"},
		{" ", " ", "/users/ada/.agentchat"},
		{"", "/from/env/", "/from/env"},
		{"/from/flag", "/from/env", "/from/flag"},
		{"~/bot", "", "/users/ada/bot"},
	} {
		t.Setenv("AGENTCHAT_HOME", c.env)
		if got, err := ResolveHome(c.flag); err != nil || string(got) != c.want {
			t.Errorf("flag %q, variable %q: got %q, %v; want %q", c.flag, c.env, got, err, c.want)
		}
	}
}

func TestCommandNamesItsHomeUnlessABareOneReachesIt(t *testing.T) {
	t.Setenv("HOME", "/users/ada")
	for _, c := range []struct {
		home Home
		env  string
		want bool
	}{
		{"/users/ada/.agentchat", "", false},
		{"/users/ada/.agentchat", "/other", true},
		{"/other", "/other", true},
	} {
		t.Setenv("AGENTCHAT_HOME", c.env)
		if got := c.home.Command("logout"); strings.Contains(got, "--home "+string(c.home)+" logout") != c.want {
			t.Errorf("home %s, variable %q: got %q", c.home, c.env, got)
		}
	}
}

func TestQuotedWordsSurviveTheShell(t *testing.T) {
	for _, word := range []string{"", "plain", "two words", `it's "$HOME" \ %h`, "a;b", "`id`", "~", "ü\n*"} {
		got, err := exec.Command("sh", "-c", "printf %s "+Quote(word)).Output()
		if err != nil || string(got) != word {
			t.Errorf("%q came back as %q, %v", word, got, err)
		}
	}
}
