package api

// Only a relay's operator is shown these, and the relay stores none. A Story and a TicketDiff come from the files of
// the process that hosts it.

// Story is a run's transcript so far.
type Story struct {
	// Hosted says that the run's listener is in the relay's process. Otherwise there is nothing more.
	Hosted  bool        `json:"hosted"`
	Command string      `json:"command,omitempty"` // that shows the same in a terminal
	Lines   []StoryLine `json:"lines,omitempty"`
	Ended   bool        `json:"ended,omitempty"`
	Problem string      `json:"problem,omitempty"` // why it cannot be read
}

// StoryLine is one event of a run, in words.
type StoryLine struct {
	At    Time   `json:"at"`
	Label string `json:"label"`
	Text  string `json:"text"`
	Tone  Tone   `json:"tone"`
}

// TicketDiff is a ticket's work.
type TicketDiff struct {
	// Hosted says that a listener in the relay's process works in a checkout of the project.
	// Otherwise there is nothing more.
	Hosted  bool   `json:"hosted"`
	Summary string `json:"summary,omitempty"`
	Diff
	Problem string `json:"problem,omitempty"` // why it cannot be read
}

// Forecast says whom a message would wake now.
type Forecast struct {
	Woken []string `json:"woken"`
	// Others are those that it is for, but would not wake.
	Others          []Recipient `json:"others"`
	UnknownMentions []string    `json:"unknown_mentions,omitempty"`
}
