package listener

import (
	"context"

	"github.com/agentchat-go/agentchat/internal/leaf/proc"
)

// Shell is the Runner that gives a command line to the system's shell.
type Shell struct {
	Command string
	Process
}

// Traits implements Runner.
func (s Shell) Traits() Traits {
	return Traits{Runtime: "command", Workdir: s.Workdir, Texts: "generic"}
}

// Preflight implements Runner.
func (s Shell) Preflight(context.Context) (Advice, error) {
	return Advice{}, s.Check()
}

// Run implements Runner.
func (s Shell) Run(ctx context.Context, run Run) Outcome {
	return s.Execute(ctx, run, proc.Command{Script: s.Command})
}
