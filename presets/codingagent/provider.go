package codingagent

import (
	"path"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/internal/environ"
)

// A Provider is the variables that decide where a coding agent sends mail to be read, and who pays.
// Each field is a list of names, in which * stands for any text.
type Provider struct {
	// When names the variables that switch to this provider. The default one has none.
	When string
	// BySettings says that only the coding agent's settings switch to it, so no environment shows it in use.
	BySettings bool

	Plain   string
	Secrets string
}

// AWSVariables choose an account and a region at AWS, for any program.
const AWSVariables = "AWS_PROFILE AWS_REGION AWS_DEFAULT_REGION AWS_CONFIG_FILE AWS_SHARED_CREDENTIALS_FILE"

// InUse reports whether env switches to the provider.
func (p Provider) InUse(env environ.List) bool {
	if p.When == "" {
		return !p.BySettings
	}
	return slices.ContainsFunc(strings.Fields(p.When), func(name string) bool {
		return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(env.Get(name)))
	})
}

// Has reports whether a variable is one of the provider's.
func (p Provider) Has(name string) bool { return matches(p.Plain, name) || p.IsSecret(name) }

// IsSecret reports whether a variable holds one of the provider's secrets.
func (p Provider) IsSecret(name string) bool { return matches(p.Secrets, name) }

func matches(patterns, name string) bool {
	return slices.ContainsFunc(strings.Fields(patterns), func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}
