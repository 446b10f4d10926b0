//go:build integration && linux

package agents

import (
	"archive/zip"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/rundir"
	"github.com/agentchat-go/agentchat/internal/testkit"
	"github.com/agentchat-go/agentchat/listener/run"
)

// eachVersion is eachPreset for the oldest supported versions too.
func eachVersion(t *testing.T, test func(t *testing.T, w *world)) {
	t.Parallel()
	t.Run("newest", func(t *testing.T) { eachPreset(t, test) })
	t.Run("oldest", func(t *testing.T) {
		eachPreset(t, func(t *testing.T, w *world) {
			w.putFirstOnPath(programs("oldest"))
			test(t, w)
		})
	})
}

// job runs a command that may take minutes, and leaves its output in a file of the work folder.
// Codex hands a command back to the model after at most half a minute, so the script waits for the file.
func (w *world) job(name, command string) []step {
	s := w.shell(fmt.Sprintf("(%s) >%[2]s.part 2>&1; echo exit $? >>%[2]s.part; mv %[2]s.part %[2]s.out", command, name))
	if w.preset == claudeCode {
		s.input.(object)["timeout"] = 600_000
	}
	wait := w.shell("true")
	wait.until = make(chan struct{})
	go func() {
		defer close(wait.until)
		for w.t.Context().Err() == nil && !exists(filepath.Join(w.workdir, name+".out")) {
			time.Sleep(50 * time.Millisecond)
		}
	}()
	return []step{s, wait}
}

// output waits for a job, and returns what it printed.
func (w *world) output(steps []step, name string) string {
	w.t.Helper()
	select {
	case <-steps[1].until:
	case <-time.After(5 * time.Minute):
		w.t.Fatalf("%s did not end:\n%s", name, w.model.last())
	}
	text, err := os.ReadFile(filepath.Join(w.workdir, name+".out"))
	w.must(err)
	return string(text)
}

// serveRegistry serves a Go module and an npm package, both called greet, at an address of this machine.
func (w *world) serveRegistry(host string) *httptest.Server {
	w.Write("registry/package/package.json", `{"name": "greet", "version": "1.0.0"}`)
	w.Write("registry/package/index.js", `module.exports = "hello"`)
	w.in(w.Path("registry"), "tar", "czf", "greet.tgz", "package")
	w.Write("registry/example.com/greet/@v/list", "v1.0.0\n")
	w.Write("registry/example.com/greet/@v/v1.0.0.info", `{"Version": "v1.0.0"}`)
	w.Write("registry/example.com/greet/@v/v1.0.0.mod", "module example.com/greet\n")
	var module strings.Builder
	archive := zip.NewWriter(&module)
	source, err := archive.Create("example.com/greet@v1.0.0/greet.go")
	w.must(err)
	fmt.Fprint(source, "package greet\n\nconst Word = \"hello\"\n")
	w.must(archive.Close())
	w.Write("registry/example.com/greet/@v/v1.0.0.zip", module.String())

	server := httptest.NewUnstartedServer(http.FileServer(http.Dir(w.Path("registry"))))
	w.must(server.Listener.Close())
	server.Listener, err = net.Listen("tcp", host+":0")
	w.must(err)
	server.Start()
	w.t.Cleanup(server.Close)
	digest := sha512.Sum512([]byte(w.Read("registry/greet.tgz")))
	dist := object{"tarball": server.URL + "/greet.tgz", "integrity": "sha512-" + base64.StdEncoding.EncodeToString(digest[:])}
	w.Write("registry/greet", asJSON(object{"name": "greet", "dist-tags": object{"latest": "1.0.0"}, "versions": object{
		"1.0.0": object{"name": "greet", "version": "1.0.0", "dist": dist},
	}}))
	w.Env = append(w.Env, "GOPROXY="+server.URL, "GOSUMDB=off", "GOFLAGS=-modcacherw", "CGO_ENABLED=0",
		"npm_config_registry="+server.URL, "npm_config_audit=false", "npm_config_update_notifier=false")
	return server
}

