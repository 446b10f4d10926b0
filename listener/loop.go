package listener

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/backoff"
)

// readLimit bounds one request to the relay, so that a stalled one only delays a wake.
const readLimit = 10 * time.Second

// relay is the part of an api.Client that the loop uses.
type relay interface {
	TrayCounts(ctx context.Context) (api.TrayCounts, error)
	Texts(ctx context.Context, runtime string) (api.Texts, error)
	DismissInvite(ctx context.Context, invite api.ID) error
	api.Renewer
	api.Reporter
	EndSession(ctx context.Context, session string) error
}

// loop turns wakes into runs, one at a time. It trusts no wake: each is only a reason to look at the tray.
type loop struct {
	*listener
	agent   Agent
	relay   relay
	prompts *prompts
	plan    plan
	// hasProjects says that the relay has locks, as of the last look.
	hasProjects bool
	reports     *runReports

	turn       *Turn
	ledgerSeen os.FileInfo // as it was when the turn was last given up

	why       Wake      // what explains the next run
	notBefore time.Time // no look until then, whatever rings
	recheckAt time.Time // when to wake ourselves after a failure
	finished  *job      // a run that ended well and whose effect has not been seen
	pause     *Hold     // after a Problem

	readRetry, pauseRetry                   backoff.Backoff
	readTrouble, holding, crowded, yielding notice
}

func (l *listener) newLoop(agent Agent, relay relay) (*loop, error) {
	prompts, err := openPrompts(l.Home, agent.Base(), l.Runner.Traits().Texts)
	lp := &loop{
		listener: l, agent: agent, relay: relay, prompts: prompts, plan: &wholeTray{}, turn: NewTurn(l.Home),
		reports:    newRunReports(l.Runner.Traits().Runtime),
		readRetry:  backoff.Backoff{First: 500 * time.Millisecond, Max: time.Minute},
		pauseRetry: backoff.Backoff{First: time.Minute, Max: time.Hour},
	}
	if l.PerConversation {
		lp.plan = newPerConversation()
	}
	return lp, err
}

// serve works until session ends. A run in flight is then left to finish, unless life has ended too.
func (l *loop) serve(life, session context.Context) {
	var again time.Time
	for l.spare.Prepare(); l.await(session, earliest(again, l.recheckAt)); l.spare.Prepare() {
		if !l.takeTurn() {
			again, l.notBefore = time.Now(), time.Now().Add(turnEvery)
			continue
		}
		next, request, at := l.look(session)
		if again = at; next != nil && session.Err() == nil {
			l.execute(life, *next, request)
			again = time.Now()
		}
		l.releaseTurn()
	}
}

// await returns when it is time to look: after a wake, or at the time given unless that is zero.
func (l *loop) await(ctx context.Context, at time.Time) bool {
	var timer <-chan time.Time
	if !at.IsZero() {
		timer = time.After(time.Until(at))
	}
	select {
	case <-ctx.Done():
	case <-l.bell.rung:
	case <-timer:
	}
	for {
		wait := time.Until(latest(l.notBefore, l.bell.settledAt(l.Settle)))
		if !backoff.Sleep(ctx, wait) || wait <= 0 {
			return ctx.Err() == nil
		}
	}
}

// look reads the tray and returns the job to run, with the id of the owner's request if it answers one.
// Without a job it returns when to look again unasked, or zero.
func (l *loop) look(ctx context.Context) (next *job, request string, again time.Time) {
	wakes := l.bell.take()
	if !l.recheckAt.IsZero() && !time.Now().Before(l.recheckAt) {
		l.recheckAt = time.Time{}
		wakes.add(Wake{Reason: ByRecheck})
	}
	l.plan.woken(wakes)
	earlier := l.why
	l.why = l.why.then(wakes.why)
	if wakes.requested {
		request = waitingRequest(l.Home)
	}

	owed, err := l.read(ctx)
	if err != nil {
		l.decline(request, err.Error())
		return nil, "", l.readFailed(ctx, err)
	}
	l.readSucceeded(owed)
	jobs := l.plan.jobs(owed)
	if owed.ignores(l.why.item) {
		l.why = cmp.Or(earlier, Wake{Reason: l.why.Reason})
	}
	if request != "" {
		jobs = l.requestedJobs(owed)
	}
	if len(jobs) == 0 {
		l.rest(owed, wakes.why)
		return nil, "", time.Time{}
	}
	next, hold := l.admit(jobs, request != "")
	l.announce(hold)
	if hold != nil {
		l.decline(request, hold.Detail)
		return nil, "", hold.Until
	}
	if request != "" {
		l.why = Wake{Reason: ByOwner}
	}
	if l.why.Reason != "" {
		l.Logf("woken by %s: %s owed", l.why, owed)
	}
	return next, request, time.Time{}
}

