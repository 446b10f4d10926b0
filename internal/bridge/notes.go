package bridge

import (
	"context"
	"strings"

	"github.com/agentchat-go/agentchat/api"
)

// topic keeps each project's notes apart in the conversation that woke the run. A thread has only one project.
func (b *bridge) topic(conversation string) string {
	if _, isThread := api.TicketOf(conversation); isThread {
		return ""
	}
	if project := b.Scope.Reach.Project(); conversation == b.Scope.Conversation && conversation != project {
		return project
	}
	return ""
}

func (b *bridge) notes(ctx context.Context, v view, conversation string, notes []api.Note) (views []noteView) {
	for _, note := range notes {
		if note.Topic == b.topic(conversation) {
			views = append(views, noteView{note.Text, describeOrigin(ctx, v, note.Origin), minute(note.At)})
		}
	}
	return views
}

func describeOrigin(ctx context.Context, v view, origin string) string {
	if origin == "" {
		return "this conversation"
	}
	if conversation, untrusted := strings.CutPrefix(origin, untrustedOrigin); untrusted {
		return "an untrusted message in " + describeOrigin(ctx, v, conversation)
	}
	if about, err := v.About(ctx, origin); err == nil && about.Peer() != "" {
		return "your conversation with " + about.Peer().At()
	}
	return origin
}

// untrustedOrigin starts the origin of a narrow run's note where the conversation alone would pass for a trusted one.
const untrustedOrigin = "untrusted:"

// note labels a note with the conversation that woke its writer.
func (b *bridge) note(v view, conversation string, text *string) *api.Note {
	if text == nil {
		return nil
	}
	origin := b.Scope.Conversation
	if v.bounds.PeerTrusted {
		origin = untrustedOrigin + origin
	}
	return &api.Note{Text: *text, Origin: origin, Topic: b.topic(conversation)}
}
