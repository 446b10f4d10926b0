// Package journal keeps a file of JSON lines. Appending one takes microseconds and survives the death of the
// process, so it can be done on the way to a run.
package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"

	"github.com/agentchat-go/agentchat/internal/safefile"
)

const formatVersion = 1

// File is one journal.
type File[Entry any] struct {
	Path string
	// Lines is how many entries the file holds, counting from the last Read.
	Lines int
}

type line[Entry any] struct {
	Version int   `json:"version"`
	Entry   Entry `json:"entry"`
}

// Read returns the entries, oldest first. It skips what a power cut leaves: a torn line, or a stretch of NULs.
func (f *File[Entry]) Read() ([]Entry, error) {
	text, err := os.ReadFile(f.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var entries []Entry
	for encoded := range bytes.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == 0 }) {
		var decoded line[Entry]
		damage := json.Unmarshal(encoded, &decoded)
		if err := safefile.CheckVersion(f.Path, decoded.Version, formatVersion); err != nil {
			return nil, err
		}
		if damage == nil && decoded.Version > 0 {
			entries = append(entries, decoded.Entry)
		}
	}
	f.Lines = len(entries)
	return entries, nil
}

// Append adds an entry.
func (f *File[Entry]) Append(entry Entry) error {
	text, err := encode(entry)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(f.Path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if endsMidLine(file) {
		text = append([]byte{'\n'}, text...)
	}
	_, err = file.Write(text)
	f.Lines++
	return errors.Join(err, file.Close())
}

func endsMidLine(file *os.File) bool {
	last := []byte{'\n'}
	if info, err := file.Stat(); err == nil && info.Size() > 0 {
		_, _ = file.ReadAt(last, info.Size()-1)
	}
	return last[0] != '\n'
}

// Rewrite replaces all entries.
func (f *File[Entry]) Rewrite(entries []Entry) error {
	text, err := encode(entries...)
	if err != nil {
		return err
	}
	if err := safefile.Write(f.Path, text); err != nil {
		return err
	}
	f.Lines = len(entries)
	return nil
}

func encode[Entry any](entries ...Entry) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	for _, entry := range entries {
		if err := encoder.Encode(line[Entry]{Version: formatVersion, Entry: entry}); err != nil {
			return nil, err
		}
	}
	return text.Bytes(), nil
}
