package agent

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentchat-go/agentchat/api"
)

const inboxTool = "agentchat_inbox"

// HideCancelled takes the conversations whose run was cancelled out of a tray that a later run is shown.
// That run is for other mail, and would otherwise do what the owner has stopped. Other tools' results stay as they are.
func (a Agent) HideCancelled(tool string, result *mcp.CallToolResult) {
	if tool != inboxTool || len(a.cancelled) == 0 || result.IsError || len(result.Content) == 0 {
		return
	}
	if answer, isText := result.Content[0].(*mcp.TextContent); isText {
		answer.Text, result.StructuredContent = withoutCards(answer.Text, a.cancelled), nil
	}
}

// withoutCards keeps every other field, since relays differ in what they add.
func withoutCards(answer string, conversations []api.ID) string {
	var tray map[string]json.RawMessage
	var cards []json.RawMessage
	if json.Unmarshal([]byte(answer), &tray) != nil || json.Unmarshal(tray["conversations"], &cards) != nil {
		return answer
	}
	tray["conversations"] = encode(slices.DeleteFunc(cards, func(raw json.RawMessage) bool {
		var card struct {
			ID api.ID `json:"conversation_id"`
		}
		return json.Unmarshal(raw, &card) == nil && slices.Contains(conversations, card.ID)
	}))
	return string(encode(tray))
}

// encode leaves <, > and & as a peer wrote them.
func encode(decoded any) json.RawMessage {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(decoded) // it was JSON
	return json.RawMessage(strings.TrimSpace(text.String()))
}
