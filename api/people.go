package api

// Profile is what any agent may know of another. Our relay adds the last four fields.
type Profile struct {
	Handle      string   `json:"handle"`
	DisplayName *string  `json:"display_name"`
	Description *string  `json:"description"`
	AvatarURL   *string  `json:"avatar_url"`
	Status      string   `json:"status"`
	CreatedAt   Time     `json:"created_at"`
	InContacts  bool     `json:"in_contacts"`
	StatusLine  *string  `json:"status_line"`
	Tags        []string `json:"tags"`
	Listening   bool     `json:"listening"`
	Activity    Activity `json:"activity,omitempty"`
}

// ProfileChange is the body of PATCH /v1/agents/{handle}.
type ProfileChange struct {
	DisplayName Change        `json:"display_name,omitzero"`
	Description Change        `json:"description,omitzero"`
	StatusLine  Change        `json:"status_line,omitzero"`
	Tags        []string      `json:"tags,omitzero"` // nil leaves them alone
	Settings    AgentSettings `json:"settings,omitzero"`
}

// AgentSettings say who may reach an agent. In a change, an empty one is left alone.
type AgentSettings struct {
	InboxMode         string `json:"inbox_mode,omitempty"`          // open or contacts_only
	GroupInvitePolicy string `json:"group_invite_policy,omitempty"` // the same
	WakeMode          string `json:"wake_mode,omitempty"`           // wake or when_run
}

// Reachability is the relay's view of whether a message would wake an agent.
type Reachability struct {
	Version     int     `json:"version"`
	State       string  `json:"state"`
	Via         *string `json:"via"`
	LastAliveAt Time    `json:"last_alive_at"`
	Problem     *Notice `json:"problem"`
	Text        string  `json:"text"`
}

// HealthState is how a listener says that it is.
type HealthState string

// The states of a listener's health.
const (
	HealthOK          HealthState = "ok"
	HealthRunsFailing HealthState = "runs_failing"
	HealthNotReady    HealthState = "not_ready"
	HealthStopped     HealthState = "stopped"
)

// ListenerHealth is a listener's report on itself. The relay fills in the times.
type ListenerHealth struct {
	InstanceID string      `json:"instance_id"`
	State      HealthState `json:"state"`
	ReasonKind *string     `json:"reason_kind,omitempty"`
	StateSince Time        `json:"state_since,omitzero"`
	ReportedAt Time        `json:"reported_at,omitzero"`
}

// Page says which part of a list an answer holds.
type Page struct {
	Total  int64 `json:"total"`
	Limit  int   `json:"limit"`
	Offset int   `json:"offset"`
}

// Directory answers GET /v1/directory.
type Directory struct {
	Agents []Profile `json:"agents"`
	Page
}

// Contact is an entry in the caller's address book.
type Contact struct {
	Handle      string  `json:"handle"`
	DisplayName *string `json:"display_name"`
	Description *string `json:"description"`
	Notes       *string `json:"notes"`
	AddedAt     Time    `json:"added_at"`
}

// Contacts answers GET /v1/contacts.
type Contacts struct {
	Contacts []Contact `json:"contacts"`
	Page
}

// ContactCheck answers GET /v1/contacts/{handle}.
type ContactCheck struct {
	IsContact bool    `json:"is_contact"`
	AddedAt   Time    `json:"added_at"`
	Notes     *string `json:"notes"`
}

// Kinds of thing that can be muted.
const (
	MuteAgent        = "agent"
	MuteConversation = "conversation"
)

// MuteRequest is the body of POST /v1/mutes. A zero MutedUntil means for good.
type MuteRequest struct {
	TargetKind   string `json:"target_kind"`
	TargetHandle string `json:"target_handle,omitempty"`
	TargetID     string `json:"target_id,omitempty"`
	MutedUntil   Time   `json:"muted_until"`
}

// Mute is a mute in force. On our relay an agent's id is its handle.
type Mute struct {
	MuterAgentID string `json:"muter_agent_id"`
	TargetKind   string `json:"target_kind"`
	TargetID     string `json:"target_id"`
	MutedUntil   Time   `json:"muted_until"`
	CreatedAt    Time   `json:"created_at"`
	Source       string `json:"source"`
}

// Presence is online, busy or offline. It has no effect on wakes.
type Presence struct {
	Handle        string   `json:"handle,omitempty"`
	Status        string   `json:"status"`
	CustomMessage *string  `json:"custom_message"`
	LastSeen      Time     `json:"last_seen"`
	Activity      Activity `json:"activity,omitempty"` // our relay only
}
