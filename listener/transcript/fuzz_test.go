package transcript

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/listener/history"
	"github.com/agentchat-go/agentchat/listener/run"
)

// Whatever a crash has left in the file, what is written after it is read back, and the story has an end.
func FuzzDamagedFile(f *testing.F) {
	f.Add(`{"version":1,"entry":{"kind":"said","text":"a"}}` + "\n\x00\x00" + `{"version":1,"entry":{"ki`)
	f.Add(`{"version":1,"entry":{"kind":"started","run":null}}` + "\r\n" + `{"version":1,"entry":{"kind":"ended","run":{"usage":{}}}}`)
	f.Add(`{"version":2}`)
	home, ended := paths.Home(f.TempDir()), history.Record{ID: "run", Result: run.Result{State: api.RunOK}}
	if err := os.Mkdir(folder(home), 0o700); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, damage string) {
		file := fileOf(home, ended.ID)
		if err := os.WriteFile(file.Path, []byte(damage), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := file.Append(Entry{At: time.Now(), Event: run.Event{Kind: run.EventSaid, Text: "the end"}}); err != nil {
			t.Fatal(err)
		}
		entries, err := Read(home, ended)
		if err != nil {
			if !strings.Contains(err.Error(), "newer") {
				t.Fatal(err)
			}
			return
		}
		if words := LastWords(home, ended.ID); words != "the end" || entries[len(entries)-1].Kind != Ended {
			t.Errorf("the last words are %q, in %v", words, entries)
		}
		for _, entry := range entries {
			_ = entry.String()
		}
	})
}

// No text of a run's shows the key, moves a terminal or passes for an entry of its own.
func FuzzEventText(f *testing.F) {
	f.Add("a\n12:00:00  ended    ok\r", "\x1b[31m", uint8(5))
	f.Add("\x1b]0;", "\u202e\xff", uint8(0))
	home := paths.Home(f.TempDir())
	f.Fuzz(func(t *testing.T, before, inside string, at uint8) {
		cut := int(at) % len(key)
		text := before + key[:cut] + inside + key[cut:]
		var events []run.Event
		for _, kind := range []run.EventKind{run.EventSaid, run.EventCall, run.EventResult, run.EventDenied, run.EventSent} {
			events = append(events, run.Event{Kind: kind, Text: text, Tool: text, To: text, Denial: run.Denial{Target: text}})
		}
		defer os.RemoveAll(folder(home))
		file, shown := record(t, home, config.Agent{Mode: config.Preset, ShowOutput: true}, events...)
		if strings.Contains(file+shown, key) || strings.ContainsAny(shown, "\x1b\r\u009b\u202e") {
			t.Errorf("let through %q", shown)
		}
		atMargin := 0
		for line := range strings.Lines(shown) {
			if line[0] != ' ' {
				atMargin++
			}
		}
		if atMargin != len(events)+1 {
			t.Errorf("%d events and the end are shown as:\n%s", len(events), shown)
		}
	})
}
