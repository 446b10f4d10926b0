package listener

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/agentchat-go/agentchat/internal/leaf/backoff"
	"github.com/agentchat-go/agentchat/internal/leaf/paths"
	"github.com/agentchat-go/agentchat/internal/leaf/safefile"
)

// A request for a run is a file that holds the id the run shall have. Whoever can write
// it can already read the key, so it needs no other guard.
func requestPath(home paths.Home) string { return home.File("wake-request") }

// RequestRun asks the home's live listener for one run, whatever the tray holds, and waits for its end.
func RequestRun(ctx context.Context, home paths.Home) (Record, error) {
	if err := checkServing(home); err != nil {
		return Record{}, err
	}
	id := uuid.NewString()
	for err := fs.ErrExist; err != nil; {
		if err = safefile.Create(requestPath(home), []byte(id)); err != nil && !errors.Is(err, fs.ErrExist) {
			return Record{}, err
		}
		// Another request is first in line.
		if err != nil {
			if err := pollServing(ctx, home); err != nil {
				return Record{}, err
			}
		}
	}
	defer func() {
		if waiting, _ := safefile.Read(requestPath(home)); string(waiting) == id {
			_ = safefile.Remove(requestPath(home))
		}
	}()
	for {
		gone := pollServing(ctx, home)
		records, err := History(home)
		if i := slices.IndexFunc(records, func(r Record) bool { return r.ID == id }); i >= 0 {
			return records[i], nil
		}
		if err = errors.Join(gone, err); err != nil {
			return Record{}, err
		}
	}
}

func pollServing(ctx context.Context, home paths.Home) error {
	if !backoff.Sleep(ctx, 200*time.Millisecond) {
		return ctx.Err()
	}
	return checkServing(home)
}

func checkServing(home paths.Home) error {
	status, err := Inspect(home)
	switch {
	case err != nil:
		return err
	case status == nil:
		return fmt.Errorf("no listener is running for %s; start one with `%s`", home, home.Command("listen", "--run", "COMMAND"))
	case status.Phase != Serving && status.Phase != Starting && status.Running == nil:
		return fmt.Errorf("the listener cannot run anything: %s", status.LastError)
	}
	return nil
}

// takeRequest returns the waiting request's id, or "".
func takeRequest(home paths.Home) string {
	text, _ := safefile.Read(requestPath(home))
	id, err := uuid.ParseBytes(text)
	if os.Remove(requestPath(home)) != nil || err != nil {
		return ""
	}
	return id.String()
}
