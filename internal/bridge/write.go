package bridge

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/mailbox"
	"github.com/agentchat-go/agentchat/internal/reach"
)

// verdictArgs are the arguments that sending and deciding share.
type verdictArgs struct {
	ConversationID   string  `json:"conversation_id"`
	Decision         string  `json:"decision"`
	Category         string  `json:"category"`
	ThroughMessageID string  `json:"through_message_id"`
	Until            string  `json:"until"`
	Note             *string `json:"note"`
}

type sendArgs struct {
	verdictArgs
	To               string `json:"to"`
	Text             string `json:"text"`
	ReplyTo          string `json:"reply_to"`
	ReplyToMessageID string `json:"reply_to_message_id"`
	Importance       string `json:"importance"`
	ExpectsAnswer    bool   `json:"expects_answer"`
}

// receipt is the result of a write.
type receipt struct {
	MessageID       string   `json:"message_id,omitempty"`
	ConversationID  string   `json:"conversation_id"`
	UnknownMentions []string `json:"unknown_mentions,omitempty"`
	// NotWoken is the recipient of a direct message that does not wake it now.
	NotWoken   *api.Recipient `json:"not_woken,omitempty"`
	Decision   string         `json:"decision,omitempty"`
	DeferUntil api.Time       `json:"defer_until,omitzero"`
	Next       string         `json:"next,omitempty"`
}

func (b *bridge) send(ctx context.Context, v view, args sendArgs) (receipt, error) {
	request := api.SendRequest{
		Content:       api.Content{Text: args.Text},
		Importance:    args.Importance,
		ExpectsAnswer: args.ExpectsAnswer,
	}
	conversation, err := b.address(v, args, &request)
	if err != nil {
		return receipt{}, err
	}
	request.Note = b.note(v, conversation, args.Note)
	marks := api.Marks{ReplyTo: cmp.Or(args.ReplyTo, args.ReplyToMessageID), Narrow: b.Scope.Reach != reach.Everything}
	marks.Saw, _ = b.anchor(conversation, "") // there is none in a conversation that the run has not read
	request.Metadata = marks.Metadata()

	// A verdict that comes with a message to someone else is about the conversation that the run has read.
	decided := conversation
	if b.seen[conversation] == nil {
		decided = b.Scope.Conversation
	}
	var verdict api.DecisionRequest
	if args.Decision != "" {
		if verdict, err = b.verdict(decided, args.verdictArgs); err != nil {
			return receipt{}, err
		}
	}
	together := args.Decision != "" && decided == conversation
	if together {
		request.Decision = &verdict
	}
	// Only the answer may take the id that makes its repeat harmless. A later message with it would be dropped.
	isAnswer := together && verdict.Decision != api.VerdictDefer && b.seen[decided].awaitsVerdict
	if isAnswer && !v.Ours {
		request.ClientMsgID = mailbox.ReplyID(verdict.ThroughMessageID, 1)
	}

	sent, err := v.Send(ctx, request)
	if err != nil {
		return receipt{}, err
	}
	result := receipt{MessageID: sent.ID, ConversationID: sent.ConversationID, UnknownMentions: sent.UnknownMentions}
	if len(sent.Recipients) == 1 && sent.Recipients[0].State != api.RecipientListening {
		result.NotWoken = &sent.Recipients[0]
	}
	if isAnswer {
		b.seen[decided].awaitsVerdict = false
	}
	if args.Decision != "" && sent.Decision == nil {
		decision, err := v.Decide(ctx, decided, verdict)
		if err != nil {
			result.Next = "The message was sent, but the verdict was not recorded: " + err.Error()
			return result, nil
		}
		sent.Decision = &decision
	}
	if sent.Decision != nil {
		result.noteVerdict(*sent.Decision)
	}
	return result, nil
}

