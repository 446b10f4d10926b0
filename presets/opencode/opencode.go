// Package opencode holds all that we know of OpenCode: how it starts (this file, config.go), what it tells only
// over its own HTTP API (events.go), and the plugin through which an open session runs our hooks (plugin.go,
// hooks.go, open.go).
package opencode

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"github.com/agentchat-go/agentchat/presets/acp"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

const (
	name codingagent.Name = "opencode"

	folderVariable = "OPENCODE_CONFIG_DIR"
)

// Agent is OpenCode, as a codingagent.Agent and a codingagent.PluginHost.
type Agent struct{ acp.Agent }

// New returns OpenCode.
func New() Agent {
	return Agent{acp.New(acp.Description{
		Facts: codingagent.Facts{
			Name: name, Title: "OpenCode", Program: "opencode", Oldest: "1.19.5", SignIn: "opencode auth login",
			NPMPackage: "opencode-ai", NPMEntry: "bin/opencode.exe", FolderVariable: folderVariable, ReportsCost: true,
			Flags: []codingagent.Flag{{Name: modelFlag, Short: "-m"}},
		},
		Providers: []codingagent.Provider{{
			Plain: "OPENCODE_CONFIG OPENCODE_DISABLE_* OPENCODE_MODELS_URL ANTHROPIC_BASE_URL OPENAI_BASE_URL AZURE_RESOURCE_NAME",
			Secrets: `OPENCODE_API_KEY OPENCODE_AUTH_CONTENT OPENCODE_CONFIG_CONTENT ANTHROPIC_API_KEY OPENAI_API_KEY
				OPENROUTER_API_KEY GEMINI_API_KEY GOOGLE_GENERATIVE_AI_API_KEY AZURE_API_KEY AWS_BEARER_TOKEN_BEDROCK`,
		}, {
			BySettings: true,
			Plain:      codingagent.AWSVariables + " GOOGLE_APPLICATION_CREDENTIALS GOOGLE_CLOUD_PROJECT",
		}},
		KeyVariable: "OPENCODE_API_KEY",
		Variables:   []string{"OPENCODE_"},
		Secrets:     secrets,
		Prepare:     prepare,
	})}
}

func dataFolder(l *codingagent.Launch) string {
	return filepath.Join(l.UserDir("XDG_DATA_HOME", ".local/share"), "opencode")
}

func stateFolder(l *codingagent.Launch) string {
	return filepath.Join(l.UserDir("XDG_STATE_HOME", ".local/state"), "opencode")
}

// secrets leaves out the rest of ~/.opencode, where its own installer puts the program.
func secrets(l *codingagent.Launch) []string {
	return append(configFiles(l), configFolder(l), l.Getenv(folderVariable), dataFolder(l), stateFolder(l))
}

func prepare(l *codingagent.Launch, s *acp.Setup) error {
	// It always opens an HTTP API, which without a password would run anything for anyone on this machine.
	port, err := freePort()
	if err != nil {
		return err
	}
	events := server{url: fmt.Sprint("http://127.0.0.1:", port), password: rand.Text(), dir: s.Dir}
	s.Add("acp", "--hostname=127.0.0.1", fmt.Sprint("--port=", port))
	s.Setenv("OPENCODE_SERVER_USERNAME", username)
	s.Setenv("OPENCODE_SERVER_PASSWORD", events.password)
	s.Setenv("OPENCODE_DISABLE_AUTOUPDATE", "1")
	s.Follow = events.follow

	if err := configure(l, s); err != nil || !l.Profile.Confined() {
		return err
	}
	s.Add("--pure")
	for _, feature := range []string{"PROJECT_CONFIG", "CLAUDE_CODE", "EXTERNAL_SKILLS", "LSP_DOWNLOAD"} {
		s.Setenv("OPENCODE_DISABLE_"+feature, "1")
	}
	s.Write(".config/opencode/.gitignore", "") // which it would make
	s.ReadOnly(".config/opencode")             // or it downloads the packages of plugins there
	s.SignIn(".local/share/opencode/auth.json", filepath.Join(dataFolder(l), "auth.json"))
	s.KeyFile("GOOGLE_APPLICATION_CREDENTIALS")
	if l.Getenv("AWS_PROFILE") != "" {
		s.SignIn(".aws", l.UserDir("", ".aws"))
	}
	// With no model in its settings, it takes the one that was last chosen.
	if recent, err := os.ReadFile(filepath.Join(stateFolder(l), "model.json")); err == nil {
		s.Write(".local/state/opencode/model.json", string(recent))
	}
	return nil
}

func freePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, nil
}
