//go:build integration && linux

package githooks

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/internal/testkit"
)

const (
	preCommitConfig = "repos:\n- repo: local\n  hooks:\n" +
		"  - {id: check, name: check, language: system, always_run: true, entry: %q}\n"
	lefthookJob = "%s:\n  jobs:\n    - run: %q\n"
)

// A manager installs hooks that run the user's check.
type manager struct {
	file, config string // its settings in the working tree
	install      string
	// displaces says that installing again takes the guard's line away, which matters only to an old git.
	displaces bool
}

func preCommit(install string) manager {
	return manager{file: ".pre-commit-config.yaml", config: fmt.Sprintf(preCommitConfig, check), install: install}
}

func lefthook(hook string) manager {
	config := fmt.Sprintf(lefthookJob, hook, check)
	return manager{file: "lefthook.yml", config: config, install: "lefthook install", displaces: hook == "commit-msg"}
}

func (r repo) configure(m manager) {
	r.Write("shop/"+m.file, m.config)
	r.sh("git add -A; git commit -qm configure")
}

func TestManagersThatWriteHookFiles(t *testing.T) {
	for name, m := range map[string]manager{
		"pre-commit":               preCommit("pre-commit install"),
		"pre-commit on both hooks": preCommit("pre-commit install -t pre-commit -t commit-msg"),
		"prek on both hooks":       preCommit("prek install -t pre-commit -t commit-msg"),
		"lefthook":                 lefthook("pre-commit"),
		"lefthook on commit-msg":   lefthook("commit-msg"),
		"simple-git-hooks": {
			file: "package.json", config: `{"simple-git-hooks": {"pre-commit": ` + strconv.Quote(check) + `}}`,
			install: "simple-git-hooks", displaces: true,
		},
	} {
		for order, first := range map[string]string{"before": m.install, "after": "true"} {
			t.Run(name+" "+order+" the guard", func(t *testing.T) {
				withEachGit(t, func(r repo) {
					r.configure(m)
					r.sh(first + "; agentchat hooks add git; " + m.install)
					if m.displaces && !r.newGit {
						r.wantGuard(false)
						r.sh("agentchat hooks add git")
					}
					r.wantGuard(true)
					r.wantCheck()

					r.sh("agentchat hooks remove git; ! grep -r agentchat.guard .git/hooks")
					r.wantGuard(false)
					r.wantCheck()
				})
			})
		}
	}
}

func TestALefthookJobKeepsTheGuardUnderAnyGit(t *testing.T) {
	withEachGit(t, func(r repo) {
		r.configure(lefthook("commit-msg"))
		r.Write("shop/lefthook-local.yml", fmt.Sprintf(lefthookJob, "commit-msg", `set -- {1}; eval "$(git config agentchat.guard)"`))
		r.sh("lefthook install; agentchat hooks add git; lefthook install")
		r.wantGuard(true)
		r.wantCheck()
	})
}

func TestHusky(t *testing.T) {
	withEachGit(t, func(r repo) {
		r.Write("shop/.husky/pre-commit", check)
		r.sh("agentchat hooks add git; husky")
		r.wantGuard(r.newGit)
		r.followAdvice()
		r.sh("husky")
		r.wantGuard(true)
		r.wantCheck()

		// The line can stay, as it does for a teammate who has no guard.
		r.sh("agentchat hooks remove git")
		r.wantGuard(false)
		r.wantCheck()
	})
}

func TestHooksThatAreNotTheRepositorysOwn(t *testing.T) {
	for name, divert := range map[string]string{
		"core.hooksPath":  "git config core.hooksPath ~/shared",
		"a linked folder": "rm -r .git/hooks; ln -s ~/shared .git/hooks",
		"linked files":    "ln -s ~/shared/commit-msg .git/hooks/; ln -s /bin/true .git/hooks/pre-commit",
	} {
		t.Run(name, func(t *testing.T) {
			withEachGit(t, func(r repo) {
				const script = "#!/bin/sh\n" + check + "\n"
				r.Write("shared/commit-msg", script)
				r.sh("chmod +x ~/shared/commit-msg; " + divert + "; agentchat hooks add git || true")
				if got := r.Read("shared/commit-msg"); got != script {
					r.t.Fatalf("the shared hook became:\n%s", got)
				}
				r.followAdvice()
				r.wantGuard(true)
				r.wantCheck()
			})
		})
	}
}

