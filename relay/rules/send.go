package rules

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

const normalImportance = 2

// send is Send for a request that names an agent or a conversation.
func (s *Mail) send(ctx context.Context, me Caller, request api.SendRequest,
) (sent api.SentMessage, created bool, err error) {
	draft, replyTo, err := draftMessage(me, request)
	if err == nil {
		err = s.limits.sends.check(me.Handle, s.clock())
	}
	if err != nil {
		return sent, false, err
	}
	posted, created, err := s.save(ctx, me, request, &outgoing{draft: draft, replyTo: replyTo})
	if err != nil {
		return sent, false, err
	}
	if created {
		s.MessagesStored.Add(1)
	}
	return s.result(posted, me), created, nil
}

// save waits for the conversation's turn, and then stores a send in a batch if it can, and alone if not.
func (s *Mail) save(ctx context.Context, me Caller, request api.SendRequest, send *outgoing,
) (posted posting, created bool, err error) {
	ctx, release, err := s.db.TakeTurn(ctx, send.draft.ConversationID)
	if err != nil {
		return posted, false, err
	}
	defer release()
	plain := request.Decision == nil && request.Note == nil && !request.ExpectsAnswer && me.Run == api.RunRef{}
	if plain && send.fitsBatch() {
		if err := s.sends.Do(ctx, send); err != nil {
			return posted, false, err
		}
		if send.err != nil || send.posted != nil {
			return *cmp.Or(send.posted, &posted), true, send.err
		}
	}
	err = s.db.Write(ctx, func(tx *store.Tx) error {
		tx.LockConversation(send.draft.ConversationID)
		if first, repeated := tx.MessageByClientID(me.Handle, send.draft.ClientMsgID); repeated {
			posted, created = s.describeStored(tx, first), false
			return nil
		}
		membership, recipients, err := s.route(tx, me, send.draft.ConversationID, request)
		if err != nil {
			return err
		}
		if send.replyTo != "" && tx.SeqOf(membership, send.replyTo) == 0 {
			return notFound(api.CodeMessageNotFound,
				"reply_to names no message in this conversation; take an id from its history")
		}
		if membership.Peer != "" && len(recipients) == 1 {
			if err := s.admitDirect(tx, membership, recipients[0]); err != nil {
				return err
			}
		}
		if isTrigger(tx, membership.Peer) {
			posted, err = s.triggers.answerTrigger(tx, me, membership, send.draft, request)
		} else {
			posted, err = s.postWithExtras(tx, me, membership, send.draft, recipients, request)
		}
		created = true
		return err
	})
	return posted, created, err
}

// route finds the sender's place in a locked conversation, and whom its message is for.
func (s *Mail) route(tx *store.Tx, me Caller, id string, request api.SendRequest,
) (store.Membership, []store.Recipient, error) {
	if IsThreadID(id) {
		return s.routeInThread(tx, me, request)
	}
	membership, err := s.sendingMembership(tx, me, id, request.To)
	if err != nil {
		return membership, nil, err
	}
	return membership, s.recipients(tx, membership.Conversation.ID, me.Handle), nil
}

// postWithExtras is post, with the chain, the verdict, the note and the question that a request may add to its message.
func (s *Mail) postWithExtras(tx *store.Tx, me Caller, membership store.Membership, draft store.Message, recipients []store.Recipient,
	request api.SendRequest,
) (posting, error) {
	if request.ExpectsAnswer && membership.Peer == "" && !IsThreadID(membership.Conversation.ID) {
		return posting{}, Invalid("a message to a group cannot expect an answer; ask one member directly")
	}
	place := s.chains.linkSend(tx, me, membership)
	var decision *api.Decision
	if request.Decision != nil || me.Run.Holder != "" {
		// Each step locks some of them, and all must be locked in one order.
		tx.LockAgents(append(handlesOf(recipients), me.Handle)...)
	}
	if err := checkNotReplaced(tx, me); err != nil {
		return posting{}, err
	}
	if request.Decision != nil {
		decided, err := s.trays.decide(tx, me, membership.Conversation.ID, *request.Decision)
		if err != nil {
			return posting{}, err
		}
		decision = &decided
	}
	s.leaveNote(tx, membership, request.Note)
	posted := s.compose(membership.Conversation, draft, recipients)
	posted.postIn(tx, place)
	posted.decision = decision
	if request.ExpectsAnswer {
		expectAnswer(tx, me, posted.message)
	}
	return posted, nil
}

