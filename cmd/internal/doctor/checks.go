package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/install"
	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/listener/control"
	"github.com/agentchat-go/agentchat/listener/history"
)

// Verdict is the result of a Check. The zero value means that the check does not apply.
type Verdict string

// The verdicts.
const (
	Pass Verdict = "PASS"
	Warn Verdict = "WARN"
	Fail Verdict = "FAIL"
)

// Check is one finding. Unless it passes, its detail ends with the remedy.
type Check struct {
	Name    string  `json:"name"`
	Verdict Verdict `json:"verdict"`
	Detail  string  `json:"detail"`
}

func check(name string, verdict Verdict, format string, args ...any) Check {
	return Check{Name: name, Verdict: verdict, Detail: fmt.Sprintf(format, args...)}
}

// staleContact is longer than a working listener ever goes without hearing from its relay.
const staleContact = 2 * time.Minute

func (r *Report) homeCheck() Check {
	if err := install.CheckHome(r.Home); err != nil {
		return check("home", Fail, "%v", err)
	}
	return check("home", Pass, "%s", r.Home)
}

func (r *Report) settingsCheck() Check {
	const name = "listener.json"
	switch {
	case r.savedErr != nil:
		return check(name, Fail, "%v; repair it, or delete it and install again", r.savedErr)
	case r.saved != nil && r.saved.Warning != "":
		return check(name, Warn, "%s", r.saved.Warning)
	}
	return Check{}
}

func (r *Report) credentialsCheck() Check {
	const name = "credentials"
	if !r.Configured {
		return check(name, Fail, "%s", r.identityLine())
	}
	if r.Error != nil && (r.Error.Kind == damaged || r.Error.Kind == keyringUnavailable) {
		return check(name, Fail, "%s", r.Error.Detail)
	}
	if err := credentials.CheckSecret(credentials.Path(r.Home)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return check(name, Fail, "%v", err)
	}
	return check(name, Pass, "%s", r.identityLine())
}

func (r *Report) relayCheck() Check {
	switch {
	case r.Error == nil && r.agent != nil:
		return check("relay", Pass, "accepts the key; %s owed", r.Tray.summary)
	case r.Error == nil:
	case r.Error.Kind == envKeyConflict:
		return check("env-key", Fail, "%s", r.Error.Detail)
	case r.Error.Kind == keyRefused, r.Error.Kind == unreachable:
		return check("relay", Fail, "%s", r.Error.Detail)
	}
	return Check{}
}

func (r *Report) accountCheck() Check {
	const name = "account"
	switch {
	case r.agent == nil:
		return Check{}
	case r.relayHandle != r.Handle:
		return check(name, Warn, "the key is %s's, but the home says %s; run `%s`",
			r.relayHandle.At(), r.Handle.At(), r.Home.Command("doctor", "--fix"))
	case r.Account != "" && r.Account != "active":
		return check(name, Warn, "the account is %s; ask the relay's operator", r.Account)
	case r.PausedByOwner != "" && r.PausedByOwner != "none":
		return check(name, Warn, "the agent's owner has paused it (%s); they can lift that on the relay", r.PausedByOwner)
	}
	return check(name, Pass, "active")
}

