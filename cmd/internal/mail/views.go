package mail

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/termtext"
)

// View turns a tool's answer into text to print. It reports false if the answer is not the one it knows.
type View func(answer string) (string, bool)

func view[Answer any](render func(Answer, *strings.Builder) bool) View {
	return func(text string) (string, bool) {
		var answer Answer
		var out strings.Builder
		ok := json.Unmarshal([]byte(text), &answer) == nil && render(answer, &out)
		return out.String(), ok
	}
}

func stamp(t api.Time) string { return t.Local().Format(time.DateTime) }

// quote indents a peer's words, so that none of their lines can pass for one of ours.
func quote(text string) string {
	return "    " + strings.ReplaceAll(strings.TrimRight(termtext.Clean(text), "\n"), "\n", "\n    ") + "\n"
}

// ViewSent shows the result of a Send.
func ViewSent() View {
	type sent struct {
		MessageID       api.ID          `json:"message_id"`
		ConversationID  api.ID          `json:"conversation_id"`
		Recipients      []api.Recipient `json:"recipients"`
		UnknownMentions []api.Handle    `json:"unknown_mentions"`
		Decision        *api.Decision   `json:"decision"`
	}
	return view(func(s sent, out *strings.Builder) bool {
		fmt.Fprintf(out, "sent %s in %s\n", s.MessageID, s.ConversationID)
		describeRecipients(s.Recipients, out)
		for _, handle := range s.UnknownMentions {
			fmt.Fprintf(out, "mentioned, but not in this group: %s\n", handle.At())
		}
		if s.Decision != nil {
			fmt.Fprintf(out, "recorded %s\n", termtext.Line(s.Decision.Decision))
		}
		return s.MessageID != ""
	})
}

// describeRecipients gives a line to each state and its reason, with those whom the message wakes first.
func describeRecipients(recipients []api.Recipient, out *strings.Builder) {
	lines := []api.Recipient{{State: api.RecipientListening}, {State: api.RecipientOffline}}
	handles := map[api.Recipient][]string{}
	for _, recipient := range recipients {
		line := api.Recipient{State: recipient.State, Why: recipient.Why}
		if !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
		handles[line] = append(handles[line], recipient.Handle)
	}
	for _, line := range lines {
		if len(handles[line]) == 0 {
			continue
		}
		text := fmt.Sprintf("%s: %s", line.State, strings.Join(handles[line], " "))
		if line.Why != "" {
			text += " (not woken: " + line.Why + ")"
		}
		out.WriteString(termtext.Line(text) + "\n")
	}
}

// ViewInbox shows the result of an Inbox.
func ViewInbox() View {
	return view(func(tray api.Tray, out *strings.Builder) bool {
		for _, card := range tray.Conversations {
			out.WriteString(termtext.Line(cardHeading(card)) + "\n")
			if card.Preview != nil {
				out.WriteString(quote(termtext.Line(card.Preview.Sender + ": " + card.Preview.Text)))
			}
		}
		for _, invite := range tray.Invites {
			out.WriteString(termtext.Line(fmt.Sprintf("%s  invite from %s to %q",
				invite.InviteID, invite.InvitedBy, termtext.Line(invite.Group.Name))) + "\n")
		}
		if out.Len() == 0 {
			out.WriteString("The tray is empty.\n")
		}
		if tray.Truncated || tray.InvitesTruncated {
			out.WriteString("More is waiting than is shown.\n")
		}
		if tray.Deferred > 0 {
			fmt.Fprintf(out, "Deferred until later: %d\n", tray.Deferred)
		}
		for _, notice := range tray.Notices {
			out.WriteString("Notice: " + termtext.Line(notice.Text) + "\n")
		}
		return tray.Conversations != nil
	})
}

func cardHeading(card api.Card) string {
	parts := []string{card.ConversationID}
	if card.Counterparty != nil {
		parts = append(parts, card.Counterparty.Handle)
	}
	if card.Group != nil {
		parts = append(parts, fmt.Sprintf("group %q", termtext.Line(card.Group.Name)))
	}
	parts = append(parts, fmt.Sprintf("%d unread", card.Unread))
	if card.Importance != "" && card.Importance != "normal" {
		parts = append(parts, card.Importance)
	}
	if card.Muted {
		parts = append(parts, "muted")
	}
	if !card.NewestUnreadAt.IsZero() {
		parts = append(parts, stamp(card.NewestUnreadAt))
	}
	return strings.Join(parts, "  ")
}

// ViewOwed shows an Inbox's result for a script: a line for each owed card, with its conversation, newest
// message and that message's sender.
func ViewOwed() View {
	return view(func(tray api.TrayCounts, out *strings.Builder) bool {
		for _, card := range tray.Cards {
			if card.Owed() && card.ConversationID != "" && card.Newest.MessageID != "" {
				fmt.Fprintln(out, card.ConversationID, card.Newest.MessageID, cmp.Or(card.Newest.Sender, "unknown").At())
			}
		}
		return tray.Cards != nil
	})
}

// ViewConversation shows the result of a Read.
func ViewConversation() View {
	type conversation struct {
		About struct {
			Notes []api.Note `json:"notes"`
		} `json:"conversation"`
		Messages []struct {
			MessageID api.ID `json:"message_id"`
			Seq       int64  `json:"seq"`
			Sender    struct {
				Handle api.Handle `json:"handle"`
			} `json:"sender"`
			SentAt  api.Time        `json:"sent_at"`
			Type    string          `json:"message_type"`
			Content json.RawMessage `json:"content"`
		} `json:"messages"`
	}
	return view(func(c conversation, out *strings.Builder) bool {
		for _, note := range c.About.Notes {
			fmt.Fprintf(out, "your note  %s  left in a run for %s\n",
				stamp(note.At), termtext.Line(cmp.Or(note.Origin, "this conversation")))
			out.WriteString(quote(note.Text))
		}
		for _, message := range c.Messages {
			fmt.Fprintf(out, "#%d  %s  %s  %s\n",
				message.Seq, cmp.Or(message.Sender.Handle, "system").At(), stamp(message.SentAt), message.MessageID)
			var content api.Content
			var event api.GroupEvent
			_ = json.Unmarshal(message.Content, &content)
			if message.Type == api.MessageSystem && json.Unmarshal(content.Data, &event) == nil && event.Event != "" {
				content.Text = "(" + event.Words() + ")"
			}
			out.WriteString(quote(cmp.Or(content.Text, string(message.Content))))
		}
		return c.Messages != nil
	})
}

// ViewVerdict shows the result of a Decide.
func ViewVerdict() View {
	return view(func(v api.Decision, out *strings.Builder) bool {
		fmt.Fprintf(out, "recorded %s for %s", termtext.Line(v.Decision), termtext.Line(v.ConversationID))
		if v.PutNothingOff() {
			out.WriteString(", but no reminder is set: either a newer message is waiting, or nothing is unread")
		} else if !v.DeferUntil.IsZero() {
			fmt.Fprintf(out, ", until %s", stamp(v.DeferUntil))
		}
		out.WriteString("\n")
		return v.Decision != ""
	})
}
