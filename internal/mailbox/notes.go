package mailbox

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

const notesVersion = 1

// storedNotes is one conversation's notes, kept in the home because the hosted service has no place for them.
type storedNotes struct {
	Version int        `json:"version"`
	Notes   []api.Note `json:"notes"`
}

// notesPath includes the agent, so that a home which is signed in to another shows it none of these.
func (m Mailbox) notesPath(conversation string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{m.Agent.Base(), string(m.Agent.Handle), conversation}))
	return m.Agent.Home.File("notes", fmt.Sprintf("%.16x.json", sum))
}

// KeptNotes returns the notes that the home keeps for a conversation.
func (m Mailbox) KeptNotes(conversation string) ([]api.Note, error) {
	var stored storedNotes
	if found, err := safefile.ReadOptional(m.notesPath(conversation), notesVersion, &stored); !found {
		return nil, err
	}
	return slices.DeleteFunc(stored.Notes, func(n api.Note) bool { return time.Since(n.At.Time) > api.NoteLife }), nil
}

func (m Mailbox) leaveNote(conversation string, note *api.Note) error {
	if note == nil {
		return nil
	}
	notes, err := m.KeptNotes(conversation)
	if err != nil {
		return err
	}
	added := *note
	added.At = api.Time{Time: time.Now()}
	if added.Origin == conversation {
		added.Origin = ""
	}
	notes = slices.DeleteFunc(notes, added.Replaces)
	if added.Text != "" {
		notes = append(notes, added)
	}
	if len(notes) == 0 {
		return safefile.Remove(m.notesPath(conversation))
	}
	return safefile.WriteJSON(m.notesPath(conversation), storedNotes{notesVersion, notes[max(0, len(notes)-api.MaxNotes):]})
}
