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
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// Arguments implements codingagent.Agent.
func (c Agent) Arguments(ctx context.Context, l *codingagent.Launch) ([]string, error) {
	type server struct {
		Command    string   `json:"command"`
		Args       []string `json:"args"`
		AlwaysLoad bool     `json:"alwaysLoad"` // or the tools hide behind a search
	}
	servers := filepath.Join(l.Scratch, "mcp.json")
	bridge := server{Command: l.Bridge[0], Args: l.Bridge[1:], AlwaysLoad: true}
	list := map[string]map[string]server{"mcpServers": {codingagent.ServerName: bridge}}
	if err := safefile.WriteJSON(servers, list); err != nil {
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
		args = append(args, "--permission-mode=acceptEdits", "--tools=Read,Glob,Grep,WebSearch,Edit,Write,Bash",
			ours+",WebSearch,Bash")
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
