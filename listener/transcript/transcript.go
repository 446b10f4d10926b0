// Package transcript keeps and tells the story of each run. A [Recorder] takes in a run's events. [Follow] reads
// them back in any process, also while the run is in flight.
//
// A transcript is a journal in the home. It holds what peers and models wrote, so it is only ever shown to the owner.
package transcript

import (
	"fmt"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/internal/journal"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/listener/history"
	"github.com/agentchat-go/agentchat/listener/run"
)

// The kinds of entry that no Runner emits.
const (
	Started run.EventKind = "started"
	Ended   run.EventKind = "ended"
	Omitted run.EventKind = "omitted" // its text says what the transcript lacks
)

const (
	extension = ".jsonl"
	// shownLines is how much of a call or a result a person is shown.
	shownLines = 4
)

// Entry is one line of a transcript.
type Entry struct {
	At time.Time `json:"at"`
	run.Event
	// Run is the record as it was when the run started or ended.
	Run *history.Record `json:"run,omitempty"`
}

func folder(home paths.Home) string { return home.File("transcripts") }

func fileOf(home paths.Home, id string) *journal.File[Entry] {
	return &journal.File[Entry]{Path: home.File("transcripts", id+extension)}
}

// String is the entry for a person to read. Only its first line starts at the margin, so that no text can pass for
// another entry.
func (e Entry) String() string {
	label, text := e.Describe()
	head := fmt.Sprintf("%s  %-8s ", e.At.Local().Format(time.TimeOnly), label)
	text = strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n"+strings.Repeat(" ", len(head)))
	return head + text + "\n"
}

// Describe returns the entry in words: what kind of thing happened, and what.
func (e Entry) Describe() (label, text string) {
	label = string(e.Kind)
	switch {
	case e.Kind == Started && e.Run != nil:
		return label, describeStart(*e.Run)
	case e.Kind == Ended && e.Run != nil:
		return label, describeEnd(*e.Run)
	case e.Kind == run.EventCall:
		return label, strings.TrimSpace(e.Tool + " " + excerpt(e.Text))
	case e.Kind == run.EventResult:
		return e.describeResult()
	case e.Kind == run.EventDenied:
		return label, strings.TrimPrefix(e.Denial.String(), "denied: ")
	case e.Kind == run.EventSent:
		return label, "to " + e.To + ": " + e.Text
	case e.Kind == run.EventChanged:
		return string(e.Change), e.Path
	}
	return label, e.Text
}

func (e Entry) describeResult() (label, text string) {
	label, text = "result", excerpt(e.Text)
	if e.Failed {
		label = "failed"
	}
	if text == "" {
		text = "(no output)"
	}
	return label, e.Tool + ": " + text
}

func describeStart(r history.Record) string {
	text := fmt.Sprintf("run %s on %s, woken by %s", r.ShortID(), r.StartedAt.Local().Format(time.DateOnly), r.Why())
	if r.ConversationID != "" {
		text += ", for " + string(r.ConversationID)
	}
	return text
}

func describeEnd(r history.Record) string {
	text := r.Ending()
	if r.Usage != nil {
		text += "; " + r.Usage.String()
	}
	return text + "\n" + r.Stderr
}

// excerpt returns the first lines of a text and its last, where a command says what went wrong.
func excerpt(text string) string {
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
	if len(lines) > shownLines {
		lines = []string{lines[0], lines[1], gap, lines[len(lines)-1]}
	}
	return strings.Join(lines, "\n")
}
