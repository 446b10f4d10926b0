package codex

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/presets/codingagent"
	"github.com/agentchat-go/agentchat/presets/sandbox"
)

// sandboxNeeds tries the sandbox, and returns where Codex is installed, which it must be able to
// read there. Whatever launcher started it, Codex puts a folder of its package on PATH.
func (Agent) sandboxNeeds(ctx context.Context, l *codingagent.Launch) ([]string, error) {
	if runtime.GOOS == "windows" {
		return nil, errors.New("it cannot be relied on to hide files on Windows; listen in WSL 2")
	}
	path, err := l.Ask(ctx, "sandbox", "--permission-profile=:read-only", "--", "/bin/sh", "-c", `printf '\n%s\n' "$PATH"`)
	if err != nil {
		return nil, fmt.Errorf("it does not start (%w); %s", err, codingagent.NamespaceRemedy)
	}
	installed := []string{paths.Real(l.Program[0])}
	for _, dir := range strings.FieldsFunc(path, func(r rune) bool { return r == ':' || r == '\n' }) { // a wrapper may add lines
		if filepath.Base(dir) == "codex-path" {
			installed = append(installed, filepath.Dir(dir))
		}
	}
	return paths.Outermost(installed), nil
}

// Arguments implements codingagent.Agent.
func (c Agent) Arguments(ctx context.Context, l *codingagent.Launch) ([]string, error) {
	config, err := c.configure(l)
	if err != nil {
		return nil, err
	}
	args := []string{"exec", "--json", "--skip-git-repo-check", setting("features.unbounded_connection_retries", false)}

	name := codingagent.ServerName
	if _, taken := config.Servers[name]; taken && !l.Profile.Confined() {
		// Settings merge, so ours would inherit the address, tool list or environment of theirs.
		args, name = append(args, setting("mcp_servers."+name+".enabled", false)), name+"_listener"
	}
	args = append(args, setting("mcp_servers."+name, struct {
		Command  string   `toml:"command"`
		Args     []string `toml:"args"`
		Inherit  []string `toml:"env_vars"`
		Required bool     `toml:"required"` // or a server that fails is dropped in silence
		Approval string   `toml:"default_tools_approval_mode"`
		// Deferred tools are left out of the prompt, and the model spends a request on finding them.
		NotIn   []string `toml:"omit_tools_from"`
		Startup int      `toml:"startup_timeout_sec"`
		Call    int      `toml:"tool_timeout_sec"`
	}{
		Command: l.Bridge[0], Args: l.Bridge[1:], Inherit: bridgeVariables(),
		Required: true, Approval: "approve", NotIn: []string{"deferred"}, Startup: 60, Call: 120,
	}))

	if l.Profile == codingagent.Full {
		args = append(args, "--dangerously-bypass-approvals-and-sandbox")
	} else {
		args = append(args, setting("approval_policy", "never"))
	}
	if l.Profile.Confined() {
		confinement, err := c.confine(ctx, l, config)
		if err != nil {
			return nil, err
		}
		args = append(args, confinement...)
	}
	args = append(args, l.Args...)
	if l.Context != "" {
		args = append(args, "resume", l.Context)
	}
	return append(args, "-"), nil
}

// bridgeVariables are those that the bridge needs to reach its relay and its key. Codex gives a server few by itself.
func bridgeVariables() []string {
	return []string{
		"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "NO_PROXY", "no_proxy", "SSL_CERT_FILE", "SSL_CERT_DIR",
		"DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR",
	}
}

func (c Agent) confine(ctx context.Context, l *codingagent.Launch, config userConfig) ([]string, error) {
	args := []string{
		"--ignore-rules", setting("project_doc_max_bytes", 0), setting("allow_login_shell", false),
		setting("agents.enabled", false), setting("skills.include_instructions", false),
	}
	for _, feature := range []string{
		"apps", "browser_use", "browser_use_external", "computer_use", "goals", "image_generation", "in_app_browser",
		"memories", "multi_agent", "plugins", "shell_snapshot", "skill_mcp_dependency_install", "tool_suggest", "view_image",
	} {
		args = append(args, "--disable="+feature)
	}
	args = append(args, gateFlags(l.Gate)...)
	installed, err := c.sandboxNeeds(ctx, l)
	if err != nil {
		if err := checkConfig(ctx, l, config); err != nil {
			return nil, err
		}
	}
	if err != nil && l.Profile == codingagent.Work {
		return nil, codingagent.NoSandbox(c.Facts(), err.Error())
	} else if err != nil {
		args = append(args, "--disable=shell_tool")
	}

	profile, inherit := answerPermissions(l, installed), "core"
	if l.Profile == codingagent.Work {
		var flags []string
		if profile, flags, err = workPermissions(ctx, l, installed); err != nil {
			return nil, err
		}
		args, inherit = append(args, flags...), "all"
	}
	hidden := sandbox.SecretVariables(l.Env)
	if key := config.Providers[config.Provider].EnvKey; key != "" {
		hidden = append(hidden, key)
	}
	return append(args,
		setting("default_permissions", codingagent.ServerName), setting("permissions."+codingagent.ServerName, profile),
		setting("shell_environment_policy.inherit", inherit), setting("shell_environment_policy.exclude", hidden),
		setting("shell_environment_policy.ignore_default_excludes", false),
	), nil
}

// setting returns the flag that overrides one key of the configuration.
func setting(key string, value any) string {
	var text strings.Builder
	// Strings, numbers and structs of them always encode.
	_ = toml.NewEncoder(&text).SetTablesInline(true).Encode(map[string]any{"v": value})
	return "--config=" + key + "=" + strings.TrimSpace(strings.TrimPrefix(text.String(), "v = "))
}
