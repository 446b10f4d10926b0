package settings

import (
	"os"
	"slices"
	"strings"
)

// capturedVariables is all that a service takes from the shell that installs it. The rest of a shell's environment is full of secrets.
const capturedVariables = `PATH
	HTTPS_PROXY HTTP_PROXY ALL_PROXY NO_PROXY https_proxy http_proxy all_proxy no_proxy
	SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS
	CLAUDE_CONFIG_DIR CODEX_HOME`

// CaptureEnv notes this process's PATH, proxy, CA and preset-location variables.
func (s *Settings) CaptureEnv() {
	s.Env = map[string]string{}
	for name := range strings.FieldsSeq(capturedVariables) {
		if value := os.Getenv(name); value != "" {
			s.Env[name] = value
		}
	}
}

// ApplyEnv gives this process the captured variables, and returns a function that undoes it.
// It must come before the first request, when Go reads the proxy and CA variables for good.
func (s Settings) ApplyEnv() (restore func()) {
	var undo []func()
	for name, value := range s.Env {
		if before, had := os.LookupEnv(name); had {
			undo = append(undo, func() { _ = os.Setenv(name, before) })
		} else {
			undo = append(undo, func() { _ = os.Unsetenv(name) })
		}
		_ = os.Setenv(name, value)
	}
	return func() {
		for _, step := range slices.Backward(undo) {
			step()
		}
	}
}
