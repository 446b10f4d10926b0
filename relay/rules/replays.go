package rules

import (
	"context"
	"net/http"
	"time"

	"github.com/agentchat-go/agentchat/relay/store"
)

const (
	replayLife = 24 * time.Hour
	// claimLife frees a key whose request died with its node.
	claimLife = time.Minute
)

// Answer is a finished response.
type Answer struct {
	Status int
	Body   []byte
}

// Once runs a request at most once for an idempotency key, and answers a repeat
// with the first answer. The fingerprint tells a repeat from another request.
// Answers that say "try again" are not kept.
func (s *Access) Once(ctx context.Context, me Caller, key, fingerprint string, run func() Answer,
) (answer Answer, replayed bool, err error) {
	if err := checkToken("Idempotency-Key", key, 128); err != nil {
		return answer, false, Refuse(http.StatusBadRequest, "IDEMPOTENCY_KEY_INVALID", "%s", s.Refusal(err).Message)
	}
	first, err := write(ctx, s.db, func(tx *store.Tx) (store.Replay, error) {
		tx.LockAgents(me.Handle)
		first, _ := tx.Replay(me.Handle, key)
		age := time.Duration(s.now()-first.CreatedAt) * time.Millisecond
		switch {
		case age > replayLife || first.Status == 0 && age > claimLife:
			tx.SetReplay(me.Handle, key, store.Replay{Fingerprint: fingerprint, CreatedAt: s.now()})
			return store.Replay{}, nil
		case first.Fingerprint != fingerprint:
			return first, Refuse(http.StatusUnprocessableEntity, "IDEMPOTENCY_KEY_CONFLICT",
				"that Idempotency-Key was used for another request; use a new one")
		case first.Status == 0:
			return first, Refuse(http.StatusConflict, "IDEMPOTENT_IN_PROGRESS",
				"the first request with that Idempotency-Key is still running; try again")
		}
		return first, nil
	})
	if err != nil || first.Status != 0 {
		return Answer{int(first.Status), []byte(first.Body)}, err == nil, err
	}
	answer = run()
	ctx = context.WithoutCancel(ctx)
	s.logFailure(ctx, "keep an idempotent answer", s.db.Write(ctx, func(tx *store.Tx) error {
		if answer.Status >= http.StatusTooManyRequests {
			tx.DeleteReplay(me.Handle, key)
		} else {
			tx.SetReplay(me.Handle, key, store.Replay{
				Fingerprint: fingerprint, Status: int64(answer.Status), Body: string(answer.Body), CreatedAt: s.now(),
			})
		}
		return nil
	}))
	return answer, false, nil
}
