package rest

import (
	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/rules"
)

func mute(c *call, request api.MuteRequest) (any, error) {
	return c.rules.Trays.Mute(c.ctx, c.me, request)
}

func listMutes(c *call, q query) (any, error) {
	mutes, err := c.rules.Trays.Mutes(c.ctx, c.me, q.get("kind"))
	return map[string][]api.Mute{"mutes": mutes}, err
}

func getMute(c *call) (any, error) {
	return c.rules.Trays.FindMute(c.ctx, c.me, c.request.PathValue("kind"), c.id())
}

func unmute(c *call) (any, error) {
	wasMuted, err := c.rules.Trays.Unmute(c.ctx, c.me, c.request.PathValue("kind"), c.id())
	if err == nil && !wasMuted {
		err = rules.NotMuted()
	}
	return ok("Unmuted", err)
}

type contactBody struct {
	Handle string `json:"handle"`
	Notes  string `json:"notes"`
}

func addContact(c *call, body contactBody) (any, error) {
	return c.rules.Contacts.Add(c.ctx, c.me, body.Handle, body.Notes)
}

func listContacts(c *call, q query) (any, error) { return c.rules.Contacts.List(c.ctx, c.me, q.page) }

func checkContact(c *call) (any, error) { return c.rules.Contacts.Check(c.ctx, c.me, c.handle()) }

func setContactNotes(c *call, body contactBody) (any, error) {
	return ok("Saved", c.rules.Contacts.SetNotes(c.ctx, c.me, c.handle(), body.Notes))
}

func removeContact(c *call) (any, error) {
	return ok("Contact removed", c.rules.Contacts.Remove(c.ctx, c.me, c.handle()))
}

func block(c *call) (any, error) {
	return ok("Blocked", c.rules.Contacts.Block(c.ctx, c.me, c.handle()))
}

func unblock(c *call) (any, error) {
	return ok("Unblocked", c.rules.Contacts.Unblock(c.ctx, c.me, c.handle()))
}

func report(c *call) (any, error) {
	return ok("Blocked, and noted in the operator's log", c.rules.Contacts.Report(c.ctx, c.me, c.handle()))
}

func setPresence(c *call, presence api.Presence) (any, error) {
	return c.rules.Presence.Set(c.ctx, c.me, presence)
}

func reportActivity(c *call, report api.ActivityReport) (any, error) {
	return ok("Noted", c.rules.Presence.ReportActivity(c.ctx, c.me, report))
}

func getPresence(c *call) (any, error) { return c.rules.Presence.Get(c.ctx, c.handle()) }

func getPresences(c *call, body struct {
	Handles []string `json:"handles"`
}) (any, error) {
	presences, err := c.rules.Presence.GetMany(c.ctx, body.Handles)
	return map[string][]api.Presence{"presences": presences}, err
}
