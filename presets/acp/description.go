// Package acp wakes any coding agent that speaks the Agent Client Protocol, given its [Description].
//
// A run's process is this program again, as the driver (drive.go). It starts the bridge and the coding agent, holds the
// conversation between them (session.go), and prints what happens (output.go) for the listener to read (agent.go).
//
//	listener ─▶ driver ─┬─ ACP ──▶ coding agent ── HTTP, with the run's token ─┐
//	                    └─ gateway ◀────────────────────────────────────────────┘
//	                          ├─▶ bridge, which has the key
//	                          └─▶ worktools, in answer and work
//
// A request for permission confines nothing, since an agent chooses when to ask. So in answer and work the coding agent
// runs in a box that has its sign-in and the network but no file of the user's, and with none of its own tools.
// The model reads, edits and runs commands through ours, which have the work folder but neither of those.
package acp

import (
	"context"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/listener/run"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// A Description is all that is particular to one coding agent.
type Description struct {
	Facts     codingagent.Facts
	Providers []codingagent.Provider
	// Secrets returns where it keeps sign-ins, settings and transcripts.
	Secrets func(l *codingagent.Launch) []string
	// KeyVariable can hold a key in place of a sign-in.
	KeyVariable string
	// Variables are the beginnings of its variables' names. Of those, a confined run keeps only its providers'.
	Variables []string
	// Prepare fills in how it starts. In every profile it must let our tools run unasked, and in a confined one it must
	// take away all others.
	Prepare func(l *codingagent.Launch, s *Setup) error

	// Some pass their own words off as the model's. These are regular expressions for a whole piece of a message:
	// one that can be ignored, and one that at the end of a turn means that the turn failed.
	Remark, Failure string
	// Retry matches a thought that tells of a failed request, with the attempt's number as its group.
	Retry string
	// UsageIsRunning says that the usage at the end of a turn includes that of its process's earlier turns.
	UsageIsRunning bool
}

// A Follower learns, by a way of the coding agent's own, what it does not tell over ACP. It is started once the session
// is open. It returns a function that waits until it has told all of the turn that has just ended.
type Follower func(ctx context.Context, session string, news News) (settle func(), err error)

// News is what a Follower tells.
type News interface {
	// Spent tells of one request to the model.
	Spent(run.Usage)
	// Failed tells why the turn is failing. If hopeless is set, the run ends without waiting for the coding agent.
	Failed(problem api.WaitReason, said string, hopeless bool)
}
