package rules

import (
	"fmt"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// A question is a direct message that expects an answer. Its timer is all that records it:
// the agent is the one who asked, the subject is the conversation, and the step is the message's number.
const timerQuestion = "question"

// answerPatience is how long after the last re-wake its run may still answer.
const answerPatience = 15 * time.Minute

// runOutAt returns when the re-wakes for news will have had their chance.
func runOutAt(news store.Millis) store.Millis {
	return news + (unansweredLadder[len(unansweredLadder)-1] + answerPatience).Milliseconds()
}

// expectAnswer also has the ticket that a question is asked for wait. In a thread, that is all it does:
// the ticket's own timer wakes the asker if no answer comes.
func expectAnswer(tx *store.Tx, me Caller, m store.Message) {
	if IsThreadID(m.ConversationID) {
		tx.NoteQuestion(m.ConversationID, m)
		return
	}
	if thread := wakingMessage(tx, me).ConversationID; IsThreadID(thread) {
		tx.NoteQuestion(thread, m)
	}
	tx.SetTimer(store.Timer{
		Kind: timerQuestion, Agent: m.Sender, Subject: m.ConversationID, Step: m.Seq, DueAt: runOutAt(m.CreatedAt),
	})
}

// dismissQuestion has the peer's question looked at now, if a dismissal covers it.
func (s *Mail) dismissQuestion(tx *store.Tx, membership store.Membership, anchor int64) {
	if question, found := tx.Timer(timerQuestion, membership.Peer, membership.Conversation.ID); found && question.Step <= anchor {
		question.DueAt = s.now()
		tx.SetTimer(question)
	}
}

// fireQuestion tells the agent that asked, unless it has had an answer or one may still come.
func (s *Mail) fireQuestion(tx *store.Tx, question store.Timer) {
	asker, _ := tx.Membership(question.Subject, question.Agent)
	asked, found := tx.Membership(question.Subject, asker.Peer)
	if !found || asked.LastSentSeq > question.Step {
		return
	}
	if tx.IsHeld(question.Subject, question.Step) {
		question.DueAt = runOutAt(s.now())
		tx.SetTimer(question)
		return
	}
	fate := "has been woken for your question several times, or cannot be, and has not answered"
	if asked.Unread == 0 || asked.OldestUnreadSeq > question.Step {
		fate = "has put your question aside without an answer"
	} else {
		news := max(asked.PreviewAt, asked.RemindedAt)
		if reminder, set := tx.Timer(timerReminder, asked.Agent, question.Subject); set && reminder.Step == asked.DeferStep {
			news = reminder.DueAt
		}
		if question.DueAt = runOutAt(news); question.DueAt > s.now() {
			tx.SetTimer(question)
			return
		}
	}
	// The notice goes where the question is, so that the run which it wakes finds the note that was left there.
	notice := store.Message{
		Sender: SystemHandle, Type: api.MessageText, Importance: normalImportance,
		Text: fmt.Sprintf("@%s %s (message %d). You will not be told again.", asked.Agent, fate, question.Step),
	}
	posted := s.compose(asker.Conversation, notice, s.recipients(tx, question.Subject, asked.Agent))
	posted.about = asked.Agent
	// It is in the question's chain, or asking again after each dismissal could go on for ever.
	posted.postIn(tx, link{chain: tx.ChainOf(question.Subject, question.Step)})
	tx.HideMessage(asked.Agent, posted.message)
}
