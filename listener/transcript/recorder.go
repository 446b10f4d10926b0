package transcript

import (
	"encoding/json"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/journal"
	"github.com/agentchat-go/agentchat/internal/logging"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/listener/history"
	"github.com/agentchat-go/agentchat/listener/run"
)

// Bounds, in bytes.
const (
	maxWords = 16 << 10 // of what was said or sent
	maxInput = 1000     // of a call's arguments, and of any name
	maxShort = 400      // of a result

	// Past maxDetail, a transcript takes only what a run did to others: what it sent, changed and was denied.
	maxDetail = 512 << 10
	maxDeeds  = 768 << 10
	// maxFile leaves room for the last words and the end, even if JSON spells each of their bytes with six.
	maxFile = 1 << 20
)

// gap stands for text that is left out.
const gap = "…"

// Options says where a run's events go.
type Options struct {
	Home     paths.Home
	Settings config.Agent
	Key      string
	Logf     logging.Func
	// Stdout and Stderr are for Settings.ShowOutput.
	Stdout, Stderr io.Writer
}

// Recorder takes in the events of one run. Neither a full disk nor a closed terminal fails that run.
type Recorder struct {
	Options
	label string // starts each shown line, if runs can interleave

	mu   sync.Mutex
	file *journal.File[Entry] // nil if none is kept
	size int
	full bool
	// lastWords is what the model said last, if there was no room for it.
	lastWords *Entry
}

// Start begins the transcript of a run, and makes room for it.
func Start(options Options, record history.Record) *Recorder {
	r := &Recorder{Options: options}
	if r.Settings.Slots() > 1 {
		r.label = "[" + record.ShortID() + "] "
	}
	if r.Settings.KeepsTranscripts() {
		r.file = fileOf(r.Home, record.ID)
		r.check(os.MkdirAll(folder(r.Home), 0o700))
		r.write(Entry{At: record.StartedAt, Event: run.Event{Kind: Started}, Run: &record})
		prune(r.Home)
	}
	return r
}

// Emit is what a run.Runner calls.
func (r *Recorder) Emit(event run.Event) {
	if event.Kind == run.EventNote {
		r.Logf("%s", event.Text)
	}
	if !r.Settings.Watched() {
		return
	}
	entry := Entry{At: time.Now(), Event: r.clean(event)}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.keep(entry)
	if r.Settings.ShowOutput {
		r.show(entry)
	}
}

// End completes the transcript.
func (r *Recorder) End(record history.Record) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.lastWords != nil {
		r.write(*r.lastWords)
	}
	end := endOf(record)
	r.write(end)
	r.file = nil
	// For a command, the listener's log has said it all.
	if r.Settings.ShowOutput && r.Settings.Mode == config.Preset {
		r.show(end)
	}
}

func endOf(record history.Record) Entry {
	return Entry{At: record.EndedAt, Event: run.Event{Kind: Ended}, Run: &record}
}

// clean shortens each text only once the key is out of it, since a cut could leave a part of that.
func (r *Recorder) clean(e run.Event) run.Event {
	switch e.Text = run.Clean(e.Text, r.Key); e.Kind {
	case run.EventStdout, run.EventStderr:
	case run.EventCall:
		e.Text = shorten(e.Text, maxInput)
	case run.EventResult, run.EventDenied:
		e.Text = shorten(e.Text, maxShort)
	default:
		e.Text = shorten(e.Text, maxWords)
	}
	for _, name := range []*string{&e.Call, &e.Tool, &e.To, &e.Path, &e.Denial.Target, &e.Denial.Flag} {
		*name = shorten(run.Clean(*name, r.Key), maxInput)
	}
	return e
}

// shorten keeps both ends of a text.
func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit/2], "") + gap + strings.ToValidUTF8(text[len(text)-limit/2:], "")
}

func (r *Recorder) keep(entry Entry) {
	isDeed := entry.Kind == run.EventSent || entry.Kind == run.EventChanged || entry.Kind == run.EventDenied
	if r.file == nil {
		return
	}
	if !r.full && r.size+sizeOf(entry) > maxDetail {
		r.full = true
		r.write(Entry{At: entry.At, Event: run.Event{
			Kind: Omitted, Text: "the transcript is full; from here it has only some of what the run did",
		}})
	}
	switch {
	case !r.full, isDeed && r.size+sizeOf(entry) <= maxDeeds:
		r.write(entry)
	case entry.Kind == run.EventSaid:
		r.lastWords = &entry
	}
}

// sizeOf returns how much of the file an entry takes, at most.
func sizeOf(entry Entry) int {
	const wrapping = 32 // the journal's
	encoded, _ := json.Marshal(entry)
	return len(encoded) + wrapping
}

func (r *Recorder) write(entry Entry) {
	if r.file != nil {
		r.size += sizeOf(entry)
		r.check(r.file.Append(entry))
	}
}

// check gives up on the file at its first error.
func (r *Recorder) check(err error) {
	if err != nil {
		r.Logf("warning: cannot keep the run's transcript: %v", err)
		r.file = nil
	}
}

func (r *Recorder) show(entry Entry) {
	stream, text := r.Stdout, entry.Text
	switch entry.Kind {
	case run.EventNote:
		return
	case run.EventStdout:
	case run.EventStderr:
		stream = r.Stderr
	default:
		text = entry.String()
	}
	if r.label != "" {
		text = r.label + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+r.label) + "\n"
	}
	_, _ = io.WriteString(stream, text)
}
