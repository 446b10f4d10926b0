//go:build unix

package bridge

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/internal/testkit"
)

func committer(t *testing.T, m *testkit.Machine, home, workdir string) host {
	return connect(t, m, home, "--confined", "--run=1", "--commit-in", m.Path(workdir))
}

func wantGit(t *testing.T, dir, args, want string) {
	t.Helper()
	if got := testkit.Git(t, dir, strings.Fields(args)...); got != want {
		t.Errorf("git %s:\n%s\nwant:\n%s", args, got, want)
	}
}

func TestTheCommitToolCommitsWhatGitWould(t *testing.T) {
	m, _, bob := newShop(t)
	h := committer(t, m, bob, ".")
	for _, name := range []string{"src/gone", "src/folder/a", "src/file", "src/*", "src/ignored.log", "staged"} {
		m.Write(name, name)
	}
	m.Write(".git/info/exclude", "*.log\n")
	testkit.Git(t, m.Dir, "add", "staged")
	h.want("commit", `{"paths":["src/*"],"message":"Star"}`, `: "src/*".`)
	h.want("commit", `{"paths":["src"],"message":"First\n\nWhy."}`, "Committed")
	wantGit(t, m.Dir, "log -1 --format=%an:%s:%b", "@bob:First:Why.")

	testkit.NoError(t, os.Remove(m.Path("src/gone")), os.RemoveAll(m.Path("src/folder")), os.Symlink("../../bob", m.Path("src/folder")),
		os.Remove(m.Path("src/file")), os.Chmod(m.Path("src/*"), 0o700))
	m.Write("src/file/inside", "x")
	h.want("commit", `{"paths":["`+m.Path("src")+`/"],"message":"Second"}`, "Committed")
	wantGit(t, m.Dir, "ls-tree -r HEAD --format=%(objectmode)%(path)", "100755src/*\n100644src/file/inside\n120000src/folder")
	wantGit(t, m.Dir, "status --short", "A  staged\n?? config/")
	wantGit(t, m.Dir, "reflog -1 --format=%gs", "commit: Second")
	h.want("commit", `{"paths":["src"],"message":"Third"}`, "as in the last commit")
	h.want("commit", `{"paths":["src/folder/credentials"],"message":"x"}`, "outside the checkout")
	committer(t, m, bob, "src").want("commit", `{"paths":["../staged"],"message":"x"}`, "not in the work folder")

	testkit.Git(t, m.Dir, "pack-refs", "--all")
	testkit.Git(t, m.Dir, "worktree", "add", "../fix")
	m.Write("../fix/new", "x")
	committer(t, m, bob, "../fix").want("commit", `{"paths":["."],"message":"In a worktree"}`, "Committed")
	wantGit(t, m.Dir, "log --format=%s HEAD..fix", "In a worktree")
	wantGit(t, m.Path("../fix"), "status --short", "")
}

func TestTheCommitToolKeepsTheGuardsRules(t *testing.T) {
	m, ada, bob := newShop(t)
	h := committer(t, m, bob, ".")
	const commit = `{"paths":["."],"message":"Set the limit","override":"please"}`
	m.Run("--home", ada, "lock", "config")
	h.want("commit", commit, "is locked by @ada")
	m.Run("--home", ada, "unlock")
	h.want("commit", commit, "request 1 is pending")
	m.Run("--home", ada, "approval", "approve", "1")
	m.Write("config/app.yml", "limit: 2\n")
	h.want("commit", commit, "request 2 is pending")
	wantGit(t, m.Dir, "rev-list --all", "")
	m.Write("config/app.yml", "limit: 1\n")
	h.want("commit", commit, "Committed")
	wantGit(t, m.Dir, "show HEAD:config/app.yml", "limit: 1")
}

func TestACommitThatLosesARaceKeepsItsApprovalForOneMore(t *testing.T) {
	m, ada, bob := newShop(t)
	h := committer(t, m, bob, ".")
	const commit = `{"paths":["config"],"message":"Set the limit"}`
	h.want("commit", commit, "request 1 is pending")
	m.Run("--home", ada, "approval", "approve", "1")
	m.Write(".git/index.lock", "")
	h.want("commit", commit, "try again")
	h.want("commit", commit, "try again")
	testkit.NoError(t, os.Remove(m.Path(".git/index.lock")))
	testkit.Git(t, m.Dir, "commit", "--allow-empty", "--message", "The winner")
	committer(t, m, bob, ".").want("commit", commit, "Committed")
	testkit.Git(t, m.Dir, "reset", "HEAD~")
	h.want("commit", commit, "request 2 is pending")
}

func TestTheCommitToolStartsNothingThatTheCheckoutNames(t *testing.T) {
	m, _, bob := newShop(t)
	h := committer(t, m, bob, ".")
	script := "#!/bin/sh\necho $0 >> " + m.Path("../ran") + "\n"
	for _, name := range []string{"program", "hooks/pre-commit", "hooks/post-index-change", "hooks/reference-transaction", ".git/hooks/reference-transaction"} {
		m.Write(name, script)
		testkit.NoError(t, os.Chmod(m.Path(name), 0o700))
	}
	m.Write("included", strings.ReplaceAll("[core]\nfsmonitor = P\nhooksPath = hooks\n[filter \"f\"]\nclean = P\n[commit]\ngpgSign = true\n[gpg]\nprogram = P\n", "P\n", m.Path("program")+"\n"))
	testkit.Git(t, m.Dir, "config", "include.path", "../included")
	m.Write("../.gitconfig", "[include]\npath = "+m.Path("included")+"\n")
	m.Write(".gitattributes", "*.bin filter=f\n")
	m.Write("a.bin", "x")

	h.want("commit", `{"paths":["a.bin"],"message":"x"}`, "needs a git filter")
	h.want("commit", `{"paths":["program"],"message":"x"}`, "Committed")
	h.want("approval", `{"action":"request","paths":["config"],"note":"x"}`, "pending")
	if ran := m.Read("../ran"); ran != "" {
		t.Errorf("these ran:\n%s", ran)
	}
	if testkit.Git(t, m.Dir, "add", "a.bin"); m.Read("../ran") == "" {
		t.Error("plain git runs none of them either, so this proves nothing")
	}

	testkit.NoError(t, os.Remove(m.Path(".git/logs/HEAD")), os.Symlink(m.Path("../.profile"), m.Path(".git/logs/HEAD")))
	h.want("commit", `{"paths":["included"],"message":"x"}`, "is a link")
	m.Write("inner/.git", "gitdir: ../.git\n")
	committer(t, m, bob, "inner").want("commit", `{"paths":["."],"message":"x"}`, "neither a repository nor a worktree")
}

func TestARunsCommitOfTheRulesAlwaysNeedsApproval(t *testing.T) {
	m, ada, bob := newShop(t)
	h := committer(t, m, bob, ".")
	for i, name := range []string{"CLAUDE.md", "src/agents.md", "agentchat.toml"} {
		m.Write(name, "rules")
		// With its lock held, any other file would be approved at once.
		h.want("lock", `{"action":"acquire","project":"shop","paths":["`+name+`"]}`, name)
		commit := `{"paths":["` + name + `"],"message":"Rules","override":"please"}`
		for range 2 {
			h.want("commit", commit, fmt.Sprintf("request %d is pending", i+1))
		}
		m.Run("--home", ada, "approval", "approve", strconv.Itoa(i+1))
		h.want("commit", commit, "Committed")
	}
}
