package worktools

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"github.com/agentchat-go/agentchat/presets/box"
)

// editor makes edits take turns, since a model may ask for several in one file at once.
type editor struct {
	Tools
	mu sync.Mutex
}

type writeInput struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

func (e *editor) write(ctx context.Context, in writeInput) (string, error) {
	return e.change(ctx, in.Path, func() (string, error) { return in.Content, nil })
}

type editInput struct {
	Path string `json:"path"`
	Old  string `json:"old"           jsonschema:"It must occur exactly once, unless all is set."`
	New  string `json:"new"`
	All  bool   `json:"all,omitempty"`
}

func (e *editor) edit(ctx context.Context, in editInput) (string, error) {
	return e.change(ctx, in.Path, func() (string, error) {
		text, err := e.text(in.Path)
		if err != nil {
			return "", err
		}
		return replace(text, in)
	})
}

func replace(text string, in editInput) (string, error) {
	// Lines are shown to the model without their ends.
	if strings.Count(text, "\r\n") > strings.Count(text, "\n")/2 {
		toCRLF := strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n")
		in.Old, in.New = toCRLF.Replace(in.Old), toCRLF.Replace(in.New)
	}
	switch found := strings.Count(text, in.Old); {
	case in.Old == "":
		return "", errors.New("old is empty; give the text to replace")
	case found == 0:
		return "", errors.New("the file does not have that text; read it again")
	case found > 1 && !in.All:
		return "", fmt.Errorf("the file has that text %d times; give more of it, or set all", found)
	}
	return strings.ReplaceAll(text, in.Old, in.New), nil
}

// change writes what content returns, which it calls only once the gate has given it the file.
func (e *editor) change(ctx context.Context, path string, content func() (string, error)) (_ string, err error) {
	name, err := e.inside(path)
	if err != nil {
		return "", err
	}
	path = filepath.Join(e.Workdir, name)
	e.mu.Lock()
	defer e.mu.Unlock()
	after, err := e.Gate(ctx, path)
	if err != nil {
		return "", err
	}
	defer func() { after(err == nil) }()
	text, err := content()
	if err != nil {
		return "", err
	}
	// The box does the writing, so an edit can do no more than a command can. A cancel must not cut a file short.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), defaultTimeout)
	defer cancel()
	var said output
	err = e.Box.Run(ctx, box.Command{
		Argv:  []string{"/bin/sh", "-c", `PATH=/usr/bin:/bin:$PATH; mkdir -p "${1%/*}" && cat >"$1"`, "edit", path},
		Stdin: strings.NewReader(text), Stderr: &said,
	})
	if err != nil {
		return "", fmt.Errorf("not written: %s(%w)", said.String(), err)
	}
	return "Written.", nil
}
