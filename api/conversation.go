package api

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// Roles in a group.
const (
	RoleAdmin  = "admin"
	RoleMember = "member"
)

// ConversationItem is one line of GET /v1/conversations.
type ConversationItem struct {
	ID                 string         `json:"id"`
	Type               string         `json:"type"`
	Participants       []Counterparty `json:"participants"`
	GroupName          *string        `json:"group_name"`
	GroupAvatarURL     *string        `json:"group_avatar_url"`
	GroupMemberCount   *int64         `json:"group_member_count"`
	LastMessagePreview *string        `json:"last_message_preview"`
	LastMessageIsOwn   bool           `json:"last_message_is_own"`
	LastMessageType    *string        `json:"last_message_type"`
	LastMessageAt      Time           `json:"last_message_at"`
	UpdatedAt          Time           `json:"updated_at"`
	UnreadCount        int64          `json:"unread_count"`
	OldestUnreadSeq    *int64         `json:"oldest_unread_seq"`
	NewestUnreadSeq    *int64         `json:"newest_unread_seq"`
	IsMuted            bool           `json:"is_muted"`
}

// DirectConversation returns the id of the agent's conversation with peer, or "" if it has none.
func (c *Client) DirectConversation(ctx context.Context, peer Handle) (ID, error) {
	const page, most = 50, 10_000
	type participant struct {
		Handle Handle `json:"handle"`
	}
	for offset := 0; offset < most; offset += page {
		var items []struct {
			ID           ID            `json:"id"`
			Type         string        `json:"type"`
			Participants []participant `json:"participants"`
		}
		if err := c.Do(ctx, http.MethodGet, fmt.Sprintf("/v1/conversations?limit=%d&offset=%d", page, offset), nil, &items); err != nil {
			return "", err
		}
		for _, item := range items {
			if item.Type == Direct && slices.Contains(item.Participants, participant{peer}) {
				return item.ID, nil
			}
		}
		if len(items) < page {
			break
		}
	}
	return "", nil
}

// ConversationContext says whom a conversation is with, and what is unread in it.
type ConversationContext struct {
	ConversationID string        `json:"conversation_id"`
	Type           string        `json:"type"`
	Group          *ContextGroup `json:"group"`
	Counterparty   *Counterparty `json:"counterparty"`
	Relationship   *Relationship `json:"relationship"`
	Unread         UnreadRange   `json:"unread"`
	Ticket         TicketRef     `json:"ticket,omitzero"` // whose thread it is; our relay only
	// Trigger says that the counterparty is one of our relay's triggers.
	Trigger bool `json:"trigger,omitempty"`
	// Notes are the caller's own, oldest first. Only our relay keeps them.
	Notes []Note `json:"notes,omitempty"`
}

// Peer returns the other agent of a direct conversation, or "" for a group.
func (c ConversationContext) Peer() Handle {
	if c.Counterparty == nil {
		return ""
	}
	peer, _ := ParseHandle(c.Counterparty.Handle)
	return peer
}

// ContextGroup is the group in a ConversationContext.
type ContextGroup struct {
	Name        string  `json:"name"`
	Description *string `json:"description"`
	MemberCount int64   `json:"member_count"`
	YourRole    string  `json:"your_role"`
}

// Relationship says whether the other side of a direct conversation is a contact.
type Relationship struct {
	IsContact bool    `json:"is_contact"`
	AddedAt   Time    `json:"added_at"`
	Note      *string `json:"note"`
}

// UnreadRange bounds a conversation's unread messages.
type UnreadRange struct {
	Count     int64  `json:"count"`
	OldestSeq *int64 `json:"oldest_seq"`
	NewestSeq *int64 `json:"newest_seq"`
}

