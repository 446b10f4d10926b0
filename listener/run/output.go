package run

import (
	"bytes"
	"strings"

	"github.com/agentchat-go/agentchat/internal/termtext"
)

const (
	// maxLine is how much of a line is held back while waiting for its end.
	maxLine  = 16 << 10
	tailSize = 4 << 10
	redacted = "[key]"
)

// filter passes a run's output on without the key or escapes. It works on whole lines,
// so that neither can slip through by being split between two writes.
type filter struct {
	key     string
	pass    func(text string)
	pending []byte
}

func (f *filter) Write(data []byte) (int, error) {
	f.pending = append(f.pending, data...)
	end := bytes.LastIndexByte(f.pending, '\n') + 1
	if len(f.pending)-end > maxLine {
		// Whole keys go first, and what could be the start of one stays behind.
		f.pending = bytes.ReplaceAll(f.pending, []byte(f.key), []byte(redacted))
		end = max(0, len(f.pending)-len(f.key))
		for back := 0; back < 3 && end > 0 && f.pending[end]&0xC0 == 0x80; back++ {
			end-- // not in the middle of a character
		}
	}
	f.emit(f.pending[:end])
	f.pending = append(f.pending[:0], f.pending[end:]...)
	return len(data), nil
}

// flush ends an unfinished last line, so that the listener's next line starts on its own.
func (f *filter) flush() {
	if len(f.pending) > 0 {
		f.emit(append(f.pending, '\n'))
		f.pending = nil
	}
}

func (f *filter) emit(raw []byte) {
	if len(raw) == 0 {
		return
	}
	f.pass(Clean(string(raw), f.key))
}

// Clean returns a run's text without the key or terminal escapes.
func Clean(text, key string) string {
	if key == "" {
		return termtext.Clean(text)
	}
	// Before cleaning, an escape could swallow the key's first letter; after it, one inside the key is gone.
	return strings.ReplaceAll(termtext.Clean(strings.ReplaceAll(text, key, redacted)), key, redacted)
}

// tail keeps the last tailSize bytes added to it.
type tail struct{ kept []byte }

func (t *tail) add(text string) {
	t.kept = append(t.kept, text[max(0, len(text)-tailSize):]...)
	t.kept = t.kept[max(0, len(t.kept)-tailSize):]
}

func (t *tail) String() string { return strings.TrimSpace(strings.ToValidUTF8(string(t.kept), "")) }
