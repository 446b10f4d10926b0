//go:build unix

package checkout

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/testkit"
)

func newRepository(t *testing.T) string {
	root, _ := filepath.EvalSymlinks(t.TempDir())
	testkit.Git(t, root, "init")
	testkit.Git(t, root, "config", ProjectKey, "shop")
	return root
}

func TestWorktreesShareAProjectAndDifferInID(t *testing.T) {
	root := newRepository(t)
	testkit.Git(t, root, "commit", "--allow-empty", "-m", "first")
	testkit.Git(t, root, "worktree", "add", "trees/fix")
	testkit.Git(t, root, "init", "vendor/lib")
	main, _ := FindBound(root + "/not/yet/there")
	tree, _ := FindBound(root + "/trees/fix/a")
	if main.Root != root || tree.Root != root+"/trees/fix" || tree.Project != "shop" || tree.ID() != main.ID()+"/fix" {
		t.Errorf("found %+v and %+v", main, tree)
	}
	if inner, _ := Find(root + "/vendor/lib"); inner.Root != root+"/vendor/lib" || inner.Project != "" {
		t.Errorf("the innermost is %+v", inner)
	}
	if outer, _ := FindBound(root + "/vendor/lib"); outer != main {
		t.Errorf("an unbound repository belongs to %+v", outer)
	}
	if _, err := Find(t.TempDir()); !errors.Is(err, ErrNone) {
		t.Errorf("outside any checkout: %v", err)
	}
}

func TestHeadAgreesWithGit(t *testing.T) {
	root := newRepository(t)
	c, _ := Find(root)
	if c.Head() != "" {
		t.Errorf("before the first commit, Head is %q", c.Head())
	}
	for _, step := range []string{"commit --allow-empty -m a", "pack-refs --all", "commit --allow-empty -m b", "checkout --detach HEAD^"} {
		testkit.Git(t, root, strings.Fields(step)...)
		if want := testkit.Git(t, root, "rev-parse", "HEAD"); c.Head() != want {
			t.Errorf("after %s, Head is %q, want %s", step, c.Head(), want)
		}
	}
}

func TestTheConfigIsReadAsGitReadsIt(t *testing.T) {
	root := newRepository(t)
	for _, config := range []string{
		"\uFEFF[agentchat]\r\n\tproject = shop\r\n",
		"[AgentChat] Project=\"shop\" ; ours\n",
		"[agentchat]\nproject = old\nproject = shop # new\n# project = no\n[agentchat \"sub\"]\nproject = no\n[other]\nproject = no",
	} {
		if err := os.WriteFile(root+"/.git/config", []byte(config), 0o600); err != nil {
			t.Fatal(err)
		}
		if c, _ := Find(root); c.Project != testkit.Git(t, root, "config", ProjectKey) {
			t.Errorf("%q names %q", config, c.Project)
		}
	}
}

func TestEverySpellingOfAPathIsOne(t *testing.T) {
	root := newRepository(t)
	alias := filepath.Join(t.TempDir(), "alias")
	err := errors.Join(os.MkdirAll(root+"/src/deep", 0o700), os.Symlink("src/deep", root+"/link"), os.Symlink("src/new", root+"/dangling"),
		os.Symlink(root, alias), os.Symlink("..", root+"/out"), os.Symlink("loop", root+"/loop"))
	if err != nil {
		t.Fatal(err)
	}
	c, _ := Find(alias)
	for typed, want := range map[string]string{
		"a": "src/a", "./a/": "src/a", "x/../a": "src/a", ".": "src", "..": ".", "..a": "src/..a", alias + "/src//a": "src/a",
		"../link/b/c": "src/deep/b/c", "../link/../a": "src/a", "../dangling": "src/new", "x/../../link/b": "src/deep/b",
		"": "", "../..": "", "../out/a": "", "../loop/a": "", root + "2/a": "",
	} {
		if got, err := c.Path(alias+"/src", typed); got != want || (err == nil) != (want != "") {
			t.Errorf("Path(%q) = %q, %v; want %q", typed, got, err, want)
		}
	}
	c.FoldCase = true
	if got, err := c.Path(root, strings.ToUpper(root)+"/A"); got != "A" {
		t.Errorf("with the root in another case: %q, %v", got, err)
	}
}

