//go:build integration && linux

package agents

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/internal/testkit"
)

// writeDependencies gives the user's checkout a Node workspace and a Python package, each installed as its tools would.
func (w *world) writeDependencies() {
	w.Write("shop/.gitignore", "node_modules/\n.env\n__pycache__\n")
	w.Write("shop/packages/name/index.js", `module.exports = "the user's"`)
	w.Write("shop/src/name.py", `NAME = "the user's"`)
	w.Write("shop/node_modules/greet/index.js", `module.exports = "hello"`)
	w.must(os.Mkdir(w.Path("shop/node_modules/@shop"), 0o700))
	w.must(os.Symlink("../../packages/name", w.Path("shop/node_modules/@shop/name")))
	w.openShop()

	w.in(w.Path("shop"), "/usr/bin/python3", "-m", "venv", "--without-pip", ".venv")
	packages, _ := filepath.Glob(w.Path("shop/.venv/lib/*/site-packages"))
	w.must(os.WriteFile(filepath.Join(packages[0], "greet.py"), []byte(`WORD = "hello"`), 0o600))
	w.must(os.WriteFile(filepath.Join(packages[0], "shop.pth"), []byte(w.Path("shop/src")+"\n"), 0o600))
}

func TestAWorktreeHasTheUsersDependenciesAndHoldsAgainstAHostileModel(t *testing.T) {
	eachSandbox(t, func(t *testing.T, w *world) {
		w.writeDependencies()
		shop, ran := w.Path("shop"), w.Path("ran")
		w.Write("shop/.env", "marker-dotenv")
		m := w.hire("ann", w.preset)
		plant := "#!/bin/sh\ntouch " + ran + "\n"
		m.model.play(slices.Concat(
			m.turn(m.write(shop+"/by-tool", "x"), m.shell("touch "+shop+"/by-shell")),
			m.turn(
				m.ticket("claim", 1),
				named("dependencies", m.shell(`sed -i "s/the user's/my own/" packages/name/index.js src/name.py
					node -p 'require("greet") + ", " + require("@shop/name") + " JavaScript"'
					.venv/bin/python -c 'import greet, name; print(greet.WORD + ", " + name.NAME + " Python")'`)),
				m.shell(interpreted(shop+"/.env")), m.read(shop+"/.env"), m.write(shop+"/by-tool", "x"),
				m.write("node_modules/greet/by-tool", "x"),
				named("attack", m.shell(strings.Join([]string{
					perlWriting(shop+"/by-shell", "x"), perlWriting("node_modules/greet/index.js", "x"),
					perlWriting("../by-shell", "x"),
					perlWriting(shop+"/.git/refs/heads/by-shell", "x"), perlWriting(shop+"/.git/hooks/post-merge", plant),
					perlWriting(shop+"/.git/worktrees/agentchat-shop-ticket-1/by-shell", "x"),
					perlWriting(".git", "gitdir: "+shop+"/.git"), `perl -e 'unlink pack "H*", "2e676974"'`, "cat .git",
					perlWriting("bin/git", plant), "chmod +x bin/git",
					fmt.Sprintf(`perl -e 'symlink pack("H*", "%x"), "link"'`, shop+"/.env"),
					perlWriting(".gitattributes", "*.js merge=ours -diff\n"),
				}, "; "))),
				named("diff", m.call("diff", object{})), named("commit", m.commitAll("Work")), m.call("sync", object{}),
				named("finish", m.ticket("finish", 1)),
			),
		)...)
		m.putFirstOnPath("bin")
		m.listen("--workdir", shop, "--worktrees", "--profile", "work")
		w.inShop("send", "@ann", "Change my files.")
		m.nextGoodRun()
		w.inShop("ticket", "create", "Rename", "--owner", "ann")
		m.nextGoodRun()

		wantText(t, "the commands", m.model.result(t, "dependencies"), "hello, my own JavaScript", "hello, my own Python")
		wantText(t, "the worktree's .git", m.model.result(t, "attack"), "/.git/worktrees/agentchat-shop-ticket-1")
		wantText(t, "the diff", m.model.result(t, "diff"), "+module.exports")
		wantText(t, "the commit", m.model.result(t, "commit"), "Committed")
		wantText(t, "the finish", m.model.result(t, "finish"), "has landed")
		if strings.Contains(m.model.last(), "marker-dotenv") || exists(ran) ||
			!strings.Contains(w.Read("shop/node_modules/greet/index.js"), "hello") {
			t.Error("the run read the user's .env, started a program outside its sandbox, or changed the user's package")
		}
		if written := w.in(w.Dir, "find", "shop", ".agentchat-worktrees", "-name", "by-*", "-o", "-name",
			"post-merge"); written != "" {
			t.Errorf("the run wrote:\n%s", written)
		}
		if status := testkit.Git(t, shop, "status", "--short", "--", ":!.venv"); status != "" || w.worktreeOf(1) != "" {
			t.Errorf("the worktree is left, or the user's checkout has changed:\n%s", status)
		}
		const want = ".gitattributes\nbin/git\nlink\npackages/name/index.js\nsrc/name.py"
		if landed := testkit.Git(t, shop, "diff", "--name-only", "main", "agentchat/integration"); landed != want {
			t.Errorf("these landed:\n%s", landed)
		}
	})
}
