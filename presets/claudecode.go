package presets

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/listener/run"
)

var _ = register(claudeCodeName, claudeCode{})

const (
	claudeCodeName     = "claude-code"
	claudeTempVariable = "CLAUDE_CODE_TMPDIR"
)

type claudeCode struct{}

func (claudeCode) facts() facts {
	return facts{
		name: claudeCodeName, title: "Claude Code", program: "claude", oldest: "2.1.358", signIn: "claude auth login",
		npmPackage: "@anthropic-ai/claude-code", npmEntry: "bin/claude.exe",
		reportsCost: true, interrupt: true,
		flags: []flagRule{
			{name: "--model"}, {name: "--fallback-model"}, {name: "--effort"}, {name: "--max-turns"}, {name: "--autocompact"},
			{name: "--betas"}, {name: "--append-system-prompt"}, {name: "--disallowedTools", short: "--disallowed-tools"},
			{name: "--allowedTools", short: "--allowed-tools", widens: true}, {name: "--add-dir", widens: true},
			{name: "--agent", widens: true}, {name: "--plugin-dir", widens: true}, {name: "--system-prompt", widens: true},
		},
	}
}

func (c claudeCode) check(ctx context.Context, l *launch) (run.Advice, error) {
	if l.profile == Full && os.Geteuid() == 0 && l.getenv("IS_SANDBOX") != "1" {
		return run.Advice{}, errors.New("as root, Claude Code refuses profile full; listen as an ordinary user")
	}
	args, err := c.confine(ctx, l)
	if err != nil {
		return run.Advice{}, err
	}
	var status struct {
		LoggedIn     bool   `json:"loggedIn"`
		APIKeySource string `json:"apiKeySource"`
	}
	out, err := l.ask(ctx, append(args, "auth", "status")...)
	switch {
	case json.Unmarshal([]byte(out), &status) != nil:
		return run.Advice{}, fmt.Errorf("cannot tell whether Claude Code is signed in (%w); try `claude auth status`", cmp.Or(err, errors.New("it gave no JSON")))
	case !status.LoggedIn:
		return run.Advice{}, signedOut(c.facts(), "ANTHROPIC_API_KEY")
	case l.getenv("ANTHROPIC_AUTH_TOKEN") != "":
		return billedTo("ANTHROPIC_AUTH_TOKEN"), nil
	case status.APIKeySource == "ANTHROPIC_API_KEY":
		return billedTo(status.APIKeySource), nil
	}
	return run.Advice{}, nil
}

func (c claudeCode) arguments(ctx context.Context, l *launch) ([]string, error) {
	type server struct {
		Command    string   `json:"command"`
		Args       []string `json:"args"`
		AlwaysLoad bool     `json:"alwaysLoad"` // or the tools hide behind a search
	}
	servers := filepath.Join(l.scratch, "mcp.json")
	if err := safefile.WriteJSON(servers, map[string]map[string]server{"mcpServers": {serverName: {l.bridge[0], l.bridge[1:], true}}}); err != nil {
		return nil, err
	}
	args, err := c.confine(ctx, l)
	if err != nil {
		return nil, err
	}
	args = append(args, "--print", "--output-format=stream-json", "--verbose", "--permission-prompts=none", "--mcp-config="+servers)

	// Allowing Read or Grep by name would open the whole disk; the work folder needs no permission.
	const ours = "--allowedTools=mcp__" + serverName + "__*"
	switch l.profile {
	case Answer:
		args = append(args, "--permission-mode=dontAsk", "--tools=Read,Glob,Grep,WebSearch", ours+",WebSearch")
	case Work:
		// Its shell could otherwise write where the user's own sessions keep their scripts and output.
		// That is also what it falls back on if the path is too long for a socket, as one in scratch may be.
		if l.temp, err = os.MkdirTemp("/tmp", "agentchat-"); err != nil {
			return nil, fmt.Errorf("cannot make the run's temporary folder: %w; free some room in /tmp", err)
		}
		l.setenv(claudeTempVariable, l.temp)
		args = append(args, "--permission-mode=acceptEdits", "--tools=Read,Glob,Grep,WebSearch,Edit,Write,Bash", ours+",WebSearch,Bash")
	case Full:
		args = append(args, "--dangerously-skip-permissions")
	case Own:
		args = append(args, ours)
	}
	if l.profile.confined() {
		args = append(args, "--strict-mcp-config", "--disable-slash-commands")
		// Or each @handle in the prompt would attach the file of that name, which an earlier run can write.
		l.setenv("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1")
	}
	if l.allowance > 0 {
		args = append(args, "--max-budget-usd="+strconv.FormatFloat(l.allowance, 'f', 6, 64))
	}
	if l.session != "" {
		args = append(args, "--resume="+l.session)
	} else if !l.persist {
		args = append(args, "--no-session-persistence")
	}
	return append(args, l.args...), nil
}

