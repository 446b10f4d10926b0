//go:build unix

package presets

import (
	"os"
	"testing"

	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// startWork does to an agent's litter what the start of a work run does, and returns its end.
func (u user) startWork(handle, preset, workdir string) (end func()) {
	home := paths.Home(u.path("agents/" + handle))
	r, err := New(home, config.Agent{Preset: preset, Profile: "work"})
	if err != nil {
		u.Fatal(err)
	}
	l := &codingagent.Launch{Home: home, Workdir: u.path(workdir)}
	l.View.Write = []string{l.Workdir}
	release, err := r.expectLitter(u.Context(), l)
	if err != nil {
		u.Fatal(err)
	}
	return release
}

func TestASweepSparesThePlaceholdersOfAnotherAgentsRun(t *testing.T) {
	for _, theirs := range []string{"shop", "shop/web"} {
		u := newUser(t, "3.0.0")
		u.write("shop/web/file", "")
		ada := paths.Home(u.path("agents/ada"))
		u.startWork("ada", "claude-code", "shop")()
		endTheirs := u.startWork("bob", "claude-code", theirs)
		placeholder := u.path(theirs + "/.claude")
		if err := os.Mkdir(placeholder, 0o700); err != nil {
			t.Fatal(err)
		}

		cleared := clearAllLitter(ada)
		if _, err := os.Stat(placeholder); err != nil || cleared == (theirs == "shop") {
			t.Errorf("under a run in %s: cleared is %v, and the placeholder has %v", theirs, cleared, err)
		}
		endTheirs()
		cleared = clearAllLitter(ada) && clearAllLitter(paths.Home(u.path("agents/bob")))
		if _, err := os.Stat(placeholder); err == nil || !cleared {
			t.Errorf("after a run in %s: cleared is %v, and the placeholder has %v", theirs, cleared, err)
		}
	}
}

func TestAGuardedLinkIsPutBackAfterAKilledRun(t *testing.T) {
	u := newUser(t, "3.0.0")
	u.write("shop/settings/file", "")
	u.write("shop/planted/file", "")
	u.link("shop/.claude", "shop/settings")
	u.startWork("ada", "gemini", "shop")()
	if err := os.Remove(u.path("shop/.claude")); err != nil {
		t.Fatal(err)
	}
	u.link("shop/.claude", "shop/planted")
	u.startWork("ada", "gemini", "shop")() // which takes that for the user's

	clearAllLitter(paths.Home(u.path("agents/ada")))
	if target, err := os.Readlink(u.path("shop/.claude")); target != u.path("shop/settings") {
		t.Errorf("the link leads to %q: %v", target, err)
	}
}
