package presets

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/listener/run"
)

var _ = register(codexName, codex{})

const codexName = "codex"

type codex struct{}

func (codex) facts() facts {
	return facts{
		name: codexName, title: "Codex", program: "codex", oldest: "0.177.4", signIn: "codex login",
		npmPackage: "@openai/codex", npmEntry: "bin/codex.js", totalsResumed: true,
		flags: []flagRule{
			{name: "--model", short: "-m"}, {name: "--oss", bare: true}, {name: "--local-provider"},
			{name: "--config", short: "-c", accepts: func(setting string, _ Profile) bool {
				key, _, _ := strings.Cut(setting, "=")
				return slices.Contains([]string{
					"model", "model_reasoning_effort", "model_reasoning_summary", "model_verbosity", "model_context_window",
					"model_auto_compact_token_limit", "service_tier", "web_search",
				}, strings.TrimSpace(key))
			}},
			{name: "--profile", short: "-p", widens: true}, {name: "--add-dir", widens: true},
			{name: "--enable", widens: true}, {name: "--disable", widens: true},
		},
	}
}

// codexConfig is what we read of the user's config.toml.
type codexConfig struct {
	Provider  string `toml:"model_provider"`
	Providers map[string]struct {
		EnvKey     string `toml:"env_key"`
		OpenAIAuth bool   `toml:"requires_openai_auth"`
	} `toml:"model_providers"`
	AuthStore string              `toml:"cli_auth_credentials_store"`
	Servers   map[string]struct{} `toml:"mcp_servers"`

	dir string
}

// configure reads the user's configuration. A confined run gets a CODEX_HOME of its own, with only
// their model and sign-in, because no flag keeps Codex from sending the AGENTS.md in theirs.
func (codex) configure(l *launch) (codexConfig, error) {
	config := codexConfig{dir: l.userDir("CODEX_HOME", ".codex")}
	path := filepath.Join(config.dir, "config.toml")
	text, err := safefile.Read(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return config, err
	}
	var kept map[string]any // passed on unread
	if err := cmp.Or(toml.Unmarshal(text, &kept), toml.Unmarshal(text, &config)); err != nil {
		return config, fmt.Errorf("%s is damaged (%w); repair it, since it names your model", path, err)
	}
	if !l.profile.confined() {
		return config, nil
	}

	maps.DeleteFunc(kept, func(key string, _ any) bool {
		return !strings.HasPrefix(key, "model") && !slices.Contains([]string{
			"service_tier", "web_search", "oss_provider", "openai_base_url", "chatgpt_base_url", "analytics", "feedback",
			"cli_auth_credentials_store", "forced_login_method", "forced_chatgpt_workspace_id",
		}, key) || key == "model_instructions_file"
	})
	private := l.home.File("presets", "codex")
	l.setenv("CODEX_HOME", private)
	if text, err = toml.Marshal(kept); err != nil {
		return config, err
	}
	if err := safefile.Write(filepath.Join(private, "config.toml"), text); err != nil {
		return config, err
	}
	// Links, not copies: a refreshed token must reach the user's own file, or they are signed out.
	for _, name := range []string{"auth.json", "auth.lock", ".env"} {
		if err := link(filepath.Join(config.dir, name), filepath.Join(private, name)); err != nil {
			return config, fmt.Errorf("cannot share your Codex sign-in with runs: %w", err)
		}
	}
	return config, nil
}

// link makes to lead to from, if from exists. On Windows only a hard link needs no privilege.
func link(from, to string) error {
	source, err := os.Stat(from)
	if target, _ := os.Stat(to); err == nil && target != nil && os.SameFile(source, target) {
		return nil
	}
	if removeErr := safefile.Remove(to); err != nil || removeErr != nil {
		return removeErr
	}
	if runtime.GOOS == "windows" {
		return os.Link(from, to)
	}
	return os.Symlink(from, to)
}

func (c codex) check(ctx context.Context, l *launch) (run.Advice, error) {
	config, err := c.configure(l)
	if err != nil {
		return run.Advice{}, err
	}
	advice, err := c.checkSignIn(ctx, l, config)
	if err != nil || !l.profile.confined() {
		return advice, err
	}
	if _, err := c.sandboxNeeds(ctx, l); err != nil && l.profile == Work {
		return advice, noSandbox(c.facts(), err.Error())
	} else if err != nil {
		advice.Warnings = append(advice.Warnings, "runs cannot read the work folder, which needs Codex's sandbox, but "+err.Error())
	}
	return advice, nil
}