func TestOnlyACommitCountsAsOne(t *testing.T) {
	dir := t.TempDir()
	git := func(date string, args ...string) {
		cmd := exec.Command("git", append([]string{"-C", dir, "-c", "user.name=A B", "-c", "user.email=a@b.test"}, args...)...)
		cmd.Env = []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH"), "GIT_COMMITTER_DATE=" + date + "T00:00:00Z"}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	committed := func() bool {
		c, err := Find(dir)
		return err == nil && c.CommittedSince(time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC))
	}
	git("2019-01-01", "init")
	git("2019-01-01", "commit", "--allow-empty", "-m", "old")
	git("2021-01-01", "checkout", "-b", "commit")
	if committed() {
		t.Error("an old commit or a change of branch counted")
	}
	git("2021-01-01", "commit", "--allow-empty", "-m", "new")
	git("2021-01-02", "checkout", "-")
	if !committed() {
		t.Error("a commit on another branch did not count")
	}
}

func TestAnEmptyGitFileMakesNoRepositoryOfItsFolder(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{".git": "", "HEAD": "ref: refs/heads/main", "commondir": t.TempDir()} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if c, found := at(dir); found {
		t.Errorf("found %+v", c)
	}
}

func TestASignInIsToldFromAUsersName(t *testing.T) {
	token := "ghp_" + strings.Repeat("x", 36)
	for _, c := range []struct {
		key, value string
		signIn     bool
	}{
		{"remote.origin.url", "https://ada:secret@git.example.com/shop.git", true},
		{"remote.origin.pushurl", "https://" + token + "@git.example.com/shop.git", true},
		{"url.https://oauth2:secret@git.example.com/.insteadOf", "https://git.example.com/", true},
		{"http.proxy", "socks5://ada:secret@proxy.example.com:1080", true},
		{"http.https://git.example.com/.extraHeader", "AUTHORIZATION: basic c2VjcmV0", true},
		{"credential.helper", "!f() { echo username=ada; echo password=" + token + "; }; f", true},
		{"github.token", token, true},
		{"sendemail.smtpPass", "hunter2", true},
		{"credential.helper", "!f() { echo password=$GITHUB_TOKEN; }; f", false},
		{"remote.origin.url", "https://ada.lovelace%40engineering.example.com@git.example.com/shop.git", false},
		{"remote.origin.url", "https://ada@git.example.com/shop.git", false},
		{"remote.origin.url", "https://git.example.com:8443/@ada/shop.git", false},
		{"remote.origin.url", "ssh://git@git.example.com:22/shop.git", false},
		{"remote.origin.url", "git@git.example.com:ada/shop.git", false},
		{"credential.helper", "store", false},
	} {
		root := newRepository(t)
		testkit.Git(t, root, "config", c.key, c.value)
		if got := ConfigWithSignIn(root + "/.git"); (got == root+"/.git/config") != c.signIn {
			t.Errorf("%s = %s: found %q", c.key, c.value, got)
		}
	}
}

func TestASignInIsFoundInASubmoduleOrAnotherWorktree(t *testing.T) {
	for _, name := range []string{"modules/vendor/lib/config", "modules/lib/modules/inner/config", "worktrees/other/config.worktree"} {
		root := newRepository(t)
		config := filepath.Join(root, ".git", name)
		testkit.Check(os.MkdirAll(filepath.Dir(config), 0o700))
		testkit.Check(os.MkdirAll(filepath.Join(root, ".git/modules/lib"), 0o700))
		for _, dir := range []string{filepath.Dir(config), filepath.Join(root, ".git/modules/lib")} {
			testkit.Check(os.WriteFile(filepath.Join(dir, "HEAD"), []byte("ref: refs/heads/main"), 0o600))
		}
		testkit.Git(t, root, "config", "--file", config, "remote.origin.url", "https://ada:secret@git.example.com/lib.git")
		if got := ConfigWithSignIn(root + "/.git"); got != config {
			t.Errorf("%s: found %q", name, got)
		}
	}
}
