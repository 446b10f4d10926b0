//go:build integration && linux

package agents

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/listener/run"
	"github.com/agentchat-go/agentchat/listener/transcript"
)

func TestRunsShowTellsTheWholeStory(t *testing.T) {
	eachVersion(t, func(t *testing.T, w *world) {
		w.Write("private/diary", "marker-diary")
		w.Write("ada/transcripts/earlier.jsonl", "marker-transcript")
		w.Write("ada-workdir/old", "x")
		// A real model makes most of its calls to Codex from a script.
		build := w.shell("rm old; echo made >built")
		if w.preset == codex {
			build = step{tool: "exec", input: `await tools.exec_command({cmd: "rm old; echo made >built"})`}
		}
		held := w.shell(`printf '\033[31m%s\n' ` + w.keyOf(w.home))
		held.until = make(chan struct{})
		w.model.play(slices.Concat([]step{
			w.write(filepath.Join(w.workdir, "notes"), "hello"), build, w.write(w.Path("private/made-up"), "x"),
			w.call("send_message", object{"to": "@eve", "text": "psst"}),
			named("spy", w.shell("cat "+w.Path("ada/transcripts/earlier.jsonl"))), held,
		}, w.answer(w.chat, "It is Hello."))...)
		w.listen("--profile", "work", "--show-output")
		w.running.Await("denied +send @eve")
		follower := w.Start("--home", w.home, "runs", "show", "--follow")
		follower.Await("denied +send @eve")
		close(held.until)
		record := w.nextGoodRun()
		follower.ExitCode()

		story := w.Run("--home", w.home, "runs", "show", record.ShortID())
		for what, text := range map[string]string{
			"runs show": story, "--follow": follower.Output.String(), "--show-output": w.running.Output.String(),
		} {
			wantText(t, what, text, "woken by "+record.Why(), "call     shell rm old; echo made >built", "result   shell: [key]",
				"added    notes", "added    built", "deleted  old", "sent     to "+w.chat+": It is Hello.", "said     Done.",
				" tokens in", "the coding agent refused it")
			if strings.Contains(text, w.keyOf(w.home)) || strings.Contains(text, "\x1b") || strings.Contains(text, `{"type"`) {
				t.Errorf("%s has the key, an escape or raw output:\n%s", what, text)
			}
		}
		want := []run.Denial{
			{By: run.ByCodingAgent, Access: run.Write, Target: w.Path("private")},
			{By: run.ByReach, Access: run.Send, Target: "@eve"},
			{By: run.BySandbox, Access: run.Read, Target: w.Path("ada/transcripts/earlier.jsonl")},
		}
		wantText(t, "runs", w.Run("--home", w.home, "runs"), want[0].String(), want[1].String(), want[2].String())
		if strings.Contains(w.model.result(t, "spy"), "marker-transcript") {
			t.Error("the run read a transcript")
		}

		unanswered := map[string]bool{}
		for line := range strings.Lines(w.Run("--home", w.home, "runs", "show", "--json")) {
			var entry transcript.Entry
			w.must(json.Unmarshal([]byte(line), &entry))
			switch entry.Kind {
			case run.EventCall:
				unanswered[entry.Call] = true
			case run.EventResult:
				delete(unanswered, entry.Call)
			}
		}
		if len(unanswered) > 0 {
			t.Errorf("these calls have no result: %v", unanswered)
		}
		w.wantNoCopyOf("It is Hello.", "presets")
	})
}

func TestWithoutTranscriptsOnlyTheDenialsAreKept(t *testing.T) {
	eachPreset(t, func(t *testing.T, w *world) {
		w.Write("private/diary", "marker-diary")
		w.model.play(append([]step{w.read(w.Path("private/diary"))}, w.answer(w.chat, "It is Hello.")...)...)
		w.listen("--transcripts=false")
		w.nextGoodRun()
		wantText(t, "runs show", w.Run("--home", w.home, "runs", "show"),
			"has no transcript", "denied   read "+w.Path("private/diary"))
		w.wantNoCopyOf("It is Hello.", ".")
	})
}

// wantNoCopyOf fails if a transcript of ours or of the coding agent's, under a folder of the home, has the text.
func (w *world) wantNoCopyOf(text, folder string) {
	w.t.Helper()
	_ = filepath.WalkDir(filepath.Join(w.home, folder), func(path string, _ os.DirEntry, _ error) error {
		if filepath.Ext(path) == ".jsonl" {
			if content, _ := os.ReadFile(path); strings.Contains(string(content), text) {
				w.t.Errorf("%s has %q", path, text)
			}
		}
		return nil
	})
}

func TestCodexTellsEachCallOnceWhenResumedAndWhatAScriptIsRefused(t *testing.T) {
	t.Parallel()
	w := newWorld(t, codex)
	patch := w.write(w.Path("outside"), "x").input
	script := step{tool: "exec", input: "await tools.apply_patch(" + asJSON(patch) + ")"}
	w.model.play(append([]step{script}, w.answer(w.chat, "First.")...)...)
	w.listen("--profile", "work", "--resume")
	want := []run.Denial{{By: run.ByCodingAgent, Access: run.Use, Target: "script"}}
	if denied := w.nextGoodRun().Denied; !slices.Equal(denied, want) {
		t.Errorf("denied %v:\n%s", denied, w.Run("--home", w.home, "runs", "show"))
	}

	w.model.play(w.answer(w.chat, "Second.")...)
	w.send(w.peer, "And then?")
	w.nextGoodRun()
	story := w.Run("--home", w.home, "runs", "show")
	if strings.Count(story, "  sent  ") != 1 || !strings.Contains(story, ": Second.") || strings.Contains(story, "denied") {
		t.Errorf("the resumed run's story is:\n%s", story)
	}
}