func TestALineThatAnotherToolAppendsRunsAndStays(t *testing.T) {
	withEachGit(t, func(r repo) {
		r.Write("line", check+"\n")
		r.sh("agentchat hooks add git; cat ~/line >>.git/hooks/commit-msg; agentchat hooks add git")
		r.wantGuard(true)
		r.wantCheck()
		r.sh("agentchat hooks remove git")
		r.wantCheck()
	})
}

func TestHooksThatCannotTakeTheLine(t *testing.T) {
	for name, hook := range map[string]struct{ text, mode string }{
		"another language": {"#!/usr/bin/perl\nexit 0;\n", "755"},
		"switched off":     {"#!/bin/sh\nexit 1\n", "644"},
	} {
		t.Run(name, func(t *testing.T) {
			withEachGit(t, func(r repo) {
				r.Write("hook", hook.text)
				r.sh("install -m " + hook.mode + " ~/hook .git/hooks/commit-msg; agentchat hooks add git")
				r.wantGuard(true)
				r.sh("cmp ~/hook .git/hooks/commit-msg; chmod -x .git/hooks/pre-commit")
				r.wantGuard(r.newGit)
				r.sh("agentchat hooks add git")
				r.wantGuard(true)
			})
		})
	}
}

func TestTheGuardSeesWhatAFormatterStages(t *testing.T) {
	withEachGit(t, func(r repo) {
		r.Write("shop/.git/hooks/pre-commit", "#!/bin/sh\necho formatted >>locked; git add locked\n")
		r.sh("chmod +x .git/hooks/pre-commit; agentchat hooks add git")
		if output, _ := r.commit("free", ""); !strings.Contains(output, "locked by @ada") {
			r.t.Errorf("the commit gave:\n%s", output)
		}
	})
}

// testdata/format1 is a hook as the first release wrote it, but for its two paths.
func TestAGuardOfFormat1(t *testing.T) {
	sample, err := os.ReadFile("testdata/format1")
	if err != nil {
		t.Fatal(err)
	}
	const (
		displace = "mkdir .git/hooks.before-agentchat; mv .git/hooks/pre-commit .git/hooks.before-agentchat; "
		guard    = "install ~/format1 .git/hooks/pre-commit; "
		own      = "install ~/own .git/hooks/pre-commit; "
	)
	for name, history := range map[string]struct {
		script string
		broken bool
	}{
		"before the user's hook":      {script: own + displace + guard},
		"with a line appended":        {script: guard + "tail -1 ~/own >>.git/hooks/pre-commit"},
		"with both":                   {script: own + displace + guard + "echo 'test -z $VETO' >>.git/hooks/pre-commit"},
		"between pre-commit installs": {script: "pre-commit install; " + displace + guard + "pre-commit install", broken: true},
	} {
		t.Run(name, func(t *testing.T) {
			withEachGit(t, func(r repo) {
				ours := strings.NewReplacer("/usr/bin/agentchat", testkit.Binary(t), "/home/user/.agentchat", r.Path("bob"))
				r.Write("format1", ours.Replace(string(sample)))
				r.Write("own", "#!/bin/sh\n"+check+"\n")
				r.configure(preCommit(""))
				r.sh(history.script)
				if history.broken {
					r.sh("agentchat hooks status git | grep 'not in force.*hooks add git'")
				} else {
					r.wantGuard(true)
				}
				r.sh("agentchat hooks add git")
				r.wantGuard(true)
				r.wantCheck()
				r.sh("agentchat hooks remove git")
				r.wantGuard(false)
				r.wantCheck()
			})
		})
	}
}
