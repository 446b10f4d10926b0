package answer

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/agentchat-go/agentchat/internal/rundir"
	"github.com/agentchat-go/agentchat/internal/words"
)

const (
	maxOutput = 1 << 20
	// maxPart is the most bytes of JSON in one message's text. It leaves room below the relays' 32 KiB.
	maxPart = 31 << 10
	// strayWait is how long a process that the program left behind may keep its output open.
	strayWait = time.Second
)

var errTooLong = errors.New("the command printed more than 1 MiB, the limit for one answer")

// Program is the command that answers.
type Program struct {
	Argv    []string
	JSON    bool          // it takes a Question, rather than only the text
	Timeout time.Duration // for one question; zero is none
	Stderr  io.Writer
}

// ask returns what the program prints. A peer's words go only to its standard input.
func (p Program) ask(ctx context.Context, q Question) (string, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if p.Timeout > 0 {
		tooSlow := fmt.Errorf("the command took longer than %s", words.Duration(p.Timeout))
		late := time.AfterFunc(p.Timeout, func() { stop(tooSlow) })
		defer late.Stop()
	}
	input := []byte(q.text())
	if p.JSON {
		input, _ = json.Marshal(q)
		input = append(input, '\n')
	}
	output := &boundedOutput{tooLong: func() { stop(errTooLong) }}
	cmd := exec.CommandContext(ctx, p.Argv[0], p.Argv[1:]...)
	cmd.Env = append(os.Environ(), rundir.ConversationVariable+"="+q.ConversationID, "AGENTCHAT_SENDER="+q.newest().From)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), output, p.Stderr
	cmd.WaitDelay = strayWait
	err := cmd.Run()
	switch {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return "", fmt.Errorf("the command failed: %w", err)
	}
	return sendable(output.text), nil
}

// sendable returns output as text that a relay takes: UTF-8 with no NUL.
func sendable(output []byte) string {
	const replacement = "\uFFFD"
	text := strings.ToValidUTF8(strings.TrimPrefix(string(output), "\uFEFF"), replacement)
	return strings.TrimRight(strings.ReplaceAll(text, "\x00", replacement), "\r\n")
}

type boundedOutput struct {
	text    []byte
	tooLong func()
}

func (o *boundedOutput) Write(data []byte) (int, error) {
	if len(o.text)+len(data) > maxOutput {
		o.tooLong()
		return 0, errTooLong
	}
	o.text = append(o.text, data...)
	return len(data), nil
}

// split cuts text into parts that each fit a message, after a line where it can. A part of only space is left out,
// since no relay takes one.
func split(text string) (parts []string) {
	for text != "" {
		end := fitting(text)
		if lineEnd := strings.LastIndexByte(text[:end], '\n') + 1; end < len(text) && lineEnd > end/2 {
			end = lineEnd
		}
		if strings.TrimSpace(text[:end]) != "" {
			parts = append(parts, text[:end])
		}
		text = text[end:]
	}
	return parts
}

// fitting returns how many bytes of text fit one part, once JSON has escaped them.
func fitting(text string) int {
	size := 0
	for i, r := range text {
		switch {
		case strings.ContainsRune("\"\\\n\r\t", r):
			size += len(`\n`)
		case r < ' ' || r == '\u2028' || r == '\u2029':
			size += len(`\u0000`)
		default:
			size += utf8.RuneLen(r)
		}
		if size > maxPart {
			return i
		}
	}
	return len(text)
}
