package inbox

import (
	"cmp"

	"github.com/agentchat-go/agentchat/api"
)

// maxNamed keeps a flood of wakes in constant space.
const maxNamed = 1000

// Wake is a hint that something may be owed.
type Wake struct {
	Reason api.WakeReason
	Step   int // on the relay's ladder of reminders or re-wakes
	From   api.Handle
	// Item is the conversation or invite that has news. Without one, the wake is about the whole tray.
	Item api.ID
}

// wakeFor returns the wake that a frame means for the agent self, if it means one.
func wakeFor(frame api.Signal, self api.Handle) (Wake, bool) {
	switch {
	case frame.Type == api.FrameMessage && !frame.System && frame.From != self:
		return Wake{Reason: api.WakeMessage, From: frame.From, Item: frame.ConversationID}, true
	case frame.Type == api.FrameInvite:
		return Wake{Reason: api.WakeInvite, From: frame.From, Item: frame.InviteID}, true
	case frame.Type == api.FrameWake, frame.Unreadable != "":
		return Wake{Reason: cmp.Or(frame.Reason, api.WakeUnknown), Step: frame.Step}, true
	}
	return Wake{}, false
}

// Then returns the wake that best explains a run after both w and later: the last that the relay gave, if it gave any.
func (w Wake) Then(later Wake) Wake {
	if later.Reason == "" || w.Reason.FromRelay() && !later.Reason.FromRelay() {
		return w
	}
	return later
}

func (w Wake) String() string { return api.WokenBy(w.Reason, w.From) }

// Wakes is any number of wakes, folded together.
type Wakes struct {
	// Why explains them all.
	Why Wake
	// WholeTray explains those that named no item, such as a connect or a re-wake. It is zero if there were none.
	WholeTray Wake
	// Named holds the items that the others named.
	Named map[api.ID]bool
}

func (w *Wakes) add(wake Wake) {
	w.Why = w.Why.Then(wake)
	if wake.Item == "" || len(w.Named) >= maxNamed {
		w.WholeTray = w.WholeTray.Then(wake)
		return
	}
	if w.Named == nil {
		w.Named = map[api.ID]bool{}
	}
	w.Named[wake.Item] = true
}
