package rest

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"github.com/agentchat-go/agentchat/relay/rules"
)

// call is one request.
type call struct {
	rules   *rules.Service
	ctx     context.Context
	me      rules.Caller
	request *http.Request
	body    []byte
	baseOf  func(*http.Request) string

	header http.Header
	status int    // of a success
	done   func() // set once the request is admitted
}

// admit waits until the caller may have another request at work. Finish ends that, once the answer is written.
func (c *call) admit() error {
	ctx, done, err := c.rules.Access.Admit(c.ctx, c.me)
	if err == nil {
		c.ctx, c.done = ctx, done
	}
	return err
}

func (c *call) finish() {
	if c.done != nil {
		c.done()
	}
}

func (c *call) id() string     { return c.request.PathValue("id") }
func (c *call) handle() string { return c.request.PathValue("handle") }

// withBody decodes the request's body for handle. No body is an empty object.
func withBody[Body any](handle func(*call, Body) (any, error)) handler {
	return func(c *call) (any, error) {
		var body Body
		if len(bytes.TrimSpace(c.body)) > 0 {
			if err := json.Unmarshal(c.body, &body); err != nil {
				return nil, rules.BadJSON(err)
			}
		}
		return handle(c, body)
	}
}

// creating answers a success with 201.
func creating(handle handler) handler {
	return func(c *call) (any, error) {
		c.status = http.StatusCreated
		return handle(c)
	}
}

// query is a request's parameters, with its numbers already checked.
type query struct {
	get                 func(name string) string
	page                rules.Paging
	wait                time.Duration
	beforeSeq, afterSeq *int64
}

func withQuery(handle func(*call, query) (any, error)) handler {
	return func(c *call) (_ any, err error) {
		q := query{get: c.request.URL.Query().Get}
		number := func(name string, bits int) *int64 {
			if q.get(name) == "" {
				return nil
			}
			n, bad := strconv.ParseInt(q.get(name), 10, bits)
			if bad != nil || n < 0 {
				err = rules.Invalid("%s must be a whole number, not negative", name)
			}
			return &n
		}
		small := func(name string) int {
			if n := number(name, 32); n != nil {
				return int(*n)
			}
			return 0
		}
		q.page = rules.Paging{Limit: small("limit"), Offset: small("offset")}
		q.wait = time.Duration(small("wait_ms")) * time.Millisecond
		q.beforeSeq, q.afterSeq = number("before_seq", 64), number("after_seq", 64)
		if err != nil {
			return nil, err
		}
		return handle(c, q)
	}
}

// reportHold tells a client that asked to wait how that went.
func (c *call) reportHold(q query, held rules.Held) {
	if q.get("wait_ms") != "" && held.Outcome != "" {
		c.header.Set("X-AgentChat-Waited-Ms", strconv.FormatInt(held.Waited.Milliseconds(), 10))
		c.header.Set("X-AgentChat-Wait-Outcome", held.Outcome)
	}
}

// done is the answer of a write with nothing to report. Clients expect one field or the other.
type done struct {
	OK      bool   `json:"ok"`
	Message string `json:"message"`
}

func ok(message string, err error) (any, error) { return done{true, message}, err }
