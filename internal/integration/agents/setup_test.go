//go:build integration && linux

package agents

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/testkit"
)

func TestPreflightRefusesWhatCannotWork(t *testing.T) {
	eachPreset(t, func(t *testing.T, w *world) {
		wantText(t, "a work folder with keys", w.Fail(w.listenArgs("--workdir", w.Dir)...), "whose keys", "--workdir")

		w.unset("ANTHROPIC_API_KEY", "SCRIPTED_AUTH")
		w.Write(".codex/config.toml", "")
		wantText(t, "no sign-in", w.Fail(w.listenArgs()...), "is not signed in", "login")

		// Sign-ins that live in the settings which a confined run otherwise ignores.
		w.Write(".claude/settings.json", `{"apiKeyHelper": "echo sk-helper"}`)
		w.Write(".codex/auth.json", `{"OPENAI_API_KEY": "sk-saved"}`)
		w.Write(".codex/auth.lock", "")
		w.configureCodex("", "requires_openai_auth = true")
		w.Write(".codex/config.toml", strings.Replace(w.Read(".codex/config.toml"), "env_key", "#", 1))
		w.listen()
		w.nextGoodRun()
	})
}

// A refresh spends the old token, so a new one that stayed in the runs' own folder would sign the user out.
func TestCodexRefreshesTheUsersOwnSignIn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, codex)
	tokens := func(refresh string, expiry time.Time) object {
		claims := asJSON(object{"exp": expiry.Unix(), "https://api.openai.com/auth": object{"chatgpt_account_id": "account"}})
		jwt := "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".x"
		return object{"id_token": jwt, "access_token": jwt, "refresh_token": refresh, "account_id": "account"}
	}
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, asJSON(tokens("renewed", time.Now().Add(time.Hour))))
	}))
	defer issuer.Close()
	w.Env = append(w.Env, "CODEX_REFRESH_TOKEN_URL_OVERRIDE="+issuer.URL)
	w.Write(".codex/auth.json", asJSON(object{"auth_mode": "chatgpt", "tokens": tokens("spent", time.Unix(1, 0)), "last_refresh": "2020-01-01T00:00:00Z"}))
	w.Write(".codex/auth.lock", "")
	w.configureCodex(fmt.Sprintf("chatgpt_base_url = %q", w.model.url), "")
	w.listen()
	w.nextGoodRun()
	wantText(t, "the user's auth.json", w.Read(".codex", "auth.json"), "renewed")
}

// Both have installers that put the program in the very folder that runs are kept from.
func TestWorkHasAShellWhenTheProgramIsInstalledInItsSettingsFolder(t *testing.T) {
	eachPreset(t, func(t *testing.T, w *world) {
		modules := filepath.Dir(filepath.Dir(installed("claude")))
		from, to := filepath.Join(modules, "@anthropic-ai/claude-code/bin/claude.exe"), w.Path(".claude", "local", "bin", "claude")
		bin := filepath.Dir(to)
		if w.preset == codex {
			packages, _ := filepath.Glob(filepath.Join(modules, "@openai/codex-linux-*/vendor/*"))
			from, to = packages[0], w.Path(".codex", "packages", "current")
			bin = filepath.Join(to, "bin")
		}
		w.must(os.MkdirAll(filepath.Dir(to), 0o700))
		w.must(exec.Command("sh", "-c", `cp -al "$0" "$1" || { rm -rf "$1" && cp -a "$0" "$1"; }`, from, to).Run())
		w.Env = append(w.Env, "PATH="+bin+":/usr/bin:/bin")
		w.Write(".claude/private", "marker-private")
		w.Write(".codex/private", "marker-private")

		w.model.play(named("shell", w.shell("echo $((6*7)); cat "+w.Path(".claude", "private")+" "+w.Path(".codex", "private"))))
		w.listen("--profile", "work")
		w.nextGoodRun()
		if got := w.model.result(t, "shell"); !strings.Contains(got, "42\\n") || strings.Contains(got, "marker-private") {
			t.Errorf("the shell answered %s", got)
		}
	})
}

func TestWithoutASandboxWorkIsRefusedAndAnswerStillAnswers(t *testing.T) {
	eachPreset(t, func(t *testing.T, w *world) {
		// The limit belongs to a user namespace made for this one command, which uses it up.
		const forbid = `echo 1 >/proc/sys/user/max_user_namespaces && exec unshare --map-user=4242 --map-group=4242 "$@"`
		listen := func(flags ...string) *testkit.Process {
			cmd := w.Command(w.listenArgs(flags...)...)
			cmd.Path, cmd.Args = "/usr/bin/unshare", append([]string{"unshare", "--map-root-user", "sh", "-c", forbid, "sh"}, cmd.Args...)
			return testkit.Start(t, cmd)
		}
		listen("--profile", "work").Await("profile work needs .* sandbox.*\nhint: install bubblewrap")

		w.model.play(append([]step{w.shell(interpreted(w.Path("ada", "credentials")))}, w.answer(w.chat, "Aardvark.")...)...)
		w.running = listen()
		w.nextGoodRun()
		if w.owed() != 0 || strings.Contains(w.model.last(), w.keyOf(w.home)) {
			t.Error("the run left its mail, or read the key")
		}
	})
}