func (r *Report) listenerCheck() Check {
	const name = "listener"
	l := r.Listener
	switch {
	case l == nil && r.NodePID != 0:
		return check(name, Warn, "the Node CLI (pid %d) serves this home; `%s` takes over from its service",
			r.NodePID, r.Home.Command("listen", "--install"))
	case l == nil && r.Service.Installed && !r.Service.OtherHome:
		return check(name, Fail, "installed but not running; see `%s`, then run `%s`",
			r.Home.Command("logs"), r.Home.Command("doctor", "--fix"))
	case r.isPerson():
		return Check{}
	case l == nil && r.saved != nil:
		return check(name, Warn, "not running; `%s` installs the saved one", r.Home.Command("listen", "--install"))
	case l == nil && sessionLine(r.Home) != "":
		return check(name, Pass, "none; %s", sessionLine(r.Home))
	case l == nil:
		return check(name, Warn, "not running; start one with `%s`", r.Home.Command("listen", "--run", "COMMAND"))
	}
	if l.Phase == control.Unresponsive {
		return check(name, Fail, "%s", l.LastError)
	}
	alive := fmt.Sprintf("running in the foreground (pid %d)", l.PID)
	if l.Service {
		alive = fmt.Sprintf("running as a service (pid %d)", l.PID)
	} else if l.Team != "" {
		alive = fmt.Sprintf("running in team %s (pid %d)", l.Team, l.PID)
	}
	switch {
	case l.Phase == control.Standby && l.Wait.Reason == api.WaitStandby:
		return check(name, Pass, "%s, %s", alive, l.LastError)
	case l.Phase == control.Standby:
		return check(name, Warn, "%s, %s", alive, l.LastError)
	case !l.Phase.Runs():
		return check(name, Fail, "%s, but not serving: %s", alive, l.LastError)
	case l.Socket == control.Ready && time.Since(l.LastContact) > staleContact:
		return check(name, Fail, "%s, but last heard from the relay %s, so it may be frozen; resume or restart it",
			alive, ago(l.LastContact))
	case l.Socket == control.Reconnecting:
		return check(name, Warn, "%s, but not connected: %s; it keeps trying", alive, l.LastError)
	case l.Wait.Reason == api.WaitTrayError:
		return check(name, Warn, "%s, but %s; it keeps trying", alive, l.Wait.Detail)
	}
	return check(name, Pass, "%s", alive)
}

func (r *Report) runsCheck() Check {
	const name = "runs"
	switch {
	case r.LastRun == nil:
		return Check{}
	case r.FailedInARow == 0:
		return check(name, Pass, "last: %s", r.LastRun.Ending())
	}
	verdict, which := Warn, "the last run"
	if r.FailedInARow > 1 {
		which = fmt.Sprintf("the last %d runs", r.FailedInARow)
	}
	if r.FailedInARow >= history.FailingAfter {
		verdict = Fail
	}
	if r.Listener == nil {
		return check(name, verdict, "%s failed; `%s` shows why", which, r.Home.Command("runs"))
	}
	return check(name, verdict, "%s failed; `%s` shows why, and `%s` tries again",
		which, r.Home.Command("runs"), r.Home.Command("wake"))
}

// waitCheck finds fault with a wait that holds runs back.
func (r *Report) waitCheck() Check {
	if r.Listener == nil || !r.Listener.Wait.Reason.Holds() {
		return Check{}
	}
	wait, verdict := r.Listener.Wait, Warn
	// Unlike a cap or an outage, a sign-in that is gone does not come back by itself.
	if wait.Reason == api.WaitSignedOut || wait.Reason.IsFault() && r.mailIsOwed() {
		verdict = Fail
	}
	return check("hold", verdict, "%s", wait)
}

func (r *Report) pauseCheck() Check {
	if r.Pause == nil {
		return Check{}
	}
	return check("pause", Warn, "%s; `%s` ends that", r.Pause, r.Home.Command("resume"))
}

// diskCheck writes a little to the home, as every run must.
func (r *Report) diskCheck() Check {
	if !r.Configured {
		return Check{}
	}
	probe := r.Home.File(fmt.Sprint(".doctor-", os.Getpid()))
	defer os.Remove(probe)
	if err := safefile.Write(probe, make([]byte, 16<<10)); err != nil {
		return check("disk", Fail,
			"cannot write in %s, so runs cannot be counted: %v; make room there, or mend its permissions",
			r.Home, cmp.Or(errors.Unwrap(err), err))
	}
	return Check{}
}

func (r *Report) filesCheck() Check {
	if len(r.Unreadable) == 0 {
		return Check{}
	}
	return check("files", Fail, "%s", strings.Join(r.Unreadable, "; "))
}
