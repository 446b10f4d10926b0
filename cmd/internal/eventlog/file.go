package eventlog

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/agentchat-go/agentchat/internal/backoff"
)

// File returns an owner-only log file that is rotated at 5 MiB, with two older ones kept. It is opened at the first write.
func File(path string) io.WriteCloser {
	return &lumberjack.Logger{Filename: path, MaxSize: 5, MaxBackups: 2}
}

// Tail calls show for the last lines of a log. With follow it goes on, across rotations, until ctx ends.
func Tail(ctx context.Context, path string, lines int, follow bool, show func(line string) error) error {
	r := reader{path: path}
	backlog, err := r.more()
	if errors.Is(err, fs.ErrNotExist) && follow {
		err = nil
	}
	for batch := backlog[max(0, len(backlog)-lines):]; err == nil; {
		for _, line := range batch {
			if err := show(line); err != nil {
				return err
			}
		}
		if !follow || !backoff.Sleep(ctx, 200*time.Millisecond) {
			break
		}
		if batch, err = r.more(); errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
	}
	return err
}

// reader remembers how far it has read. It does not keep the file open, which on Windows would block rotation.
type reader struct {
	path   string
	file   os.FileInfo
	offset int64
}

// more returns the complete lines that are new.
func (r *reader) more() ([]string, error) {
	file, err := os.Open(r.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if r.file == nil || !os.SameFile(r.file, info) || info.Size() < r.offset {
		r.file, r.offset = info, 0
	}
	var lines []string
	for text := bufio.NewReader(io.NewSectionReader(file, r.offset, info.Size()-r.offset)); ; {
		line, err := text.ReadString('\n')
		if errors.Is(err, io.EOF) {
			return lines, nil
		} else if err != nil {
			return lines, err
		}
		r.offset += int64(len(line))
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
}

// Entry is a line of a log, taken apart. At is zero for a line of a run's output.
type Entry struct {
	At   time.Time `json:"at,omitzero"`
	Text string    `json:"text"`
}

// Parse takes a line apart.
func Parse(line string) Entry {
	stamp := line[:min(len(line), len(time.DateTime))]
	at, err := time.ParseInLocation(time.DateTime, stamp, time.Local)
	if err != nil {
		return Entry{Text: line}
	}
	return Entry{At: at, Text: strings.TrimPrefix(line[len(stamp):], " ")}
}
