package acp

import "github.com/agentchat-go/agentchat/presets/codingagent"

// OtherName is the preset for a coding agent that has no description.
const OtherName codingagent.Name = "acp"

// Other returns the agent of which only the command line is known. That is all in a Launch's Program and Args.
func Other() Agent {
	return New(Description{
		Facts:   codingagent.Facts{Name: OtherName, Title: "the ACP agent", TakesCommand: true},
		Secrets: func(*codingagent.Launch) []string { return nil },
		Prepare: func(*codingagent.Launch, *Setup) error { return nil },
	})
}
