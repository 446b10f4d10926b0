//go:build integration && linux

// Package githooks tests the commit guard beside the real hook managers, under an old git and a new one.
package githooks

import (
	"cmp"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// A repo is a project's checkout in which @bob commits, and @ada has locked the file "locked".
type repo struct {
	*testkit.Machine
	t *testing.T
	// newGit says that git takes hooks from its config.
	newGit bool
}

// withEachGit runs test in a fresh repo, once for Debian's git and once for a git of 2.54 or later.
func withEachGit(t *testing.T, test func(r repo)) {
	t.Parallel()
	tools := cmp.Or(os.Getenv("AGENTCHAT_TEST_GIT_HOOKS"), "/opt/agentchat-test-git-hooks")
	for name, gitFolder := range map[string]string{"old git": "/usr/bin", "new git": tools + "/git/bin"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := repo{testkit.NewMachine(t), t, name == "new git"}
			r.StartRelay()
			r.AddAgent("ada")
			path := gitFolder + ":" + tools + "/node_modules/.bin:" + strings.TrimPrefix(r.Env[len(r.Env)-1], "PATH=")
			r.Env = append(r.Env, "PATH="+path, "AGENTCHAT_HOME="+r.AddAgent("bob"), "GIT_CONFIG_NOSYSTEM=1")
			r.Write(".gitconfig", "[user]\nname = test\nemail = test@example.com\n")
			r.Write("shop/locked", "")
			r.Write("shop/free", "")
			r.sh(`git init -q; git add -A; git commit -qm first
				agentchat project init shop; agentchat project add ada
				agentchat --home ~/ada project use shop; agentchat --home ~/ada lock locked`)
			if _, err := r.try("git hook list --allow-unknown-hook-name x 2>&1 | grep -q 'no hooks'"); (err == nil) != r.newGit {
				t.Fatalf("%s is not the %s (run .ci/tools/git-hooks.sh)", r.sh("git --version"), name)
			}
			test(r)
		})
	}
}

func (r repo) try(script string) (string, error) {
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = r.Path("shop"), r.Env
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func (r repo) sh(script string) string {
	r.t.Helper()
	output, err := r.try(script)
	if err != nil {
		r.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return output
}

// commit tries to commit a change to file, with the NAME=value words of env, and leaves no change behind.
func (r repo) commit(file, env string) (string, error) {
	defer r.sh("git checkout -q HEAD " + file)
	return r.try("echo more >>" + file + "; git add " + file + "; " + env + " git commit -qm change")
}

// wantGuard checks that the guard judges a commit exactly once, or not at all, and that status says the same.
func (r repo) wantGuard(inForce bool) {
	r.t.Helper()
	output, err := r.commit("locked", "")
	refusals := strings.Count(output, `"locked" is locked by @ada`)
	if inForce && (err == nil || refusals != 1) || !inForce && err != nil {
		r.t.Fatalf("in force should be %v, but a commit of the locked file gave %v:\n%s", inForce, err, output)
	}
	if status := r.sh("agentchat hooks status git --json"); strings.Contains(status, `"in_force": true`) != inForce {
		r.t.Fatalf("in force is %v, but status says %s", inForce, status)
	}
}

// check is the user's own check. It refuses a commit that is made with VETO set.
const check = `sh -c 'test -z "$VETO"'`

// wantCheck checks that the user's check decides about a file that the guard has nothing against.
func (r repo) wantCheck() {
	r.t.Helper()
	if output, err := r.commit("free", "VETO=1"); err == nil {
		r.t.Fatalf("a commit passed the user's failing check:\n%s", output)
	}
	if output, err := r.commit("free", ""); err != nil {
		r.t.Fatalf("a good commit failed:\n%s", output)
	}
}

// followAdvice adds the guard, and where that is refused puts the line that it names into the script that it names.
func (r repo) followAdvice() {
	r.t.Helper()
	output, err := r.try("agentchat hooks add git")
	if (err == nil) != r.newGit {
		r.t.Fatalf("hooks add git gave %v:\n%s", err, output)
	}
	if err == nil {
		return
	}
	_, advice, _ := strings.Cut(output, "make `")
	line, script, found := strings.Cut(strings.TrimSpace(advice), "` the first command of ")
	if !found {
		r.t.Fatalf("no advice in: %s", output)
	}
	before, _ := os.ReadFile(script)
	rest := strings.TrimPrefix(string(before), "#!/bin/sh\n")
	if err := os.WriteFile(script, []byte("#!/bin/sh\n"+line+"\n"+rest), 0o700); err != nil {
		r.t.Fatal(err)
	}
}
