package codex

import "github.com/agentchat-go/agentchat/presets/codingagent"

// Providers implements codingagent.Agent.
func (Agent) Providers() []codingagent.Provider {
	return []codingagent.Provider{{
		Plain: "OPENAI_BASE_URL OPENAI_ORGANIZATION OPENAI_PROJECT " +
			"CODEX_OSS_BASE_URL CODEX_OSS_PORT CODEX_CA_CERTIFICATE",
		Secrets: "CODEX_API_KEY CODEX_ACCESS_TOKEN AWS_BEARER_TOKEN_BEDROCK",
	}, {
		BySettings: true,
		Plain:      codingagent.AWSVariables,
	}}
}
