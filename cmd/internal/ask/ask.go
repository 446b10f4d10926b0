// Package ask sends an agent a question, and waits for the answer to that question.
//
// Start at Asker.Ask. thread.go tells which messages answer the question, and judge.go when to stop waiting.
package ask

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/internal/logging"
	"github.com/agentchat-go/agentchat/internal/mailbox"
	"github.com/agentchat-go/agentchat/internal/words"
)

// Looks start quick, for a program that answers at once, and slow down to spare the relay.
const (
	firstPause   = 50 * time.Millisecond
	longestPause = time.Second
	hostedPause  = 2 * time.Second
)

// Outcome is how a question ended.
type Outcome string

// The outcomes.
const (
	Answered  Outcome = "answered"
	Dismissed Outcome = "dismissed"
	RunFailed Outcome = "run_failed"
	Cancelled Outcome = "cancelled" // its run was
	NotWoken  Outcome = "not_woken" // and it will not be
	TimedOut  Outcome = "timed_out"
	Stopped   Outcome = "stopped" // by the asker
)

// Result is what came of a question.
type Result struct {
	Outcome Outcome `json:"outcome"`
	// Reason says why there is no answer.
	Reason string `json:"reason,omitempty"`
	// Answer is the text of the messages that answer the question. With another outcome it may be a part.
	Answer         string     `json:"answer"`
	Agent          api.Handle `json:"agent"`
	ConversationID string     `json:"conversation_id"`
	QuestionID     string     `json:"question_id"`
	AnswerIDs      []string   `json:"answer_ids"`
}

// Asker puts questions to one agent.
type Asker struct {
	Box   mailbox.Mailbox
	Agent api.Handle
	// Timeout bounds the wait for one answer. Zero means for ever.
	Timeout time.Duration
	// Say is told what is happening, once for each change.
	Say logging.Func
}

// Ask sends a question and waits. An error means that it was not sent, or that the relay refuses to say more.
func (a Asker) Ask(ctx context.Context, text string) (Result, error) {
	sent, err := a.Box.Send(ctx, api.SendRequest{To: string(a.Agent), Content: api.Content{Text: text}})
	if err != nil {
		return Result{}, err
	}
	if a.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, a.Timeout)
		defer cancel()
	}
	t := &thread{box: a.Box, peer: a.Agent, question: sent.Message, say: a.Say}
	end, err := a.await(ctx, t)
	result := Result{
		Outcome: end.outcome, Reason: end.words, Agent: a.Agent,
		ConversationID: sent.ConversationID, QuestionID: sent.ID, AnswerIDs: []string{},
	}
	var parts []string
	for _, m := range t.answers {
		parts = append(parts, strings.TrimRight(textOf(m), "\n"))
		result.AnswerIDs = append(result.AnswerIDs, m.ID)
	}
	result.Answer = strings.Join(parts, "\n")
	return result, err
}

func (a Asker) await(ctx context.Context, t *thread) (state, error) {
	var last state
	var said string
	var seen sight
	changedAt := time.Now()
	pause := backoff.Backoff{First: firstPause, Max: longestPause}
	if !a.Box.Ours {
		pause.Max = hostedPause
	}
	for {
		now, err := t.look(ctx)
		switch {
		case ctx.Err() != nil:
		case isPassing(err):
			last = state{words: "the relay does not answer; trying again"}
			changedAt = time.Now()
		case err != nil:
			return state{}, fmt.Errorf("the question was sent, but: %w", err)
		default:
			if now != seen {
				seen, changedAt = now, time.Now()
				pause.Reset()
			}
			if last = judge(a.Agent, seen, time.Since(changedAt)); last.outcome != "" {
				return last, nil
			}
		}
		if last.words != "" && last.words != said {
			said = last.words
			a.Say("%s", said)
		}
		if !backoff.Sleep(ctx, pause.Next(api.RetryHint(err))) {
			return a.giveUp(ctx, said), nil
		}
	}
}

func (a Asker) giveUp(ctx context.Context, latest string) state {
	later := fmt.Sprintf("`%s` will show an answer that comes later", a.Box.Agent.Home.Command("read", a.Agent.At()))
	if errors.Is(ctx.Err(), context.Canceled) {
		return state{Stopped, "stopped waiting; " + later}
	}
	if latest != "" {
		latest = " (" + latest + ")"
	}
	return state{TimedOut, fmt.Sprintf("no answer within %s%s; %s", words.Duration(a.Timeout), latest, later)}
}

// isPassing reports whether a later request may fare better, as after a restart of the relay.
func isPassing(err error) bool {
	if refusal, refused := errors.AsType[*api.Error](err); refused {
		return refusal.Status == http.StatusTooManyRequests || refusal.Status >= http.StatusInternalServerError
	}
	return errors.Is(err, api.ErrUnreachable)
}
