package project

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/backoff"
)

// heldFor is how long one request waits on the relay.
const heldFor = 25 * time.Second

// outage reports whether err may pass by itself, as while the relay restarts.
func outage(err error) bool {
	refusal, _ := errors.AsType[*api.Error](err)
	return errors.Is(err, api.ErrUnreachable) || refusal != nil && refusal.Status >= http.StatusInternalServerError
}

func newRetry() backoff.Backoff {
	return backoff.Backoff{First: 200 * time.Millisecond, Max: 2 * time.Second}
}

// AwaitTurn resumes a place in the queue until the lock is granted, ctx ends, or limit, unless zero, has passed.
// The place is kept in any case.
func AwaitTurn(
	ctx context.Context, client api.ProjectClient, request api.LockRequest, result api.LockResult, limit time.Duration,
) (api.LockResult, error) {
	deadline, retry := time.Now().Add(limit), newRetry()
	for result.Outcome == api.LockQueued && ctx.Err() == nil {
		// The relay ends a wait that is out of time, so that no grant is lost on its way here.
		request.WaitMS = heldFor.Milliseconds()
		if limit > 0 {
			request.WaitMS = min(request.WaitMS, time.Until(deadline).Milliseconds())
			if request.WaitMS <= 0 {
				break
			}
		}
		switch next, err := client.Lock(ctx, request); {
		case err == nil:
			result = next
		case ctx.Err() == nil && !outage(err):
			return result, err
		default:
			backoff.Sleep(ctx, retry.Next(0))
		}
	}
	return result, nil
}

// ErrPruned means that the log no longer reaches back to a cursor.
var ErrPruned = errors.New("some events after that cursor are no longer kept; read the present state, and go on from the latest cursor")

// Follow shows each event that a query picks, to the log's end or, if endless, until ctx ends.
func Follow(ctx context.Context, client api.ProjectClient, query api.LogQuery, endless bool, show func(api.Event) error) error {
	retry := newRetry()
	for {
		log, err := client.Log(ctx, query)
		switch {
		case ctx.Err() != nil:
			return nil
		case query.Wait > 0 && outage(err):
			backoff.Sleep(ctx, retry.Next(0))
			continue
		case err != nil:
			return err
		}
		for _, event := range log.Events {
			if err := show(event); err != nil {
				return err
			}
		}
		if log.Pruned {
			return ErrPruned
		}
		if !log.More && !endless {
			return nil
		}
		query.After = &log.Cursor
		if endless {
			query.Wait = heldFor
		}
	}
}
