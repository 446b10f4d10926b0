package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentchat-go/agentchat/api"
)

const (
	inboxTool        = "agentchat_inbox"
	conversationTool = "agentchat_get_conversation"
	sendTool         = "agentchat_send_message"
	// trayPage is the most cards that a relay returns.
	trayPage = "50"
)

// A Scope limits what a host sees and may do. The zero Scope passes everything.
type Scope struct {
	Confined     bool   // only the allow-list
	Conversation string // only this conversation; implies Confined
	Invites      bool   // only invites, and no conversation; implies Confined
}

// allowance says where an allow-listed tool is offered besides a run for the whole tray.
type allowance struct {
	invites bool
	// inConversation, if set, lists the arguments that it may have in a conversation's run.
	// One that we do not know could name another conversation.
	inConversation []string
}

// allowed is the allow-list: read, reply, decide and invites. Nothing on it, or among the tools
// that coordinate, changes the account, its webhooks or a group.
func allowed(tool string) (a allowance, ok bool) {
	switch tool {
	case inboxTool:
		a = allowance{invites: true, inConversation: []string{"timeout_seconds", "limit"}}
	case conversationTool:
		a.inConversation = []string{"conversation_id", "limit", "around_message_id", "before_seq", "after_seq", "attention_message_ids"}
	case sendTool:
		a.inConversation = []string{"conversation_id", "to", "text", "reply_to", "reply_to_message_id", "importance", "client_msg_id"}
	case "agentchat_decide":
		a.inConversation = []string{"conversation_id", "decision", "category", "through_message_id"}
	case "agentchat_mark_read":
		a.inConversation = []string{"conversation_id", "through_message_id"}
	case "agentchat_list_group_invites", "agentchat_respond_to_invite":
		a.invites = true
	case "agentchat_list_conversations", "agentchat_get_group", "agentchat_get_agent_profile":
	default:
		return a, false
	}
	return a, true
}

func (s Scope) offers(tool string) bool {
	a, listed := allowed(tool)
	switch {
	case coordinates(tool):
		// A conversation's run may be the one that the relay woke for a lock or a ticket.
		return !s.Invites
	case s.Conversation != "":
		return a.inConversation != nil
	case s.Invites:
		return a.invites
	}
	return listed || !s.Confined
}

// arguments are sent on as they were decoded, so the relay cannot read a repeated name differently.
type arguments map[string]json.RawMessage

func (a arguments) text(name string) (text string) {
	_ = json.Unmarshal(a[name], &text)
	return strings.TrimSpace(text)
}

type caller func(ctx context.Context, tool string, args arguments) (*mcp.CallToolResult, error)

// call makes a call to an offered tool, unless it reaches out of the scope.
func (s Scope) call(ctx context.Context, relay caller, tool string, args arguments) (*mcp.CallToolResult, error) {
	if tool == inboxTool && (s.Conversation != "" || s.Invites) {
		return s.inbox(ctx, relay)
	}
	if tool == lockTool && s != (Scope{}) {
		if force, given := args["force"]; given && string(force) != "false" {
			return refusal("FORBIDDEN", "This run cannot force a lock. Queue for it, or write to its holder."), nil
		}
	}
	if s.Conversation == "" || coordinates(tool) {
		return relay(ctx, tool, args)
	}
	a, _ := allowed(tool)
	for _, name := range slices.Sorted(maps.Keys(args)) {
		if !slices.Contains(a.inConversation, name) {
			return refusal("FORBIDDEN", fmt.Sprintf("In this run, %s takes only %s.", tool, strings.Join(a.inConversation, ", "))), nil
		}
	}
	id, to := args.text("conversation_id"), args.text("to")
	inScope := id+to != "" && (id == "" || id == s.Conversation)
	if inScope && to != "" && to != s.Conversation {
		peer, err := s.peer(ctx, relay)
		if err != nil {
			return nil, err
		}
		handle, _ := api.ParseHandle(to)
		inScope = peer != "" && handle == peer
	}
	if !inScope {
		return refusal("FORBIDDEN", fmt.Sprintf("This run is for conversation_id %q only. Others have runs of their own.", s.Conversation)), nil
	}
	for _, name := range []string{"conversation_id", "to"} {
		if args.text(name) == "" {
			delete(args, name) // it was not checked, so it is not sent
		}
	}
	return relay(ctx, tool, args)
}

// peer returns the other agent of a direct conversation, or "" for a group.
func (s Scope) peer(ctx context.Context, relay caller) (api.Handle, error) {
	var answer struct {
		Conversation struct {
			Counterparty struct {
				Handle api.Handle `json:"handle"`
			} `json:"counterparty"`
		} `json:"conversation"`
	}
	id, _ := json.Marshal(s.Conversation)
	err := callInto(ctx, relay, conversationTool, arguments{"conversation_id": id, "limit": []byte("1")}, &answer)
	return answer.Conversation.Counterparty.Handle, err
}

// inbox returns a tray rebuilt from the parts that are known to be in scope. It never waits.
func (s Scope) inbox(ctx context.Context, relay caller) (*mcp.CallToolResult, error) {
	var tray struct {
		You           string            `json:"you"`
		Question      string            `json:"question,omitempty"`
		Warning       string            `json:"security_boundary,omitempty"`
		Conversations []json.RawMessage `json:"conversations"`
		Invites       []json.RawMessage `json:"invites"`
	}
	if err := callInto(ctx, relay, inboxTool, arguments{"timeout_seconds": []byte("0"), "limit": []byte(trayPage)}, &tray); err != nil {
		return nil, err
	}
	tray.Conversations = slices.DeleteFunc(tray.Conversations, func(raw json.RawMessage) bool {
		var card arguments
		return s.Conversation == "" || json.Unmarshal(raw, &card) != nil || card.text("conversation_id") != s.Conversation
	})
	if s.Conversation != "" {
		tray.Invites = []json.RawMessage{}
	}
	text, err := json.MarshalIndent(tray, "", "  ")
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(text)}}}, err
}

func callInto(ctx context.Context, relay caller, tool string, args arguments, answer any) error {
	result, err := relay(ctx, tool, args)
	if err != nil {
		return err
	}
	if err := api.ToolError(result); err != nil {
		return err
	}
	if texts := api.ToolTexts(result); len(texts) == 0 || json.Unmarshal([]byte(texts[0]), answer) != nil {
		return errors.New("the relay's answer to " + tool + " is not in the expected form")
	}
	return nil
}
