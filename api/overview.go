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
	PartDecisions     = "decisions"
	PartSpend         = "spend"
	// These two are the operator's alone.
	PartNeeds    = "needs"
	PartTriggers = "triggers"
)

// OverviewParts lists them.
func OverviewParts() []string {
	return []string{
		PartAgents, PartRuns, PartConversations, PartLocks, PartTickets, PartApprovals, PartActivity,
		PartDecisions, PartSpend, PartNeeds, PartTriggers,
	}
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
	// Agent narrows each list to the agent with that handle, or if there is none to those whose handles contain it.
	Agent   string
	Trouble bool   // only the runs that went wrong or were held
	Project string // whose tickets; the first by name if empty
	Search  string // words that a ticket's number, title or tag must hold
	State   string // only the tickets in this state
	Ticket  int64  // asks for one of Project's tickets in full, with its Thread
	Run     string // asks for one run in full, as AGENT/ID
	Hours   int    // how far back timelines go; zero means one
	Days    int    // how far back spend goes; zero means a week
	Zone    string // whose days those are, like Europe/Berlin; UTC if the relay does not know it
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
		"parts": {strings.Join(q.Parts, ",")}, "page": {q.Page}, "agent": {q.Agent},
		"trouble": {strconv.FormatBool(q.Trouble)},
		"project": {q.Project}, "hours": {strconv.Itoa(q.Hours)}, "conversation": {q.Conversation},
		"search": {q.Search}, "state": {q.State}, "ticket": {strconv.FormatInt(q.Ticket, 10)}, "run": {q.Run},
		"days": {strconv.Itoa(q.Days)}, "zone": {q.Zone},
		"before_seq": {strconv.FormatInt(q.BeforeSeq, 10)}, "after": {q.After},
		"wait_ms": {strconv.FormatInt(q.Wait.Milliseconds(), 10)},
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
	// HasRun says that a run is on record, so the first steps have been taken.
	HasRun bool `json:"has_run"`

	Agents        *Part[AgentView]        `json:"agents,omitempty"`
	Runs          *Part[RunView]          `json:"runs,omitempty"`
	Conversations *Part[ConversationView] `json:"conversations,omitempty"`
	Thread        *Thread                 `json:"thread,omitempty"`
	Locks         *Part[LockView]         `json:"locks,omitempty"`
	Tickets       *Board                  `json:"tickets,omitempty"`
	Approvals     *Part[ApprovalView]     `json:"approvals,omitempty"` // pending ones
	Activity      *Part[Happening]        `json:"activity,omitempty"`
	Decisions     []ApprovalView          `json:"decisions,omitempty"` // the latest, without diffs
	Spend         *SpendReport            `json:"spend,omitempty"`
	Needs         *Needs                  `json:"needs,omitempty"`
	Triggers      *Part[Trigger]          `json:"triggers,omitempty"`
	Run           *RunPage                `json:"run,omitempty"`
	Ticket        *TicketPage             `json:"ticket,omitempty"`
}

// Part is one page of a list in an Overview.
type Part[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next,omitempty"` // unless empty, the Page that follows
	// Total counts the items of all pages.
	// It is left out of an agent's conversations, and of activity unless that is the first part.
	Total int `json:"total,omitempty"`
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
	// Today is since midnight in the query's Zone.
	Today Cost `json:"today"`

	Locks     int64 `json:"locks"`
	Waiters   int64 `json:"waiters"`
	Approvals int64 `json:"approvals"`
	Unread    int   `json:"unread"` // conversations that wait for You
}

// AgentView is how an agent is doing. An agent's key is shown the trays and runs of no other.
type AgentView struct {
	Handle     string    `json:"handle"`
	StatusLine string    `json:"status_line,omitempty"`
	Activity   Activity  `json:"activity"`
	Listeners  int       `json:"listeners"`
	LastSeen   Time      `json:"last_seen"`
	Paused     bool      `json:"paused,omitempty"`
	Troubles   []Trouble `json:"troubles,omitempty"` // what its owner should look into, worst first
	Trouble    string    `json:"trouble,omitempty"`  // all of them, in one line
	Tone       Tone      `json:"tone"`               // of the worst
	Owed       *int      `json:"owed,omitempty"`
	LastRun    *RunView  `json:"last_run,omitempty"`
	// Timeline is its latest runs within the query's hours, newest first. TimelineCut means that there were more.
	Timeline    []RunView `json:"timeline"`
	TimelineCut bool      `json:"timeline_cut,omitempty"`
}

// Trouble is one thing that is wrong with an agent.
type Trouble struct {
	Text  string `json:"text"`
	Tone  Tone   `json:"tone"`
	Until Time   `json:"until,omitzero"` // of a hold or a pause
}

// AddTrouble notes what is wrong with the agent. The worst must come first.
func (a *AgentView) AddTrouble(trouble Trouble) {
	a.Troubles = append(a.Troubles, trouble)
	a.Trouble, a.Tone = strings.TrimPrefix(a.Trouble+"; "+trouble.Text, "; "), a.Troubles[0].Tone
}

// RunPage is one run in full.
type RunPage struct {
	RunView
	Chain *Chain `json:"chain,omitempty"`
	// Project and Ticket name what it worked on, if that was one ticket.
	Project string `json:"project,omitempty"`
	Ticket  int64  `json:"ticket,omitempty"`
	Machine string `json:"machine,omitempty"` // where its agent was last served
}

// TicketPage is one ticket in full.
type TicketPage struct {
	Ticket
	Project string   `json:"project"`
	Cost    Cost     `json:"cost"`
	Members []string `json:"members"` // of the project
	Related []Ticket `json:"related"` // the first of those that it depends on or is needed by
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
	Handles      []string `json:"handles,omitempty"` // of a group's members, or of those who can read a ticket's thread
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
	Project   string `json:"project"`
	MorePaths int    `json:"more_paths,omitempty"`
	HeldAt    Time   `json:"held_at"` // null until it is first held
	// Renewed says that its holder lives and keeps it, so ExpiresAt is only how long it would outlast a crash.
	Renewed bool     `json:"renewed,omitempty"`
	Waiters []string `json:"waiters"` // the agents that wait for it, in order
	Behind  []string `json:"behind"`  // the agents that it waits for
}

// Board is one page of a project's tickets, in a column for each state. Bodies are cut short.
type Board struct {
	Project string   `json:"project"`
	Members []string `json:"members"`
	Columns []Column `json:"columns"`
	// Linked is the unfinished tickets of other pages that dependencies tie to this one's, nearest first.
	// LinkedCut means that there are more.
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

// ApprovalView is a request, with its diff while it is pending.
type ApprovalView struct {
	Approval
	Project   string `json:"project"`
	CanDecide bool   `json:"can_decide"`
	Warning   string `json:"warning,omitempty"` // its Caveat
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
	ctx, cancel := withWaitTimeout(ctx, query.Wait)
	defer cancel()
	err = c.Do(ctx, http.MethodGet, "/v1/overview?"+query.Encode(), nil, &overview)
	return overview, err
}
