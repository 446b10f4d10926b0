package local

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/gate"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/worktree"
	"github.com/agentchat-go/agentchat/listener/history"
	"github.com/agentchat-go/agentchat/listener/transcript"
)

// maxShownDiff is about as much as a page can draw. `ticket diff` shows more.
const maxShownDiff = 256 << 10

type shownListener struct {
	home    paths.Home
	workdir string
}

// shown is the listeners of this process. They belong to no one Host, since any of the process's may come to host the relay.
var shown struct {
	sync.Mutex
	listeners []*shownListener
}

// Show lets the operator of a relay in this process read a listener's transcripts, and the diffs of the tickets in
// its work folder, until hide is called. The home need not be signed in yet.
func Show(home paths.Home, workdir string) (hide func()) {
	listener := &shownListener{home, workdir}
	shown.Lock()
	defer shown.Unlock()
	shown.listeners = append(shown.listeners, listener)
	return func() {
		shown.Lock()
		defer shown.Unlock()
		shown.listeners = slices.DeleteFunc(shown.listeners, func(other *shownListener) bool { return other == listener })
	}
}

// files is the relay.Host of the relay in a data folder.
type files struct{ data string }

func (f files) find(fits func(*shownListener) bool) *shownListener {
	shown.Lock()
	listeners := slices.Clone(shown.listeners)
	shown.Unlock()
	for _, listener := range listeners {
		if OnRelay(listener.home, f.data) && fits(listener) {
			return listener
		}
	}
	return nil
}

func (f files) Story(_ context.Context, handle, run string) api.Story {
	listener := f.find(func(l *shownListener) bool {
		identity, _ := credentials.Peek(l.home)
		return identity.Handle == handle
	})
	if listener == nil {
		return api.Story{}
	}
	entries, err := readRun(listener.home, run)
	if err != nil {
		return api.Story{Hosted: true, Problem: err.Error()}
	}
	story := api.Story{Hosted: true, Command: listener.home.Command("runs", "show", history.Record{ID: run}.ShortID())}
	tones := map[string]api.Tone{"failed": api.ToneBad, "denied": api.ToneWarning, "sent": api.ToneGood}
	for _, entry := range entries {
		label, text := entry.Describe()
		story.Lines = append(story.Lines, api.StoryLine{
			At: api.Time{Time: entry.At}, Label: label, Text: strings.TrimRight(text, "\n"), Tone: tones[label],
		})
		story.Ended = entry.Kind == transcript.Ended
	}
	return story
}

func readRun(home paths.Home, id string) ([]transcript.Entry, error) {
	records, err := transcript.Known(home)
	i := slices.IndexFunc(records, func(record history.Record) bool { return record.ID == id })
	if i < 0 {
		return nil, cmp.Or(err, fmt.Errorf("this run is not among the last %d in %s", history.Size, home))
	}
	return transcript.Read(home, records[i])
}

func (f files) TicketDiff(ctx context.Context, project string, ticket int64) api.TicketDiff {
	listener := f.find(func(l *shownListener) bool {
		c, bound := checkout.FindBound(l.workdir)
		return l.workdir != "" && bound && c.Project == project
	})
	if listener == nil {
		return api.TicketDiff{}
	}
	changes, err := f.diff(ctx, listener.workdir, project, ticket)
	if err != nil {
		return api.TicketDiff{Hosted: true, Problem: err.Error()}
	}
	return api.TicketDiff{Hosted: true, Summary: changes.Summary(ticket), Diff: changes.Diff}
}

func (f files) diff(ctx context.Context, folder, project string, ticket int64) (worktree.Changes, error) {
	home, err := Owner(ctx, f.data)
	if err != nil {
		return worktree.Changes{}, err
	}
	owner, err := agent.Load(home)
	if err != nil {
		return worktree.Changes{}, err
	}
	defer owner.Close()
	return gate.Workplace{Agent: owner, Folder: folder}.Diff(ctx, project, ticket, worktree.DiffQuery{Limit: maxShownDiff}, false)
}
