// Package worktools is the file tools and the shell of a confined run, for a coding agent whose own cannot be held
// to a profile. They are MCP tools, served from outside the coding agent, so none of them can reach its sign-in.
package worktools

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/presets/box"
)

// The tools' names.
const (
	ReadTool   = "agentchat_read_file"
	ListTool   = "agentchat_list_files"
	SearchTool = "agentchat_search_files"
	WriteTool  = "agentchat_write_file"
	EditTool   = "agentchat_edit_file"
	ShellTool  = "agentchat_shell"
)

// maxResult bounds what one call gives the model.
const maxResult = 30_000

// Tools work in one folder.
type Tools struct {
	Workdir string // with links resolved
	// Box runs commands and writes files. Without one, the tools only read.
	Box *box.Box
	// Gate is asked before each edit. It refuses with an error, or else returns what to call after the edit.
	Gate func(ctx context.Context, path string) (after func(made bool), err error)
}

// AddTo gives a server the tools, and returns their names.
func (t Tools) AddTo(server *mcp.Server) []string {
	names := []string{
		add(server, ReadTool, "Read a text file in the work folder.", t.read),
		add(server, ListTool, "List the files under a folder of the work folder.", t.list),
		add(server, SearchTool, "Find the lines that match a regular expression in the work folder's files.", t.search),
	}
	if t.Box == nil {
		return names
	}
	e := &editor{Tools: t}
	return append(names,
		add(server, WriteTool, "Create or replace a file in the work folder.", e.write),
		add(server, EditTool, "Replace exact text in a file in the work folder.", e.edit),
		add(server, ShellTool, "Run a command in a new sandboxed shell in the work folder. "+
			"Nothing that it starts outlives it. Change files with the edit tools, which check locks.", t.shell),
	)
}

// Instruction tells a model, whose own tools are gone, where its work is.
func (t Tools) Instruction() string {
	return fmt.Sprintf("Your work folder is %s, whatever you have been told of the current folder. "+
		"Only the agentchat tools reach it, and they take paths from there.", t.Workdir)
}

func add[Input any](server *mcp.Server, name, about string, do func(context.Context, Input) (string, error)) string {
	handle := func(ctx context.Context, _ *mcp.CallToolRequest, input Input) (*mcp.CallToolResult, any, error) {
		text, err := do(ctx, input)
		if err != nil {
			return nil, nil, err
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, nil
	}
	mcp.AddTool(server, &mcp.Tool{Name: name, Description: about}, handle)
	return name
}

// inside returns a path's name within the work folder, or an fs.ErrPermission.
// It only words the refusal: an os.Root or the box enforces it.
func (t Tools) inside(path string) (string, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(t.Workdir, path)
	}
	name, err := filepath.Rel(t.Workdir, paths.Real(path))
	if err != nil || !filepath.IsLocal(name) {
		return "", fmt.Errorf("%s: %w, since it leads out of the work folder", path, fs.ErrPermission)
	}
	return name, nil
}
