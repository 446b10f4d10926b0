package opencode

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/presets/acp"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

const (
	contentVariable    = "OPENCODE_CONFIG_CONTENT"
	permissionVariable = "OPENCODE_PERMISSION"
	// modelFlag is one of `opencode run`. For `opencode acp` it has to become a setting.
	modelFlag = "--model"
	// toolTimeoutMS outlasts our longest tool.
	toolTimeoutMS = 600_000
)

func configFolder(l *codingagent.Launch) string {
	return filepath.Join(l.UserDir("XDG_CONFIG_HOME", ".config"), "opencode")
}

func filesIn(dir string) []string {
	return []string{filepath.Join(dir, "opencode.json"), filepath.Join(dir, "opencode.jsonc")}
}

// configFiles returns the user's settings files. Each overrides those before it.
func configFiles(l *codingagent.Launch) []string {
	files := append([]string{filepath.Join(configFolder(l), "config.json")}, filesIn(configFolder(l))...)
	if l.Getenv("OPENCODE_CONFIG") != "" {
		files = append(files, l.UserDir("OPENCODE_CONFIG", ""))
	}
	files = append(files, filesIn(l.UserDir("", ".opencode"))...)
	if l.Getenv(folderVariable) != "" {
		files = append(files, filesIn(l.UserDir(folderVariable, ""))...)
	}
	return files
}

// configure gives OpenCode the settings that override all others.
func configure(l *codingagent.Launch, s *acp.Setup) error {
	config, err := acp.ParseSettings(contentVariable, []byte(l.Getenv(contentVariable)))
	if err == nil && l.Profile.Confined() {
		config, err = keptConfig(l, config)
	}
	if err != nil {
		return err
	}
	for _, flag := range l.Args {
		config.Set("model", strings.TrimPrefix(flag, modelFlag+"="))
	}
	l.Args = nil
	config.Set("agent.title.disable", true) // a request whose cost it does not report
	s.Setenv(contentVariable, config.String())

	// Of the rules that match a tool, the last one counts, so these are text and not a map.
	ours := fmt.Sprintf(`"%s_*": "allow"`, codingagent.ServerName)
	switch l.Profile {
	case codingagent.Own:
		rules, err := ownRules(l, config)
		if err != nil {
			return err
		}
		s.Setenv(permissionVariable, "{"+strings.Join(append(rules, ours), ", ")+"}")
	case codingagent.Full:
		s.Setenv(permissionVariable, `{"*": "allow"}`)
	default:
		s.Setenv(permissionVariable, `{"*": "deny", `+ours+"}")
	}
	return nil
}

// ownRules returns the members of the user's permissionVariable. Before them it has OpenCode ask for what the user has
// no rule about: left alone it allows all that, so own would be the same as full.
func ownRules(l *codingagent.Launch, content acp.Settings) (rules []string, _ error) {
	variable := strings.TrimSpace(l.Getenv(permissionVariable))
	if variable != "" && (!json.Valid([]byte(variable)) || variable[0] != '{') {
		return nil, fmt.Errorf("%s is not a JSON object; repair it or unset it", permissionVariable)
	}
	users := acp.Settings{}
	for _, file := range slices.Concat(configFiles(l), filesIn(l.Workdir), filesIn(filepath.Join(l.Workdir, ".opencode"))) {
		settings, err := acp.ReadSettings(file)
		if err != nil {
			return nil, err
		}
		users.Keep(settings, "permission")
	}
	users.Keep(content, "permission")
	if variable != "" {
		users.Keep(acp.Settings{"permission": json.RawMessage(variable)}, "permission")
	}
	ruleForAll := users.Get("permission.*") != nil || bytes.HasPrefix(users.Get("permission"), []byte(`"`))
	for _, tool := range []string{"bash", "edit", "webfetch"} {
		if !ruleForAll && users.Get("permission."+tool) == nil {
			rules = append(rules, fmt.Sprintf(`%q: "ask"`, tool))
		}
	}
	if members := strings.TrimSpace(strings.TrimSuffix(strings.TrimPrefix(variable, "{"), "}")); members != "" {
		rules = append(rules, members)
	}
	return rules, nil
}

// keptConfig returns the part of the user's settings that a confined run keeps: the model, and the way to it.
func keptConfig(l *codingagent.Launch, content acp.Settings) (acp.Settings, error) {
	keys := []string{"model", "small_model", "provider", "enabled_providers", "disabled_providers", "compaction", "agent.build.model"}
	kept := acp.Settings{}
	for _, file := range configFiles(l) {
		settings, err := acp.ReadSettings(file)
		if err != nil {
			return nil, err
		}
		if providers := settings["provider"]; providers != nil {
			if settings["provider"], err = includeFiles(providers, filepath.Dir(file)); err != nil {
				return nil, fmt.Errorf("%s: %w", file, err)
			}
		}
		kept.Keep(settings, keys...)
	}
	kept.Keep(content, keys...)
	kept.Set("share", "disabled")
	kept.Set("snapshot", false)
	kept.Set("experimental.mcp_timeout", toolTimeoutMS)
	return kept, nil
}

// includeFiles replaces each {file:PATH}, as OpenCode would if it could see the file.
func includeFiles(value json.RawMessage, dir string) (_ json.RawMessage, failure error) {
	reference := regexp.MustCompile(`\{file:([^}]+)\}`)
	value = reference.ReplaceAllFunc(value, func(match []byte) []byte {
		path := string(reference.FindSubmatch(match)[1])
		if !filepath.IsAbs(path) && !strings.HasPrefix(path, "~/") {
			path = filepath.Join(dir, path)
		}
		path, _ = paths.Abs(path)
		text, err := safefile.Read(path)
		failure = cmp.Or(failure, err)
		quoted, _ := json.Marshal(strings.TrimSpace(string(text)))
		return quoted[1 : len(quoted)-1]
	})
	return value, failure
}
