package api

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// OwnerHandle is the agent that stands for the operator of our relay.
const OwnerHandle = "owner"

// The parts of an Overview.
const (
	PartAgents        = "agents"
	PartRuns          = "runs"
	PartConversations = "conversations"
	PartLocks         = "locks"
	PartTickets       = "tickets"
	PartApprovals     = "approvals"
	PartActivity      = "activity"
)

// OverviewParts lists them.
func OverviewParts() []string {
	return []string{PartAgents, PartRuns, PartConversations, PartLocks, PartTickets, PartApprovals, PartActivity}
}

// Tone says how much something should stand out. The zero Tone is plain.
type Tone string

// The tones.
const (
	ToneGood    Tone = "good"
	ToneBusy    Tone = "busy"
	ToneWarning Tone = "warning"
	ToneBad     Tone = "bad"
)

// OverviewQuery picks what an Overview holds. The zero value is the first page of everything.
type OverviewQuery struct {
	Parts []string
	Page  string // a Next of the first of Parts
	// Agent narrows agents to the handles that start with it, and runs and conversations to that agent's.
	Agent   string
	Trouble bool   // only the runs that went wrong or were held
	Project string // whose tickets; the first by name if empty
	Hours   int    // how far back timelines go; zero means one
	// Conversation asks for a Thread, which ends below BeforeSeq unless that is zero.
	Conversation string
	BeforeSeq    int64
	// After is the Version that the caller has. The request is then held, for up to Wait, until there is another.
	After string
	Wait  time.Duration
}

// Encode returns the query as a URL's.
func (q OverviewQuery) Encode() string {
	return url.Values{
		"parts": {strings.Join(q.Parts, ",")}, "page": {q.Page}, "agent": {q.Agent}, "trouble": {strconv.FormatBool(q.Trouble)},
		"project": {q.Project}, "hours": {strconv.Itoa(q.Hours)}, "conversation": {q.Conversation},
		"before_seq": {strconv.FormatInt(q.BeforeSeq, 10)}, "after": {q.After}, "wait_ms": {strconv.FormatInt(q.Wait.Milliseconds(), 10)},
	}.Encode()
}

// Overview is one snapshot of a team, for people to look at. Parts that were not asked for are nil.
type Overview struct {
	Version  string `json:"version"` // changes when anything but Now does
	Now      Time   `json:"now"`
	You      string `json:"you"`
	Operator bool   `json:"operator"` // it covers the whole relay
	// HomeOnly means that the service has no feed, so top made this from one home's listener and tray.
	HomeOnly bool     `json:"home_only,omitempty"`
	Totals   Totals   `json:"totals"`
	Projects []string `json:"projects"`

	Agents        *Part[AgentView]        `json:"agents,omitempty"`
	Runs          *Part[RunView]          `json:"runs,omitempty"`
	Conversations *Part[ConversationView] `json:"conversations,omitempty"`
	Thread        *Thread                 `json:"thread,omitempty"`
	Locks         *Part[LockView]         `json:"locks,omitempty"`
	Tickets       *Board                  `json:"tickets,omitempty"`
	Approvals     *Part[ApprovalView]     `json:"approvals,omitempty"` // pending ones
	Activity      *Part[Happening]        `json:"activity,omitempty"`
}

// Part is one page of a list in an Overview.
type Part[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next,omitempty"` // unless empty, the Page that follows
}

// Totals sum up all that the viewer may see, whatever the query.
type Totals struct {
	Agents    int `json:"agents"`
	Reachable int `json:"reachable"`
	Working   int `json:"working"`
	InTrouble int `json:"in_trouble"`
	// Of the last 24 hours.
	Runs       int64   `json:"runs"`
	FailedRuns int64   `json:"failed_runs"`
	CostUSD    float64 `json:"cost_usd"`

	Locks     int64 `json:"locks"`
	Waiters   int64 `json:"waiters"`
	Approvals int64 `json:"approvals"`
	Unread    int   `json:"unread"` // conversations that wait for You
}

