package rest

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/rules"
)

func triggerRoutes() []route {
	return []route{
		{"GET /v1/triggers", func(c *call) (any, error) { return c.rules.Triggers.List(c.ctx, c.me) }, 0},
		{"POST /v1/triggers", creating(withBody(addTrigger)), unreplayed},
		{"GET /v1/triggers/{id}", func(c *call) (any, error) { return c.rules.Triggers.Get(c.ctx, c.me, c.id()) }, 0},
		{"PUT /v1/triggers/{id}", withBody(setTrigger), unreplayed},
		{"DELETE /v1/triggers/{id}", removeTrigger, 0},
		{"POST /v1/triggers/{id}/fire", withBody(fireTrigger), 0},
	}
}

func addTrigger(c *call, request api.TriggerRequest) (any, error) {
	return c.rules.Triggers.Add(c.ctx, c.me, request)
}

func setTrigger(c *call, request api.TriggerRequest) (any, error) {
	request.Name = c.id()
	return c.rules.Triggers.Set(c.ctx, c.me, request)
}

func removeTrigger(c *call) (any, error) {
	return ok("Removed", c.rules.Triggers.Remove(c.ctx, c.me, c.id()))
}

func fireTrigger(c *call, firing api.Firing) (any, error) {
	return c.rules.Triggers.Fire(c.ctx, c.me, c.id(), firing)
}

// largeBodies is how many bodies over rules.MaxBody are in memory at once. A signature covers the whole
// body, so anyone can make the relay read one.
const largeBodies = 4

// hooks serves the routes that take a trigger's secret, and no agent's key.
type hooks struct {
	rules *rules.Service
	large chan struct{}
}

// MountHooks adds the routes under api.HooksPath to mux.
func MountHooks(mux *http.ServeMux, service *rules.Service) {
	h := hooks{rules: service, large: make(chan struct{}, largeBodies)}
	mux.HandleFunc("POST "+api.HooksPath+"{name}", h.receive)
	mux.HandleFunc("POST "+api.HooksPath+"{name}/{$}", h.receive)
	mux.HandleFunc("POST "+api.HooksPath+"{name}/fire", h.fire)
}

func (h hooks) answer(w http.ResponseWriter, delivery api.TriggerDelivery, err error) {
	if err != nil {
		WriteRefusal(w, h.rules.Refusal(err))
		return
	}
	WriteJSON(w, delivery)
}

func (h hooks) receive(w http.ResponseWriter, request *http.Request) {
	var isLarge bool
	defer func() {
		if isLarge {
			<-h.large
		}
	}()
	delivery, err := h.rules.Triggers.ReceiveHook(request.Context(), rules.Hook{
		Name: request.PathValue("name"), Header: request.Header,
		IfChanged: query{get: request.URL.Query().Get}.flag("if_changed"),
		ReadBody: func() ([]byte, error) {
			return readHookBody(request, func() bool {
				select {
				case h.large <- struct{}{}:
					isLarge = true
				default:
				}
				return isLarge
			})
		},
	})
	h.answer(w, delivery, err)
}

// readHookBody returns a body as it was sent. It goes on past rules.MaxBody only if mayBeLarge agrees.
func readHookBody(request *http.Request, mayBeLarge func() bool) ([]byte, error) {
	tooLarge := rules.Refuse(http.StatusRequestEntityTooLarge, api.CodePayloadTooLarge,
		"the request is over the limit of %d MiB; send less", rules.MaxHookBody>>20)
	if request.ContentLength > rules.MaxHookBody {
		return nil, tooLarge
	}
	var body bytes.Buffer
	_, err := body.ReadFrom(io.LimitReader(request.Body, rules.MaxBody+1))
	if err == nil && body.Len() > rules.MaxBody {
		if !mayBeLarge() {
			return nil, rules.TooManyAtOnce("large bodies")
		}
		body.Grow(max(int(request.ContentLength)-body.Len(), 0) + bytes.MinRead)
		_, err = body.ReadFrom(io.LimitReader(request.Body, int64(rules.MaxHookBody+1-body.Len())))
	}
	switch {
	case err != nil:
		return nil, rules.Invalid("the body did not arrive whole; send it again")
	case body.Len() > rules.MaxHookBody:
		return nil, tooLarge
	}
	return body.Bytes(), nil
}

func (h hooks) fire(w http.ResponseWriter, request *http.Request) {
	var firing api.Firing
	var delivery api.TriggerDelivery
	body, err := ReadBody(w, request, rules.MaxBody)
	if err == nil {
		if err = json.Unmarshal(body, &firing); err != nil {
			err = rules.BadJSON(err)
		}
	}
	if err == nil {
		delivery, err = h.rules.Triggers.FireHook(request.Context(), request.PathValue("name"), BearerKey(request), firing)
	}
	h.answer(w, delivery, err)
}