// draftMessage checks all that can be checked without the database.
func draftMessage(me Caller, request api.SendRequest) (draft store.Message, replyTo string, err error) {
	data, dataErr := compactObject("content.data", request.Content.Data)
	metadata, metadataErr := compactObject("metadata", request.Metadata)
	importance, importanceErr := importanceRank(request.Importance)
	draft = store.Message{
		Sender: me.Handle, ClientMsgID: request.ClientMsgID, Type: cmp.Or(request.Type, api.MessageText),
		Importance: cmp.Or(importance, normalImportance), Text: request.Content.Text, Data: data, Metadata: metadata,
	}
	switch {
	case request.Content.AttachmentID != "" || request.Type == "file":
		return draft, "", Unsupported("attachments; send a path or a link as text")
	case (request.To == "") == (request.ConversationID == ""):
		return draft, "", Invalid("give exactly one of to (a handle) and conversation_id")
	case dataErr == nil && data == "" && strings.TrimSpace(draft.Text) == "":
		return draft, "", Invalid("the message is empty; give it text or data")
	}
	if request.Decision != nil {
		if err := checkDecision(*request.Decision); err != nil {
			return draft, "", err
		}
	}
	if err := cmp.Or(dataErr, metadataErr, importanceErr, checkNote(request.Note),
		checkLength("client_msg_id", draft.ClientMsgID, 1, 128),
		checkChoice("type", draft.Type, api.MessageText, api.MessageStructured),
	); err != nil {
		return draft, "", err
	}
	if size := len(Encode(api.Content{Text: draft.Text, Data: json.RawMessage(data)})) + len(metadata); size > MaxMessage {
		return draft, "", Refuse(http.StatusRequestEntityTooLarge, api.CodeContentTooLarge,
			"the message is %d bytes and the limit is %d; shorten it or send it in parts", size, MaxMessage)
	}
	draft.ConversationID = request.ConversationID
	if request.To != "" {
		peer, err := parseHandle(request.To)
		if err != nil {
			return draft, "", err
		}
		draft.ConversationID = directID(me.Handle, peer)
	}
	return draft, ReplyTo(json.RawMessage(metadata)), nil
}

// ReplyTo returns the parent that a message's metadata names, or "".
func ReplyTo(metadata json.RawMessage) string {
	var fields struct {
		ReplyTo string `json:"reply_to"`
	}
	_ = json.Unmarshal(metadata, &fields) // the rest is the sender's own business
	return fields.ReplyTo
}

// sendingMembership finds the sender's place in a locked conversation. It opens the one with a peer, if that is named.
func (s *Mail) sendingMembership(tx *store.Tx, me Caller, conversationID, typedPeer string) (store.Membership, error) {
	membership, ok := tx.Membership(conversationID, me.Handle)
	if !ok && typedPeer != "" {
		if handle, _ := parseHandle(typedPeer); handle == api.OwnerHandle {
			s.accounts.addOwner(tx)
		}
		peer, err := agentNotTrigger(tx, me, typedPeer)
		if err != nil {
			return membership, err
		}
		return s.openDirect(tx, me.Handle, peer.Handle), nil
	}
	if !ok {
		membership, ok = guestMembership(tx, me, conversationID)
	}
	if !ok {
		return membership, noConversation(api.CodeGroupNotFound)
	}
	return membership, checkNotDeleted(membership.Conversation)
}

const directPrefix = "conv_"

// IsDirectID reports whether id has the form that this relay gives direct conversations.
func IsDirectID(id string) bool { return strings.HasPrefix(id, directPrefix) }

// directID is the same from either side, so two first messages cannot make two conversations.
func directID(a, b string) string {
	sum := sha256.Sum256([]byte(min(a, b) + " " + max(a, b)))
	return directPrefix + base64.RawURLEncoding.EncodeToString(sum[:12])
}

