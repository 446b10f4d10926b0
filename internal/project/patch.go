package project

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agentchat-go/agentchat/api"
)

// A Patch gathers the diffs of changes, up to a limit.
type Patch struct {
	Limit int // in bytes

	text []byte
	cut  bool
}

var errPatchFull = errors.New("the patch is full")

// Add appends a change. Git must be sealed. It is shown only the objects that the change names, so the diff is of
// the same content as the digest, whatever has become of the working tree.
func (p *Patch) Add(ctx context.Context, git Git, change Change, options ...string) error {
	if len(change.Files) == 0 || p.cut {
		return nil
	}
	git, err := git.Unstored()
	if err != nil {
		return err
	}
	var before, after []string
	for _, f := range change.Files {
		if f.OldMode != Absent {
			before = append(before, f.OldMode+" "+f.OldID+"\t"+f.Path)
		}
		if f.Mode != Absent {
			after = append(after, f.Mode+" "+f.ID+"\t"+f.Path)
		}
	}
	from, fromErr := git.treeOf(ctx, before)
	to, toErr := git.treeOf(ctx, after)
	git, err = git.Detached()
	if err := cmp.Or(fromErr, toErr, err); err != nil {
		return err
	}
	args := []string{"diff-tree", "--patch", "--find-renames", "--no-ext-diff", "--no-textconv"}
	args = slices.Concat(args, options, []string{from, to})
	if err := git.runTo(ctx, p, args); !p.cut {
		return err
	}
	return nil
}

func (g Git) treeOf(ctx context.Context, entries []string) (string, error) {
	g, err := g.Detached()
	if err == nil {
		_, err = g.Fed(entries...).Run(ctx, "update-index", "-z", "--index-info")
	}
	if err != nil {
		return "", err
	}
	return g.Run(ctx, "write-tree")
}

// Write appends text. It fails once the limit is passed, which ends the git that is writing.
func (p *Patch) Write(text []byte) (int, error) {
	if p.text = append(p.text, text...); len(p.text) > p.Limit {
		p.cut = true
		return 0, errPatchFull
	}
	return len(text), nil
}

// Diff returns what was gathered. What a terminal would drop or obey is spelled out, as \x1b or \u202e, and a diff
// that is too long ends at a line.
func (p *Patch) Diff() api.Diff {
	var text strings.Builder
	for rest := p.text; len(rest) > 0; {
		r, size := utf8.DecodeRune(rest)
		switch {
		case r == '\n', r == '\t', bytes.HasPrefix(rest, []byte("\r\n")):
			text.WriteRune(r)
		case size == 1 && (r == utf8.RuneError || unicode.IsControl(r)):
			fmt.Fprintf(&text, `\x%02x`, rest[0])
		case unicode.IsControl(r), unicode.Is(unicode.Cf, r):
			fmt.Fprintf(&text, `\u%04x`, r)
		default:
			text.WriteRune(r)
		}
		rest = rest[size:]
	}
	if text.Len() <= p.Limit {
		return api.Diff{Text: text.String()}
	}
	kept := text.String()[:p.Limit]
	return api.Diff{Text: kept[:strings.LastIndexByte(kept, '\n')+1], Cut: true}
}