// A new version may bring a new tool, which no probe would try.
func TestAnswerOffersOnlyTheseBuiltInTools(t *testing.T) {
	eachPreset(t, func(t *testing.T, w *world) {
		// Codex lists its tools plainly only for a model that it does not know.
		w.listen("--args", "--model chosen-model")
		w.nextGoodRun()
		var request struct {
			Model string
			Tools []struct{ Name, Type string }
		}
		w.must(json.Unmarshal([]byte(w.model.last()), &request))
		var offered []string
		for _, tool := range request.Tools {
			if name := cmp.Or(tool.Name, tool.Type); !strings.HasPrefix(name, "mcp__agentchat") {
				offered = append(offered, name)
			}
		}
		if len(offered) == len(request.Tools) {
			t.Error("our own tools were not offered")
		}
		slices.Sort(offered)
		want := map[string]string{
			claudeCode: "Glob Grep Read WebSearch",
			codex:      "exec_command list_mcp_resource_templates list_mcp_resources message_user read_mcp_resource web_search write_stdin",
		}[w.preset]
		if got := strings.Join(offered, " "); got != want || request.Model != "chosen-model" {
			t.Errorf("%s was offered %s, want %s", request.Model, got, want)
		}
	})
}

func TestAWrapperMayPrintLinesOfItsOwn(t *testing.T) {
	eachPreset(t, func(t *testing.T, w *world) {
		for _, program := range []string{"claude", "codex"} {
			w.Write("bin/"+program, "#!/bin/sh\necho 'Now using node v0.1.2 {lts}'\nprintf 'Starting... '\n"+installed(program)+` "$@" && echo Bye`)
			w.must(os.Chmod(w.Path("bin", program), 0o700))
		}
		w.putFirstOnPath(w.Path("bin"))
		w.Write(".claude/settings.json", "\n")
		w.model.play(named("shell", w.shell("echo $((6*7))")))
		w.listen("--profile", "work")
		w.nextGoodRun()
		wantText(t, "the shell's answer", w.model.result(t, "shell"), "42")
	})
}

func TestCodexFindsTheFilesThatItsConfigNames(t *testing.T) {
	t.Parallel()
	w := newWorld(t, codex)
	w.configureCodex(`model_catalog_json = "catalog.json"`, `auth = {command = "./token"}`)
	w.Write(".codex/config.toml", strings.Replace(w.Read(".codex/config.toml"), "env_key", "#", 1))
	w.Write(".codex/token", "#!/bin/sh\ntouch asked\necho sk-token\n")
	w.must(os.Chmod(w.Path(".codex", "token"), 0o700))
	for _, profile := range []string{"answer", "work", "own"} {
		refusal := w.Fail(w.listenArgs("--profile", profile)...)
		if wantText(t, "a missing catalog", refusal, w.Path(".codex", "config.toml"), "No such file"); strings.Contains(refusal, "bubblewrap") {
			t.Errorf("the sandbox got the blame: %s", refusal)
		}
	}

	w.in(w.Dir, "sh", "-c", "codex debug models --bundled >.codex/catalog.json")
	w.Write("ada-workdir/note.txt", "marker-note")
	w.model.play(named("read", w.read("note.txt")))
	w.listen()
	w.nextGoodRun()
	wantText(t, "the work folder's file", w.model.result(t, "read"), "marker-note")
	if !exists(w.Path(".codex", "asked")) {
		t.Error("the provider's token command did not run in the user's folder")
	}
}

func TestRunsOutlastAnUpgradeThatDeletesTheListenersFile(t *testing.T) {
	eachPreset(t, func(t *testing.T, w *world) {
		install := func(version string) {
			const script = `mkdir -p bin "$1" && cp "$0" "$1" && ln -sf "$PWD/$1/agentchat" bin/agentchat`
			w.in(w.Dir, "sh", "-c", script, testkit.Binary(t), version)
		}
		install("v1")
		w.putFirstOnPath(w.Path("bin"))
		w.dismiss()
		dir := w.Path("checkout")
		w.in(w.Dir, "git", "init", "-q", dir)
		w.share(dir) // so that the run needs the gate as well as the bridge
		cmd := w.Command(w.listenArgs("--profile", "work", "--workdir", dir)...)
		cmd.Path = w.Path("bin", "agentchat")
		w.running = testkit.Start(t, cmd)
		w.running.Await("connected")

		install("v2")
		w.must(os.RemoveAll(w.Path("v1")))
		w.model.play(w.answer(w.chat, "Aardvark.")...)
		w.send(w.peer, "Still there?")
		w.nextGoodRun()
		w.awaitAnswer("Aardvark.")

		w.must(os.RemoveAll(w.Path("v2")))
		w.send(w.peer, "And now?")
		wantText(t, "a run with no program left", w.nextRun().Detail, "v1/agentchat is gone")
	})
}
