package gate

import (
	"context"
	"fmt"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/project"
)

// Pending is the error of a change that waits for its approval.
type Pending struct {
	Approval int64
	Paths    []string // that need it
}

func (p Pending) Error() string {
	return fmt.Sprintf("%s needs approval, and request %d is pending", project.Quoted(p.Paths), p.Approval)
}

// ask requests approval of a change to protected paths. Its error is Pending if that worked.
func (w Workplace) ask(
	ctx context.Context, git project.Git, change project.Change, globs []string, summary string,
) error {
	request, err := git.Request(ctx, Origin(git.Checkout, w.Session), change, globs)
	if err != nil {
		return err
	}
	request.Summary = fmt.Sprintf("%.500s", strings.TrimSpace(summary))
	approval, err := w.Agent.Project(git.Project).RequestApproval(ctx, request)
	if err != nil {
		return err
	}
	return Pending{approval.Number, Protected(api.ProtectedFrom(w.Session, globs), change.Paths())}
}