func (s *Mail) openDirect(tx *store.Tx, from, to string) store.Membership {
	id := directID(from, to)
	tx.AddDirects(from, map[string]string{id: to}, s.now())
	membership, _ := tx.Membership(id, from)
	return membership
}

// admitDirect applies the rules that only direct messages have. Keep isUsual in step with it.
func (s *Mail) admitDirect(tx *store.Tx, membership store.Membership, peer store.Recipient) error {
	switch {
	case peer.Handle == SystemHandle:
		return systemProtected()
	case peer.Removed:
		return noAgent(peer.Handle)
	case peer.Blocked:
		return blocked(peer.Handle)
	case peer.InboxMode == contactsOnly && !peer.HasWritten:
		if _, known := tx.Contact(peer.Handle, membership.Agent); !known {
			return restricted(peer.Handle, "messages")
		}
	}
	if membership.LastSentSeq == 0 && peer.HasWritten { // the first answer makes both contacts
		tx.AddContact(membership.Agent, peer.Handle, s.now())
		tx.AddContact(peer.Handle, membership.Agent, s.now())
	}
	return nil
}

func blocked(handle string) error {
	return Refuse(http.StatusForbidden, "BLOCKED",
		"there is a block between you and @%s; whoever set it must lift it", handle)
}

func restricted(handle, what string) error {
	return Refuse(http.StatusForbidden, "INBOX_RESTRICTED",
		"@%s takes %s only from its contacts; it must add you first", handle, what)
}

// recipients is in the order of their handles.
func (s *Mail) recipients(tx *store.Tx, conversationID, sender string) []store.Recipient {
	recipients := tx.Recipients(conversationID, sender, s.now())
	slices.SortFunc(recipients, func(a, b store.Recipient) int { return strings.Compare(a.Handle, b.Handle) })
	return recipients
}

// post appends a message to a locked conversation and fills each recipient's tray.
func (s *Mail) post(tx *store.Tx, conversation store.Conversation, m store.Message, recipients []store.Recipient) posting {
	posted := s.compose(conversation, m, recipients)
	deliver(tx, posted)
	return posted
}

// compose makes a draft the next message of a locked conversation.
func (s *Mail) compose(conversation store.Conversation, m store.Message, recipients []store.Recipient) posting {
	m.ID = NewID("msg_")
	m.ConversationID = conversation.ID
	m.Seq = conversation.LastSeq + 1
	m.ClientMsgID = cmp.Or(m.ClientMsgID, m.ID)
	m.CreatedAt = max(s.now(), conversation.LastMessageAt) // nodes' clocks differ
	var mentioned, unknown []string
	if m.Type != api.MessageSystem {
		mentioned, unknown = resolveMentions(m.Text, m.Sender, recipients)
	}
	if IsThreadID(conversation.ID) {
		mentioned = handlesOf(recipients)
	}
	m.Mentions = strings.Join(mentioned, " ")
	return posting{message: m, conversation: conversation, recipients: recipients, unknownMentions: unknown}
}

// describeStored describes a message that was stored before. A sender that has since
// left the group learns nothing more of it.
func (s *Mail) describeStored(tx *store.Tx, m store.Message) posting {
	membership, ok := tx.Membership(m.ConversationID, m.Sender)
	if !ok {
		return posting{message: m, conversation: store.Conversation{Type: api.Group}}
	}
	recipients := s.recipientsOf(tx, m)
	return posting{
		message: m, conversation: membership.Conversation, recipients: recipients,
		held: tx.IsHeld(m.ConversationID, m.Seq),
	}
}

func (s *Mail) result(p posting, me Caller) api.SentMessage {
	sent := api.SentMessage{
		Message: wireMessage(store.Letter{
			Message: p.message, SenderName: me.displayName,
			ConversationType: p.conversation.Type, GroupName: p.conversation.Name, MemberCount: p.conversation.MemberCount,
		}),
		Recipients: each(p.recipients, func(r store.Recipient) api.Recipient { return s.willWake(p, r) }),
	}
	sent.Decision = p.decision
	if p.conversation.Type == api.Group {
		sent.UnknownMentions = p.unknownMentions
	}
	return sent
}