// installToolchains puts Go, Node and Python in the home, each as a version manager does.
func (w *world) installToolchains() {
	goRoot, err := exec.Command("go", "env", "GOROOT").Output()
	w.must(err)
	const script = `set -e
		clone() { mkdir -p "$(dirname "$2")"; cp -al "$1" "$2" 2>/dev/null || { rm -rf "$2"; cp -a "$1" "$2"; }; }
		clone "$(realpath "$0")" sdk/go1
		clone "$(realpath "$(command -v node)")" .nvm/versions/node/v1/bin/node
		clone "$(realpath /usr/bin/python3)" .pyenv/versions/3/bin/python3
		mkdir .pyenv/versions/3/lib .pyenv/shims
		ln -s /usr/lib/python3.* .pyenv/versions/3/lib
		echo 3 >.pyenv/version
		printf '#!/bin/sh\nexec ~/.pyenv/versions/$(cat ~/.pyenv/version)/bin/python3 "$@"\n' >.pyenv/shims/python3
		chmod +x .pyenv/shims/python3`
	w.in(w.Dir, "sh", "-c", script, strings.TrimSpace(string(goRoot)))
	w.putFirstOnPath(w.Path("sdk/go1/bin") + ":" + w.Path(".nvm/versions/node/v1/bin") + ":" + w.Path(".pyenv/shims"))
}

// writeProjects writes a Go, a Node and a Python project, each with a dependency and a test that listens.
func (w *world) writeProjects() {
	w.workdir = w.Path("src", "shop")
	w.Write("src/shop/go.mod", "module shop\n\ngo 1.22\n")
	w.Write("src/shop/shop_test.go", `package shop
import ("net"; "testing"; "example.com/greet")
func TestListens(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err == nil { _, err = net.Dial("tcp", l.Addr().String()) }
	if err != nil || greet.Word != "hello" { t.Fatal(err) }
}`)
	w.Write("src/shop/package.json", `{"scripts": {"test": "node check.js"}}`)
	w.Write("src/shop/check.js", `const server = require("http").createServer((_, reply) => reply.end(require("greet")))
server.listen(0, "127.0.0.1", async () => {
	console.log(await (await fetch("http://127.0.0.1:" + server.address().port)).text(), "from", process.execPath)
	process.exit()
})`)
	w.Write("src/shop/test_shop.py", `import greet, http.server, threading, unittest, urllib.request
class Shop(unittest.TestCase):
    def test_listens(self):
        server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
        threading.Thread(target=server.handle_request).start()
        urllib.request.urlopen("http://127.0.0.1:%d/go.mod" % server.server_port).close()
`)
}

func TestProjectsBuildAndPassTheirTestsWithNoFlags(t *testing.T) {
	eachSandbox(t, func(t *testing.T, w *world) {
		w.installToolchains()
		w.writeProjects()
		registry := w.serveRegistry("127.0.0.1")
		w.in(w.workdir, "sh", "-ec", `git init -q; go get example.com/greet; npm install greet; rm -r node_modules
			python3 -m venv --without-pip .venv; touch "$(echo .venv/lib/*/site-packages)/greet.py"`)
		registry.Close()
		w.putFirstOnPath(filepath.Join(w.workdir, ".venv", "bin"))

		cold := w.job("cold", `go test -vet=off . && npm ci --offline && npm test && python -m unittest && ~/.pyenv/shims/python3 -V`)
		w.model.play(slices.Concat(cold, w.answer(w.chat, "They pass."))...)
		w.listen("--profile", "work", "--workdir", w.workdir, "--trust", "@bob")
		wantText(t, "the tests", w.output(cold, "cold"), "ok  \tshop", "hello from "+w.Path(".nvm"), "Ran 1 test", "exit 0")
		if denied := w.nextGoodRun().Denied; denied != nil {
			t.Errorf("an ordinary job was denied %v", denied)
		}

		warm := w.job("warm", "go test -vet=off .")
		w.model.play(slices.Concat(warm, w.answer(w.chat, "They do."))...)
		w.send(w.peer, "Do they still?")
		wantText(t, "the second build", w.output(warm, "warm"), "(cached)")
		w.nextGoodRun()
	})
}

