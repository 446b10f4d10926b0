package config

import (
	"os"
	"strings"

	"github.com/agentchat-go/agentchat/internal/environ"
)

// capturedVariables is all that a service takes from the shell that installs it. The rest of a shell's environment is full of secrets.
const capturedVariables = `PATH
	HTTPS_PROXY HTTP_PROXY ALL_PROXY NO_PROXY https_proxy http_proxy all_proxy no_proxy
	SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS
	CLAUDE_CONFIG_DIR CODEX_HOME`

// CaptureEnv notes this process's PATH, proxy, CA and preset-location variables.
func (a *Agent) CaptureEnv() {
	a.Env = map[string]string{}
	for name := range strings.FieldsSeq(capturedVariables) {
		if value := os.Getenv(name); value != "" {
			a.Env[name] = value
		}
	}
}

// Environ returns the environment of the agent's requests and runs: this process's, with Env over it.
func (a Agent) Environ() environ.List {
	env := environ.List(os.Environ())
	for name, value := range a.Env {
		env = env.With(name, value)
	}
	return env
}
