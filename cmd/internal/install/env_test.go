//go:build unix

package install

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/presets"
)

func TestMendPath(t *testing.T) {
	root := t.TempDir()
	t.Setenv("HOME", root)
	t.Setenv("XDG_RUNTIME_DIR", root+"/run")
	for _, folder := range []string{"run", "node", "bin"} {
		if err := os.Mkdir(filepath.Join(root, folder), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink(root+"/node", root+"/run/live"); err != nil {
		t.Fatal(err)
	}
	path := func(folders string) string { return root + "/" + strings.ReplaceAll(folders, " ", ":"+root+"/") }
	for _, c := range []struct{ saved, shell, want string }{
		{"run/live bin", "bin", "node bin"},
		{"run/gone bin", "bin run/live", "node bin"},
		{"run/gone bin", "bin", "run/gone bin"},
		{"old-node bin", "node bin", "old-node bin node"},
		{"bin", "node bin", "bin"},
	} {
		t.Setenv("PATH", path(c.shell))
		settings := config.Agent{Env: map[string]string{"PATH": path(c.saved)}}
		if fleeting := FleetingFolder(settings); (fleeting != "") != strings.HasPrefix(c.saved, "run/") {
			t.Errorf("of %q, the fleeting folder is %q", c.saved, fleeting)
		}
		if changed := MendPath(&settings); settings.Env["PATH"] != path(c.want) || changed != (c.saved != c.want) {
			t.Errorf("%q in a shell with %q became %s (%v), want %q", c.saved, c.shell, settings.Env["PATH"], changed, c.want)
		}
	}
}

// setShell gives the test these NAME=value words, and none of the tester's own provider variables.
func setShell(t *testing.T, words string) {
	for _, preset := range presets.Names() {
		for _, provider := range presets.Providers(preset) {
			plain, secret := providerVariables(provider)
			for _, name := range append(plain, secret...) {
				t.Setenv(name, "")
			}
		}
	}
	for word := range strings.FieldsSeq(words) {
		name, value, _ := strings.Cut(word, "=")
		t.Setenv(name, value)
	}
}

func TestAServiceUsesTheShellsProviderOrIsRefused(t *testing.T) {
	const bedrock = "CLAUDE_CODE_USE_BEDROCK=1 AWS_REGION=eu-west-1 AWS_PROFILE=work"
	for _, c := range []struct{ preset, plain, secret, file, refused string }{
		{preset: "claude-code", plain: bedrock},
		{preset: "claude-code", plain: "CLAUDE_CODE_USE_VERTEX=1 CLOUD_ML_REGION=global ANTHROPIC_VERTEX_PROJECT_ID=p"},
		{preset: "claude-code", plain: bedrock, secret: "AWS_SECRET_ACCESS_KEY=hunter2", refused: "AWS_SECRET_ACCESS_KEY"},
		{preset: "claude-code", secret: "AWS_SECRET_ACCESS_KEY=hunter2 CODEX_API_KEY=hunter2"},
		{preset: "claude-code", secret: "AWS_SESSION_TOKEN=hunter2", file: "CLAUDE_CODE_USE_BEDROCK=1", refused: "AWS_SESSION_TOKEN"},
		{preset: "claude-code", plain: "ANTHROPIC_BASE_URL=https://gw.example", secret: "ANTHROPIC_AUTH_TOKEN=hunter2", refused: "ANTHROPIC_AUTH_TOKEN"},
		{preset: "claude-code", secret: "ANTHROPIC_BASE_URL=https://me:hunter2@gw.example", refused: "ANTHROPIC_BASE_URL"},
		{preset: "claude-code", secret: "ANTHROPIC_API_KEY=hunter2", file: "ANTHROPIC_API_KEY=another"},
		{preset: "", plain: "HTTPS_PROXY=http://proxy.example", secret: "ANTHROPIC_API_KEY=hunter2"},
		{preset: "codex", plain: "OPENAI_BASE_URL=https://gw.example", secret: "CODEX_API_KEY=hunter2", refused: "CODEX_API_KEY"},
	} {
		setShell(t, c.plain+" "+c.secret)
		settings := config.Agent{Preset: c.preset, EnvFile: filepath.Join(t.TempDir(), "env")}
		if err := os.WriteFile(settings.EnvFile, []byte(c.file), 0o600); err != nil {
			t.Fatal(err)
		}
		CaptureEnv(&settings)
		for word := range strings.FieldsSeq(c.plain) {
			if name, value, _ := strings.Cut(word, "="); settings.Env[name] != value {
				t.Errorf("%s was not saved", word)
			}
		}
		err := CheckProvider(settings)
		if (err != nil) != (c.refused != "") || !strings.Contains(fmt.Sprint(err), c.refused) {
			t.Errorf("%+v: got %v", c, err)
		}
		if strings.Contains(fmt.Sprint(settings, err), "hunter2") {
			t.Errorf("%+v: the secret got out", c)
		}
	}
}

func TestInstallingAgainDoesNotChangeTheProviderInSilence(t *testing.T) {
	settings := config.Agent{Preset: "claude-code", Env: map[string]string{"ANTHROPIC_BASE_URL": "https://one.example"}}
	for shell, refused := range map[string]bool{
		"":                                       false,
		"AWS_PROFILE=unrelated":                  false,
		"ANTHROPIC_BASE_URL=https://one.example": false,
		"ANTHROPIC_BASE_URL=https://two.example": true,
		"CLAUDE_CODE_USE_BEDROCK=1":              true,
	} {
		setShell(t, shell)
		if err := CheckProvider(settings); strings.Contains(fmt.Sprint(err), "--env-file") != refused {
			t.Errorf("in a shell with %q: %v", shell, err)
		}
	}
}

func TestAPresetsServiceKeepsWhereToolchainsAre(t *testing.T) {
	moved := map[string]string{"GOPATH": "/srv/go", "CARGO_HOME": "/srv/cargo", "PYENV_ROOT": "/srv/pyenv"}
	for name, value := range moved {
		t.Setenv(name, value)
	}
	preset, command := config.Agent{Mode: config.Preset, Preset: "codex"}, config.Agent{}
	CaptureEnv(&preset)
	CaptureEnv(&command)
	for name, value := range moved {
		if preset.Env[name] != value || command.Env[name] != "" {
			t.Errorf("%s is %q for a preset, and %q without one", name, preset.Env[name], command.Env[name])
		}
	}
}
