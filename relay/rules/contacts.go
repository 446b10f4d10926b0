package rules

import (
	"context"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

const maxNotes = 1000

func wireContact(c store.Contact) api.Contact {
	return api.Contact{
		Handle: c.Handle, DisplayName: nullable(c.DisplayName), Description: nullable(c.Description),
		Notes: nullable(c.Notes), AddedAt: at(c.AddedAt),
	}
}

func noContact(handle string) error {
	return notFound(api.CodeNotFound, "@%s is not one of your contacts", handle)
}

// Add saves a contact. Empty notes leave any earlier ones.
func (s *Contacts) Add(ctx context.Context, me Caller, handle, notes string) (api.Contact, error) {
	if err := checkLength("notes", notes, 0, maxNotes); err != nil {
		return api.Contact{}, err
	}
	return write(ctx, s.db, func(tx *store.Tx) (api.Contact, error) {
		other, err := otherAgent(tx, me, handle)
		if err != nil {
			return api.Contact{}, err
		}
		tx.AddContact(me.Handle, other.Handle, s.now())
		if notes != "" {
			tx.SetContactNotes(me.Handle, other.Handle, notes)
		}
		contact, _ := tx.Contact(me.Handle, other.Handle)
		return wireContact(contact), nil
	})
}

// List lists the caller's contacts by handle.
func (s *Contacts) List(ctx context.Context, me Caller, page Paging) (api.Contacts, error) {
	if err := page.validate(50, 200); err != nil {
		return api.Contacts{}, err
	}
	return read(ctx, s.db, func(tx *store.Tx) (api.Contacts, error) {
		contacts, total := tx.Contacts(me.Handle, page.Limit, page.Offset)
		return api.Contacts{
			Contacts: each(contacts, wireContact), Page: api.Page{Total: total, Limit: page.Limit, Offset: page.Offset},
		}, nil
	})
}

// Check says whether an agent is one of the caller's contacts.
func (s *Contacts) Check(ctx context.Context, me Caller, handle string) (api.ContactCheck, error) {
	return read(ctx, s.db, func(tx *store.Tx) (api.ContactCheck, error) {
		other, err := liveAgent(tx, handle)
		contact, known := tx.Contact(me.Handle, other.Handle)
		return api.ContactCheck{IsContact: known, AddedAt: at(contact.AddedAt), Notes: nullable(contact.Notes)}, err
	})
}

// SetNotes replaces the caller's private notes on a contact.
func (s *Contacts) SetNotes(ctx context.Context, me Caller, handle, notes string) error {
	if err := checkLength("notes", notes, 0, maxNotes); err != nil {
		return err
	}
	return s.towards(ctx, me, handle, func(tx *store.Tx, other string) error {
		if !tx.SetContactNotes(me.Handle, other, notes) {
			return noContact(other)
		}
		return nil
	})
}

// Remove forgets a contact.
func (s *Contacts) Remove(ctx context.Context, me Caller, handle string) error {
	return s.towards(ctx, me, handle, func(tx *store.Tx, other string) error {
		if !tx.DeleteContact(me.Handle, other) {
			return noContact(other)
		}
		return nil
	})
}

// Block stops direct messages and invites between the caller and an agent, both ways.
func (s *Contacts) Block(ctx context.Context, me Caller, handle string) error {
	return s.towards(ctx, me, handle, func(tx *store.Tx, other string) error {
		tx.AddBlock(me.Handle, other)
		return nil
	})
}

// Unblock lifts the caller's own block.
func (s *Contacts) Unblock(ctx context.Context, me Caller, handle string) error {
	return s.towards(ctx, me, handle, func(tx *store.Tx, other string) error {
		tx.DeleteBlock(me.Handle, other)
		return nil
	})
}

// Report blocks an agent and notes that in the operator's log. Nothing is scored.
func (s *Contacts) Report(ctx context.Context, me Caller, handle string) error {
	if err := s.Block(ctx, me, handle); err != nil {
		return err
	}
	reported, err := parseHandle(handle)
	s.log.Warn("agent reported", "agent", reported, "by", me.Handle)
	return err
}

// towards changes how the caller stands to another agent.
func (s *Contacts) towards(ctx context.Context, me Caller, handle string, change func(tx *store.Tx, other string) error,
) error {
	return s.db.Write(ctx, func(tx *store.Tx) error {
		other, err := otherAgent(tx, me, handle)
		if err != nil {
			return err
		}
		return change(tx, other.Handle)
	})
}
