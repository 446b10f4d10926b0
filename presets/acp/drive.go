package acp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/presets/codingagent"
	"github.com/agentchat-go/agentchat/presets/worktools"
)

// The words of this program's hidden commands.
const (
	Command      = "acp"
	DriveCommand = "drive" // calls Driver.Drive
	EnterCommand = "enter" // calls box.Enter
	ToolsCommand = "tools" // calls ServeTools
)

// partingLimit is how long a coding agent has to save its context and leave. With cancelLimit it is within proc.Grace.
const partingLimit = 2 * time.Second

// orders are what the listener leaves for the driver. A launch without a bridge is the preflight's.
type orders struct {
	Preset codingagent.Name
	Launch codingagent.Launch
}

// A Driver holds one run's conversation with its coding agent.
type Driver struct {
	// Stdin has the prompt.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Agents are the coding agents there are.
	Agents []codingagent.Agent
	// Gate answers as a hook does for the edit gate of the run with that id.
	Gate func(ctx context.Context, home paths.Home, run string, e codingagent.Event) codingagent.Reply
}

// drivable is an Agent, or whatever embeds one.
type drivable interface{ described() Description }

func (a Agent) described() Description { return a.description }

// Drive carries out the orders in a file. Ending ctx cancels the turn. What goes wrong with the run is in its report.
func (d Driver) Drive(ctx context.Context, file string) error {
	var given orders
	if err := safefile.ReadJSON(file, &given); err != nil {
		return err
	}
	i := slices.IndexFunc(d.Agents, func(agent codingagent.Agent) bool {
		_, ok := agent.(drivable)
		return ok && agent.Facts().Name == given.Preset
	})
	if i < 0 {
		return fmt.Errorf("%s names no coding agent that speaks ACP", file)
	}
	prompt, err := io.ReadAll(d.Stdin)
	if err != nil {
		return err
	}
	l := &given.Launch
	l.Env = os.Environ()
	t := newTurn(d.Agents[i].(drivable).described(), l, &printer{to: d.Stdout})
	d.drive(ctx, t, string(prompt))
	t.finish()
	return nil
}

func (d Driver) drive(ctx context.Context, t *turn, prompt string) {
	// These outlast a cancel, so that the coding agent can end its turn in good order.
	lasting, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	l, g := t.launch, newGateway(t)
	if l.Bridge != nil {
		transport := &mcp.CommandTransport{Command: exec.Command(l.Bridge[0], l.Bridge[1:]...)}
		bridge, tools, err := passTools(ctx, g.server, transport)
		if err != nil {
			t.fail("its tools did not load", err)
			return
		}
		defer bridge.Close() // it then releases its locks
		g.tools = tools
	}
	if l.Bridge != nil && l.Profile.Confined() {
		tools, err := d.workTools(ctx, t)
		if err != nil {
			t.fail("its sandbox could not be prepared", err)
			return
		}
		g.tools = append(g.tools, tools.AddTo(g.server)...)
		prompt = tools.Instruction() + "\n\n" + prompt
	}
	setup, err := newSetup(t.agent, l, g.tools)
	if err = errors.Join(err, g.serve(lasting)); err != nil {
		t.fail("it could not be prepared", err)
		return
	}
	s, err := startSession(lasting, t, setup, d.Stderr)
	if err != nil {
		t.fail("it could not be started", err)
		return
	}
	defer s.close()
	s.converse(ctx, g, prompt)
	// The bridge's own receipt proves nothing here, since the gateway has taken its tools.
	if l.Bridge != nil && !g.contacted.Load() {
		t.fail("its tools did not load; check that "+t.agent.Facts.Title+" may use MCP servers", nil)
	}
}

// workTools returns the tools that stand in for a confined coding agent's own.
func (d Driver) workTools(ctx context.Context, t *turn) (worktools.Tools, error) {
	l := t.launch
	tools := worktools.Tools{Workdir: l.Workdir}
	if l.Profile != codingagent.Work {
		return tools, nil
	}
	temp := filepath.Join(l.Scratch, "tmp")
	if err := os.Mkdir(temp, 0o700); err != nil {
		return tools, err
	}
	var providers []codingagent.Provider
	for _, agent := range d.Agents {
		providers = append(providers, agent.Providers()...)
	}
	shell := shellBox(l, providers)
	shell.View.Write = append(slices.Clip(shell.View.Write), paths.Real(temp))
	shell.Env = shell.Env.With("TMPDIR", paths.Real(temp))
	tools.Box = &shell

	tell := func(ctx context.Context, e codingagent.Event) codingagent.Reply {
		e.Host, e.Dir = t.agent.Facts.Name, l.Workdir
		return d.Gate(ctx, l.Home, l.Run, e)
	}
	tell(ctx, codingagent.Event{Kind: codingagent.Start})
	tools.Gate = func(ctx context.Context, path string) (func(made bool), error) {
		files := []string{path}
		if reply := tell(ctx, codingagent.Event{Kind: codingagent.BeforeEdit, Files: files}); reply.Block != "" {
			return nil, errors.New(reply.Block)
		}
		return func(made bool) {
			tell(context.WithoutCancel(ctx), codingagent.Event{Kind: codingagent.AfterEdit, Files: files, Failed: !made})
		}, nil
	}
	return tools, nil
}
