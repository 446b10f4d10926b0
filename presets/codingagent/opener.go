package codingagent

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/internal/environ"
)

// OpenLine is the first prompt of a session whose hooks would not run before one. A hook keeps it from the model.
const OpenLine = "AgentChat: this session is open. Wait for your user or for a notice."

// An Opener is a coding agent that `agentchat open` can start. Its hooks work if it is a Host too.
type Opener interface {
	Facts() Facts
	// Open returns how to start a session that has our hooks and tools. It changes none of the user's files.
	Open(o Opening) (Invocation, error)
}

// An Opening is all that an Opener needs to start one interactive session.
type Opening struct {
	Name    string // the agent's handle
	Dir     string // where it starts
	Place   Place
	Scratch string   // a folder for generated files, which is this agent's alone
	Hook    []string // the command of its hooks
	Bridge  []string // the command of its MCP server
	Args    []string // the user's own
	// Context is the id of an earlier session to go on from, unless Args choose one. With Fork, that one stays as it is.
	Context string
	Fork    bool
}

// An Invocation is what to give a coding agent's program.
type Invocation struct {
	Args []string
	Env  environ.List // beside the user's own
	// Obstacle names a setting that will keep the hooks or the tools from the session.
	Obstacle string
}

// Given returns the first of flags that is among the user's arguments, or "".
func (o Opening) Given(flags ...string) string {
	for _, arg := range o.Args {
		if arg == "--" {
			break
		}
		if flag, _, _ := strings.Cut(arg, "="); slices.Contains(flags, flag) {
			return flag
		}
	}
	return ""
}

// Refuse fails if the user has given one of the flags with which a session would lack the hooks or the tools.
func (o Opening) Refuse(flags ...string) error {
	if flag := o.Given(flags...); flag != "" {
		return fmt.Errorf("with %s, the session would not hear of its mail; leave that out", flag)
	}
	return nil
}

// ErrTwoContexts is for a fork whose arguments name another session to go on from.
var ErrTwoContexts = errors.New("--fork and the arguments after -- both say which session to go on from; give one")
