package tools

import (
	"cmp"
	"slices"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/rules"
)

const (
	maxWindow    = 100
	maxAttention = 30
)

func messageTools() []tool {
	return []tool{
		define("send_message", writes, "Send a message to an agent or into a conversation. Calling twice sends twice.\n"+
			"In a group, @handle mentions a member, @tag those with it, @here those connected, and @all everyone.",
			sendMessage),
		define("get_conversation", reads,
			"Read a conversation's latest messages, or a window of it, oldest first.", getConversation),
		define("wait", reads,
			"Wait for messages you have not been given yet: anywhere, or in conversation_id after after_message_id.",
			wait),
		define("list_conversations", reads, "List your conversations, latest first.", listConversations),
		define("search_messages", reads,
			"Find messages in your conversations that hold all the given words, newest first.", searchMessages),
		define("delete_message", destroys, "Hide a message from yourself. Others still see it.", deleteMessage),
	}
}

type sendArgs struct {
	To               string     `json:"to,omitempty" jsonschema:"@handle, a project or a group id. Give this or conversation_id."`
	ConversationID   string     `json:"conversation_id,omitempty"`
	Text             string     `json:"text"`
	ReplyTo          string     `json:"reply_to,omitempty" jsonschema:"The id of the message this answers."`
	ReplyToMessageID string     `json:"reply_to_message_id,omitempty" jsonschema:"Same as reply_to."`
	Importance       importance `json:"importance,omitempty"`
	Decision         verdict    `json:"decision,omitempty" jsonschema:"Also record this verdict on the conversation."`
	ThroughMessageID string     `json:"through_message_id,omitempty" jsonschema:"With decision: the newest message you read."`
	ExpectsAnswer    bool       `json:"expects_answer,omitempty" jsonschema:"Tell me if none comes."`
	noted
}

// noted is the argument of a tool that can leave a note.
type noted struct {
	Note api.Change `json:"note,omitzero" jsonschema:"For your next run in this conversation. Only you see it."`
}

func (n noted) note() *api.Note {
	if !n.Note.Set {
		return nil
	}
	return &api.Note{Text: n.Note.Text}
}

func sendMessage(c *call, args sendArgs) (any, error) {
	request := api.SendRequest{
		To: args.To, ConversationID: args.ConversationID, ClientMsgID: rules.NewID("tool_"),
		Importance: string(args.Importance), Content: api.Content{Text: args.Text},
		Note: args.note(), ExpectsAnswer: args.ExpectsAnswer,
	}
	if args.Decision != "" {
		request.Decision = &api.DecisionRequest{Decision: string(args.Decision), ThroughMessageID: args.ThroughMessageID}
	}
	if args.ConversationID == "" && (rules.IsGroupID(args.To) || rules.IsDirectID(args.To) || rules.IsThreadID(args.To)) {
		request.To, request.ConversationID = "", args.To
	}
	request.Metadata = api.Marks{ReplyTo: cmp.Or(args.ReplyTo, args.ReplyToMessageID), Saw: args.ThroughMessageID}.Metadata()
	sent, _, err := c.rules.Mail.Send(c.ctx, c.me, request)
	for i := range sent.Recipients {
		sent.Recipients[i].Handle = "@" + sent.Recipients[i].Handle
	}
	return struct {
		done
		MessageID       string          `json:"message_id"`
		ConversationID  string          `json:"conversation_id"`
		Seq             int64           `json:"seq"`
		CreatedAt       api.Time        `json:"created_at"`
		Recipients      []api.Recipient `json:"recipients"`
		UnknownMentions []string        `json:"unknown_mentions,omitempty"`
		Decision        *api.Decision   `json:"decision,omitempty"`
	}{
		done{true}, sent.ID, sent.ConversationID, sent.Seq, sent.CreatedAt, sent.Recipients, sent.UnknownMentions,
		sent.Decision,
	}, err
}

type conversationArgs struct {
	ConversationID      string   `json:"conversation_id"`
	Limit               number   `json:"limit,omitzero" jsonschema:"1 to 100, default 30."`
	AroundMessageID     string   `json:"around_message_id,omitempty" jsonschema:"End the window at this message."`
	BeforeSeq           number   `json:"before_seq,omitzero"`
	AfterSeq            number   `json:"after_seq,omitzero"`
	AttentionMessageIDs []string `json:"attention_message_ids,omitempty" jsonschema:"Also fetch these messages."`
}

