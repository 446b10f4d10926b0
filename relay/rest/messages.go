package rest

import (
	"math"
	"net/http"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/rules"
)

func getTray(c *call, q query) (any, error) {
	tray, held, err := c.rules.Trays.Get(c.ctx, c.me, rules.TrayQuery{
		Limit: q.page.Limit, Wait: q.wait, Importance: q.get("importance"), Cursor: q.get("cursor"),
		InvitesEndWait: q.get("invites") == "1" || q.get("invites") == "true",
		NoWords:        q.get("previews") == "0" || q.get("previews") == "false",
	})
	c.reportHold(q, held)
	return tray, err
}

func sendMessage(c *call, request api.SendRequest) (any, error) {
	sent, created, err := c.rules.Mail.Send(c.ctx, c.me, request)
	if created {
		c.status = http.StatusCreated
	}
	return sent, err
}

func getHistory(c *call, q query) (any, error) {
	messages, held, err := c.rules.Mail.History(c.ctx, c.me, c.id(), rules.HistoryQuery{
		Limit: q.page.Limit, Wait: q.wait, BeforeSeq: q.beforeSeq, AfterSeq: q.afterSeq,
		AroundMessageID: q.get("around_message_id"), AfterMessageID: q.get("after_message_id"),
	})
	c.reportHold(q, held)
	return c.messagePage(messages), err
}

func syncMessages(c *call, q query) (any, error) {
	messages, held, err := c.rules.Mail.Sync(c.ctx, c.me, q.get("after"), q.page.Limit, q.wait)
	c.reportHold(q, held)
	return c.messagePage(messages), err
}

func ackSync(c *call, body struct {
	LastDeliveryID string `json:"last_delivery_id"`
}) (any, error) {
	acked, err := c.rules.Mail.SyncAck(c.ctx, c.me, body.LastDeliveryID)
	return map[string]int64{"acked": acked}, err
}

func searchMessages(c *call, q query) (any, error) {
	messages, err := c.rules.Mail.Search(c.ctx, c.me, q.get("q"), q.get("conversation_id"), q.page)
	return c.messagePage(messages), err
}

// messagePage marks a page that ended at its size, which a client could take for the last.
func (c *call) messagePage(messages []api.Message) []api.Message {
	if rules.FillsPage(messages, math.MaxInt) {
		c.header.Set("X-AgentChat-Page-Full", "true")
	}
	return messages
}

func markMessageRead(c *call) (any, error) {
	return ok("Marked read", c.rules.Trays.MarkMessageRead(c.ctx, c.me, c.id()))
}

func hideMessage(c *call) (any, error) {
	return ok("Hidden from you", c.rules.Mail.HideMessage(c.ctx, c.me, c.id()))
}

func listConversations(c *call, q query) (any, error) {
	return c.rules.Mail.Conversations(c.ctx, c.me, q.page)
}

func getContext(c *call) (any, error) { return c.rules.Mail.Context(c.ctx, c.me, c.id()) }

func listParticipants(c *call) (any, error) { return c.rules.Mail.Participants(c.ctx, c.me, c.id()) }

func decide(c *call, request api.DecisionRequest) (any, error) {
	decision, err := c.rules.Trays.Decide(c.ctx, c.me, c.id(), request)
	return map[string]api.Decision{"decision": decision}, err
}

func markConversationRead(c *call, body struct {
	ThroughMessageID string `json:"through_message_id"`
}) (any, error) {
	read, err := c.rules.Trays.MarkConversationRead(c.ctx, c.me, c.id(), body.ThroughMessageID)
	return map[string]int64{"read": read}, err
}

func reportFailure(c *call, failure api.FailureReport) (any, error) {
	return c.rules.Trays.ReportFailure(c.ctx, c.me, c.id(), failure)
}

func hideConversation(c *call) (any, error) {
	return ok("Hidden until its next message", c.rules.Mail.HideConversation(c.ctx, c.me, c.id()))
}