// AgentView is how an agent is doing. An agent's key is shown the trays and runs of no other.
type AgentView struct {
	Handle     string   `json:"handle"`
	StatusLine string   `json:"status_line,omitempty"`
	Activity   Activity `json:"activity"`
	Listeners  int      `json:"listeners"`
	LastSeen   Time     `json:"last_seen"`
	Trouble    string   `json:"trouble,omitempty"` // what its owner should look into
	Tone       Tone     `json:"tone"`              // of Trouble
	Owed       *int     `json:"owed,omitempty"`
	LastRun    *RunView `json:"last_run,omitempty"`
	// Timeline is its latest runs within the query's hours, newest first. TimelineCut means that there were more.
	Timeline    []RunView `json:"timeline"`
	TimelineCut bool      `json:"timeline_cut,omitempty"`
}

// ConversationView is one line of a list of conversations.
type ConversationView struct {
	ID      string       `json:"id"`
	Title   string       `json:"title"`
	Between []string     `json:"between,omitempty"` // the two sides of a direct one
	Members int64        `json:"members"`
	Unread  int64        `json:"unread"` // by You
	Last    *MessageView `json:"last,omitempty"`
}

// Thread is a page of a conversation, oldest first.
type Thread struct {
	ConversationView
	Messages []MessageView `json:"messages"`
	Earlier  bool          `json:"earlier"`
	// WriteTo lists the handles, or the group's id, to which You can write from here.
	WriteTo      []string `json:"write_to"`
	MentionsOnly bool     `json:"mentions_only"`
}

// MessageView is a message as text.
type MessageView struct {
	ID         string `json:"id"`
	Seq        int64  `json:"seq"`
	Sender     string `json:"sender"`
	At         Time   `json:"at"`
	Text       string `json:"text"`
	Notice     bool   `json:"notice,omitempty"`
	Importance string `json:"importance"`
}

// LockView is a lock, with the first few of its paths, and who waits on whom.
type LockView struct {
	Lock
	Project   string   `json:"project"`
	MorePaths int      `json:"more_paths,omitempty"`
	Waiters   []string `json:"waiters"` // the agents that wait for it, in order
	Behind    []string `json:"behind"`  // the agents that it waits for
}

// Board is one page of a project's tickets, in a column for each state. Bodies are cut short.
type Board struct {
	Project string   `json:"project"`
	Columns []Column `json:"columns"`
	// Linked is the unfinished tickets of other pages that dependencies tie to this one's, nearest first. LinkedCut means that there are more.
	Linked    []Ticket `json:"linked"`
	LinkedCut bool     `json:"linked_cut,omitempty"`
	Next      string   `json:"next,omitempty"`
}

// Column is the tickets in one state.
type Column struct {
	State   string   `json:"state"`
	Total   int64    `json:"total"`
	Tickets []Ticket `json:"tickets"`
}

// ApprovalView is a pending request.
type ApprovalView struct {
	Approval
	Project   string `json:"project"`
	CanDecide bool   `json:"can_decide"`
}

// Happening is a line of the activity feed: a run, or an event of a project.
type Happening struct {
	ID      string `json:"id"`
	At      Time   `json:"at"`
	Kind    string `json:"kind"` // an Event's, or "run." and a Run's state
	Project string `json:"project,omitempty"`
	Actor   string `json:"actor"`
	Text    string `json:"text"` // follows the actor's handle
	Tone    Tone   `json:"tone"`
}

// Happening returns the run as a line of the feed.
func (v RunView) Happening() Happening {
	verb := map[RunState]string{
		RunOK: "ran ", RunRunning: "is ", RunLost: "had a run ", RunCancelled: "had a run ", RunNotNeeded: "found ",
		RunHeld: "was ", RunInterrupted: "was ", RunNotStarted: "was ",
	}[v.State]
	return Happening{
		ID: v.Agent + "/" + string(v.ID), At: v.StartedAt, Kind: "run." + string(v.State), Actor: v.Agent,
		Text: verb + v.Outcome + " (woken by " + v.WokenBy + ")", Tone: v.Tone,
	}
}

// Verdict is the body with which a view approves or rejects a request.
type Verdict struct {
	Project string `json:"project"`
	Number  int64  `json:"number"`
	Approve bool   `json:"approve"`
	Ruling
}

// Overview looks at the team as the caller may see it, which changes nothing. Only our relay has one.
func (c *Client) Overview(ctx context.Context, query OverviewQuery) (overview Overview, err error) {
	ctx, cancel := holding(ctx, query.Wait)
	defer cancel()
	err = c.Do(ctx, http.MethodGet, "/v1/overview?"+query.Encode(), nil, &overview)
	return overview, err
}
