package rules

import (
	"context"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// Progress says what has come of a direct message that the caller sent.
func (s *Mail) Progress(ctx context.Context, me Caller, messageID string) (api.Progress, error) {
	return read(ctx, s.db, func(tx *store.Tx) (api.Progress, error) {
		letter, found := tx.Letter(me.Handle, messageID)
		if !found || letter.Sender != me.Handle || letter.ConversationType != api.Direct {
			return api.Progress{}, notFound(api.CodeMessageNotFound, "you have sent no direct message with that id")
		}
		posted := s.describeStored(tx, letter.Message)
		if len(posted.recipients) != 1 || posted.recipients[0].Removed {
			return api.Progress{}, notFound(api.CodeAgentNotFound, "the recipient has been removed")
		}
		peer := posted.recipients[0]
		progress := api.Progress{Recipient: s.willWake(posted, peer), Read: letter.ReadAt != 0}

		// A verdict on an earlier message leaves this one unread, and a defer of one puts nothing off.
		membership, _ := tx.Membership(letter.ConversationID, peer.Handle)
		deferred := membership.Decision == api.VerdictDefer && membership.DeferStep > 0 && membership.RemindedAt == 0
		if membership.DecidedAt >= letter.CreatedAt && (progress.Read || deferred) {
			progress.Verdict = membership.Decision
		}
		if row, ran := tx.RunFor(peer.Handle, letter.Message); ran {
			run := wireRun(row)
			progress.Run = &api.Run{
				ID: run.ID, State: run.State, Runtime: run.Runtime, Problem: run.Problem, ExitCode: run.ExitCode,
				StartedAt: run.StartedAt, DurationMS: run.DurationMS,
			}
			if run.State == api.RunRunning && !peer.Listening {
				progress.Run.State = api.RunLost
			}
		}
		return progress, nil
	})
}
