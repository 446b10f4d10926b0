package claudecode

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/listener/run"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// Check implements codingagent.Agent.
func (c Agent) Check(ctx context.Context, l *codingagent.Launch) (run.Advice, error) {
	if l.Profile == codingagent.Full && os.Geteuid() == 0 && l.Getenv("IS_SANDBOX") != "1" {
		return run.Advice{}, errors.New("as root, Claude Code refuses profile full; listen as an ordinary user")
	}
	args, err := c.confine(ctx, l)
	if err != nil {
		return run.Advice{}, err
	}
	out, err := l.Ask(ctx, append(args, "auth", "status")...)
	status, found := findSignIn(out)
	switch {
	case !found:
		return run.Advice{}, fmt.Errorf("cannot tell whether Claude Code is signed in (%w); try `claude auth status`", cmp.Or(err, errors.New("it gave no JSON")))
	case !*status.LoggedIn:
		return run.Advice{}, codingagent.SignedOut(c.Facts(), "ANTHROPIC_API_KEY")
	case l.Getenv("ANTHROPIC_AUTH_TOKEN") != "":
		return codingagent.BilledTo("ANTHROPIC_AUTH_TOKEN"), nil
	case status.APIKeySource == "ANTHROPIC_API_KEY":
		return codingagent.BilledTo(status.APIKeySource), nil
	}
	return run.Advice{}, nil
}

// signIn is what `claude auth status` prints.
type signIn struct {
	LoggedIn     *bool  `json:"loggedIn"`
	APIKeySource string `json:"apiKeySource"`
}

// findSignIn looks past whatever a wrapper prints before or after it.
func findSignIn(out string) (signIn, bool) {
	for i, char := range out {
		var status signIn
		if char == '{' && json.NewDecoder(strings.NewReader(out[i:])).Decode(&status) == nil && status.LoggedIn != nil {
			return status, true
		}
	}
	return signIn{}, false
}

// Arguments implements codingagent.Agent.
func (c Agent) Arguments(ctx context.Context, l *codingagent.Launch) ([]string, error) {
	type server struct {
		Command    string   `json:"command"`
		Args       []string `json:"args"`
		AlwaysLoad bool     `json:"alwaysLoad"` // or the tools hide behind a search
	}
	servers := filepath.Join(l.Scratch, "mcp.json")
	if err := safefile.WriteJSON(servers, map[string]map[string]server{"mcpServers": {codingagent.ServerName: {l.Bridge[0], l.Bridge[1:], true}}}); err != nil {
		return nil, err
	}
	if l.Profile == codingagent.Work {
		if err := cmp.Or(makeTemp(l), setShellVariables(l)); err != nil {
			return nil, err
		}
	}
	args, err := c.confine(ctx, l)
	if err != nil {
		return nil, err
	}
	args = append(args, "--print", "--output-format=stream-json", "--verbose", "--permission-prompts=none", "--mcp-config="+servers)

	// Allowing Read or Grep by name would open the whole disk; the work folder needs no permission.
	const ours = "--allowedTools=mcp__" + codingagent.ServerName + "__*"
	switch l.Profile {
	case codingagent.Answer:
		args = append(args, "--permission-mode=dontAsk", "--tools=Read,Glob,Grep,WebSearch", ours+",WebSearch")
	case codingagent.Work:
		args = append(args, "--permission-mode=acceptEdits", "--tools=Read,Glob,Grep,WebSearch,Edit,Write,Bash", ours+",WebSearch,Bash")
	case codingagent.Full:
		args = append(args, "--dangerously-skip-permissions")
	case codingagent.Own:
		args = append(args, ours)
	}
	if l.Profile.Confined() {
		args = append(args, "--strict-mcp-config", "--disable-slash-commands")
		// Or each @handle in the prompt would attach the file of that name, which an earlier run can write.
		l.Setenv("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1")
	}
	if l.Allowance > 0 {
		args = append(args, "--max-budget-usd="+strconv.FormatFloat(l.Allowance, 'f', 6, 64))
	}
	if l.Context != "" {
		args = append(args, "--resume="+l.Context)
	} else if !l.Persist {
		args = append(args, "--no-session-persistence")
	}
	return append(args, l.Args...), nil
}

// keptSettings is the part of the user's settings that a confined run keeps: the model, the
// sign-in, and what they have forbidden.
type keptSettings struct {
	Model               json.RawMessage `json:"model,omitempty"`
	ModelOverrides      json.RawMessage `json:"modelOverrides,omitempty"`
	EffortLevel         json.RawMessage `json:"effortLevel,omitempty"`
	APIKeyHelper        json.RawMessage `json:"apiKeyHelper,omitempty"`
	AWSAuthRefresh      json.RawMessage `json:"awsAuthRefresh,omitempty"`
	AWSCredentialExport json.RawMessage `json:"awsCredentialExport,omitempty"`
	GCPAuthRefresh      json.RawMessage `json:"gcpAuthRefresh,omitempty"`
	ProxyAuthHelper     json.RawMessage `json:"proxyAuthHelper,omitempty"`
	ForceLoginMethod    json.RawMessage `json:"forceLoginMethod,omitempty"`
	ForceLoginOrgUUID   json.RawMessage `json:"forceLoginOrgUUID,omitempty"`
	Permissions         struct {
		Deny []string `json:"deny,omitempty"`
	} `json:"permissions"`
	Env map[string]json.RawMessage `json:"env,omitempty"`
}

// read takes a missing or empty file for no settings, as Claude Code does.
func (s *keptSettings) read(path string) error {
	if text, err := safefile.Read(path); errors.Is(err, fs.ErrNotExist) || err == nil && len(bytes.TrimSpace(text)) == 0 {
		return nil
	}
	return safefile.ReadJSON(path, s)
}

// confine returns the flags that swap all of the user's and the work folder's settings for ours.
// --restricted also keeps the file tools in the work folder.
func (c Agent) confine(ctx context.Context, l *codingagent.Launch) ([]string, error) {
	if !l.Profile.Confined() {
		return nil, nil
	}
	var settings struct {
		keptSettings
		Sandbox *sandboxSettings                   `json:"sandbox,omitempty"`
		Hooks   map[string][]codingagent.HookGroup `json:"hooks,omitempty"`
	}
	if err := settings.read(filepath.Join(l.UserDir(folderVariable, ".claude"), "settings.json")); err != nil {
		return nil, fmt.Errorf("%w; repair it, since it names your model and sign-in", err)
	}
	maps.DeleteFunc(settings.Env, func(name string, _ json.RawMessage) bool {
		return strings.HasPrefix(name, "AGENTCHAT_") || name == "PATH" || name == tempVariable || name == scriptVariable
	})

	if l.Profile == codingagent.Work {
		if err := c.checkSandbox(ctx, l); err != nil {
			return nil, err
		}
		settings.Sandbox = newSandbox(l, slices.Collect(maps.Keys(settings.Env)))
		settings.Hooks = gateHooks(l.Gate)
	}
	path := filepath.Join(l.Scratch, "settings.json")
	return []string{"--restricted", "--settings=" + path}, safefile.WriteJSON(path, settings)
}