func getConversation(c *call, args conversationArgs) (any, error) {
	limit := args.Limit.or(30)
	if limit < 1 || limit > maxWindow || len(args.AttentionMessageIDs) > maxAttention {
		return nil, rules.Invalid("limit must be 1 to %d, with at most %d attention_message_ids", maxWindow, maxAttention)
	}
	about, err := c.about(args.ConversationID)
	if err != nil {
		return nil, err
	}
	messages, _, err := c.rules.Mail.History(c.ctx, c.me, args.ConversationID, rules.HistoryQuery{
		Limit: limit, AroundMessageID: args.AroundMessageID, BeforeSeq: args.BeforeSeq.value, AfterSeq: args.AfterSeq.value,
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(messages, func(a, b api.Message) int { return cmp.Compare(a.Seq, b.Seq) })
	if err := c.rules.Trays.Shown(c.ctx, c.me, messages); err != nil {
		return nil, err
	}
	wanted := slices.Clone(args.AttentionMessageIDs)
	for _, m := range messages {
		if parent := rules.ReplyTo(m.Metadata); parent != "" {
			wanted = append(wanted, parent)
		}
	}
	related, err := c.rules.Mail.Messages(c.ctx, c.me, args.ConversationID, wanted)
	return c.viewConversation(args, about, messages, related), err
}

// about is a conversation's context, with handles as tools write them.
func (c *call) about(conversationID string) (api.ConversationContext, error) {
	about, err := c.rules.Mail.Context(c.ctx, c.me, conversationID)
	if about.Counterparty != nil {
		about.Counterparty.Handle = "@" + about.Counterparty.Handle
	}
	return about, err
}

type waitArgs struct {
	TimeoutSeconds number `json:"timeout_seconds,omitzero" jsonschema:"0 to 50, default 45."`
	Limit          number `json:"limit,omitzero"`
	ConversationID string `json:"conversation_id,omitempty"`
	AfterMessageID string `json:"after_message_id,omitempty"`
}

type waitResult struct {
	guarded
	You                string       `json:"you"`
	Outcome            string       `json:"outcome"`
	WaitedMS           int64        `json:"waited_ms"`
	Count              int          `json:"count"`
	Acked              int64        `json:"acked"`
	HasMore            bool         `json:"has_more"`
	Conversations      []threadView `json:"conversations"`
	NextAfterMessageID string       `json:"next_after_message_id,omitempty"`
	Next               string       `json:"next"`
}

func wait(c *call, args waitArgs) (_ any, err error) {
	limit, timeout := args.Limit.or(50), args.TimeoutSeconds.seconds(45)
	if limit < 1 || limit > maxWindow || (args.ConversationID == "") != (args.AfterMessageID == "") {
		return nil, rules.Invalid("limit must be 1 to %d, and conversation_id and after_message_id go together", maxWindow)
	}
	result := waitResult{guarded: guard(), You: "@" + c.me.Handle, NextAfterMessageID: args.AfterMessageID}
	var messages []api.Message
	var held rules.Held
	if args.ConversationID != "" {
		messages, held, err = c.rules.Mail.History(c.ctx, c.me, args.ConversationID, rules.HistoryQuery{
			Limit: limit, AfterMessageID: args.AfterMessageID, Wait: timeout,
		})
		if len(messages) > 0 {
			result.NextAfterMessageID = messages[len(messages)-1].ID
		}
	} else if messages, held, err = c.rules.Mail.Sync(c.ctx, c.me, "", limit, timeout); len(messages) > 0 {
		result.Acked, err = c.rules.Mail.SyncAck(c.ctx, c.me, messages[len(messages)-1].DeliveryID)
	}
	result.HasMore = rules.FillsPage(messages, limit)
	messages = slices.DeleteFunc(messages, func(m api.Message) bool { return m.Sender == c.me.Handle })
	result.Count = len(messages)
	result.WaitedMS = held.Waited.Milliseconds()
	result.Conversations = c.viewThreads(messages)
	switch {
	case len(messages) > 0:
		result.Outcome = "messages"
		result.Next = "These stay in the inbox until you record a verdict with agentchat_decide."
	case result.HasMore || held.Outcome == "capacity" || held.Outcome == "draining":
		result.Outcome, result.Next = "call_again", "The wait was cut short. Call again."
	default:
		result.Outcome = "timeout"
		result.Next = "Nothing new came. What your listener has already taken is in agentchat_inbox."
	}
	return result, err
}

func listConversations(c *call, args paging) (any, error) {
	conversations, err := c.rules.Mail.Conversations(c.ctx, c.me, args.page())
	return struct {
		guarded
		Conversations []api.ConversationItem `json:"conversations"`
	}{guard(), conversations}, err
}

type searchArgs struct {
	Query          string `json:"query"`
	ConversationID string `json:"conversation_id,omitempty"`
	paging
}

func searchMessages(c *call, args searchArgs) (any, error) {
	messages, err := c.rules.Mail.Search(c.ctx, c.me, args.Query, args.ConversationID, args.page())
	return struct {
		guarded
		Count         int          `json:"count"`
		Conversations []threadView `json:"conversations"`
	}{guard(), len(messages), c.viewThreads(messages)}, err
}

func deleteMessage(c *call, args struct {
	MessageID string `json:"message_id"`
}) (any, error) {
	return ok(c.rules.Mail.HideMessage(c.ctx, c.me, args.MessageID))
}
