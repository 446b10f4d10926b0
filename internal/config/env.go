package config

import (
	"os"

	"github.com/agentchat-go/agentchat/internal/environ"
)

// Environ returns the environment of the agent's requests and runs: this process's, with Env over it.
func (a Agent) Environ() environ.List {
	env := environ.List(os.Environ())
	for name, value := range a.Env {
		env = env.With(name, value)
	}
	return env
}
