package listener

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/agentchat-go/agentchat/internal/safefile"
)

// stateVersion is the format of the files that only the listener writes.
const stateVersion = 1

// journal is a file of JSON lines. Appending one takes microseconds and survives the death of the
// process, so it can be done on the way to a run. A line torn by a power cut is skipped.
type journal[Entry any] struct {
	path  string
	lines int
}

type journalLine[Entry any] struct {
	Version int   `json:"version"`
	Entry   Entry `json:"entry"`
}

func (j *journal[Entry]) read() ([]Entry, error) {
	file, err := os.Open(j.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var entries []Entry
	scanner := bufio.NewScanner(file)
	for scanner.Scan() {
		var line journalLine[Entry]
		damage := json.Unmarshal(scanner.Bytes(), &line)
		if err := safefile.CheckVersion(j.path, line.Version, stateVersion); err != nil {
			return nil, err
		}
		if damage == nil && line.Version > 0 {
			entries = append(entries, line.Entry)
		}
	}
	if err := scanner.Err(); err != nil {
		return nil, fmt.Errorf("cannot read %s: %w; move it away to start afresh", j.path, err)
	}
	j.lines = len(entries)
	return entries, nil
}

func (j *journal[Entry]) append(entry Entry) error {
	text, err := encodeLines(entry)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(j.path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if endsMidLine(file) {
		text = append([]byte{'\n'}, text...)
	}
	_, err = file.Write(text)
	j.lines++
	return errors.Join(err, file.Close())
}

func endsMidLine(file *os.File) bool {
	last := []byte{'\n'}
	if info, err := file.Stat(); err == nil && info.Size() > 0 {
		_, _ = file.ReadAt(last, info.Size()-1)
	}
	return last[0] != '\n'
}

func (j *journal[Entry]) rewrite(entries []Entry) error {
	text, err := encodeLines(entries...)
	if err != nil {
		return err
	}
	j.lines = len(entries)
	return safefile.Write(j.path, text)
}

func encodeLines[Entry any](entries ...Entry) ([]byte, error) {
	var text []byte
	for _, entry := range entries {
		line, err := json.Marshal(journalLine[Entry]{Version: stateVersion, Entry: entry})
		if err != nil {
			return nil, err
		}
		text = append(append(text, line...), '\n')
	}
	return text, nil
}

// readState decodes a file that the listener can do without, so a missing or damaged one
// is merely not found. Only one from a newer release is an error.
func readState(path string, value any) (found bool, err error) {
	var header struct {
		Version int `json:"version"`
	}
	if safefile.ReadJSON(path, &header) != nil {
		return false, nil
	}
	if err := safefile.CheckVersion(path, header.Version, stateVersion); err != nil {
		return false, err
	}
	return safefile.ReadJSON(path, value) == nil, nil
}
