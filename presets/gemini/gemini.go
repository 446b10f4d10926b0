// Package gemini describes Gemini CLI.
package gemini

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/agentchat-go/agentchat/presets/acp"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// folderVariable names the folder that .gemini is in.
const folderVariable = "GEMINI_CLI_HOME"

// New returns Gemini CLI.
func New() acp.Agent {
	return acp.New(acp.Description{
		Facts: codingagent.Facts{
			Name: "gemini", Title: "Gemini CLI", Program: "gemini", Oldest: "0.72.0", SignIn: "gemini",
			NPMPackage: "@google/gemini-cli", NPMEntry: "bundle/gemini.js", FolderVariable: folderVariable,
			Flags: []codingagent.Flag{
				{Name: "--model", Short: "-m"}, {Name: "--include-directories", Widens: true},
				{Name: "--extensions", Short: "-e", Widens: true}, {Name: "--policy", Widens: true},
			},
		},
		Providers: []codingagent.Provider{{
			Plain: `GEMINI_MODEL GEMINI_API_KEY_AUTH_MECHANISM GEMINI_FORCE_*_STORAGE GOOGLE_GEMINI_BASE_URL GOOGLE_VERTEX_BASE_URL
				GOOGLE_GENAI_USE_VERTEXAI GOOGLE_CLOUD_PROJECT GOOGLE_CLOUD_LOCATION GOOGLE_APPLICATION_CREDENTIALS`,
			Secrets: "GEMINI_API_KEY GOOGLE_API_KEY GEMINI_CLI_CUSTOM_HEADERS",
		}},
		KeyVariable: "GEMINI_API_KEY",
		Variables:   []string{"GEMINI_"},
		Secrets:     func(l *codingagent.Launch) []string { return []string{userFolder(l), l.UserDir("", ".gemini")} },
		Prepare:     prepare,
		Retry:       `^\[Retry (\d+)/\d+\]`,
	})
}

func userFolder(l *codingagent.Launch) string {
	return filepath.Join(l.UserDir(folderVariable, ""), ".gemini")
}

func prepare(l *codingagent.Launch, s *acp.Setup) error {
	// In a folder that it does not trust it drops all MCP servers. This flag does not run the folder's hooks.
	s.Add("--acp", "--skip-trust")
	s.Setenv("GEMINI_CLI_NO_RELAUNCH", "true") // it would start a second time, only to be given more memory
	// Over ACP, a rule for a whole server does not match its tools.
	var ours []string
	for _, tool := range s.Tools {
		ours = append(ours, "mcp_"+codingagent.ServerName+"_"+tool)
	}
	if l.Profile == codingagent.Full {
		s.Add("--approval-mode=yolo")
	}
	if !l.Profile.Confined() {
		for _, tool := range ours {
			s.Add("--allowed-tools=" + tool)
		}
		return nil
	}

	const rule = "[[rule]]\ntoolName = %q\ndecision = %q\npriority = %d\n"
	var policy strings.Builder
	fmt.Fprintf(&policy, rule, "*", "deny", 900)
	for _, tool := range ours {
		fmt.Fprintf(&policy, rule, tool, "allow", 950)
	}
	s.Write(".gemini/policies/agentchat.toml", policy.String())
	s.Add("--extensions=none", "--allowed-mcp-server-names="+codingagent.ServerName)

	users, err := acp.ReadSettings(filepath.Join(userFolder(l), "settings.json"))
	if err != nil {
		return err
	}
	kept := acp.Settings{}
	kept.Keep(users, "model", "modelConfigs", "security.auth", "privacy", "billing", "general.maxAttempts")
	kept.Set("general.enableAutoUpdate", false)
	s.Write(".gemini/settings.json", kept.String())
	for _, file := range []string{".env", "oauth_creds.json", "google_accounts.json", "gemini-credentials.json"} {
		s.SignIn(".gemini/"+file, filepath.Join(userFolder(l), file))
	}
	const cloudSignIn = ".config/gcloud/application_default_credentials.json"
	s.SignIn(cloudSignIn, l.UserDir("", cloudSignIn))
	s.KeyFile("GOOGLE_APPLICATION_CREDENTIALS")
	return nil
}
