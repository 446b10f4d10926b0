package worktools

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
)

const (
	maxFile      = 16 << 20
	maxLine      = 2000
	maxMatch     = 300
	defaultDepth = 3
)

// readText returns the content of a text file in root.
func readText(root *os.Root, name string) (string, error) {
	// A pipe would otherwise wait for a writer.
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	switch info, err := file.Stat(); {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", fmt.Errorf("%s is not a file", name)
	case info.Size() > maxFile:
		return "", fmt.Errorf("%s is over the limit of %d MiB", name, maxFile>>20)
	}
	content, err := io.ReadAll(io.LimitReader(file, maxFile))
	if bytes.IndexByte(content, 0) >= 0 {
		return "", fmt.Errorf("%s is not text", name)
	}
	return string(content), err
}

func (t Tools) text(path string) (string, error) {
	name, err := t.inside(path)
	if err != nil {
		return "", err
	}
	root, err := os.OpenRoot(t.Workdir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	return readText(root, name)
}

type readInput struct {
	Path  string `json:"path"`
	Line  int    `json:"line,omitempty"  jsonschema:"The line to start at, counted from 1."`
	Lines int    `json:"lines,omitempty" jsonschema:"How many to read."`
}

func (t Tools) read(_ context.Context, in readInput) (string, error) {
	text, err := t.text(in.Path)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	first, number := max(1, in.Line), 0
	for line := range strings.Lines(text) {
		if number++; number < first {
			continue
		}
		if out.Len() > maxResult || in.Lines > 0 && number-first >= in.Lines {
			fmt.Fprintf(&out, "(It goes on at line %d.)", number)
			break
		}
		fmt.Fprintf(&out, "%d\t%s\n", number, shorten(line, maxLine))
	}
	return cmp.Or(out.String(), fmt.Sprintf("(It has %d lines.)", number)), nil
}

func shorten(line string, limit int) string {
	if line = strings.TrimRight(line, "\r\n"); len(line) > limit {
		line = line[:limit] + "…"
	}
	return strings.ToValidUTF8(line, "")
}

// A visitor adds what it has to say of one entry, and may return fs.SkipDir.
type visitor func(root *os.Root, name string, entry fs.DirEntry, out *strings.Builder) error

// walk visits what lies under path, but for git's files and installed packages, until the result is full.
func (t Tools) walk(ctx context.Context, path string, visit visitor) (string, error) {
	start, err := t.inside(path)
	if err != nil {
		return "", err
	}
	root, err := os.OpenRoot(t.Workdir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	var out strings.Builder
	start = filepath.ToSlash(start)
	err = fs.WalkDir(root.FS(), start, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case ctx.Err() != nil, err != nil && name == start:
			return cmp.Or(ctx.Err(), err)
		case err != nil, name == start && entry.IsDir():
			return nil
		case out.Len() > maxResult:
			out.WriteString("(There is more. Ask for less.)")
			return fs.SkipAll
		case entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules"):
			return fs.SkipDir
		}
		return visit(root, name, entry, &out)
	})
	return cmp.Or(out.String(), "(Nothing was found.)"), err
}

type listInput struct {
	Path  string `json:"path,omitempty"`
	Depth int    `json:"depth,omitempty" jsonschema:"How many levels to show; 3 by default."`
}

func (t Tools) list(ctx context.Context, in listInput) (string, error) {
	deepest := -1
	return t.walk(ctx, in.Path, func(_ *os.Root, name string, entry fs.DirEntry, out *strings.Builder) error {
		level := strings.Count(name, "/")
		if deepest < 0 {
			deepest = level + cmp.Or(max(0, in.Depth), defaultDepth) - 1
		}
		if !entry.IsDir() {
			fmt.Fprintln(out, name)
			return nil
		}
		fmt.Fprintln(out, name+"/")
		if level >= deepest {
			return fs.SkipDir
		}
		return nil
	})
}

type searchInput struct {
	Pattern string `json:"pattern"         jsonschema:"In RE2 syntax."`
	Path    string `json:"path,omitempty"  jsonschema:"A file or folder."`
	Files   string `json:"files,omitempty" jsonschema:"A pattern for file names, such as *.go."`
}

func (t Tools) search(ctx context.Context, in searchInput) (string, error) {
	pattern, err := regexp.Compile(in.Pattern)
	if _, badName := filepath.Match(in.Files, ""); err != nil || badName != nil {
		return "", errors.Join(err, badName)
	}
	return t.walk(ctx, in.Path, func(root *os.Root, name string, entry fs.DirEntry, out *strings.Builder) error {
		wanted, _ := filepath.Match(filepath.Base(cmp.Or(in.Files, "*")), entry.Name())
		if !wanted || !entry.Type().IsRegular() {
			return nil
		}
		text, _ := readText(root, name) // what is not text has no lines
		number := 0
		for line := range strings.Lines(text) {
			if number++; out.Len() <= maxResult && pattern.MatchString(strings.TrimRight(line, "\r\n")) {
				fmt.Fprintf(out, "%s:%d:%s\n", name, number, shorten(line, maxMatch))
			}
		}
		return nil
	})
}
