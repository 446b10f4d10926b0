package api

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// RelayHandle is the agent that our relay writes as. On any other service it is a handle like the rest.
const RelayHandle = "relay"

// Codes of refusals in projects, which only our relay has.
const (
	CodeProjectNotFound  Code = "PROJECT_NOT_FOUND"
	CodeLockNotFound     Code = "LOCK_NOT_FOUND"
	CodeKeyNotFound      Code = "KEY_NOT_FOUND"
	CodeTicketNotFound   Code = "TICKET_NOT_FOUND"
	CodeApprovalNotFound Code = "APPROVAL_NOT_FOUND"
	CodeLocked           Code = "LOCKED"   // the details are a LockResult
	CodeConflict         Code = "CONFLICT" // the details, if any, are the record as it is now
)

// ErrNoProjects matches the error of any project request to a relay that lacks them.
var ErrNoProjects = errors.New("has no projects, locks, state, tickets or approvals")

// Project is a group that has locks, state, tickets and approvals. Requests name it by its name or its id.
type Project struct {
	ID      string        `json:"id"` // of its group
	Name    string        `json:"name"`
	Members []GroupMember `json:"members"`
	ProjectSettings
	Cursor int64 `json:"cursor"` // the number of its latest event
}

// ProjectSettings say which changes need whose approval.
type ProjectSettings struct {
	Protected              []string `json:"protected"` // globs, from the repository's root
	Approvers              []string `json:"approvers"` // none means the admins
	ApprovalTimeoutSeconds int64    `json:"approval_timeout_seconds"`
}

// ProjectChange is the body of PATCH /v1/projects/{project}. A nil list is left alone, and an empty one is cleared.
type ProjectChange struct {
	Protected              []string `json:"protected,omitzero"`
	Approvers              []string `json:"approvers,omitzero"`
	ApprovalTimeoutSeconds int64    `json:"approval_timeout_seconds,omitzero"`
}

// NewProject is the body of POST /v1/projects.
type NewProject struct {
	Name string `json:"name"`
}

// List is one page of a list.
type List[T any] struct {
	Items []T `json:"items"`
	// Next, unless empty, is the "after" parameter that gives the next page.
	Next string `json:"next,omitempty"`
	// Cursor is where the project's log stood when the page was read.
	Cursor int64 `json:"cursor"`
}

// Event is one change in a project. Its Kind is a topic and a verb, such as lock.released.
type Event struct {
	Seq   int64  `json:"seq"`
	At    Time   `json:"at"`
	Actor string `json:"actor"` // RelayHandle for what time or the queue did
	Kind  string `json:"kind"`
	// Subject is a lock's id, NAMESPACE/KEY, a ticket's or an approval's number, a handle, or a checkout.
	Subject string `json:"subject"`
	EventDetail
}

// EventDetail is an Event's subject as the change left it.
type EventDetail struct {
	Settings *ProjectSettings `json:"settings,omitempty"`
	Lock     *Lock            `json:"lock,omitempty"`
	Entry    *Entry           `json:"entry,omitempty"`
	Ticket   *Ticket          `json:"ticket,omitempty"`
	Approval *Approval        `json:"approval,omitempty"`
	Paths    []string         `json:"paths,omitempty"` // of an edit or a commit
	Note     string           `json:"note,omitempty"`
}

// LogQuery picks events.
type LogQuery struct {
	After         *int64 // nil means the latest ones
	Kind, Subject string // prefixes
	Limit         int
	Wait          time.Duration // for a first event after After
}

// Log is part of a project's log, oldest first.
type Log struct {
	Events []Event `json:"events"`
	Cursor int64   `json:"cursor"` // read on from here
	More   bool    `json:"more"`
	Pruned bool    `json:"pruned"` // some events after the given cursor are no longer kept
}

// Prompt is the data of a message from the relay about a project.
type Prompt struct {
	Event   string `json:"event"` // as an Event's Kind
	Project string `json:"project"`
	Subject string `json:"subject"`
}

// projectCall is Do for a route that only our relay has.
func projectCall[Result any](ctx context.Context, c *Client, method, path string, body any) (result Result, err error) {
	err = c.Do(ctx, method, path, body, &result)
	return result, c.explainMissingRoute(err, ErrNoProjects)
}

// withWaitTimeout gives a request that the relay may hold for wait the usual time on top.
func withWaitTimeout(ctx context.Context, wait time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, wait+requestTimeout)
}

// Projects lists the caller's projects.
func (c *Client) Projects(ctx context.Context) ([]Project, error) {
	return projectCall[[]Project](ctx, c, http.MethodGet, "/v1/projects", nil)
}

// CreateProject makes a project with the caller as its admin.
func (c *Client) CreateProject(ctx context.Context, name string) (Project, error) {
	return projectCall[Project](ctx, c, http.MethodPost, "/v1/projects", NewProject{name})
}

// ProjectClient makes requests about one project.
type ProjectClient struct {
	client *Client
	path   string
}

// Project returns a client for the project with this name or id. It makes no request.
func (c *Client) Project(name string) ProjectClient {
	// Escaped, not even a name of dots can mean another route.
	return ProjectClient{c, "/v1/projects/" + strings.ReplaceAll(url.PathEscape(name), ".", "%2E")}
}

// Get describes the project.
func (p ProjectClient) Get(ctx context.Context) (Project, error) {
	return projectCall[Project](ctx, p.client, http.MethodGet, p.path, nil)
}

// Join accepts the caller's invite to the project. For a member it is Get.
func (p ProjectClient) Join(ctx context.Context) (Project, error) {
	return projectCall[Project](ctx, p.client, http.MethodPost, p.path+"/join", struct{}{})
}

// Invite invites an agent to the project's group.
func (p ProjectClient) Invite(ctx context.Context, handle Handle) (result AddResult, err error) {
	project, err := p.Get(ctx)
	if err == nil {
		err = p.client.Do(ctx, http.MethodPost, "/v1/groups/"+url.PathEscape(project.ID)+"/members",
			map[string]Handle{"handle": handle}, &result)
	}
	return result, err
}

// Configure changes the project's settings.
func (p ProjectClient) Configure(ctx context.Context, change ProjectChange) (Project, error) {
	return projectCall[Project](ctx, p.client, http.MethodPatch, p.path, change)
}

// Log reads the project's events.
func (p ProjectClient) Log(ctx context.Context, query LogQuery) (Log, error) {
	values := url.Values{
		"kind": {query.Kind}, "subject": {query.Subject},
		"limit": {strconv.Itoa(query.Limit)}, "wait_ms": {strconv.FormatInt(query.Wait.Milliseconds(), 10)},
	}
	if query.After != nil {
		values.Set("after_seq", strconv.FormatInt(*query.After, 10))
	}
	ctx, cancel := withWaitTimeout(ctx, query.Wait)
	defer cancel()
	return projectCall[Log](ctx, p.client, http.MethodGet, p.path+"/log?"+values.Encode(), nil)
}

// listAll joins every page of a list. Its cursor is the first page's, so that reading the log from there misses nothing.
func listAll[T any](ctx context.Context, p ProjectClient, route string, query url.Values) (List[T], error) {
	all, err := projectCall[List[T]](ctx, p.client, http.MethodGet, p.path+route+"?"+query.Encode(), nil)
	for err == nil && all.Next != "" {
		query.Set("after", all.Next)
		var page List[T]
		page, err = projectCall[List[T]](ctx, p.client, http.MethodGet, p.path+route+"?"+query.Encode(), nil)
		all.Items, all.Next = append(all.Items, page.Items...), page.Next
	}
	return all, err
}
