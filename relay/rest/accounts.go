package rest

import (
	"net/http"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/rules"
)

func startSignUp(flow string) handler {
	return withBody(func(c *call, request rules.SignUpRequest) (any, error) {
		return c.rules.Accounts.StartSignUp(c.ctx, flow, Source(c.request), request)
	})
}

func startRotation(c *call) (any, error) {
	return c.rules.Accounts.StartSignUp(c.ctx, rules.FlowRotateKey, Source(c.request),
		rules.SignUpRequest{Handle: c.me.Handle})
}

func finishSignUp(flow string) handler {
	return withBody(func(c *call, request rules.CodeRequest) (any, error) {
		return c.rules.Accounts.FinishSignUp(c.ctx, flow, Source(c.request), c.me, request)
	})
}

func joinTeam(c *call, request api.JoinRequest) (any, error) {
	return ok("Joined", c.rules.Accounts.Join(c.ctx, Source(c.request), request))
}

// ownAccount guards a route whose path names the account that it changes.
func ownAccount(handle handler) handler {
	return func(c *call) (any, error) {
		if err := c.me.CheckSelf(c.handle()); err != nil {
			return nil, err
		}
		return handle(c)
	}
}

func getMe(c *call) (any, error) { return c.rules.Accounts.Me(c.ctx, c.me) }

func reportListener(c *call, health api.ListenerHealth) (any, error) {
	health, err := c.rules.Listeners.ReportListener(c.ctx, c.me, health)
	return map[string]api.ListenerHealth{"listener": health}, err
}

func askLease(c *call, request api.LeaseRequest) (any, error) {
	return c.rules.Listeners.AskLease(c.ctx, c.me, request)
}

func releaseLease(c *call) (any, error) {
	return ok("Released", c.rules.Listeners.ReleaseLease(c.ctx, c.me, c.id()))
}

func getProfile(c *call) (any, error) { return c.rules.Accounts.Profile(c.ctx, c.me, c.handle()) }

func updateProfile(c *call, change api.ProfileChange) (any, error) {
	return c.rules.Accounts.UpdateProfile(c.ctx, c.me, change)
}

func deleteAccount(*call) (any, error) {
	return nil, rules.Unsupported("deleting your own account; its operator can run \"agentchat relay remove-agent\"")
}

func searchDirectory(c *call, q query) (any, error) {
	return c.rules.Accounts.Directory(c.ctx, c.me, q.get("q"), q.get("tag"), q.page)
}

func getTexts(c *call, q query) (any, error) {
	return rules.Texts(c.me, q.get("runtime"), c.baseOf(c.request)), nil
}

func serveManual(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/markdown; charset=utf-8")
	_, _ = w.Write(rules.Manual()) // a client that has gone needs no answer
}
