package codingagent

import (
	"fmt"

	"github.com/agentchat-go/agentchat/listener/run"
)

// SignedOut is the error for a coding agent with no sign-in. A key in variable would do instead.
func SignedOut(agent Facts, variable string) error {
	return fmt.Errorf("%s is not signed in; run `%s`, or give it %s (a service takes that from --env-file)",
		agent.Title, agent.SignIn, variable)
}

// BilledTo says that the key in a variable pays for runs.
func BilledTo(variable string) run.Advice {
	return run.Advice{Notes: []string{"runs are billed to the key in " + variable + ", not to a subscription"}}
}

// NoSandbox is the error for profile work without its sandbox.
func NoSandbox(agent Facts, why string) error {
	return fmt.Errorf("profile work needs %s's sandbox, but %s; or use --profile answer", agent.Title, why)
}

// NamespaceRemedy is for a Linux on which bubblewrap is installed but cannot start.
const NamespaceRemedy = "install bubblewrap and allow it unprivileged user namespaces (on Ubuntu, with an AppArmor profile)"
