package localhttp

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// These tests also run under Wine, from internal/integration/unattended.

func serve(t *testing.T, answer func(context.Context, string) (string, error)) (path string, stop func()) {
	path = filepath.Join(t.TempDir(), "test.sock")
	stop, err := Serve(path, Handler(answer))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	return path, stop
}

func echo(_ context.Context, text string) (string, error) { return text, nil }

func TestManyCallersAtOnceEachGetTheirWholeAnswer(t *testing.T) {
	path, _ := serve(t, echo)
	var callers sync.WaitGroup
	for i := range 20 {
		callers.Go(func() {
			sent := strings.Repeat("x", i*10_000)
			if got, err := Call[string](t.Context(), path, "/", sent); err != nil || got != sent {
				t.Errorf("got %d of %d bytes, %v", len(got), len(sent), err)
			}
		})
	}
	callers.Wait()
}

func TestAHandlerLearnsThatItsCallerHungUp(t *testing.T) {
	ctx, hangUp := context.WithCancel(t.Context())
	noticed := make(chan struct{})
	path, _ := serve(t, func(request context.Context, _ string) (string, error) {
		hangUp()
		<-request.Done()
		close(noticed)
		return "", request.Err()
	})
	if _, err := Call[string](ctx, path, "/", ""); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	<-noticed
}

func TestAStoppedServerGivesNoAnswer(t *testing.T) {
	path, stop := serve(t, echo)
	if _, err := Call[string](t.Context(), path, "/", ""); err != nil {
		t.Fatal(err)
	}
	stop()
	if _, err := Call[string](t.Context(), path, "/", ""); !errors.Is(err, ErrNoAnswer) {
		t.Errorf("got %v", err)
	}
}
