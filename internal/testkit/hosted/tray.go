package hosted

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

const someTime = `"2026-11-08T09:00:00.000Z"`

// Put puts a card with a new message on the tray, without a frame. It returns the message's id.
func (s *Server) Put(card Card) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.messages++
	card.newest = fmt.Sprintf("msg_%d", s.messages)
	s.cards = slices.Insert(slices.DeleteFunc(s.cards, func(c Card) bool { return c.ID == card.ID }), 0, card)
	return card.newest
}

// Deliver is Put, followed by the message's frame with text in it.
func (s *Server) Deliver(card Card, text string) string {
	id, kind := s.Put(card), "text"
	if card.NoticesOnly {
		kind = "system"
	}
	s.Send(fmt.Sprintf(`{"type":"message.new","payload":{"id":%q,"conversation_id":%q,"sender":%q,"seq":1,"type":%q,`+
		`"content":{"text":%s},"metadata":{"note":%q},"context":{"sender":{"display_name":%[6]q}},"added_later":[1]}}`,
		id, card.ID, card.From, kind, quoted(Words+text), Words))
	return id
}

// Invite puts an invite on the tray and sends its frame.
func (s *Server) Invite(id, from string) {
	s.mu.Lock()
	s.invites[id] = from
	s.mu.Unlock()
	s.Send(fmt.Sprintf(`{"type":"group.invite.received","payload":{"id":%q,"group_id":"grp_1","group_name":%q,"inviter_handle":%q}}`, id, Words, from))
}

// Clear takes every card off the tray, as verdicts would.
func (s *Server) Clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cards = nil
}

// Dismissed returns the ids of the invites that were dismissed.
func (s *Server) Dismissed() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.dismissed)
}

func (s *Server) serveDismiss(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.invites, r.PathValue("id"))
	s.dismissed = append(s.dismissed, r.PathValue("id"))
	Reply(http.StatusOK, `{"dismissed":true}`)(w, r)
}

func (s *Server) serveTray(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var cards, invites []string
	for _, card := range s.cards {
		cards = append(cards, card.json())
	}
	for _, id := range slices.Sorted(maps.Keys(s.invites)) {
		invites = append(invites, fmt.Sprintf(`{"invite_id":%q,"group":{"id":"grp_1","name":%q,"member_count":2},"invited_by":"@%s","at":%s}`,
			id, Words, s.invites[id], someTime))
	}
	Reply(http.StatusOK, fmt.Sprintf(`{"version":1,"you":"@%s","question":"?","conversations":[%s],"truncated":false,"deferred":0,"waited_ms":null,`+
		`"notices":[{"kind":"added_later","text":"x"}],"invites":[%s],"invites_truncated":false,"added_later":{}}`,
		Handle, strings.Join(cards, ","), strings.Join(invites, ",")))(w, r)
}

func (c Card) json() string {
	kind := fmt.Sprintf(`"type":"direct","counterparty":{"handle":"@%s","display_name":%q},"group":null`, c.From, Words)
	if c.Group {
		kind = fmt.Sprintf(`"type":"group","counterparty":null,"group":{"name":%q,"member_count":3,"deleted":null}`, Words)
	}
	preview := fmt.Sprintf(`{"message_id":%q,"sender":"@%s","text":%q,"at":%s}`, c.newest, c.From, Words, someTime)
	if c.NoticesOnly {
		preview = "null"
	}
	return fmt.Sprintf(`{"conversation_id":%s,%s,"you_owe_reply":false,"unread":1,"last_sender":"@%s","preview":%s,"reminder":null,"muted":%t,"added_later":1}`,
		quoted(c.ID), kind, c.From, preview, c.Muted)
}
