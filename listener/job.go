package listener

import (
	"slices"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/listener/inbox"
	"github.com/agentchat-go/agentchat/listener/run"
)

// taskKey is the key of every task, so they run one after another. No conversation can have it.
const taskKey api.ID = "(task)"

// job is a run that could start.
type job struct {
	// key is the job's conversation. It is "" for the whole tray, or for the invites if conversations have their own.
	// Runs that are in flight together have different keys.
	key  api.ID
	owed inbox.Owed
	wake inbox.Wake
	// requested says that the owner waits for this run. If it has a task, it is for that and not for mail.
	requested bool
	task      string
}

func (j job) kind() run.Kind {
	switch {
	case j.key == taskKey:
		return run.KindTask
	case j.key != "":
		return run.KindConversation
	case len(j.owed.Cards) == 0 && len(j.owed.Invites) > 0:
		return run.KindInvite
	}
	return run.KindWake
}

// conversation returns the one conversation that the job is for, or "".
func (j job) conversation() api.ID {
	if j.key == taskKey {
		return ""
	}
	return j.key
}

// message returns the message that woke the job, if one did: that of its wake's sender, else the tray's first.
func (j job) message() api.ID {
	if len(j.owed.Cards) == 0 || j.requested {
		return ""
	}
	named := slices.IndexFunc(j.owed.Cards, func(card api.CardCounts) bool { return card.Newest.Sender == j.wake.From })
	return j.owed.Cards[max(0, named)].Newest.MessageID
}

// causes returns what the caps judge the job by. The owner's has none, so it may use their reserve.
func (j job) causes() []api.ID {
	if j.requested {
		return nil
	}
	return j.owed.Causes()
}
