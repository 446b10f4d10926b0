package transcript

import (
	"context"
	"encoding/json"
	"os"
	"slices"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/claim"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/rundir"
	"github.com/agentchat-go/agentchat/listener/history"
	"github.com/agentchat-go/agentchat/listener/run"
)

// pollEvery is how often Follow looks at a run in flight.
const pollEvery = 200 * time.Millisecond

// Known returns a home's history, and the runs that are not yet in it.
func Known(home paths.Home) ([]history.Record, error) {
	// The folders are read first, since a run joins the history before it loses its folder.
	var open []history.Record
	for _, dir := range rundir.All(home) {
		var record history.Record
		if text, _ := os.ReadFile(dir.RecordFile()); json.Unmarshal(text, &record) == nil && record.ID != "" {
			open = append(open, record)
		}
	}
	records, err := history.Of(home).Read()
	for _, record := range open {
		if !slices.ContainsFunc(records, func(r history.Record) bool { return r.ID == record.ID }) {
			records = append(records, record)
		}
	}
	return records, err
}

// Read returns a run's story so far. Unless the run is in flight, its last entry is of the kind Ended.
func Read(home paths.Home, record history.Record) ([]Entry, error) {
	// The end is looked for first, so that nothing is written between the last entry read and it.
	record, err := latest(home, record)
	if err != nil {
		return nil, err
	}
	entries, err := fileOf(home, record.ID).Read()
	if err != nil {
		return nil, err
	}
	if len(entries) == 0 {
		entries = withoutTranscript(record)
	}
	if last := entries[len(entries)-1]; last.Kind != Ended && record.State != "" {
		end := endOf(record)
		if end.At.IsZero() {
			end.At = last.At
		}
		entries = append(entries, end)
	}
	return entries, nil
}

// latest returns what is now known of a run. One whose listener was killed has ended, though no history says so yet.
func latest(home paths.Home, record history.Record) (history.Record, error) {
	if record.State != "" {
		return record, nil
	}
	dir := rundir.Of(home, record.ID)
	if inFlight(home, record.ID) {
		if listening, err := claim.OnHome(home).Held(); listening || err != nil {
			return record, err
		}
	}
	past, _ := history.Of(home).Read()
	if i := slices.IndexFunc(past, func(r history.Record) bool { return r.ID == record.ID }); i >= 0 {
		return past[i], nil
	}
	record.Result = run.Result{State: api.RunInterrupted, Detail: run.Killed, Usage: run.LastUsage(dir)}
	return record, nil
}

// withoutTranscript tells what the record alone can.
func withoutTranscript(record history.Record) []Entry {
	at := record.StartedAt
	entries := []Entry{
		{At: at, Event: run.Event{Kind: Started}, Run: &record},
		{At: at, Event: run.Event{Kind: Omitted, Text: "this run has no transcript: " +
			"its listener kept none (see --transcripts), or it has made room for newer ones"}},
	}
	for _, denial := range record.Denied {
		entries = append(entries, Entry{At: at, Event: run.Event{Kind: run.EventDenied, Denial: denial}})
	}
	return entries
}

// Follow passes on each entry of a run's story, and returns after the one of the kind Ended.
func Follow(ctx context.Context, home paths.Home, record history.Record, each func(Entry) error) error {
	for told := 0; ; {
		entries, err := Read(home, record)
		if err != nil {
			return err
		}
		// A run that has only just started may have yet to begin its transcript.
		if len(entries) == 2 && entries[1].Kind == Omitted {
			entries = entries[:1]
		}
		last := len(entries) - 1
		if entries[last].Kind == Ended {
			told = min(told, last) // the file may have been removed meanwhile
		}
		for ; told <= last; told++ {
			if err := each(entries[told]); err != nil || entries[told].Kind == Ended {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollEvery):
		}
	}
}

// LastWords returns what a run's model said last, or "" if no transcript has that.
func LastWords(home paths.Home, id string) string {
	entries, _ := fileOf(home, id).Read()
	for _, entry := range slices.Backward(entries) {
		if entry.Kind == run.EventSaid {
			return entry.Text
		}
	}
	return ""
}