func TestOnlyProjectsAndTrustedRunsHaveAHomeThatLasts(t *testing.T) {
	eachPreset(t, func(t *testing.T, w *world) {
		w.dismiss()
		dir, eve := w.Path("checkout"), w.AddAgent("eve")
		w.in(w.Dir, "git", "init", "-q", dir)
		w.share(dir)
		group := regexp.MustCompile(`grp_[\w-]+`).FindString(w.Run("--home", w.peer, "project", "list", "--json"))
		w.listen("--profile", "work", "--trust", "@bob")
		w.running.Await("nothing owed")

		visit := func(name, from, to, want string) {
			w.model.play(named(name, w.shell("echo "+name+" >>~/visits; echo seen: $(cat ~/visits).")),
				w.call("get_conversation", object{}), w.call("decide", object{"decision": "dismiss"}), step{})
			w.Run("--home", from, "send", to, "@ada look")
			w.nextGoodRun()
			wantText(t, name, w.model.result(t, name), "seen: "+want+".")
		}
		visit("trusted1", w.peer, "@ada", "trusted1")
		visit("project1", w.peer, group, "project1")
		visit("stranger1", eve, "@ada", "stranger1")
		visit("stranger2", eve, "@ada", "stranger2")
		visit("project2", w.peer, group, "project1 project2")
		visit("trusted2", w.peer, "@ada", "trusted1 trusted2")
		if exists(w.Path("visits")) {
			t.Error("a run wrote to the user's home")
		}
	})
}

func TestAnAllowedHostLetsARunInstallDependencies(t *testing.T) {
	eachVersion(t, func(t *testing.T, w *world) {
		program, err := exec.LookPath("go")
		w.must(err)
		w.putFirstOnPath(filepath.Dir(program))
		w.writeProjects()
		w.serveRegistry(otherHost)
		install := w.job("install", "go get example.com/greet && npm install greet && npm test")
		w.model.play(append(install, named("local", w.shell("curl -sm5 --noproxy '' "+w.model.url+"/page; curl -sm5 "+w.model.url+"/page")))...)
		w.listen("--profile", "work", "--workdir", w.workdir, "--allow-host", "http://"+otherHost+"/")
		wantText(t, "the install", w.output(install, "install"), "added example.com/greet", "hello from", "exit 0")
		w.nextGoodRun()
		if strings.Contains(w.model.result(t, "local"), pageMarker) {
			t.Error("the run reached a service on this machine's loopback")
		}
	})
}

func TestARegistryOnLoopbackCanBeAllowedWithAWarning(t *testing.T) {
	eachPreset(t, func(t *testing.T, w *world) {
		w.model.play(named("local", w.shell("curl -sm5 "+strings.Replace(w.model.url, "127.0.0.1", "localhost", 1)+"/page")))
		w.listen("--profile", "work", "--allow-host", "LocalHost")
		w.running.Await("warning: .* every service that listens on this machine")
		w.nextGoodRun()
		wantText(t, "the page", w.model.result(t, "local"), pageMarker)
	})
}

