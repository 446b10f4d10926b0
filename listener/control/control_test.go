//go:build unix

package control

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/internal/claim"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/listener/history"
)

type fakeListener struct {
	Listener
	wake func(context.Context) (history.Record, error)
}

func (fakeListener) Status() Status { return Status{Phase: Serving, Handle: "ada"} }

func (f fakeListener) Wake(ctx context.Context, _ string) (history.Record, error) {
	return f.wake(ctx)
}

func claimed(t *testing.T, folder string) paths.Home {
	home := paths.Home(filepath.Join(t.TempDir(), folder))
	homeClaim := claim.OnHome(home)
	if err := homeClaim.Take(home, ""); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(homeClaim.Release)
	return home
}

func serve(t *testing.T, home paths.Home, listener Listener) {
	stop, err := Serve(home, listener)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
}

func TestTheSocketIsItsOwnersAloneInAHomeOfAnyLength(t *testing.T) {
	for _, folder := range []string{"short", strings.Repeat(strings.Repeat("long ", 40)+"/", 4)} {
		home := claimed(t, folder)
		if err := os.WriteFile(Socket(home), nil, 0o600); err != nil { // as a killed listener leaves it
			t.Fatal(err)
		}
		serve(t, home, fakeListener{wake: func(context.Context) (history.Record, error) { return history.Record{}, errors.New("not now") }})
		if status, err := Inspect(t.Context(), home); err != nil || status.Handle != "ada" {
			t.Errorf("got %+v, %v", status, err)
		}
		if _, err := Wake(t.Context(), home, ""); err == nil || err.Error() != "not now" {
			t.Errorf("got %v", err)
		}
		if info, err := os.Lstat(Socket(home)); err != nil || info.Mode() != os.ModeSocket|0o600 {
			t.Errorf("the socket is %v, %v", info, err)
		}
	}
}

func TestAListenerWithoutASocketIsUnresponsiveAndADeadOneIsNone(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if status, err := Inspect(ended, claimed(t, "home")); err != nil || status.Phase != Unresponsive || status.PID != os.Getpid() {
		t.Errorf("got %+v, %v", status, err)
	}
	if status, err := Inspect(t.Context(), paths.Home(t.TempDir())); status != nil || err != nil {
		t.Errorf("got %+v, %v", status, err)
	}
}

func TestHangingUpWithdrawsARequest(t *testing.T) {
	ctx, hangUp := context.WithCancel(t.Context())
	home, withdrawn := claimed(t, "home"), make(chan struct{})
	serve(t, home, fakeListener{wake: func(request context.Context) (history.Record, error) {
		hangUp()
		<-request.Done()
		close(withdrawn)
		return history.Record{}, request.Err()
	}})
	if _, err := Wake(ctx, home, ""); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	<-withdrawn
}
