package doctor

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/agentchat-go/agentchat/cmd/internal/install"
	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/paths"
)

// pathNeedsMending reports whether the service lacks a folder or a program that this shell's PATH may have.
func (d Doctor) pathNeedsMending(ctx context.Context, r *Report) bool {
	if !r.Service.Installed || r.Service.OtherHome || r.saved == nil {
		return false
	}
	mended := *r.saved
	mended.Env = maps.Clone(mended.Env)
	troubled := func(c Check) bool { return c.Verdict != Pass }
	if !install.MendPath(&mended) {
		return false
	}
	return r.pathCheck().Verdict == Warn || slices.ContainsFunc(d.preflightChecks(ctx, r), troubled)
}

// Fix mends what needs no decision, and says what it did: files open to others,
// a stored handle that is not the key's, and an installed service that is dead or outdated or has lost a
// folder of its PATH.
func (d Doctor) Fix(ctx context.Context) ([]string, error) {
	done, err := install.RestrictHome(d.Home)
	if err != nil {
		return done, err
	}
	if path := credentials.Path(d.Home); errors.Is(credentials.CheckSecret(path), credentials.ErrExposed) {
		if err := credentials.Restrict(path); err != nil {
			return done, err
		}
		done = append(done, "closed "+path+" to other users")
	}
	r := Examine(ctx, d.Home)
	if r.agent != nil && r.relayHandle != r.Handle {
		if err := storeHandle(d.Home, string(r.relayHandle)); err != nil {
			return done, err
		}
		done = append(done, "stored the handle "+r.relayHandle.At())
	}
	silent := r.Service.Installed && !r.Service.OtherHome && !r.answering()
	broken := r.serviceCheck().Verdict == Fail || silent && r.listenerCheck().Verdict == Fail
	if !broken && !d.pathNeedsMending(ctx, r) {
		return done, nil
	}
	saved, err := install.SavedListener(d.Home)
	if err != nil {
		return done, err
	}
	if saved.Env == nil {
		install.CaptureEnv(&saved)
		if err := install.CheckProvider(saved); err != nil {
			return done, err
		}
	} else if install.MendPath(&saved) {
		done = append(done, "mended the saved PATH")
	}
	if install.InOwnRun(ctx, d.Home) {
		return append(done, "the listener restarts when this run has ended"), install.ListenerAfterRun(ctx, d.Home, saved)
	}
	if err := install.FinishRuns(ctx, d.Home, d.Logf); err != nil {
		return done, err
	}
	_, notes, err := install.Listener(ctx, d.Home, saved)
	if done = append(done, notes...); err == nil {
		done = append(done, "installed the saved listener again")
	}
	return done, err
}

func storeHandle(home paths.Home, handle string) error {
	identity, err := credentials.Load(home)
	if err != nil {
		return err
	}
	identity.Handle = handle
	return credentials.Save(home, identity)
}
