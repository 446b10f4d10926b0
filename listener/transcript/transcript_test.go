package transcript

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/rundir"
	"github.com/agentchat-go/agentchat/listener/history"
	"github.com/agentchat-go/agentchat/listener/run"
)

const key = "ac_0123456789QRSTUVWXYZ"

// record plays a whole run, and returns its file and what was shown.
func record(t *testing.T, home paths.Home, settings config.Agent, events ...run.Event) (file, shown string) {
	var screen strings.Builder
	r := history.Record{ID: "5ea1ff2a-run", StartedAt: time.Now()}
	recorder := Start(Options{Home: home, Settings: settings, Key: key, Logf: t.Errorf, Stdout: &screen}, r)
	for _, event := range events {
		recorder.Emit(event)
	}
	r.State = api.RunOK
	recorder.End(r)
	text, _ := os.ReadFile(fileOf(home, r.ID).Path)
	return string(text), screen.String()
}

func TestNoFieldKeepsAnEscapeOrAPartOfTheKey(t *testing.T) {
	var events []run.Event
	for _, kind := range []run.EventKind{run.EventCall, run.EventResult, run.EventDenied, run.EventSent} {
		// One of these puts the key across each cut.
		for _, before := range []int{0, maxShort/2 - 15, maxInput/2 - 15, maxWords/2 - 15} {
			text := strings.Repeat("-", before) + key[:5] + "\x1b[31m" + key[5:] + strings.Repeat("-", maxWords)
			events = append(events, run.Event{
				Kind: kind, Text: text, Call: text, Tool: text, To: text, Path: text, Input: []byte(text),
				Denial: run.Denial{Target: text, Flag: text},
			})
		}
	}
	file, shown := record(t, paths.Home(t.TempDir()), config.Agent{Mode: config.Preset, ShowOutput: true}, events...)
	for _, text := range []string{file, shown} {
		if strings.Contains(text, key[:5]) || strings.Contains(text, "[31m") || !strings.Contains(text, "[key]") {
			t.Errorf("let through %q", strings.ReplaceAll(text, "-", ""))
		}
	}
}

func TestAFullTranscriptKeepsDeedsLastWordsAndTheEnd(t *testing.T) {
	home, long := paths.Home(t.TempDir()), strings.Repeat("<", maxWords)
	var events []run.Event
	for range 20 {
		events = append(events, run.Event{Kind: run.EventSaid, Text: long})
	}
	events = append(events, run.Event{Kind: run.EventChanged, Path: "late.go"})
	for range 20 {
		events = append(events, run.Event{Kind: run.EventSent, Text: long})
	}
	events = append(events, run.Event{Kind: run.EventSaid, Text: long[:maxWords-4] + "Done"})
	file, _ := record(t, home, config.Agent{Mode: config.Preset}, events...)
	for _, want := range []string{`"omitted"`, "late.go", `"ended"`} {
		if !strings.Contains(file, want) {
			t.Errorf("the transcript lacks %s", want)
		}
	}
	if len(file) > maxFile || !strings.HasSuffix(LastWords(home, "5ea1ff2a-run"), "Done") {
		t.Errorf("it has %d bytes, or lacks the last words", len(file))
	}
}

func TestTheOldestMakeRoomButNotOneInFlight(t *testing.T) {
	for size, want := range map[int64]int{1: history.Size, maxFile: maxTotal/maxFile - 1} {
		home := paths.Home(t.TempDir())
		err := errors.Join(os.Mkdir(folder(home), 0o700), rundir.Of(home, "run0").Create())
		const newest = history.Size + 10
		for i := range newest + 1 {
			path, at := fileOf(home, fmt.Sprint("run", i)).Path, time.Unix(int64(i+1), 0)
			err = errors.Join(err, os.WriteFile(path, nil, 0o600), os.Truncate(path, size), os.Chtimes(path, at, at))
		}
		prune(home)
		for _, kept := range []int{0, newest, newest - want + 1} {
			_, missing := os.Stat(fileOf(home, fmt.Sprint("run", kept)).Path)
			err = errors.Join(err, missing)
		}
		if left, _ := os.ReadDir(folder(home)); err != nil || len(left) != want+1 {
			t.Errorf("of %d bytes each, %d are left, not %d: %v", size, len(left), want+1, err)
		}
	}
}

func TestLinesNameTheirRunWhenRunsCanInterleave(t *testing.T) {
	settings := config.Agent{Mode: config.Run, ShowOutput: true, Parallel: 2}
	file, shown := record(t, paths.Home(t.TempDir()), settings, run.Event{Kind: run.EventStdout, Text: "a\nb\n"})
	if file != "" || shown != "[5ea1ff2a] a\n[5ea1ff2a] b\n" {
		t.Errorf("kept %q and showed %q", file, shown)
	}
}