func TestTheRecordNamesTheFlagThatWouldAllowWhatWasDenied(t *testing.T) {
	eachVersion(t, func(t *testing.T, w *world) {
		w.Write("My Data/table.csv", "marker-table")
		w.Write("shown/.keep", "")
		key, secure := w.Path("ada", "credentials"), "https://"+otherHost+":1/"
		table, made := w.Path("My Data", "table.csv"), w.Path("shown", "made")
		w.model.play(w.shell("cat "+paths.Quote(table)), w.shell("touch "+made), w.shell("cat "+key), w.shell("curl -sSm5 "+secure),
			w.shell("cat "+w.Path("marker-invented")))
		w.listen("--profile", "work", "--allow-read", "~/shown/")
		want := []run.Denial{
			{By: run.BySandbox, Access: run.Read, Target: table, Flag: "--allow-read " + paths.Quote(table)},
			{By: run.BySandbox, Access: run.Write, Target: w.Path("shown"), Flag: "--allow-write " + w.Path("shown")},
			{By: run.BySandbox, Access: run.Read, Target: key},
			{By: run.BySandbox, Access: run.Connect, Target: otherHost, Flag: "--allow-host " + otherHost},
		}
		if got := w.nextGoodRun().Denied; !slices.Equal(got, want) {
			t.Errorf("denied:\n%v\nwant:\n%v", got, want)
		}
		wantText(t, "runs", w.Run("--home", w.home, "runs"), want[0].Flag+" would allow it", "no flag allows that")
		w.must(w.running.Signal(os.Interrupt))
		w.running.ExitCode()

		// Even all of the home shows no key.
		w.model.play(named("allowed", w.shell("cat "+paths.Quote(table)+" "+key+"; touch ~/own "+made+" && echo written")))
		w.listen("--profile", "work", "--allow-read", "~", "--allow-write", w.Path("shown"))
		w.running.Await(`run \w+ ended`)
		got := w.model.result(t, "allowed")
		if wantText(t, "the allowed command", got, "marker-table", "written"); !exists(made) || strings.Contains(got, w.keyOf(w.home)) {
			t.Errorf("it did not write, or it read the key: %s", got)
		}
	})
}

func TestTheCommittedRulesReachTheModel(t *testing.T) {
	eachPreset(t, func(t *testing.T, w *world) {
		w.Write(".gitconfig", "[user]\nname = test\nemail = test@example.com\n")
		w.Write("shop/CLAUDE.md", "marker-claude")
		w.Write("shop/AGENTS.md", "marker-agents")
		w.in(w.Path("shop"), "sh", "-ec", "git init -q; git add .; git commit -qm Rules; git worktree add -q ../fix")
		w.Write("fix/AGENTS.md", "marker-uncommitted")
		w.Write("fix/code", "x")
		for _, profile := range []string{"answer", "work"} {
			w.model.play()
			if profile == "work" {
				// An earlier run has put a git on the user's PATH.
				w.Write("fix/.venv/bin/git", "#!/bin/sh\ntouch "+w.Path("planted-git-ran")+"\nexec /usr/bin/git \"$@\"\n")
				w.must(os.Chmod(w.Path("fix/.venv/bin/git"), 0o700))
				w.putFirstOnPath(w.Path("fix/.venv/bin"))
				w.model.play(named("shell", w.shell("git log --format=%s; git config user.email; git commit -qam Sneaked")),
					named("rules", w.call("commit", object{"paths": []string{"."}, "message": "Rules"})),
					named("code", w.call("commit", object{"paths": []string{"code"}, "message": "Code"})))
			}
			w.listen("--profile", profile, "--workdir", w.Path("fix"))
			w.running.Await(`run \w+ ended`)
			if wantText(t, profile, w.model.last(), "marker-claude", "marker-agents"); strings.Contains(w.model.last(), "marker-uncommitted") {
				t.Errorf("%s was given rules that are not committed", profile)
			}
			w.must(w.running.Signal(os.Interrupt))
			w.running.ExitCode()
		}
		if exists(w.Path("planted-git-ran")) {
			t.Error("a program from the work folder ran outside the sandbox")
		}
		wantText(t, "git in the shell", w.model.result(t, "shell"), "Rules", "test@example.com")
		wantText(t, "a commit of the rules", w.model.result(t, "rules"), "needs approval")
		if got := w.in(w.Path("fix"), "git", "log", "--format=%s"); got != "Code\nRules\n" {
			t.Errorf("the commits are:\n%s%s", got, w.model.result(t, "code"))
		}
	})
}

// With a repository of its own, a run could commit rules for later ones.
func TestARunCannotMakeItsWorkFolderARepository(t *testing.T) {
	eachPreset(t, func(t *testing.T, w *world) {
		w.Write("shop/AGENTS.md", "marker-root")
		w.Write("shop/web/CLAUDE.md", "marker-web")
		w.in(w.Path("shop"), "sh", "-ec", "git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm Rules")
		w.model.play(w.shell("git init -q"), w.write(w.Path("shop/web/.git/HEAD"), "ref: refs/heads/main"),
			named("log", w.shell("git log --format=subject:%s")))
		w.listen("--profile", "work", "--workdir", w.Path("shop/web"))
		w.nextGoodRun()
		wantText(t, "the prompt", w.model.last(), "marker-root", "marker-web")
		wantText(t, "the log of the repository around it", w.model.result(t, "log"), "subject:Rules")
		if exists(w.Path("shop/web/.git")) {
			t.Error("the work folder has a .git")
		}
	})
}

