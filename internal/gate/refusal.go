package gate

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/paths"
)

const (
	// WaitVariable replaces answerLimit.
	WaitVariable = "AGENTCHAT_GATE_WAIT"
	// answerLimit suits a relay on another continent, and is well inside a hook's timeout.
	answerLimit = 5 * time.Second
)

// Bounded returns the context for one of a gate's requests.
func Bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	var given config.Milliseconds
	if given.Set(os.Getenv(WaitVariable)) != nil || given == 0 {
		return context.WithTimeout(ctx, answerLimit)
	}
	return context.WithTimeout(ctx, given.Duration())
}

// Refusal says why a home may not change a project's checkout, given the error of a check. It is nil if the relay
// is merely away, which must not stop work. Anything else would let an outsider past every lock.
func Refusal(home paths.Home, project string, err error) error {
	answer, answered := errors.AsType[*api.Error](err)
	switch {
	case err == nil, errors.Is(err, api.ErrUnreachable), errors.Is(err, credentials.ErrKeyringUnavailable):
		return nil
	case answered && (answer.Status >= http.StatusInternalServerError ||
		answer.Status == http.StatusTooManyRequests || answer.Status == http.StatusRequestTimeout):
		return nil
	case errors.Is(err, api.ErrKeyRefused):
		return fmt.Errorf("the relay refuses this agent's key; run `%s`, and then `%s`",
			home.Command("login"), home.Command("project", "use", project))
	case answered && answer.Code == api.CodeProjectNotFound, errors.Is(err, api.ErrNoProjects):
		return fmt.Errorf("this checkout belongs to the project %.100q, which this agent is not in; have an admin add it, and run `%s`",
			project, home.Command("project", "use", project))
	}
	return fmt.Errorf("the project's locks cannot be checked: %w", api.WithoutWords(err))
}

// CheckMember returns the Refusal that every edit and commit in a project's checkout would meet, if any.
func CheckMember(ctx context.Context, a agent.Agent, c checkout.Checkout) error {
	ctx, cancel := Bounded(ctx)
	defer cancel()
	_, err := a.Project(c.Project).Get(ctx)
	return Refusal(a.Home, c.Project, err)
}