func (c codex) checkSignIn(ctx context.Context, l *launch, config codexConfig) (run.Advice, error) {
	_, noDotEnv := os.Stat(filepath.Join(config.dir, ".env"))
	provider := config.Providers[config.Provider]
	switch {
	case slices.ContainsFunc(l.args, func(arg string) bool { return arg == "--oss" || strings.HasPrefix(arg, "--profile=") }):
		return run.Advice{}, nil // the provider is chosen where we do not look
	case provider.EnvKey != "" && l.getenv(provider.EnvKey) != "":
		return billedTo(provider.EnvKey), nil
	case provider.EnvKey != "" && noDotEnv != nil:
		return run.Advice{}, fmt.Errorf("your Codex provider takes its key from %s, which is not set; export it (a service takes it from --env-file)", provider.EnvKey)
	case config.Provider != "" && config.Provider != "openai" && !provider.OpenAIAuth:
		return run.Advice{}, nil
	case l.getenv("CODEX_API_KEY") != "":
		return billedTo("CODEX_API_KEY"), nil
	}
	if _, err := l.ask(ctx, "login", "status"); err == nil {
		return run.Advice{}, nil
	}
	if l.profile.confined() && (config.AuthStore == "keyring" || config.AuthStore == "auto") {
		return run.Advice{}, fmt.Errorf("the keyring ties a Codex sign-in to one folder, and confined runs have their own; run `codex login` once with CODEX_HOME=%s", paths.Quote(l.getenv("CODEX_HOME")))
	}
	return run.Advice{}, signedOut(c.facts(), "CODEX_API_KEY")
}

// sandboxNeeds tries the sandbox, and returns where Codex is installed, which it must be able to
// read there. Whatever launcher started it, Codex puts a folder of its package on PATH.
func (codex) sandboxNeeds(ctx context.Context, l *launch) ([]string, error) {
	if runtime.GOOS == "windows" {
		return nil, errors.New("it cannot be relied on to hide files on Windows; listen in WSL 2")
	}
	path, err := l.ask(ctx, "sandbox", "--permission-profile=:read-only", "--", "/bin/sh", "-c", `printf %s "$PATH"`)
	if err != nil {
		return nil, fmt.Errorf("it does not start (%w); %s", err, namespaceRemedy)
	}
	installed := []string{realPath(l.program[0])}
	for _, dir := range filepath.SplitList(path) {
		if filepath.Base(dir) == "codex-path" {
			installed = append(installed, filepath.Dir(dir))
		}
	}
	return outermost(installed), nil
}

func (c codex) arguments(ctx context.Context, l *launch) ([]string, error) {
	config, err := c.configure(l)
	if err != nil {
		return nil, err
	}
	args := []string{"exec", "--json", "--skip-git-repo-check", codexSetting("features.unbounded_connection_retries", false)}

	name := serverName
	if _, taken := config.Servers[name]; taken && !l.profile.confined() {
		// Settings merge, so ours would inherit the address, tool list or environment of theirs.
		args, name = append(args, codexSetting("mcp_servers."+name+".enabled", false)), name+"_listener"
	}
	args = append(args, codexSetting("mcp_servers."+name, struct {
		Command  string   `toml:"command"`
		Args     []string `toml:"args"`
		Inherit  []string `toml:"env_vars"`
		Required bool     `toml:"required"` // or a server that fails is dropped in silence
		Approval string   `toml:"default_tools_approval_mode"`
		Startup  int      `toml:"startup_timeout_sec"`
		Call     int      `toml:"tool_timeout_sec"`
	}{l.bridge[0], l.bridge[1:], []string{
		"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "NO_PROXY", "no_proxy", "SSL_CERT_FILE", "SSL_CERT_DIR",
		"DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR",
	}, true, "approve", 60, 120}))

	if l.profile == Full {
		args = append(args, "--dangerously-bypass-approvals-and-sandbox")
	} else {
		args = append(args, codexSetting("approval_policy", "never"))
	}
	if l.profile.confined() {
		confinement, err := c.confine(ctx, l, config)
		if err != nil {
			return nil, err
		}
		args = append(args, confinement...)
	}
	if !l.persist {
		args = append(args, "--ephemeral")
	}
	args = append(args, l.args...)
	if l.session != "" {
		args = append(args, "resume", l.session)
	}
	return append(args, "-"), nil
}

