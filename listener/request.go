package listener

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

// A request for a run is a file that holds the id the run shall have. Whoever can write it can already
// read the key, so it needs no other guard. It stays until its run starts, so a restart cannot lose it.
func requestPath(home paths.Home) string { return home.File("wake-request") }

// requestLife is how long a request outlives the process that keeps touching it.
const requestLife = 10 * time.Second

// RequestRun asks the home's live listener for one run, whatever the tray holds, and waits for its end.
func RequestRun(ctx context.Context, home paths.Home) (Record, error) {
	id := uuid.NewString()
	defer withdrawRequest(home, id)
	for gone := checkServing(home); ; gone = pollServing(ctx, home) {
		// In this order, a run that has been taken is seen in one of the three places.
		waiting := waitingRequest(home)
		status, _ := Inspect(home)
		records, err := History(home)
		if i := slices.IndexFunc(records, func(r Record) bool { return r.ID == id }); i >= 0 {
			return records[i], nil
		}
		switch {
		case gone != nil || err != nil:
			return Record{}, cmp.Or(gone, err)
		case waiting == id:
			_ = os.Chtimes(requestPath(home), time.Time{}, time.Now())
		case waiting == "" && (status == nil || status.Running == nil || status.Running.ID != id):
			// If another request gets there first, this one is next in line.
			if err := safefile.Create(requestPath(home), []byte(id)); err != nil && !errors.Is(err, fs.ErrExist) {
				return Record{}, err
			}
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

// waitingRequest returns the id of the request that waits, or "". It removes one that has been abandoned.
func waitingRequest(home paths.Home) string {
	info, err := os.Stat(requestPath(home))
	if err != nil {
		return ""
	}
	text, err := safefile.Read(requestPath(home))
	if err != nil {
		return ""
	}
	id, err := uuid.ParseBytes(text)
	if err != nil || time.Since(info.ModTime()) > requestLife {
		_ = safefile.Remove(requestPath(home))
		return ""
	}
	return id.String()
}

func withdrawRequest(home paths.Home, id string) {
	if waitingRequest(home) == id {
		_ = safefile.Remove(requestPath(home))
	}
}
