package rundir

import (
	"os"

	"github.com/agentchat-go/agentchat/internal/paths"
)

// The variables by which a run's processes know what it is for.
const (
	IDVariable           = "AGENTCHAT_RUN_ID"
	KindVariable         = "AGENTCHAT_WAKE_KIND"
	ConversationVariable = "AGENTCHAT_CONVERSATION_ID"
	InvitesOnlyVariable  = "AGENTCHAT_INVITES_ONLY"
)

// Inherited is what a process has been told of the run that it is part of.
type Inherited struct {
	ID           string
	Conversation string
	InvitesOnly  bool
	Task         bool // it is for its owner's task, and not for mail
}

// InheritedIn reads the variables for a command that acts in home. Those of another home's run say nothing about it.
func InheritedIn(home paths.Home) Inherited {
	run := Inherited{
		ID:           os.Getenv(IDVariable),
		Conversation: os.Getenv(ConversationVariable),
		InvitesOnly:  os.Getenv(InvitesOnlyVariable) != "",
		Task:         os.Getenv(KindVariable) == "task",
	}
	ours, _ := os.Stat(string(home))
	if theirs, err := os.Stat(os.Getenv("AGENTCHAT_HOME")); run.ID != "" && err == nil && !os.SameFile(ours, theirs) {
		return Inherited{}
	}
	return run
}