func (c codex) confine(ctx context.Context, l *launch, config codexConfig) ([]string, error) {
	args := []string{
		"--ignore-rules", codexSetting("project_doc_max_bytes", 0), codexSetting("allow_login_shell", false),
		codexSetting("agents.enabled", false), codexSetting("skills.include_instructions", false),
	}
	for _, feature := range []string{
		"apps", "browser_use", "browser_use_external", "computer_use", "goals", "image_generation", "in_app_browser",
		"memories", "multi_agent", "plugins", "shell_snapshot", "skill_mcp_dependency_install", "tool_suggest", "view_image",
	} {
		args = append(args, "--disable="+feature)
	}
	args = append(args, l.codexHooks()...)
	installed, err := c.sandboxNeeds(ctx, l)
	if err != nil && l.profile == Work {
		return nil, noSandbox(c.facts(), err.Error())
	} else if err != nil {
		args = append(args, "--disable=shell_tool")
	}

	permissions := struct {
		Extends    string            `toml:"extends,omitempty"`
		Filesystem map[string]string `toml:"filesystem"`
	}{Filesystem: map[string]string{":minimal": "read", ":workspace_roots": "read"}}
	inherit := "core"
	if l.profile == Work {
		// All of /tmp would be writable, and with it whatever other programs keep or run there.
		temp := filepath.Join(l.scratch, "tmp")
		if err := os.Mkdir(temp, 0o700); err != nil {
			return nil, err
		}
		args = append(args, codexSetting("shell_environment_policy.set.TMPDIR", temp))
		permissions.Extends, inherit = ":workspace", "all"
		permissions.Filesystem = map[string]string{":slash_tmp": "read", ":tmpdir": "read", realPath(temp): "write"}
	}
	// A denied folder would hide even Codex itself, which its own installer puts in ~/.codex.
	for _, path := range sparing(installed, l.secrets) {
		// Codex cannot enforce these on Windows, where a confined run has no shell to need them.
		if runtime.GOOS != "windows" {
			permissions.Filesystem[path] = "deny"
		}
	}
	for _, path := range slices.Concat(installed, l.repository) {
		permissions.Filesystem[path] = "read"
	}
	hidden := secretVariables(l.env)
	if key := config.Providers[config.Provider].EnvKey; key != "" {
		hidden = append(hidden, key)
	}
	return append(args,
		codexSetting("default_permissions", serverName), codexSetting("permissions."+serverName, permissions),
		codexSetting("shell_environment_policy.inherit", inherit), codexSetting("shell_environment_policy.exclude", hidden),
		codexSetting("shell_environment_policy.ignore_default_excludes", false),
	), nil
}

// codexSetting returns the flag that overrides one key of the configuration.
func codexSetting(key string, value any) string {
	var text strings.Builder
	// Strings, numbers and structs of them always encode.
	_ = toml.NewEncoder(&text).SetTablesInline(true).Encode(map[string]any{"v": value})
	return "--config=" + key + "=" + strings.TrimSpace(strings.TrimPrefix(text.String(), "v = "))
}

// read never gives up on a run. With unbounded retries off, Codex does so itself within half a
// minute, and some of its reconnections are only a fall back from WebSockets to HTTPS.
func (codex) read(line []byte, r *report) {
	var event struct {
		Type     string `json:"type"`
		ThreadID string `json:"thread_id"`
		Item     struct {
			Type string `json:"type"`
		} `json:"item"`
		Error struct {
			Message string `json:"message"`
		} `json:"error"`
		Usage struct {
			Input  int64 `json:"input_tokens"` // cached ones too
			Cached int64 `json:"cached_input_tokens"`
			Output int64 `json:"output_tokens"`
		} `json:"usage"`
	}
	// A field whose type has changed is skipped, and the rest is still read.
	_ = json.Unmarshal(line, &event)
	switch event.Type {
	case "thread.started":
		r.session = event.ThreadID
	case "item.started", "item.completed":
		r.answered = r.answered || event.Item.Type != "error"
	case "turn.completed":
		r.answered, r.finished = true, true
		r.usage = &run.Usage{InputTokens: event.Usage.Input - event.Usage.Cached, CachedTokens: event.Usage.Cached, OutputTokens: event.Usage.Output}
	case "turn.failed":
		r.finished, r.fault, r.said, r.problem = true, "Codex reported an error", event.Error.Message, codexProblem(event.Error.Message)
	}
}

// codexProblem goes by the words of an error, since Codex gives it no code.
func codexProblem(message string) api.WaitReason {
	message = strings.ToLower(message)
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(message, phrase) })
	}
	switch {
	case says("401 unauthorized", "sign in again", "could not be refreshed", "missing environment variable"):
		return api.WaitSignedOut
	case says("usage limit", "quota exceeded", "429 too many requests", "rate limit", "out of credits"):
		return api.WaitUsageLimit
	case says("status 5", "status: 5", "high demand", "at capacity", "connection failed", "stream disconnected", "timed out"):
		return api.WaitProviderDown
	}
	return ""
}
