package install

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/environ"
	"github.com/agentchat-go/agentchat/presets"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// providerVariables returns this shell's variables of a provider, sorted into those that may be saved and the rest.
func providerVariables(provider codingagent.Provider) (plain, secret []string) {
	for _, entry := range os.Environ() {
		switch name, value, _ := strings.Cut(entry, "="); {
		case value == "" || !provider.Has(name):
		// An address can hold a password or a token.
		case provider.IsSecret(name), strings.Contains(value, "://") && strings.ContainsAny(value, "@?"):
			secret = append(secret, name)
		default:
			plain = append(plain, name)
		}
	}
	return plain, secret
}

func plainProviderVariables(preset string) (names []string) {
	for _, provider := range presets.Providers(preset) {
		plain, _ := providerVariables(provider)
		names = append(names, plain...)
	}
	return names
}

// CheckProvider refuses a preset whose service would use another model provider or account than it does in this shell.
// What the env file sets is the user's choice, and counts in the shell too.
func CheckProvider(settings config.Agent) error {
	plain, secret, err := missingVariables(settings, settings.Preset)
	switch {
	case err != nil:
		return err
	case len(secret) > 0:
		return fmt.Errorf("the service would not pay as this shell does, because a secret is never saved: %s; "+
			"put that in a file and give it with --env-file, or unset it and install again", strings.Join(secret, ", "))
	case len(plain) > 0:
		return fmt.Errorf("the service would not use the provider that this shell does, which has another %s; "+
			"save that by adding --preset %s, set it in an --env-file, or unset it",
			strings.Join(plain, ", "), settings.Preset)
	}
	return nil
}

// DroppedVariables returns the provider variables of this shell that a service's own command will not have.
// Whether it needs them is not ours to know.
func DroppedVariables(settings config.Agent) (names []string) {
	for _, preset := range presets.Names() {
		plain, secret, _ := missingVariables(settings, preset)
		names = slices.Concat(names, plain, secret)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// missingVariables returns the variables of a preset's providers that the service lacks, or has another value of.
func missingVariables(settings config.Agent, preset string) (plain, secret []string, err error) {
	var file environ.List
	if settings.EnvFile != "" {
		if file, err = environ.ReadFile(settings.EnvFile); err != nil {
			return nil, nil, fmt.Errorf("--env-file: %w", err)
		}
	}
	given := func(name string) bool {
		return settings.Env[name] == os.Getenv(name) || len(file.Without(name)) < len(file)
	}
	for _, provider := range presets.Providers(preset) {
		if provider.InUse(append(settings.Environ(), file...)) {
			itsPlain, itsSecret := providerVariables(provider)
			plain = append(plain, slices.DeleteFunc(itsPlain, given)...)
			secret = append(secret, slices.DeleteFunc(itsSecret, given)...)
		}
	}
	return plain, secret, nil
}
