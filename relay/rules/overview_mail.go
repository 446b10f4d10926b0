package rules

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

const (
	conversationsPage = 30
	threadPage        = 40
)

func (v *viewer) conversations(offset int) *api.Part[api.ConversationView] {
	var rows []store.Conversation
	var total int
	if v.me.operator {
		rows, total = v.tx.LatestConversations(v.whose, conversationsPage+1, offset), v.tx.CountConversations(v.whose)
	} else {
		rows = each(v.tx.ListedMemberships(v.me.Handle, conversationsPage+1, offset), func(s store.Membership) store.Conversation {
			return s.Conversation
		})
	}
	part := pageAt(rows, offset, conversationsPage, func(c store.Conversation) api.ConversationView {
		membership, _ := v.membership(c.ID)
		view := v.conversation(membership)
		for _, last := range v.messages(membership, math.MaxInt64, 1) {
			last.Text, _ = Preview(last.Text, "")
			view.Last = &last
		}
		return view
	})
	part.Total = total
	return part
}

// membership is the viewer's place in a conversation. The operator has one in all of them.
func (v *viewer) membership(id string) (membership store.Membership, found bool) {
	if membership, found = v.tx.Membership(id, v.me.Handle); !found && v.me.operator {
		membership.Conversation, found = v.tx.Conversation(id)
	}
	return membership, found
}

func (v *viewer) conversation(membership store.Membership) api.ConversationView {
	c := membership.Conversation
	view := api.ConversationView{ID: c.ID, Title: c.Name, Members: c.MemberCount, Unread: membership.Unread}
	if c.Type == api.Direct {
		view.Between = each(v.tx.Members(c.ID), func(m store.Member) string { return m.Handle })
		view.Title = "@" + cmp.Or(membership.Peer, strings.Join(view.Between, " and @"))
	}
	return view
}

// messages lists what the viewer may see below a number, newest first.
func (v *viewer) messages(membership store.Membership, before int64, limit int) []api.MessageView {
	if v.me.operator {
		return each(v.tx.MessagesBefore(membership.Conversation.ID, before, limit), messageView)
	}
	return each(v.tx.LettersBefore(membership, before, limit), func(l store.Letter) api.MessageView {
		return messageView(l.Message)
	})
}

func messageView(m store.Message) api.MessageView {
	view := api.MessageView{
		ID: m.ID, Seq: m.Seq, Sender: m.Sender, At: at(m.CreatedAt), Text: cmp.Or(m.Text, m.Data),
		Notice: m.Type == api.MessageSystem, Importance: importanceName(m.Importance),
	}
	var event api.GroupEvent
	if view.Notice && m.Text == "" && json.Unmarshal([]byte(m.Data), &event) == nil {
		view.Text = event.Words()
		if verb, ofMember := strings.CutPrefix(event.Event, "member_"); ofMember {
			view.Text = "@" + event.AgentHandle + " " + strings.ReplaceAll(verb, "_", " ")
		}
	}
	return view
}

// thread is nil for a conversation that is not there to be seen, so that the rest of a view outlives it.
func (v *viewer) thread(id string) *api.Thread {
	membership, found := v.membership(id)
	if !found {
		return nil
	}
	messages := v.messages(membership, cmp.Or(v.BeforeSeq, math.MaxInt64), threadPage+1)
	thread := &api.Thread{
		ConversationView: v.conversation(membership), Messages: messages[:min(len(messages), threadPage)],
		Earlier:      len(messages) > threadPage,
		MentionsOnly: membership.Conversation.MentionsOnly,
	}
	slices.Reverse(thread.Messages)
	thread.WriteTo = append([]string{},
		filter(thread.Between, func(handle string) bool { return handle != v.me.Handle && handle != SystemHandle })...)
	if membership.Conversation.Type == api.Group && membership.Conversation.DeletedAt == 0 {
		thread.WriteTo, thread.Handles = []string{id}, v.members(id)
	}
	if p, _, isThread := v.ticketOf(id); isThread {
		thread.Handles = v.members(p.ID)
	}
	return thread
}

// ticketThread is empty if nothing has been written there yet, or the viewer has no membership in it.
func (v *viewer) ticketThread(ticket *api.TicketPage) *api.Thread {
	return cmp.Or(v.thread(ticket.Thread), &api.Thread{
		ConversationView: api.ConversationView{ID: ticket.Thread},
		Messages:         []api.MessageView{}, WriteTo: []string{ticket.Thread}, Handles: ticket.Members,
	})
}

func (v *viewer) members(group string) []string {
	return slices.Sorted(slices.Values(each(v.tx.Members(group), func(m store.Member) string { return m.Handle })))
}