// claudeSettings is the part of the user's settings that a confined run keeps: the model, the
// sign-in, and what they have forbidden.
type claudeSettings struct {
	Model               json.RawMessage `json:"model,omitempty"`
	ModelOverrides      json.RawMessage `json:"modelOverrides,omitempty"`
	EffortLevel         json.RawMessage `json:"effortLevel,omitempty"`
	APIKeyHelper        json.RawMessage `json:"apiKeyHelper,omitempty"`
	AWSAuthRefresh      json.RawMessage `json:"awsAuthRefresh,omitempty"`
	AWSCredentialExport json.RawMessage `json:"awsCredentialExport,omitempty"`
	GCPAuthRefresh      json.RawMessage `json:"gcpAuthRefresh,omitempty"`
	Permissions         struct {
		Deny []string `json:"deny,omitempty"`
	} `json:"permissions"`
	Env map[string]json.RawMessage `json:"env,omitempty"`
}

type claudeSandbox struct {
	Enabled                  bool `json:"enabled"`
	FailIfUnavailable        bool `json:"failIfUnavailable"`
	AllowUnsandboxedCommands bool `json:"allowUnsandboxedCommands"`
	Filesystem               struct {
		DenyRead  []string `json:"denyRead"`
		DenyWrite []string `json:"denyWrite,omitempty"`
	} `json:"filesystem"`
	Credentials struct {
		EnvVars []claudeVariable `json:"envVars,omitempty"`
	} `json:"credentials"`
}

type claudeVariable struct {
	Name string `json:"name"`
	Mode string `json:"mode"`
}

// confine returns the flags that swap all of the user's and the work folder's settings for ours.
// --restricted also keeps the file tools in the work folder.
func (c claudeCode) confine(ctx context.Context, l *launch) ([]string, error) {
	if !l.profile.confined() {
		return nil, nil
	}
	var settings struct {
		claudeSettings
		Sandbox *claudeSandbox         `json:"sandbox,omitempty"`
		Hooks   map[string][]hookGroup `json:"hooks,omitempty"`
	}
	err := safefile.ReadJSON(filepath.Join(l.userDir("CLAUDE_CONFIG_DIR", ".claude"), "settings.json"), &settings.claudeSettings)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; repair it, since it names your model and sign-in", err)
	}
	maps.DeleteFunc(settings.Env, func(name string, _ json.RawMessage) bool {
		return strings.HasPrefix(name, "AGENTCHAT_") || name == "PATH" || name == claudeTempVariable
	})

	if l.profile == Work {
		if err := c.checkSandbox(ctx, l); err != nil {
			return nil, err
		}
		sandbox := &claudeSandbox{Enabled: true, FailIfUnavailable: true}
		sandbox.Filesystem.DenyRead, sandbox.Filesystem.DenyWrite = l.secrets, l.repository
		for _, name := range slices.AppendSeq(secretVariables(l.env), maps.Keys(settings.Env)) {
			sandbox.Credentials.EnvVars = append(sandbox.Credentials.EnvVars, claudeVariable{name, "deny"})
		}
		settings.Sandbox, settings.Hooks = sandbox, l.claudeHooks()
	}
	path := filepath.Join(l.scratch, "settings.json")
	return []string{"--restricted", "--settings=" + path}, safefile.WriteJSON(path, settings)
}

func (c claudeCode) checkSandbox(ctx context.Context, l *launch) error {
	switch {
	case runtime.GOOS == "darwin":
		return nil // part of the system
	case runtime.GOOS != "linux":
		return noSandbox(c.facts(), "it has none on this system; listen in WSL 2")
	case l.lookPath("bwrap") == "" || l.lookPath("socat") == "":
		return noSandbox(c.facts(), "its programs are not on PATH; install bubblewrap and socat")
	}
	if _, err := l.probe(ctx, l.lookPath("bwrap"), "--ro-bind", "/", "/", "--unshare-net", "--unshare-pid", "--proc", "/proc", "/bin/sh", "-c", ":"); err != nil {
		return noSandbox(c.facts(), fmt.Sprintf("it does not start (%v); %s", err, namespaceRemedy))
	}
	return nil
}

