package relay

import (
	"context"
	"net/url"
	"os"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/internal/environ"
	"github.com/agentchat-go/agentchat/internal/logging"
	"github.com/agentchat-go/agentchat/internal/notify"
	"github.com/agentchat-go/agentchat/relay/dashboard"
	"github.com/agentchat-go/agentchat/relay/rules"
	"github.com/agentchat-go/agentchat/relay/store"
)

const (
	// unreadPatience lets `ask`, or a view that is open, read an answer first.
	unreadPatience = 5 * time.Second
	// unservedPatience outlasts the restart of a listener, and listeners' return after the relay's.
	unservedPatience = 2 * time.Minute
)

// notifyOwner pushes new needs until ctx ends.
// It reads the folder's setting each time, since a local listener may change it.
func (s *Server) notifyOwner(ctx context.Context) {
	ctx = store.As(ctx, "(notify)")
	var failed logging.Once
	for backoff.Sleep(ctx, notify.Every) {
		if err := s.notifyOnce(ctx); err != nil && ctx.Err() == nil && failed.IsNew(err.Error()) {
			s.log.Warn("cannot notify the owner; trying again", "error", err)
		}
	}
}

func (s *Server) notifyOnce(ctx context.Context) error {
	setting, err := notify.Load(s.folder.dir)
	if err != nil || setting.Address == "" {
		return err
	}
	target, err := notify.Parse(setting.Address)
	if err != nil {
		return err
	}
	env := environ.List(os.Environ()).Without(DatabaseVariable)
	return notify.Notifier{
		Store: &s.rules.Views, Causes: s.causes, Now: time.Now,
		Send: func(ctx context.Context, notice notify.Notice) error { return target.Send(ctx, env, notice) },
	}.Round(ctx)
}

func (s *Server) causes(ctx context.Context) (causes []notify.Cause, err error) {
	needs, err := s.rules.Views.Needs(ctx, rules.Operator())
	for _, need := range needs.Items {
		cause := notify.Cause{
			ID: need.ID, Notice: notify.Notice{Text: need.Text + "; " + need.Remedy, Link: s.url + dashboard.Path},
		}
		switch need.Cause {
		case api.NeedApproval:
			cause.Link += "#/approvals"
		case api.NeedTicket:
			cause.Link += "#/tickets?project=" + url.QueryEscape(need.Project)
		case api.NeedUnread:
			cause.Link += "#/conversations?conversation=" + url.QueryEscape(need.Subject)
			cause.Patience = unreadPatience
		case api.NeedUnserved:
			cause.Patience = unservedPatience
		}
		causes = append(causes, cause)
	}
	return causes, err
}