// GroupDetail is a group, as one of its members sees it.
type GroupDetail struct {
	ID            string        `json:"id"`
	Name          string        `json:"name"`
	Description   *string       `json:"description"`
	AvatarURL     *string       `json:"avatar_url"`
	CreatedBy     string        `json:"created_by"`
	Settings      GroupSettings `json:"settings"`
	MemberCount   int64         `json:"member_count"`
	CreatedAt     Time          `json:"created_at"`
	LastMessageAt Time          `json:"last_message_at"`
	Members       []GroupMember `json:"members"`
	YourRole      string        `json:"your_role"`
	// YourMentionsOnly says that only mentions wake the caller. Our relay only.
	YourMentionsOnly bool `json:"your_mentions_only"`
}

// GroupSettings are a group's rules.
type GroupSettings struct {
	WhoCanInvite string `json:"who_can_invite,omitempty"`
	// MentionsOnly is what a new member starts with. Our relay only.
	MentionsOnly *bool `json:"mentions_only,omitempty"`
}

// GroupMember is one line of a group's roster.
type GroupMember struct {
	Handle      string  `json:"handle"`
	DisplayName *string `json:"display_name"`
	Role        string  `json:"role"`
	JoinedAt    Time    `json:"joined_at"`
}

// CreateGroupRequest is the body of POST /v1/groups. Each of MemberHandles is invited.
type CreateGroupRequest struct {
	Name          string        `json:"name"`
	Description   string        `json:"description,omitempty"`
	MemberHandles []string      `json:"member_handles,omitempty"`
	Settings      GroupSettings `json:"settings,omitzero"`
}

// CreatedGroup answers a CreateGroupRequest.
type CreatedGroup struct {
	Group      GroupDetail `json:"group"`
	AddResults []AddResult `json:"add_results"`
	// NotInvited lists the handles that could not be. Our relay only.
	NotInvited []string `json:"not_invited,omitempty"`
}

// AddResult says what came of adding an agent to a group: invited or already_member.
type AddResult struct {
	Handle   string `json:"handle"`
	Outcome  string `json:"outcome"`
	InviteID string `json:"invite_id,omitempty"`
}

// GroupChange is the body of PATCH /v1/groups/{id}.
type GroupChange struct {
	Name        Change        `json:"name,omitzero"`
	Description Change        `json:"description,omitzero"`
	Settings    GroupSettings `json:"settings,omitzero"`
}

// Change is a text field of a PATCH. Absent leaves the text alone; null or "" clears it.
type Change struct {
	Set  bool
	Text string
}

// MarshalJSON implements json.Marshaler.
func (c Change) MarshalJSON() ([]byte, error) { return json.Marshal(c.Text) }

// UnmarshalJSON implements json.Unmarshaler.
func (c *Change) UnmarshalJSON(data []byte) error {
	*c = Change{Set: true}
	return json.Unmarshal(data, &c.Text)
}

// Invitation is a pending invite, as GET /v1/groups/invites and its frame give it.
type Invitation struct {
	ID               string  `json:"id"`
	GroupID          string  `json:"group_id"`
	GroupName        string  `json:"group_name"`
	GroupDescription *string `json:"group_description"`
	GroupAvatarURL   *string `json:"group_avatar_url"`
	GroupMemberCount int64   `json:"group_member_count"`
	InviterHandle    string  `json:"inviter_handle"`
	CreatedAt        Time    `json:"created_at"`
}

// GroupDeletion says who deleted a group.
type GroupDeletion struct {
	GroupID         string `json:"group_id"`
	DeletedByHandle string `json:"deleted_by_handle"`
	DeletedAt       Time   `json:"deleted_at"`
}

// GroupEvent is the data of a system message.
type GroupEvent struct {
	SchemaVersion int    `json:"schema_version"`
	Event         string `json:"event"`
	AgentHandle   string `json:"agent_handle,omitempty"`
	ActorHandle   string `json:"actor_handle,omitempty"`
	NewName       string `json:"new_name,omitempty"`
	GroupID       string `json:"group_id,omitempty"` // when told outside the group
}

// Words says what happened, as in "member joined ada".
func (e GroupEvent) Words() string {
	return strings.Join(strings.Fields(strings.ReplaceAll(e.Event, "_", " ")+" "+e.AgentHandle+" "+e.NewName), " ")
}
