package rules

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// willWake says whether a message wakes one of its recipients, and if not, why.
func (s *Mail) willWake(p posting, r store.Recipient) api.Recipient {
	answer := func(state api.RecipientState, why string) api.Recipient {
		return api.Recipient{Handle: r.Handle, State: state, Why: why}
	}
	terms := decodeTerms(r.Terms)
	unlisted := len(terms.From) > 0 && !slices.Contains(terms.From, api.Handle(p.message.Sender))
	switch {
	case p.held:
		return answer(api.RecipientHeld, "this chain of runs has been held until a person continues it")
	case r.Muted:
		return answer(api.RecipientMuted, "it has muted you or this conversation")
	case r.MentionsOnly && !slices.Contains(strings.Fields(p.message.Mentions), r.Handle):
		return answer(api.RecipientMuted, "only a mention wakes it here")
	case !r.Listening:
		return answer(api.RecipientOffline, "")
	case unlisted && p.conversation.Type == api.Direct:
		return answer(api.RecipientUnlisted, "its listener's --from does not name you")
	}
	if why := s.describeHold(terms.Hold); why != "" {
		return answer(api.RecipientHeld, why)
	}
	return answer(api.RecipientListening, "")
}

func decodeTerms(stored string) (terms api.Terms) {
	if stored != "" {
		_ = json.Unmarshal([]byte(stored), &terms) // the relay encoded it
	}
	return terms
}

// describeHold returns "" if runs are not held now.
func (s *Mail) describeHold(hold api.Hold) string {
	if hold.Reason == api.WaitPaused && hold.Until.IsZero() {
		return "its owner has paused it"
	}
	if hold.Reason == "" || !hold.Until.After(s.clock()) {
		return ""
	}
	why := "its runs wait until " + hold.Until.UTC().Format(time.DateTime) + " UTC: " + hold.Reason.Words()
	if hold.Partial {
		why += ", but for peers that have had no run lately"
	}
	return why
}