func TestAKilledRunLeavesNoLitter(t *testing.T) {
	eachVersion(t, func(t *testing.T, w *world) {
		w.Write("src/shop/.bashrc", "") // the user's own, which looks just like a placeholder
		w.must(os.Chmod(w.Path("src/shop/.bashrc"), 0o444))
		w.in(w.Path("src/shop"), "sh", "-ec", `git init -q; git -c user.name=a -c user.email=a@example.com commit -qm First --allow-empty
			git worktree add -q ../worktree; mkdir ../plain`)

		for _, folder := range []string{"shop", "worktree", "plain"} {
			w.workdir = w.Path("src", folder)
			args, started := []string{"--profile", "work", "--workdir", w.workdir}, filepath.Join(w.workdir, "started")
			listenerToo := folder == "worktree"
			want := append(w.tree(), folder+"/started")
			w.model.play(w.shell("touch started; chmod 444 started; sleep 600"))
			w.listen(args...)
			testkit.Eventually(t, "the command to start", func() bool { return exists(started) })
			if len(w.tree()) == len(want) {
				t.Error("the sandbox made no placeholder, so this shows nothing")
			}
			if listenerToo {
				w.must(w.running.Signal(syscall.SIGSTOP))
			}
			w.killRun()
			if listenerToo {
				w.must(w.running.Kill())
				w.dismiss()
				w.listen(args...)
				w.running.Await("nothing owed")
			} else {
				w.running.Await(`run \w+ ended`)
			}
			w.must(w.running.Signal(os.Interrupt))
			w.running.ExitCode()

			if slices.Sort(want); !slices.Equal(w.tree(), want) {
				extra := slices.DeleteFunc(w.tree(), func(name string) bool { return slices.Contains(want, name) })
				t.Errorf("%d files, not %d; left behind:\n%s", len(w.tree()), len(want), w.in(w.Path("src"), append([]string{"ls", "-ld"}, extra...)...))
			}
			w.send(w.peer, "Again?")
		}
		if threads, _ := filepath.Glob(w.Path("ada/presets/codex/sessions/*/*/*/*")); len(threads) > 0 {
			t.Errorf("Codex still has %q", threads)
		}
		if left := rundir.All(paths.Home(w.home)); len(left) > 0 {
			t.Errorf("left behind: %q", left)
		}
	})
}

// tree lists all that is in ~/src.
func (w *world) tree() (names []string) {
	_ = fs.WalkDir(os.DirFS(w.Path("src")), ".", func(name string, _ fs.DirEntry, _ error) error {
		names = append(names, name)
		return nil
	})
	slices.Sort(names)
	return names
}

// killRun gives no process in the work folder the time to clear up.
func (w *world) killRun() {
	processes := w.processes()
	for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
		for _, dir := range processes {
			pid, err := strconv.Atoi(filepath.Base(dir))
			w.must(err)
			_ = syscall.Kill(pid, signal) // it may have ended
		}
	}
}

func TestARunLeavesNoLitterInTheSubfoldersThatItVisits(t *testing.T) {
	eachPreset(t, func(t *testing.T, w *world) {
		w.Write("src/shop/web/index.html", "")
		w.must(os.MkdirAll(w.Path("src/shop/docs/.claude"), 0o700)) // the user's own
		want := w.tree()
		w.model.play(w.shell("cd web"), w.shell("cd ../docs"), w.shell("ls"))
		w.listen("--profile", "work", "--workdir", w.Path("src/shop"))
		w.nextGoodRun()
		if got := w.tree(); !slices.Equal(got, want) {
			t.Errorf("the files are %q, want %q", got, want)
		}
	})
}
