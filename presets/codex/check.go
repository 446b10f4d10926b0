package codex

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/listener/run"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// Check implements codingagent.Agent.
func (c Agent) Check(ctx context.Context, l *codingagent.Launch) (run.Advice, error) {
	config, err := c.configure(l)
	if err != nil {
		return run.Advice{}, err
	}
	if err := checkConfig(ctx, l, config); err != nil {
		return run.Advice{}, err
	}
	advice, err := c.checkSignIn(ctx, l, config)
	if err != nil || !l.Profile.Confined() {
		return advice, err
	}
	if _, err := c.sandboxNeeds(ctx, l); err != nil && l.Profile == codingagent.Work {
		return advice, codingagent.NoSandbox(c.Facts(), err.Error())
	} else if err != nil {
		advice.Warnings = append(advice.Warnings, "runs cannot read the work folder, which needs Codex's sandbox, but "+err.Error())
	}
	if len(l.View.Hosts) > 0 {
		_, err = workNetwork(ctx, l)
	}
	return advice, err
}

func (c Agent) checkSignIn(ctx context.Context, l *codingagent.Launch, config userConfig) (run.Advice, error) {
	_, noDotEnv := os.Stat(filepath.Join(config.dir, ".env"))
	provider := config.Providers[config.Provider]
	switch {
	case slices.ContainsFunc(l.Args, func(arg string) bool { return arg == "--oss" || strings.HasPrefix(arg, "--profile=") }):
		return run.Advice{}, nil // the provider is chosen where we do not look
	case provider.EnvKey != "" && l.Getenv(provider.EnvKey) != "":
		return codingagent.BilledTo(provider.EnvKey), nil
	case provider.EnvKey != "" && noDotEnv != nil:
		return run.Advice{}, fmt.Errorf("your Codex provider takes its key from %s, which is not set; "+
			"export it (a service takes it from --env-file)", provider.EnvKey)
	case config.Provider != "" && config.Provider != "openai" && !provider.OpenAIAuth:
		return run.Advice{}, nil
	case l.Getenv("CODEX_API_KEY") != "":
		return codingagent.BilledTo("CODEX_API_KEY"), nil
	}
	if _, err := l.Ask(ctx, "login", "status"); err == nil {
		return run.Advice{}, nil
	}
	if l.Profile.Confined() && (config.AuthStore == "keyring" || config.AuthStore == "auto") {
		return run.Advice{}, fmt.Errorf("the keyring ties a Codex sign-in to one folder, "+
			"and confined runs have their own; run `codex login` once with CODEX_HOME=%s",
			paths.Quote(l.Getenv(folderVariable)))
	}
	return run.Advice{}, codingagent.SignedOut(c.Facts(), "CODEX_API_KEY")
}
