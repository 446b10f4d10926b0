package gate

import (
	"fmt"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/project"
)

// Describe says, after a path, what stands in its way.
func Describe(me api.Handle, o api.Obstacle) string {
	who := o.Agent.At()
	if o.Agent == me {
		who = "another session of " + who
	}
	switch o.Kind {
	case api.ObstacleEditing:
		return "is being edited by " + who
	case api.ObstacleEdited:
		return "has uncommitted edits by " + who
	case api.LockWaiting, api.LockOffered:
		return "is promised to " + who + ", who is first in its queue"
	}
	return fmt.Sprintf("is locked by %s, for %s unless renewed", who, project.Left(o.Until))
}
