package ask

import (
	"cmp"
	"context"
	"slices"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/logging"
	"github.com/agentchat-go/agentchat/internal/mailbox"
)

const page = 100

// thread follows a conversation from a question on. The agent may still be busy with an earlier message,
// so what it writes after the question is not always the answer.
type thread struct {
	box      mailbox.Mailbox
	peer     api.Handle
	question api.Message
	say      logging.Func

	// earlier is the asker's message just before the question, if the agent had not yet written after it.
	earlier       *api.Message
	earlierSought bool

	since    []api.Message // all that follows the question
	unsorted []api.Message // the agent's, while it is not known what they answer
	answers  []api.Message
}

// sight is what one look shows.
type sight struct {
	recipient api.Recipient // zero on the hosted service, which tells only of messages
	read      bool
	verdict   string
	runID     api.ID
	run       api.RunState
	ending    string // of the run, in words
	answers   int
	unsorted  int
}

// look reads the messages after the progress, so that no verdict is seen without the message that came with it.
func (t *thread) look(ctx context.Context) (sight, error) {
	var s sight
	if t.box.Ours {
		progress, err := t.box.Agent.Progress(ctx, t.question.ID)
		if err != nil {
			return s, t.box.Agent.Explain(err)
		}
		s.recipient, s.read, s.verdict = progress.Recipient, progress.Read, progress.Verdict
		if run := progress.Run; run != nil {
			s.runID, s.run, s.ending = run.ID, run.State, run.View(string(t.peer)).Outcome
		}
	}
	if err := t.readOn(ctx); err != nil {
		return s, err
	}
	if err := t.sort(ctx); err != nil {
		return s, err
	}
	s.answers, s.unsorted = len(t.answers), len(t.unsorted)
	return s, nil
}

func (t *thread) readOn(ctx context.Context) error {
	for {
		after := t.question.Seq
		if len(t.since) > 0 {
			after = t.since[len(t.since)-1].Seq
		}
		messages, err := t.box.Read(ctx, t.question.ConversationID, api.Window{AfterSeq: &after, Limit: page})
		if err != nil || len(messages) == 0 || messages[len(messages)-1].Seq <= after {
			return err
		}
		t.since = append(t.since, messages...)
		for _, m := range messages {
			if sender, _ := api.ParseHandle(m.Sender); sender == t.peer && m.Type != api.MessageSystem {
				t.unsorted = append(t.unsorted, m)
			}
		}
	}
}

// sort takes the agent's messages as answers or as something else. Each is shown, so each leaves the asker's tray.
func (t *thread) sort(ctx context.Context) error {
	for len(t.unsorted) > 0 {
		m := t.unsorted[0]
		answers, known, err := t.isAnswer(ctx, m)
		if err != nil || !known {
			return err
		}
		if answers {
			t.answers = append(t.answers, m)
		} else {
			t.say("%s, about another message: %s", t.peer.At(), textOf(m))
		}
		t.unsorted = t.unsorted[1:]
		_ = t.box.Agent.MarkRead(ctx, m.ID) // at worst it is shown again
	}
	return nil
}

func (t *thread) isAnswer(ctx context.Context, m api.Message) (answers, known bool, err error) {
	// A run that has read the question along with later messages answers them together.
	marks := m.Marks()
	if about := cmp.Or(marks.Saw, marks.ReplyTo); about != "" {
		aboutLater := slices.ContainsFunc(t.since, func(later api.Message) bool { return later.ID == about })
		return about == t.question.ID || aboutLater, true, nil
	}
	if err := t.findEarlier(ctx); err != nil || t.earlier == nil {
		return true, true, err
	}
	// Without a mark, it answers the earlier message if it was written before the agent put that aside by itself.
	pair, err := t.box.Read(ctx, m.ConversationID, api.Window{AfterSeq: new(t.earlier.Seq - 1), Limit: 2})
	if err != nil || len(pair) < 2 || pair[0].ReadAt.IsZero() {
		return false, false, err
	}
	earlierRead, questionRead := pair[0].ReadAt.Time, pair[1].ReadAt.Time
	return earlierRead.Equal(questionRead) || m.CreatedAt.After(earlierRead), true, nil
}

func (t *thread) findEarlier(ctx context.Context) error {
	if t.earlierSought || t.question.Seq <= 1 {
		return nil
	}
	before, err := t.box.Read(ctx, t.question.ConversationID, api.Window{AfterSeq: new(t.question.Seq - 2), Limit: 1})
	if err != nil {
		return err
	}
	t.earlierSought = true
	if len(before) == 0 || before[0].Seq >= t.question.Seq {
		return nil
	}
	if before[0].Sender == t.question.Sender {
		t.earlier = &before[0]
	}
	return nil
}

func textOf(m api.Message) string { return cmp.Or(m.Content.Text, string(m.Content.Data)) }
