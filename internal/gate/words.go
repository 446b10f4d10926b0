package gate

import (
	"fmt"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/project"
)

// describe says, after a path, what stands in its way.
func describe(me api.Handle, o api.Obstacle) string {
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

func denial(me api.Handle, o api.Obstacle, path string) string {
	return fmt.Sprintf("Not edited: %q %s. Do not change it another way. Work on other files, or queue for it with agentchat_lock "+
		`(action "acquire", this file in paths, queue true) or `+"`agentchat lock --queue PATH`"+`; you will be told when it is your turn.`, path, describe(me, o))
}
