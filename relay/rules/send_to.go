package rules

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// Send stores a message, and returns once it is on disk. A repeated client_msg_id returns the first message,
// with created false. A recipient that is no agent may be one of the caller's projects, or a tag in one.
func (s *Mail) Send(ctx context.Context, me Caller, request api.SendRequest,
) (sent api.SentMessage, created bool, err error) {
	sent, created, err = s.send(ctx, me, request)
	// Projects are looked at only now, so that a message to an agent costs nothing more.
	_, notHandle := parseHandle(request.To)
	namesAgent := notHandle == nil && !isNoAgent(err)
	if request.To == "" || request.ConversationID != "" || namesAgent {
		return sent, created, err
	}
	name := strings.TrimPrefix(strings.TrimSpace(request.To), "@")
	found, refusal := read(ctx, s.db, func(tx *store.Tx) (addressee, error) { return s.findAddressee(tx, me, name) })
	if refusal != nil {
		return sent, false, refusal
	}
	if found.project == "" {
		return sent, created, err
	}
	request.To, request.ConversationID = "", found.project
	if found.tag != "" && !mentionedNames(request.Content.Text)[found.tag] {
		request.Content.Text = "@" + found.tag + " " + request.Content.Text
	}
	return s.send(ctx, me, request)
}

// addressee is a project, or those of its members who have a tag.
type addressee struct{ project, tag string }

// findAddressee looks for a name among the caller's projects, and then among their other members' tags.
func (s *Mail) findAddressee(tx *store.Tx, me Caller, name string) (addressee, error) {
	id := projectID(tx, name)
	if _, outside := s.projects.enter(tx, me, id); outside == nil {
		return addressee{project: id}, nil
	}
	tag, notMentionable := parseHandle(name)
	if notMentionable != nil {
		return addressee{}, nil //nolint:nilerr // it is no tag, and the first refusal stands
	}
	tagged := tx.ProjectsWithTag(tag, me.Handle)
	projects := filter(projectsOf(tx, me), func(p store.Project) bool { return slices.Contains(tagged, p.ID) })
	switch len(projects) {
	case 0:
		return addressee{}, nil
	case 1:
		return addressee{projects[0].ID, tag}, nil
	}
	return addressee{}, Invalid("@%s is a tag in several of your projects; write to one, such as %s, and mention it there",
		tag, projects[0].Name)
}

func isNoAgent(err error) bool {
	refusal, refused := errors.AsType[*api.Error](err)
	return refused && refusal.Code == api.CodeAgentNotFound
}
