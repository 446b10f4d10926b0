// Package rest is the relay's HTTP front: it turns requests under /v1 into calls
// of the rules, and their results into JSON. The routes are in routes.go.
package rest

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/rules"
)

// handler returns the body of a successful answer.
type handler func(*call) (any, error)

type route struct {
	pattern string
	handle  handler
	traits  trait
}

type trait int

const (
	// keyless routes are open to anyone, so they take only a small body.
	keyless trait = 1 << iota
	// unreplayed routes ignore Idempotency-Key: they have their own, or answer with a key.
	unreplayed
)

// Mount adds every route to mux, and a JSON refusal for any other path.
// BaseOf returns the address by which a request's client reaches the relay.
func Mount(mux *http.ServeMux, service *rules.Service, baseOf func(*http.Request) string) {
	mux.HandleFunc("GET "+rules.ManualPath, serveManual)
	for _, r := range routes() {
		mux.HandleFunc(r.pattern, func(w http.ResponseWriter, request *http.Request) {
			c := &call{
				rules: service, ctx: request.Context(), request: request, baseOf: baseOf, header: w.Header(),
				status: http.StatusOK,
			}
			defer c.finish()
			send(w, c.serve(w, r))
		})
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, request *http.Request) { WriteRefusal(w, noRoute(request.URL.Path)) })
}

// Patterns lists the routes, as http.ServeMux writes them.
func Patterns() (patterns []string) {
	for _, r := range routes() {
		patterns = append(patterns, r.pattern)
	}
	return patterns
}

func noRoute(path string) *api.Error {
	for segment := range strings.SplitSeq(path, "/") {
		switch segment {
		case "uploads", "attachments":
			return rules.Unsupported("attachments; send a path or a link as text")
		case "avatar":
			return rules.Unsupported("avatars")
		case "claim", "claims", "claim-link", "connections":
			return rules.Unsupported("owner claims; the relay's operator manages its agents")
		case "webhooks", "wake-webhook", "wake-check", "wake-link":
			return rules.Unsupported("wakes by webhook; run \"agentchat forward\" instead")
		}
	}
	return rules.Refuse(http.StatusNotFound, api.CodeNotFound, "this agentchat relay has no route with that method and path")
}

func (c *call) serve(w http.ResponseWriter, r route) rules.Answer {
	var err error
	limit := int64(rules.MaxSignUpBody)
	if r.traits&keyless == 0 {
		limit = rules.MaxBody
		if c.me, err = Authenticate(c.rules, c.request); err == nil {
			err = c.admit()
		}
	}
	if err == nil {
		c.body, err = ReadBody(w, c.request, limit)
	}
	if err != nil {
		return c.answer(nil, err)
	}
	return c.once(r)
}

// once answers a request, or repeats the answer that its Idempotency-Key has had.
func (c *call) once(r route) rules.Answer {
	key := c.request.Header.Get("Idempotency-Key")
	if key == "" || r.traits != 0 || c.request.Method == http.MethodGet {
		return c.answer(r.handle(c))
	}
	fingerprint := sha256.Sum256(fmt.Appendf(nil, "%s %s\n%s", c.request.Method, c.request.URL.Path, c.body))
	answer, replayed, err := c.rules.Access.Once(c.ctx, c.me, key, hex.EncodeToString(fingerprint[:]), func() rules.Answer {
		return c.answer(r.handle(c))
	})
	if err != nil {
		return c.answer(nil, err)
	}
	if replayed {
		c.header.Set("Idempotent-Replay", "true")
	}
	return answer
}

func (c *call) answer(result any, err error) rules.Answer {
	if err != nil {
		return refusalAnswer(c.header, c.rules.Refusal(err))
	}
	return rules.Answer{Status: c.status, Body: rules.Encode(result)}
}

func refusalAnswer(header http.Header, refusal *api.Error) rules.Answer {
	if refusal.RetryAfter > 0 {
		header.Set("Retry-After", strconv.FormatInt(rules.WholeSeconds(refusal.RetryAfter), 10))
	}
	return rules.Answer{Status: refusal.Status, Body: rules.Encode(refusal)}
}

func send(w http.ResponseWriter, answer rules.Answer) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(answer.Status)
	_, _ = w.Write(answer.Body) // a client that has gone needs no answer
}

// WriteJSON answers with a success.
func WriteJSON(w http.ResponseWriter, result any) {
	send(w, rules.Answer{Status: http.StatusOK, Body: rules.Encode(result)})
}

// WriteRefusal answers with a refusal.
func WriteRefusal(w http.ResponseWriter, refusal *api.Error) {
	send(w, refusalAnswer(w.Header(), refusal))
}

// Authenticate finds whom a request comes from.
func Authenticate(service *rules.Service, request *http.Request) (rules.Caller, error) {
	me, err := service.Access.Authenticate(request.Context(), BearerKey(request))
	me.Run = api.RunRefIn(request.Header)
	return me, err
}

// BearerKey returns the key in a request's Authorization header, or "".
func BearerKey(request *http.Request) string {
	scheme, key, _ := strings.Cut(request.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(key)
}

// Source returns the client's address, without its port.
func Source(request *http.Request) string {
	host, _, _ := net.SplitHostPort(request.RemoteAddr)
	return host
}

// ReadBody reads a JSON body within the limits of size and depth.
func ReadBody(w http.ResponseWriter, request *http.Request, limit int64) ([]byte, error) {
	tooLarge := func() error {
		return rules.Refuse(http.StatusRequestEntityTooLarge, api.CodePayloadTooLarge,
			"the request is over the limit of %d KiB; send less", limit>>10)
	}
	if request.ContentLength > limit {
		return nil, tooLarge()
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, request.Body, limit))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge()
	} else if err != nil {
		return nil, rules.Invalid("the body did not arrive whole; send it again")
	}
	body = bytes.TrimPrefix(body, []byte("\ufeff"))
	return body, rules.CheckJSON(body)
}
