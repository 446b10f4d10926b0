package presets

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

// Providers returns those of a preset.
func Providers(preset string) []Provider {
	const aws = "AWS_PROFILE AWS_REGION AWS_DEFAULT_REGION AWS_CONFIG_FILE AWS_SHARED_CREDENTIALS_FILE"
	switch preset {
	case "claude-code":
		return []Provider{{
			Plain: `ANTHROPIC_BASE_URL ANTHROPIC_*MODEL ANTHROPIC_PROFILE ANTHROPIC_CONFIG_DIR ANTHROPIC_UNIX_SOCKET
				ANTHROPIC_ORGANIZATION_ID ANTHROPIC_WORKSPACE_ID ANTHROPIC_FEDERATION_RULE_ID ANTHROPIC_SERVICE_ACCOUNT_ID
				ANTHROPIC_IDENTITY_TOKEN_FILE CLAUDE_CODE_CLIENT_CERT CLAUDE_CODE_CLIENT_KEY CLAUDE_CODE_SKIP_*_AUTH
				CLAUDE_CODE_USE_BEDROCK CLAUDE_CODE_USE_MANTLE CLAUDE_CODE_USE_VERTEX CLAUDE_CODE_USE_FOUNDRY
				CLAUDE_CODE_USE_GATEWAY CLAUDE_CODE_USE_ANTHROPIC_*`,
			Secrets: `ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_CUSTOM_HEADERS ANTHROPIC_IDENTITY_TOKEN
				CLAUDE_CODE_OAUTH_TOKEN CLAUDE_CODE_CLIENT_KEY_PASSPHRASE`,
		}, {
			When: "CLAUDE_CODE_USE_BEDROCK CLAUDE_CODE_USE_MANTLE CLAUDE_CODE_USE_ANTHROPIC_AWS",
			Plain: aws + ` AWS_ROLE_ARN AWS_WEB_IDENTITY_TOKEN_FILE ANTHROPIC_SMALL_FAST_MODEL_AWS_REGION
				ANTHROPIC_BEDROCK_*BASE_URL ANTHROPIC_BEDROCK_REGION_PREFIX ANTHROPIC_BEDROCK_SERVICE_TIER
				ANTHROPIC_AWS_BASE_URL ANTHROPIC_AWS_WORKSPACE_ID`,
			Secrets: "AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN " +
				"AWS_BEARER_TOKEN_BEDROCK ANTHROPIC_AWS_API_KEY",
		}, {
			When: "CLAUDE_CODE_USE_VERTEX CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD",
			Plain: `ANTHROPIC_VERTEX_BASE_URL ANTHROPIC_VERTEX_PROJECT_ID CLOUD_ML_REGION VERTEX_REGION_*
				ANTHROPIC_GOOGLE_CLOUD_PROJECT ANTHROPIC_GOOGLE_CLOUD_WORKSPACE_ID
				GOOGLE_APPLICATION_CREDENTIALS GOOGLE_CLOUD_PROJECT GCLOUD_PROJECT CLOUDSDK_CONFIG`,
		}, {
			When:    "CLAUDE_CODE_USE_FOUNDRY",
			Plain:   "ANTHROPIC_FOUNDRY_BASE_URL ANTHROPIC_FOUNDRY_RESOURCE AZURE_CLIENT_ID AZURE_TENANT_ID",
			Secrets: "ANTHROPIC_FOUNDRY_API_KEY ANTHROPIC_FOUNDRY_AUTH_TOKEN AZURE_CLIENT_SECRET",
		}}
	case "codex":
		return []Provider{{
			Plain: "OPENAI_BASE_URL OPENAI_ORGANIZATION OPENAI_PROJECT " +
				"CODEX_OSS_BASE_URL CODEX_OSS_PORT CODEX_CA_CERTIFICATE",
			Secrets: "CODEX_API_KEY CODEX_ACCESS_TOKEN AWS_BEARER_TOKEN_BEDROCK",
		}, {
			BySettings: true,
			Plain:      aws,
		}}
	}
	return nil
}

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
