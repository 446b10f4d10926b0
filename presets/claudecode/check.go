package claudecode

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/agentchat-go/agentchat/listener/run"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// Check implements codingagent.Agent.
func (c Agent) Check(ctx context.Context, l *codingagent.Launch) (run.Advice, error) {
	if l.Profile == codingagent.Full && os.Geteuid() == 0 && l.Getenv("IS_SANDBOX") != "1" {
		return run.Advice{}, errors.New("as root, Claude Code refuses profile full; listen as an ordinary user")
	}
	args, err := c.confine(ctx, l)
	if err != nil {
		return run.Advice{}, err
	}
	out, err := l.Ask(ctx, append(args, "auth", "status")...)
	status, found := findSignIn(out)
	switch {
	case !found:
		return run.Advice{}, fmt.Errorf("cannot tell whether Claude Code is signed in (%w); try `claude auth status`",
			cmp.Or(err, errors.New("it gave no JSON")))
	case !*status.LoggedIn:
		return run.Advice{}, codingagent.SignedOut(c.Facts(), "ANTHROPIC_API_KEY")
	case l.Getenv("ANTHROPIC_AUTH_TOKEN") != "":
		return codingagent.BilledTo("ANTHROPIC_AUTH_TOKEN"), nil
	case status.APIKeySource == "ANTHROPIC_API_KEY":
		return codingagent.BilledTo(status.APIKeySource), nil
	}
	return run.Advice{}, nil
}

// signIn is what `claude auth status` prints.
type signIn struct {
	LoggedIn     *bool  `json:"loggedIn"`
	APIKeySource string `json:"apiKeySource"`
}

// findSignIn looks past whatever a wrapper prints before or after it.
func findSignIn(out string) (signIn, bool) {
	for i, char := range out {
		var status signIn
		if char == '{' && json.NewDecoder(strings.NewReader(out[i:])).Decode(&status) == nil && status.LoggedIn != nil {
			return status, true
		}
	}
	return signIn{}, false
}
