package codex

import (
	"bufio"
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/listener/run"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

const (
	pollEvery = 100 * time.Millisecond
	// maxRolloutLine bounds the memory that one line takes. Codex cuts a command's output well short of it.
	maxRolloutLine = 8 << 20
)

// watcher reads a run's events from its rollout, the file in which Codex keeps a thread. Standard output will not do:
// it has nothing of a command that the sandbox ends at once, nor of a patch that Codex rejects.
//
// An ephemeral thread has no rollout. So every thread is kept, and deleted after its run unless it is to be resumed.
type watcher struct {
	launch  *codingagent.Launch
	rollout rollout
	thread  string
	// These end the goroutine that follows the file, and say that it has ended.
	stop, stopped chan struct{}

	file   *os.File
	reader *bufio.Reader
	line   []byte
}

// Watch implements codingagent.Agent.
func (Agent) Watch(l *codingagent.Launch, emit func(run.Event)) codingagent.Watcher {
	return &watcher{
		launch: l, rollout: newRollout(time.Now(), emit), stop: make(chan struct{}), stopped: make(chan struct{}),
	}
}

func (w *watcher) Read(line []byte) {
	var event struct {
		Thread string `json:"thread_id"`
	}
	if w.thread != "" || json.Unmarshal(line, &event) != nil || !api.ValidID(event.Thread) {
		return
	}
	w.thread = event.Thread
	if !w.launch.Persist {
		// The note names a folder that lasts as long as the run. Without it, the thread only takes up room.
		_ = safefile.WriteUnsynced(filepath.Join(w.unwanted(), w.thread), []byte(w.launch.Scratch))
	}
	go w.follow()
}

func (w *watcher) follow() {
	defer close(w.stopped)
	for {
		select {
		case <-w.stop:
			w.catchUp()
			return
		case <-time.After(pollEvery):
			w.catchUp()
		}
	}
}

// catchUp reads the lines that have been completed since it last did.
func (w *watcher) catchUp() {
	if w.file == nil && !w.open() {
		return
	}
	for {
		part, err := w.reader.ReadSlice('\n')
		if len(w.line) < maxRolloutLine {
			w.line = append(w.line, part...)
		}
		if err == nil {
			w.rollout.read(w.line)
			w.line = w.line[:0]
		} else if len(part) == 0 {
			return
		}
	}
}

func (w *watcher) open() bool {
	dir := w.launch.UserDir(folderVariable, ".codex")
	found, _ := fs.Glob(os.DirFS(dir), "sessions/*/*/*/rollout-*"+w.thread+"*.jsonl")
	if len(found) == 0 {
		return false
	}
	file, err := os.Open(filepath.Join(dir, found[len(found)-1]))
	if err != nil {
		return false
	}
	w.file, w.reader = file, bufio.NewReader(file)
	return true
}

func (w *watcher) Close() {
	if w.thread == "" {
		return
	}
	close(w.stop)
	<-w.stopped
	if w.file != nil {
		_ = w.file.Close()
	} else {
		w.rollout.emit(run.Event{Kind: run.EventNote, Text: "Codex left no record of the run's tool calls"})
	}
	if !w.launch.Persist {
		w.deleteThread(w.thread)
	}
	w.deleteOrphans()
}

// unwanted returns the folder that has a note for each thread that is to be deleted.
func (w *watcher) unwanted() string { return w.launch.Home.File("presets", "codex-threads") }

// deleteThread leaves the work to Codex, which has the thread in its databases too.
func (w *watcher) deleteThread(id string) {
	if _, err := w.launch.Ask(context.Background(), "delete", "--force", id); err != nil && w.file != nil {
		w.rollout.emit(run.Event{Kind: run.EventNote, Text: "warning: Codex did not delete its thread " + id})
	}
	_ = safefile.Remove(filepath.Join(w.unwanted(), id))
}

// deleteOrphans deletes the threads of runs whose listener was killed.
func (w *watcher) deleteOrphans() {
	notes, _ := os.ReadDir(w.unwanted())
	for _, note := range notes {
		scratch, err := os.ReadFile(filepath.Join(w.unwanted(), note.Name()))
		if _, gone := os.Stat(string(scratch)); err == nil && gone != nil && api.ValidID(note.Name()) {
			w.deleteThread(note.Name())
		}
	}
}
