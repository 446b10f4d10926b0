// Package copilot describes GitHub Copilot CLI.
package copilot

import (
	"path/filepath"

	"github.com/agentchat-go/agentchat/presets/acp"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

const folderVariable = "COPILOT_HOME"

// New returns Copilot CLI.
func New() acp.Agent {
	return acp.New(acp.Description{
		Facts: codingagent.Facts{
			Name: "copilot", Title: "Copilot CLI", Program: "copilot", Oldest: "1.0.102", SignIn: "copilot login",
			NPMPackage: "@github/copilot", NPMEntry: "npm-loader.js", FolderVariable: folderVariable,
			Flags: []codingagent.Flag{
				{Name: "--model"}, {Name: "--reasoning-effort"}, {Name: "--context"}, {Name: "--max-ai-credits"},
				{Name: "--deny-tool"}, {Name: "--allow-tool", Widens: true}, {Name: "--allow-url", Widens: true},
				{Name: "--add-dir", Widens: true}, {Name: "--agent", Widens: true},
			},
		},
		Providers: []codingagent.Provider{{
			Plain: `COPILOT_MODEL COPILOT_OFFLINE COPILOT_GH_HOST GH_HOST COPILOT_PROVIDER_BASE_URL COPILOT_PROVIDER_TYPE
				COPILOT_PROVIDER_WIRE_* COPILOT_PROVIDER_TRANSPORT COPILOT_PROVIDER_AZURE_API_VERSION
				COPILOT_PROVIDER_MODEL_ID COPILOT_PROVIDER_MAX_*`,
			Secrets: `COPILOT_GITHUB_TOKEN GH_TOKEN GITHUB_TOKEN COPILOT_PROVIDER_API_KEY* COPILOT_PROVIDER_BEARER_TOKEN
				COPILOT_PROVIDER_HEADERS`,
		}},
		KeyVariable: "COPILOT_GITHUB_TOKEN",
		Variables:   []string{"COPILOT_"},
		Secrets: func(l *codingagent.Launch) []string {
			return []string{l.Getenv(folderVariable), l.UserDir("", ".copilot")}
		},
		Prepare:        prepare,
		Remark:         `^Info: `,
		Failure:        `^Error: \S+ `,
		UsageIsRunning: true,
	})
}

func prepare(l *codingagent.Launch, s *acp.Setup) error {
	s.Add("--acp", "--no-auto-update", "--no-ask-user", "--allow-tool="+codingagent.ServerName)
	if l.Profile == codingagent.Full {
		s.Add("--allow-all")
	}
	if !l.Profile.Confined() {
		return nil
	}
	s.Add("--available-tools="+codingagent.ServerName, "--disable-builtin-mcps", "--no-custom-instructions", "--no-remote-export")
	s.Setenv("COPILOT_CACHE_HOME", filepath.Join(s.Cache, "copilot")) // where it unpacks itself
	// The first file has a sign-in that is not in the keyring.
	for file, keys := range map[string][]string{
		"config.json":   {"loggedInUsers", "lastLoggedInUser", "authTokens", "copilotTokens", "storeTokenPlaintext"},
		"settings.json": {"model", "effortLevel", "contextTier", "storeTokenPlaintext"},
	} {
		users, err := acp.ReadSettings(filepath.Join(l.UserDir(folderVariable, ".copilot"), file))
		if err != nil {
			return err
		}
		kept := acp.Settings{}
		kept.Keep(users, keys...)
		s.Write(".copilot/"+file, kept.String())
	}
	return nil
}
