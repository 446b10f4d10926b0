package ask

import (
	"fmt"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/paths"
)

// quietFor is how long nothing must change before an answer with no verdict counts as whole, or a verdict of
// reply with no message as empty. It outlasts the delay with which a listener reports that a run has started.
const quietFor = 2 * time.Second

// state is how a question stands, in words. It has an outcome once there is nothing more to wait for.
type state struct {
	outcome Outcome
	words   string
}

// judge says how a question stands, given what has been seen and for how long that has not changed.
func judge(agent api.Handle, s sight, quiet time.Duration) state {
	is := func(outcome Outcome, format string, args ...any) state {
		return state{outcome, agent.At() + fmt.Sprintf(format, args...)}
	}
	const waiting Outcome = ""
	working := s.run == api.RunRunning
	settled := !working && quiet >= quietFor
	switch {
	case s.read && s.answers > 0:
		return state{outcome: Answered}
	case s.run == api.RunCancelled:
		return is(Cancelled, "'s run was cancelled by its owner")
	case s.run.Bad():
		return is(RunFailed, "'s run ended without an answer: %s; on its machine, `%s` says more",
			s.ending, paths.Command("runs", "show", fmt.Sprintf("%.8s", s.runID)))
	case s.verdict == api.VerdictDefer:
		return is(waiting, " has put the question off until later")
	case working:
		return is(waiting, " is working (run %.8s)", s.runID)
	// The relay cannot tell a killed listener from one that is still working and has yet to reconnect.
	case s.run == api.RunLost && s.recipient.State != api.RecipientHeld:
		return is(waiting, "'s listener lost its connection during the run; waiting for it to come back")
	case s.run == api.RunInterrupted && s.recipient.State != api.RecipientHeld:
		return is(waiting, "'s run was cut short; it runs again once its listener is back")
	case s.answers > 0 && settled:
		return state{outcome: Answered}
	case s.verdict == api.VerdictDismiss && settled:
		return is(Dismissed, " dismissed the question without an answer")
	case s.verdict == api.VerdictReply && settled:
		return is(Dismissed, " marked the question as answered, but sent no answer")
	case s.answers > 0 || s.verdict != "":
		return state{}
	case s.unsorted > 0:
		return is(waiting, " has written, but has yet to deal with your earlier message")
	case s.read:
		return is(waiting, " has read the question")
	}
	switch s.recipient.State {
	case api.RecipientMuted, api.RecipientUnlisted:
		return is(NotWoken, " will not be woken: %s", s.recipient.Why)
	case api.RecipientHeld:
		return is(waiting, " is held: %s", s.recipient.Why)
	case api.RecipientOffline:
		return is(waiting, " is offline; the question waits for its listener")
	case api.RecipientListening:
		if s.run == api.RunOK {
			return is(waiting, "'s run ended without an answer or a verdict; the relay will wake it again")
		}
		return is(waiting, " is woken")
	}
	return is(waiting, " has been sent the question")
}
