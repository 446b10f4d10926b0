package reach

import (
	"context"
	"slices"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/mailbox"
)

// Bounds is what a reach comes to at one moment. Members come and go, so it is worked out for each call.
type Bounds struct {
	everything   bool
	conversation string
	// peers are those whom the run may write to directly.
	peers []api.Handle
	// Projects are those that the run may use.
	Projects []api.Project
	// PeerTrusted says that the conversation is with a trusted peer, or a trigger that may become a schedule,
	// though the message that woke the run does not count as trusted.
	PeerTrusted bool
}

// Bounds returns the bounds of a run for a conversation.
func (r Reach) Bounds(ctx context.Context, box mailbox.Mailbox, conversation string, trusted []api.Handle) (Bounds, error) {
	if r == Everything {
		return Bounds{everything: true, Projects: box.Projects}, nil
	}
	// Any run may ask its owner. Only our relay knows who that is.
	b := Bounds{conversation: conversation, peers: slices.Clone(trusted)}
	if box.Ours {
		b.peers = []api.Handle{api.OwnerHandle}
	}
	if r == Conversation {
		if err := b.addShared(ctx, box, trusted); err != nil {
			return b, err
		}
	} else if err := b.addProject(ctx, box, r.Project()); err != nil {
		return b, err
	}
	for _, project := range b.Projects {
		b.peers = append(b.peers, handles(project.Members)...)
	}
	return b, nil
}

// addProject adds the project that the run is for, and the trigger that woke it, if one did.
func (b *Bounds) addProject(ctx context.Context, box mailbox.Mailbox, id string) error {
	if project, member := box.Project(id); member {
		b.Projects = []api.Project{project}
	}
	if _, isThread := api.TicketOf(b.conversation); isThread || b.conversation == id {
		return nil
	}
	about, err := box.About(ctx, b.conversation)
	if about.Trigger {
		b.peers = append(b.peers, about.Peer())
		b.PeerTrusted = true
	}
	return err
}

// addShared adds the conversation's peer, and the projects that everyone in the conversation is in.
func (b *Bounds) addShared(ctx context.Context, box mailbox.Mailbox, trusted []api.Handle) error {
	about, err := box.About(ctx, b.conversation)
	if err != nil {
		return err
	}
	audience := []api.Handle{about.Peer()}
	if about.Peer() != "" {
		b.peers = append(b.peers, about.Peer())
		b.PeerTrusted = about.Trigger || Trusts(box, trusted, about.Peer())
	} else if len(box.Projects) > 0 {
		group, err := box.Agent.Group(ctx, b.conversation)
		if err != nil {
			return err
		}
		audience = handles(group.Members)
	}
	for _, project := range box.Projects {
		members := handles(project.Members)
		if !slices.ContainsFunc(audience, func(h api.Handle) bool { return !slices.Contains(members, h) }) {
			b.Projects = append(b.Projects, project)
		}
	}
	return nil
}

func handles(members []api.GroupMember) (all []api.Handle) {
	for _, member := range members {
		handle, _ := api.ParseHandle(member.Handle)
		all = append(all, handle)
	}
	return all
}

// HasConversation reports whether the run may read a conversation and write in it.
func (b Bounds) HasConversation(id string) bool {
	ticket, _ := api.TicketOf(id)
	ofProject := func(p api.Project) bool { return p.ID == id || p.ID == string(ticket.ProjectID) }
	return b.everything || id == b.conversation || slices.ContainsFunc(b.Projects, ofProject)
}

// HasPeer reports whether the run may write to an agent. That does not let it read their conversation.
func (b Bounds) HasPeer(peer api.Handle) bool { return b.everything || slices.Contains(b.peers, peer) }

// HasProject reports whether the run may use the project with this name or id.
func (b Bounds) HasProject(nameOrID string) bool {
	return b.everything || slices.ContainsFunc(b.Projects, func(p api.Project) bool { return p.ID == nameOrID || p.Name == nameOrID })
}
