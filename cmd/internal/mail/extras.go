package mail

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/mailbox"
)

// Extras are what a send or a verdict can have that the hosted service's tools lack.
// A request with any of them goes through a mailbox.Mailbox, which makes up for that.
type Extras struct {
	Verdict string // of a send
	Through string
	Part    int
	// Note is nil for none. Origin is the conversation that woke the run which leaves it.
	Note          *string
	Origin        string
	ExpectsAnswer bool
	Until         string // of a defer
}

// Extendable is a Request that can have Extras.
type Extendable interface {
	Request
	With(ctx context.Context, box mailbox.Mailbox, extras Extras) ([]byte, error)
}

// Any reports whether the request needs a mailbox.
func (e Extras) Any() bool {
	return e.Verdict != "" || e.Note != nil || e.ExpectsAnswer || e.Until != ""
}

func (e Extras) note() *api.Note {
	if e.Note == nil {
		return nil
	}
	return &api.Note{Text: *e.Note, Origin: e.Origin}
}

// With sends the message and its extras, and returns JSON of the form that the tool's answer has.
func (s Send) With(ctx context.Context, box mailbox.Mailbox, extras Extras) ([]byte, error) {
	request := api.SendRequest{
		To:             s.To,
		ConversationID: s.ConversationID,
		Content:        api.Content{Text: s.Text},
		Importance:     string(s.Importance),
		Metadata:       api.Marks{ReplyTo: s.ReplyTo, Saw: extras.Through}.Metadata(),
		Note:           extras.note(),
		ExpectsAnswer:  extras.ExpectsAnswer,
	}
	if strings.HasPrefix(s.To, "grp_") {
		request.To, request.ConversationID = "", s.To
	}
	if extras.Verdict != "" {
		request.Decision = &api.DecisionRequest{
			Decision: extras.Verdict, ThroughMessageID: cmp.Or(extras.Through, s.ReplyTo),
		}
		if err := nameReply(ctx, box, &request, extras.Part); err != nil {
			return nil, err
		}
	}
	sent, err := box.Send(ctx, request)
	if err != nil {
		return nil, err
	}
	for i, recipient := range sent.Recipients {
		sent.Recipients[i].Handle = "@" + recipient.Handle
	}
	return json.MarshalIndent(struct {
		OK              bool            `json:"ok"`
		MessageID       string          `json:"message_id"`
		ConversationID  string          `json:"conversation_id"`
		Seq             int64           `json:"seq"`
		CreatedAt       api.Time        `json:"created_at"`
		Recipients      []api.Recipient `json:"recipients,omitempty"`
		UnknownMentions []string        `json:"unknown_mentions,omitempty"`
		Decision        *api.Decision   `json:"decision,omitempty"`
	}{
		true, sent.ID, sent.ConversationID, sent.Seq, sent.CreatedAt, sent.Recipients,
		sent.UnknownMentions, sent.Decision,
	}, "", "  ")
}

// nameReply gives a reply the id that makes its repeat harmless, where the verdict is a second request.
func nameReply(ctx context.Context, box mailbox.Mailbox, request *api.SendRequest, part int) (err error) {
	verdict := request.Decision
	// A message that comes with a defer is not the answer, and must not take the answer's id.
	if box.Ours || verdict.Decision == api.VerdictDefer {
		return nil
	}
	if verdict.ThroughMessageID == "" {
		if verdict.ThroughMessageID, err = newestUnread(ctx, box, *request); err != nil {
			return err
		}
	}
	if verdict.ThroughMessageID != "" {
		request.ClientMsgID = mailbox.ReplyID(verdict.ThroughMessageID, part)
	}
	return nil
}

// newestUnread returns "" if the conversation that a request goes to has nothing unread.
func newestUnread(ctx context.Context, box mailbox.Mailbox, request api.SendRequest) (string, error) {
	conversation := request.ConversationID
	if peer, err := api.ParseHandle(request.To); err == nil {
		id, err := box.Agent.DirectConversation(ctx, peer)
		if conversation = string(id); err != nil || id == "" {
			return "", err
		}
	}
	about, err := box.About(ctx, conversation)
	if err != nil || about.Unread.NewestSeq == nil {
		return "", err
	}
	messages, err := box.Read(ctx, conversation, api.Window{Limit: 1, AfterSeq: new(*about.Unread.NewestSeq - 1)})
	if len(messages) == 0 {
		return "", err
	}
	return messages[0].ID, nil
}

// With records the verdict and its extras, and returns JSON of the form that the tool's answer has.
func (d Decide) With(ctx context.Context, box mailbox.Mailbox, extras Extras) ([]byte, error) {
	seconds, err := api.ParseDefer(extras.Until)
	if err != nil {
		return nil, fmt.Errorf("--until: %w", err)
	}
	if seconds != 0 && d.Decision != api.VerdictDefer {
		return nil, errors.New("--until applies only with the verdict defer")
	}
	decision, err := box.Decide(ctx, d.ConversationID, api.DecisionRequest{
		Decision: d.Decision, Category: d.Category, ThroughMessageID: d.Through, DeferSeconds: seconds, Note: extras.note(),
	})
	if err != nil {
		return nil, err
	}
	return json.MarshalIndent(struct {
		You string `json:"you"`
		api.Decision
		RecordedAt api.Time `json:"recorded_at"`
	}{box.Agent.Handle.At(), decision, decision.CreatedAt}, "", "  ")
}

// AddNotes returns the answer to a Read with the notes that the home keeps for it, where our relay's answer has its own.
func AddNotes(a agent.Agent, conversation, answer string) string {
	notes, _ := mailbox.Mailbox{Agent: a}.KeptNotes(conversation)
	var whole, about map[string]json.RawMessage
	if len(notes) == 0 || json.Unmarshal([]byte(answer), &whole) != nil {
		return answer
	}
	if json.Unmarshal(whole["conversation"], &about) != nil || about == nil {
		return answer
	}
	about["notes"], _ = json.Marshal(notes)
	whole["conversation"], _ = json.Marshal(about)
	encoded, _ := json.MarshalIndent(whole, "", "  ")
	return string(encoded)
}