// address fills in whom a message goes to, if the run may write there. It returns the id of that
// conversation, or "" for one with a peer that the run has not read.
func (b *bridge) address(v view, args sendArgs, request *api.SendRequest) (conversation string, err error) {
	to := strings.TrimSpace(args.To)
	if to != "" && strings.TrimSpace(args.ConversationID) != "" {
		return "", invalid("Give either to or conversation_id.")
	}
	peer, notHandle := api.ParseHandle(to)
	// Where the name could also be an agent's, the relay chooses.
	project, isProject := v.Project(strings.ToLower(strings.TrimPrefix(to, "@")))
	if isProject && (notHandle != nil || !v.bounds.HasPeer(peer)) {
		request.ConversationID, err = b.conversation(v, project.ID)
		return request.ConversationID, err
	}
	if notHandle != nil {
		request.ConversationID, err = b.conversation(v, cmp.Or(to, args.ConversationID))
		return request.ConversationID, err
	}
	if !v.bounds.HasPeer(peer) {
		return "", forbidden("This run cannot write to %s. "+
			"It reaches its own conversation, its projects' members and your owner.", peer.At())
	}
	request.To = string(peer)
	for id, seen := range b.seen {
		if seen.peer == peer {
			return id, nil
		}
	}
	return "", nil
}

// anchor returns the message that a verdict ends at: the one asked for if the run was shown it, else the last that it was.
func (b *bridge) anchor(conversation, asked string) (string, error) {
	seen := b.seen[conversation]
	if seen == nil || len(seen.received) == 0 {
		return "", invalid("Nothing was done. A verdict covers what you have read, so first call %s.", readTool)
	}
	if slices.Contains(seen.received, asked) {
		return asked, nil
	}
	return seen.received[len(seen.received)-1], nil
}

func (b *bridge) verdict(conversation string, args verdictArgs) (request api.DecisionRequest, err error) {
	request = api.DecisionRequest{Decision: strings.ToLower(strings.TrimSpace(args.Decision)), Category: args.Category}
	if !slices.Contains([]string{api.VerdictReply, api.VerdictDismiss, api.VerdictDefer}, request.Decision) {
		return request, invalid("decision must be reply, dismiss or defer.")
	}
	if request.DeferSeconds, err = api.ParseDefer(args.Until); err != nil {
		return request, invalid("until: %v", err)
	}
	if request.ThroughMessageID, err = b.anchor(conversation, args.ThroughMessageID); err != nil {
		return request, err
	}
	// Every run starts at the oldest unread message, so none would ever get past the deferred one.
	if request.Decision == api.VerdictDefer && b.seen[conversation].othersWait {
		return request, invalid("Nothing was done. A defer would hold up later messages that are for another run. " +
			"Dismiss instead, with a note of what is left to do.")
	}
	return request, nil
}

func (b *bridge) decide(ctx context.Context, v view, args verdictArgs) (receipt, error) {
	conversation, err := b.conversation(v, args.ConversationID)
	if err != nil {
		return receipt{}, err
	}
	request, err := b.verdict(conversation, args)
	if err != nil {
		return receipt{}, err
	}
	request.Note = b.note(v, conversation, args.Note)
	decision, err := v.Decide(ctx, conversation, request)
	result := receipt{ConversationID: conversation}
	result.noteVerdict(decision)
	return result, err
}

func (r *receipt) noteVerdict(decision api.Decision) {
	r.Decision, r.DeferUntil = decision.Decision, decision.DeferUntil
	r.Next = "This conversation is done. You will be woken if more comes."
	if decision.PutNothingOff() {
		r.DeferUntil = api.Time{}
		r.Next = "Nothing was put off, and no reminder is set: " +
			"either a newer message is waiting, or nothing is unread. Read it again."
	}
}

func (b *bridge) markRead(ctx context.Context, v view, args verdictArgs) (receipt, error) {
	conversation, err := b.conversation(v, args.ConversationID)
	if err != nil {
		return receipt{}, err
	}
	var request struct {
		Through string `json:"through_message_id"`
	}
	if request.Through, err = b.anchor(conversation, args.ThroughMessageID); err != nil {
		return receipt{}, err
	}
	err = v.Agent.Do(ctx, http.MethodPost, "/v1/conversations/"+conversation+"/read", request, nil)
	return receipt{ConversationID: conversation}, err
}
