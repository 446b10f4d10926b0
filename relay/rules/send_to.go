package rules

import (
	"context"
	"errors"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// Send stores a message, and returns once it is on disk. A repeated client_msg_id returns the first message,
// with created false. A recipient that is no agent may be one of the caller's projects.
func (s *Service) Send(ctx context.Context, me Caller, request api.SendRequest) (sent api.SentMessage, created bool, err error) {
	sent, created, err = s.send(ctx, me, request)
	// Projects are looked at only now, so that a message to an agent costs nothing more.
	if _, notHandle := parseHandle(request.To); request.To == "" || request.ConversationID != "" || notHandle == nil && !isNoAgent(err) {
		return sent, created, err
	}
	project, unreadable := read(ctx, s, func(tx *store.Tx) (string, error) {
		id := projectID(tx, strings.TrimPrefix(strings.TrimSpace(request.To), "@"))
		if _, outside := s.enter(tx, me, id); outside == nil {
			return id, nil
		}
		return "", nil
	})
	if unreadable != nil {
		return sent, false, unreadable
	}
	if project == "" {
		return sent, created, err
	}
	request.To, request.ConversationID = "", project
	return s.send(ctx, me, request)
}

func isNoAgent(err error) bool {
	refusal, refused := errors.AsType[*api.Error](err)
	return refused && refusal.Code == api.CodeAgentNotFound
}
