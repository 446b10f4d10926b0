package listener

import (
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/paths"
)

// historySize is how many runs are remembered. The file is cut back to it when it holds twice as many.
const historySize = 200

// Record is one run in the history.
type Record struct {
	ID             string     `json:"id"`
	Kind           Kind       `json:"kind"`
	ConversationID api.ID     `json:"conversation_id,omitempty"`
	Reason         Reason     `json:"reason"`
	From           api.Handle `json:"from,omitempty"`
	StartedAt      time.Time  `json:"started_at"`
	EndedAt        time.Time  `json:"ended_at,omitzero"`
	DurationMS     int64      `json:"duration_ms"`
	// Declined marks a request of the owner's for which no run was tried, as at a cap.
	Declined bool `json:"declined,omitempty"`
	Outcome
}

// ShortID is how logs and tables name the run.
func (r Record) ShortID() string { return r.ID[:min(8, len(r.ID))] }

// Why says what woke the run.
func (r Record) Why() string { return Wake{Reason: r.Reason, From: r.From}.String() }

// Took returns how long the run lasted.
func (r Record) Took() time.Duration { return time.Duration(r.DurationMS) * time.Millisecond }

// Ending says how the run ended, in one line.
func (r Record) Ending() string {
	text := strings.ReplaceAll(string(r.State), "_", " ")
	if r.State != NotStarted && !r.EndedAt.IsZero() {
		text += " after " + Span(r.Took())
	}
	if r.Detail != "" {
		text += " (" + r.Detail + ")"
	}
	return text
}

// extend returns the number of failures in a row after this run. One that was stopped or declined says nothing either way.
func (r Record) extend(failures int) int {
	switch {
	case r.State == OK:
		return 0
	case r.State == Interrupted, r.Declined:
		return failures
	}
	return failures + 1
}

// FailedInARow counts the failures at the end of a history.
func FailedInARow(records []Record) (failures int) {
	for _, record := range records {
		failures = record.extend(failures)
	}
	return failures
}

type history struct{ journal[Record] }

func newHistory(home paths.Home) *history {
	return &history{journal[Record]{path: home.File("runs.jsonl")}}
}

// History returns the home's latest runs, oldest first.
func History(home paths.Home) ([]Record, error) { return newHistory(home).recent() }

func (h *history) recent() ([]Record, error) {
	records, err := h.read()
	return records[max(0, len(records)-historySize):], err
}

func (h *history) add(record Record) error {
	if err := h.append(record); err != nil || h.lines < 2*historySize {
		return err
	}
	records, err := h.recent()
	if err != nil {
		return err
	}
	return h.rewrite(records)
}
