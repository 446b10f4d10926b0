package rules

import (
	"cmp"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

func checkNote(note *api.Note) error {
	if note == nil {
		return nil
	}
	if len(note.Text) > api.MaxNote {
		return Invalid("the note is %d bytes and the limit is %d; shorten it", len(note.Text), api.MaxNote)
	}
	return cmp.Or(checkLength("note.origin", note.Origin, 0, 128), checkLength("note.topic", note.Topic, 0, 128))
}

// leaveNote stores an agent's note, if there is one, on a locked conversation.
func (s *Mail) leaveNote(tx *store.Tx, membership store.Membership, given *api.Note) {
	if given == nil {
		return
	}
	note, id := *given, membership.Conversation.ID
	if note.Origin == id {
		note.Origin = ""
	}
	var kept []store.Note
	for _, earlier := range tx.Notes(membership.Agent, id) {
		if note.Replaces(wireNote(earlier)) {
			tx.DeleteNote(membership.Agent, id, earlier)
		} else {
			kept = append(kept, earlier)
		}
	}
	if note.Text == "" {
		return
	}
	if len(kept) >= api.MaxNotes {
		tx.DeleteNote(membership.Agent, id, kept[0])
	}
	tx.AddNote(membership.Agent, id, store.Note{Topic: note.Topic, Origin: note.Origin, Body: note.Text, CreatedAt: s.now()})
}

func wireNote(note store.Note) api.Note {
	return api.Note{Text: note.Body, Origin: note.Origin, Topic: note.Topic, At: at(note.CreatedAt)}
}