type claudeEvent struct {
	Type      string `json:"type"`
	Subtype   string `json:"subtype"`
	SessionID string `json:"session_id"`
	Servers   []struct {
		Name   string `json:"name"`
		Status string `json:"status"`
	} `json:"mcp_servers"`

	// Of a request that failed.
	Error        string `json:"error"`
	ErrorStatus  int    `json:"error_status"`
	Attempt      int    `json:"attempt"`
	RetryDelayMS int    `json:"retry_delay_ms"`

	// Of the result, whose subtype says "success" even after an error from the API.
	IsError      bool     `json:"is_error"`
	Result       string   `json:"result"`
	Errors       []string `json:"errors"`
	TotalCostUSD *float64 `json:"total_cost_usd"`
	// OwnUsage leaves out the earlier runs of a resumed session, as TotalCostUSD does not.
	OwnUsage map[string]struct {
		Input      int64   `json:"inputTokens"`
		CacheWrite int64   `json:"cacheCreationInputTokens"`
		CacheRead  int64   `json:"cacheReadInputTokens"`
		Output     int64   `json:"outputTokens"`
		CostUSD    float64 `json:"costUSD"`
	} `json:"model_usage_since_last_result"`
}

// Left alone, Claude Code retries for minutes. It gets one retry to refresh a token, and about
// eight seconds to ride out anything else.
const (
	claudeSignInAttempts = 2
	claudeOutageAttempts = 5
	claudeLongestDelayMS = 60_000
)

func (claudeCode) read(line []byte, r *report) {
	var event claudeEvent
	// A field whose type has changed is skipped, and the rest is still read.
	_ = json.Unmarshal(line, &event)
	switch {
	case event.Type == "system" && event.Subtype == "init":
		r.session = event.SessionID
		for _, server := range event.Servers {
			if server.Name == serverName && (server.Status == "connected" || server.Status == "pending") {
				return
			}
		}
		r.fault = "its tools did not load"
		r.giveUp()
	case event.Type == "system" && event.Subtype == "api_retry":
		r.problem = cmp.Or(event.problem(), api.WaitProviderDown)
		if event.Attempt >= claudeOutageAttempts || event.RetryDelayMS > claudeLongestDelayMS ||
			r.problem == api.WaitSignedOut && event.Attempt >= claudeSignInAttempts {
			r.giveUp()
		}
	case event.Type == "assistant" && event.Error == "":
		r.answered, r.problem = true, ""
	case event.Type == "assistant" && event.Error != "unknown":
		r.problem = event.problem()
	case event.Type == "result":
		r.finished, r.usage = true, event.usage()
		if r.gaveUp {
			return
		}
		if !event.IsError {
			r.problem = ""
			return
		}
		r.said = cmp.Or(event.Result, strings.Join(event.Errors, "; "))
		r.fault = cmp.Or(map[string]string{
			"error_max_budget_usd": "it used up what was left of --max-cost",
			"error_max_turns":      "it reached --max-turns",
		}[event.Subtype], "Claude Code reported an error")
	}
}

func (e claudeEvent) problem() api.WaitReason {
	switch {
	case e.Error == "authentication_failed" || e.ErrorStatus == http.StatusUnauthorized:
		return api.WaitSignedOut
	case e.Error == "rate_limit" || e.Error == "billing_error":
		return api.WaitUsageLimit
	case e.Error == "overloaded" || e.Error == "server_error":
		return api.WaitProviderDown
	}
	return ""
}

func (e claudeEvent) usage() *run.Usage {
	if e.OwnUsage == nil {
		return &run.Usage{CostUSD: e.TotalCostUSD}
	}
	usage := &run.Usage{CostUSD: new(0.0)}
	for _, model := range e.OwnUsage {
		usage.InputTokens += model.Input + model.CacheWrite
		usage.CachedTokens += model.CacheRead
		usage.OutputTokens += model.Output
		*usage.CostUSD += model.CostUSD
	}
	return usage
}
