// Package history keeps what came of a home's latest runs.
package history

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/journal"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/words"
	"github.com/agentchat-go/agentchat/listener/run"
)

const (
	// Size is how many runs are remembered. The file is cut back to it when it holds twice as many.
	Size = 200
	// FailingAfter is how many runs must fail in a row before it is more than bad luck.
	FailingAfter = 3
)

// Record is one run. Its Result is empty while the run is in flight.
type Record struct {
	ID             string         `json:"id"`
	Kind           run.Kind       `json:"kind"`
	ConversationID api.ID         `json:"conversation_id,omitempty"`
	Reason         api.WakeReason `json:"reason"`
	From           api.Handle     `json:"from,omitempty"`
	MessageID      api.ID         `json:"message_id,omitempty"` // that woke it
	StartedAt      time.Time      `json:"started_at"`
	EndedAt        time.Time      `json:"ended_at,omitzero"`
	DurationMS     int64          `json:"duration_ms"`
	// Committed says that a commit was made in its folder. It is looked for only on our relay.
	Committed bool `json:"committed,omitempty"`
	// Changed says that it changed a file there without a commit.
	// It is looked for only if the run had to do with a ticket.
	Changed bool `json:"changed,omitempty"`
	// Declined marks a request of the owner's for which no run was tried, as at a cap.
	Declined bool `json:"declined,omitempty"`
	run.Result
}

// ShortID is how logs and tables name the run.
func (r Record) ShortID() string { return r.ID[:min(8, len(r.ID))] }

// Why completes "woken by".
func (r Record) Why() string {
	if r.Kind == run.KindTask {
		return "its owner's task"
	}
	return api.WokenBy(r.Reason, r.From)
}

// Took returns how long the run lasted.
func (r Record) Took() time.Duration { return time.Duration(r.DurationMS) * time.Millisecond }

// Ending says how the run ended, in one line.
func (r Record) Ending() string {
	text := strings.ReplaceAll(string(r.State), "_", " ")
	if r.State != api.RunNotStarted && !r.EndedAt.IsZero() {
		text += " after " + words.Duration(r.Took())
	}
	if r.Detail != "" {
		text += " (" + r.Detail + ")"
	}
	return text
}

// Report is the record as a relay may know it: without the run's output, or what it was denied.
func (r Record) Report(runtime string) api.Run {
	report := api.Run{
		ID:             api.ID(r.ID),
		State:          cmp.Or(r.State, api.RunRunning),
		Reason:         r.Reason,
		From:           r.From,
		MessageID:      r.MessageID,
		Committed:      r.Committed,
		Changed:        r.Changed,
		ConversationID: r.ConversationID,
		WholeTray:      r.Kind == run.KindWake,
		Runtime:        api.ID(runtime),
		Problem:        r.Problem,
		ExitCode:       r.ExitCode,
		StartedAt:      api.Time{Time: r.StartedAt},
		DurationMS:     r.DurationMS,
		Killed:         r.Detail == run.Killed,
		Detail:         fmt.Sprintf("%.*s", api.MaxRunDetail, r.Detail),
	}
	if r.Usage != nil {
		report.InputTokens = r.Usage.InputTokens
		report.CachedTokens = r.Usage.CachedTokens
		report.OutputTokens = r.Usage.OutputTokens
		report.CostUSD = r.Usage.CostUSD
	}
	return report
}

// FailedInARow adds records to an earlier count of failures in a row.
// A run that was stopped or declined says nothing either way.
func FailedInARow(failures int, records ...Record) int {
	for _, record := range records {
		if record.State == api.RunOK {
			failures = 0
		} else if record.State.Bad() && !record.Declined {
			failures++
		}
	}
	return failures
}

// File is a home's history. Only the home's listener adds to it.
type File struct{ journal journal.File[Record] }

// Of returns the history of a home.
func Of(home paths.Home) *File { return &File{journal.File[Record]{Path: home.File("runs.jsonl")}} }

// Read returns the latest runs, oldest first.
func (f *File) Read() ([]Record, error) {
	records, err := f.journal.Read()
	return records[max(0, len(records)-Size):], err
}

// Has reports whether a run is among the latest.
func (f *File) Has(id string) bool {
	records, _ := f.Read()
	return slices.ContainsFunc(records, func(r Record) bool { return r.ID == id })
}

// Add keeps a run that has ended.
func (f *File) Add(record Record) error {
	if err := f.journal.Append(record); err != nil || f.journal.Lines < 2*Size {
		return err
	}
	records, err := f.Read()
	if err != nil {
		return err
	}
	return f.journal.Rewrite(records)
}
