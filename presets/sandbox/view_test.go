//go:build unix

package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/internal/environ"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/listener/run"
)

// machine is a user's home, with a work folder in it.
type machine struct {
	*testing.T
	home string
}

func newMachine(t *testing.T, files ...string) machine {
	m := machine{t, paths.Real(t.TempDir())}
	for _, name := range append(files, "work/file") {
		m.must(os.MkdirAll(filepath.Dir(m.path(name)), 0o700))
		m.must(os.WriteFile(m.path(name), nil, 0o700))
	}
	return m
}

func (m machine) path(name string) string { return filepath.Join(m.home, name) }

func (m machine) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m machine) link(name, target string) { m.must(os.Symlink(m.path(target), m.path(name))) }

// user has these folders on PATH.
func (m machine) user(folders ...string) User {
	for i, name := range folders {
		folders[i] = m.path(name)
	}
	return User{Home: m.home, Env: environ.List{"PATH=" + strings.Join(folders, ":")}}
}

func (m machine) view(u User, hosts ...string) View {
	v, err := NewView(Request{User: u, Workdir: m.path("work"), Hosts: hosts})
	m.must(err)
	return v
}

func (m machine) wantShown(v View, shown, hidden []string) {
	m.Helper()
	for _, name := range slices.Concat(shown, hidden) {
		if got := v.Shows(m.path(name)); got != slices.Contains(shown, name) {
			m.Errorf("%s: shown = %v", name, got)
		}
	}
}

func TestAViewShowsToolchainsAndNotTheFoldersAroundThem(t *testing.T) {
	shown := []string{
		"sdk/go/bin/go", "sdk/go/pkg/tool/compile", ".pyenv/versions/3/bin/python", "go/bin/lint", "go/pkg/mod/cache/x",
		"src/other/bin/tool", ".local/bin/own", "pipx/black/bin/black", "pipx/black/pyvenv.cfg", "node/include/node/v8.h",
	}
	hidden := []string{
		"sdk/notes", "go/src/private/main.go", "src/other/.env", ".local/share/mail", "Documents/script", "notes.txt",
		"node/etc/npmrc", ".cargo/credentials.toml",
	}
	m := newMachine(t, slices.Concat(shown, hidden, []string{"node/bin/node", ".cargo/bin/cargo", ".local/lib/python3/x"})...)
	m.link(".local/bin/black", "pipx/black/bin/black")
	// A run has redirected what the user's PATH leads through.
	m.link(".local/bin/built", "work/built")
	m.link("work/built", "Documents/script")
	m.link("work/bin", "Documents")

	v := m.view(m.user("sdk/go/bin", "go/bin", "src/other/bin", ".local/bin", "node/bin", ".cargo/bin", "work/bin", "."))
	m.wantShown(v, shown, hidden)
}

func TestFurnishingFollowsNoLinkThatARunHasLeft(t *testing.T) {
	m := newMachine(t, ".cargo/registry/crate", ".rustup/settings.toml", "own/file", "victim/file")
	m.link("own/.cargo", "victim")
	m.link("own/.gitconfig", "victim/file")
	u := m.user()
	m.must(Furnish(m.path("own"), u, m.view(u), []byte("[user]")))

	entries, _ := os.ReadDir(m.path("victim"))
	if text, _ := os.ReadFile(m.path("victim/file")); len(entries) != 1 || len(text) != 0 {
		t.Errorf("outside the run's home are now %v, with %q", entries, text)
	}
	if got := paths.Real(m.path("own/.rustup")); got != m.path(".rustup") {
		t.Errorf("the run's .rustup is %s", got)
	}
}

func TestARunThatCanDownloadHasCachesOfItsOwn(t *testing.T) {
	m := newMachine(t, ".npm/_cacache/x", "go/pkg/mod/x")
	u := m.user()
	u.Env = u.Env.With("GOPROXY", "https://example.com")
	for _, hosts := range [][]string{nil, {"example.com"}} {
		v := m.view(u, hosts...)
		m.must(Furnish(m.path("own"), u, v, nil))
		set := Variables(t.Context(), m.path("own"), u, v)
		got := []string{paths.Real(m.path("own/.npm/_cacache")), set["GOMODCACHE"], set["GOPROXY"]}
		want := []string{m.path(".npm/_cacache"), m.path("go/pkg/mod"), "https://example.com"}
		if hosts != nil {
			want = []string{m.path("own/.npm/_cacache"), m.path("own/go/pkg/mod"), "file://" + m.path("go/pkg/mod/cache/download") + ",https://example.com"}
		}
		if !slices.Equal(got, want) {
			t.Errorf("with hosts %q: %q, want %q", hosts, got, want)
		}
	}
}