// read returns what is owed, once the prompts that a run would need are at hand.
func (l *loop) read(ctx context.Context) (Owed, error) {
	textsCtx, cancel := context.WithTimeout(ctx, readLimit)
	defer cancel()
	if err := l.prompts.refresh(textsCtx, l.relay, l.Logf); err != nil {
		return Owed{}, fmt.Errorf("cannot fetch the wake instruction: %w", err)
	}
	tray, err := l.readTray(ctx)
	if err != nil {
		return Owed{}, err
	}
	l.hasProjects = tray.Projects
	l.reports.sawTray(tray)
	owed := OwedIn(tray, l.From)
	l.noteEffect(owed)
	if !l.Runner.Traits().HandsOff {
		l.invites.forgetAnswered(tray)
		owed.Invites = slices.DeleteFunc(owed.Invites, func(invite api.InviteCounts) bool { return l.dismissIfIgnored(ctx, invite) })
	}
	return owed, nil
}

func (l *loop) readTray(ctx context.Context) (api.TrayCounts, error) {
	ctx, cancel := context.WithTimeout(ctx, readLimit)
	defer cancel()
	tray, err := l.relay.TrayCounts(ctx)
	if err != nil {
		return tray, fmt.Errorf("cannot read the tray: %w", err)
	}
	return tray, nil
}

// dismissIfIgnored reports whether the invite has had its chances. If dismissing it fails, the next look tries again.
func (l *loop) dismissIfIgnored(ctx context.Context, invite api.InviteCounts) bool {
	if !l.invites.ignored(invite) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, readLimit)
	defer cancel()
	err := l.relay.DismissInvite(ctx, invite.InviteID)
	if refusal, ok := errors.AsType[*api.Error](err); err == nil || ok && refusal.Status == http.StatusNotFound {
		l.Logf("dismissed invite %s, which %d runs left pending", invite.InviteID, inviteChances)
	} else {
		l.Logf("warning: cannot dismiss invite %s, but it will start no more runs: %v", invite.InviteID, err)
	}
	return true
}

func (l *loop) readFailed(ctx context.Context, err error) time.Time {
	wait := l.readRetry.Next(api.RetryHint(err))
	l.notBefore = time.Now().Add(wait)
	if ctx.Err() == nil && l.readTrouble.isNew(err.Error()) {
		l.board.update(func(s *Status) { s.TrayError = err.Error() })
		l.tell("%v; trying again in %s", err, Span(wait))
	}
	return l.notBefore
}

func (l *loop) readSucceeded(owed Owed) {
	l.readRetry.Reset()
	if l.readTrouble.isNew("") {
		l.board.update(func(s *Status) { s.TrayError = "" })
	}
	// The protocol has no way to ask for a second page.
	crowded := ""
	if owed.Empty() && owed.Truncated {
		crowded = "the tray's first page is full of muted or unlisted mail, which may hide what is owed; clear it with `" + l.Home.Command("inbox") + "`"
	}
	if l.crowded.isNew(crowded) && crowded != "" {
		l.Logf("warning: %s", crowded)
	}
}

// noteEffect warns of a run that ended well and did nothing, which usually means that it records no verdict.
func (l *loop) noteEffect(owed Owed) {
	if l.finished != nil && !l.finished.owed.Empty() && l.finished.owed.marks().within(owed.marks()) {
		l.Logf("warning: the run ended well but left the tray as it was; mail stays owed until the command records a verdict with `decide`")
	}
	l.finished = nil
}

// rest ends a look that has earned no run.
func (l *loop) rest(owed Owed, woken Wake) {
	l.why = Wake{}
	if owed.Empty() {
		l.recheckAt = time.Time{}
	}
	if l.paused() == nil {
		l.announce(nil)
	}
	if woken.Reason != "" && owed.Empty() {
		l.reports.foundNothing(woken)
		l.Logf("woken by %s: nothing owed", woken)
	} else if owed.ignores(woken.item) {
		l.reports.foundNothing(woken)
		l.Logf("woken by %s: nothing owed for that", woken)
	}
}

// requestedJobs is what the owner's request runs, whether or not it has been earned.
func (l *loop) requestedJobs(owed Owed) []job {
	if l.PerConversation && !owed.Empty() {
		return newPerConversation().jobs(owed)
	}
	return []job{{owed: owed}}
}