func TestOnlyComplaintsThatTheViewBearsOutAreDenials(t *testing.T) {
	m := newMachine(t, "lib/go.mod", "Documents/taxes")
	d := NewDenials(m.view(m.user(), "example.com"), nil, m.path("work"))
	d.Read(strings.Join([]string{
		"reading ../lib/go.mod: open " + m.path("lib/go.mod") + ": no such file or directory",
		"/bin/sh: 1: " + m.path("work/missing") + ": not found",
		"cat: " + m.path("made-up") + ": No such file or directory",
		"a line that only mentions " + m.path("Documents/taxes"),
		"deny network-outbound example.com:443",
	}, "\n"))
	want := []run.Denial{{By: run.BySandbox, Access: run.Read, Target: m.path("lib/go.mod"), Flag: "--allow-read " + m.path("lib/go.mod")}}
	if !slices.Equal(d.Found, want) {
		t.Errorf("%v, want %v", d.Found, want)
	}
}

func TestAFolderThatOnlyLooksLikeAToolchainStaysHidden(t *testing.T) {
	shown := []string{
		"shop/bin/tool", "site/bin/python", "dotfiles/bin/tool", "disk/local/bin/tool", "disk/local/lib/python3/x",
		"gotip/bin/go", "gotip/.git/HEAD", "gotip/pkg/tool/linux_amd64/compile",
	}
	hidden := []string{
		"shop/.git/HEAD", "shop/pkg/tool/tool.go", "site/.git", "site/pyvenv.cfg", "site/.env",
		"dotfiles/.git/HEAD", "dotfiles/shims/x", "disk/local/share/mail",
	}
	m := newMachine(t, slices.Concat(shown, hidden)...)
	m.link(".local", "disk/local")
	u := m.user("shop/bin", "site/bin", "dotfiles/bin", ".local/bin", "gotip/bin")
	u.Env = u.Env.With("VIRTUAL_ENV", m.path("site"))
	m.wantShown(m.view(u), shown, hidden)
}

func TestSignInsAreHiddenInEveryVersionOfAToolchain(t *testing.T) {
	shown := []string{".virtualenvs/shop/bin/python", ".asdf/installs/nodejs/22/bin/node", "conda/condabin/conda", "conda/conda-meta/history"}
	hidden := []string{
		".nvm/versions/node/v22/etc/npmrc", ".nodenv/versions/22/etc/npmrc", ".asdf/installs/nodejs/22/etc/npmrc",
		".local/share/mise/installs/node/22/etc/npmrc", ".volta/tools/image/node/22/etc/npmrc",
		".pyenv/versions/3/pip.conf", ".pyenv/versions/3/envs/shop/pip.conf", ".virtualenvs/shop/pip.conf",
		".virtualenvs/shop/bin/postactivate", "conda/.condarc", "conda/envs/shop/conda-meta/state",
	}
	m := newMachine(t, slices.Concat(shown, hidden, []string{"work/.venv/pyvenv.cfg"})...)
	// A run must not be able to hide a toolchain from later ones.
	m.link("work/.venv/pip.conf", ".asdf")
	u := m.user("conda/condabin")
	u.Env = u.Env.With("VIRTUAL_ENV", m.path("work/.venv"))
	m.wantShown(m.view(u), shown, hidden)
}

func TestADenialNamesNoFlagThatIsRefused(t *testing.T) {
	m := newMachine(t, "src/shop/.git/worktrees/fix/HEAD", "src/fix/file")
	wishes := Request{User: m.user(), Workdir: m.path("src/fix"), Repository: []string{m.path("src/shop/.git")}}
	v, err := NewView(wishes)
	m.must(err)
	d := NewDenials(v, nil, wishes.Workdir)
	d.Read("fatal: Unable to create '" + m.path("src/shop/.git/worktrees/fix/index.lock") + "': Read-only file system\n" +
		"touch: cannot touch '../beside': Read-only file system")
	if want := []run.Denial{{By: run.BySandbox, Access: run.Write, Target: m.path("src"), Flag: "--workdir " + m.path("src")}}; !slices.Equal(d.Found, want) {
		t.Errorf("%v, want %v", d.Found, want)
	}
	for _, name := range []string{"src", "src/shop/.git", "src/shop/.git/worktrees/fix"} {
		wishes.Write = []string{m.path(name)}
		if _, err := NewView(wishes); err == nil {
			t.Errorf("--allow-write %s was taken", name)
		}
	}
}

func TestNoProxyIsAskedForAPrivateModule(t *testing.T) {
	m := newMachine(t, "go/pkg/mod/cache/download/list")
	u := m.user()
	u.Env = u.Env.With("GOPROXY", "https://example.com").With("GOPRIVATE", "corp.example").With("GONOPROXY", "corp.example")
	set := Variables(t.Context(), m.path("own"), u, m.view(u, "example.com"))
	if !strings.HasPrefix(set["GOPROXY"], "file://") || set["GONOPROXY"] != "corp.example" {
		t.Errorf("GOPROXY is %q, and GONOPROXY %q", set["GOPROXY"], set["GONOPROXY"])
	}
}
