package listener

import (
	"maps"
	"slices"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/listener/inbox"
)

const cancelledVersion = 1

// cancelledMail is the mail whose run its owner has cancelled: for each conversation or invite, the newest
// message that the run was shown. A newer one makes another inbox.Item, which is not cancelled.
type cancelledMail map[api.ID]api.ID

func cancelledMailOf(items []inbox.Item) cancelledMail {
	mail := cancelledMail{}
	for _, item := range items {
		mail[item.ID] = item.Newest
	}
	return mail
}

func (m cancelledMail) has(item inbox.Item) bool {
	newest, found := m[item.ID]
	return found && newest == item.Newest
}

// among returns the owed items that are cancelled.
func (m cancelledMail) among(owed inbox.Owed) []inbox.Item {
	return slices.DeleteFunc(owed.Items(), func(item inbox.Item) bool { return !m.has(item) })
}

// ids is among, for those who need no message.
func (m cancelledMail) ids(owed inbox.Owed) (ids []api.ID) {
	for _, item := range m.among(owed) {
		ids = append(ids, item.ID)
	}
	return ids
}

// takeFrom returns what is owed and not cancelled.
func (m cancelledMail) takeFrom(owed inbox.Owed) inbox.Owed {
	if len(m) == 0 {
		return owed
	}
	owed.Cards = slices.DeleteFunc(slices.Clone(owed.Cards), func(card api.CardCounts) bool {
		return m.has(inbox.CardItem(card))
	})
	owed.Invites = slices.DeleteFunc(slices.Clone(owed.Invites), func(invite api.InviteCounts) bool {
		return m.has(inbox.InviteItem(invite))
	})
	return owed
}

// cancelledFile carries cancelledMail across restarts.
type cancelledFile struct {
	Version int           `json:"version"`
	Mail    cancelledMail `json:"mail"`

	path string
}

func openCancelled(home paths.Home) (*cancelledFile, error) {
	f := &cancelledFile{path: home.File("cancelled.json")}
	_, err := safefile.ReadOptional(f.path, cancelledVersion, f)
	return f, err
}

// save writes only a change. A failure is not tried again until the next one.
func (f *cancelledFile) save(mail cancelledMail) error {
	if maps.Equal(f.Mail, mail) {
		return nil
	}
	f.Version, f.Mail = cancelledVersion, maps.Clone(mail)
	return safefile.WriteJSON(f.path, f)
}
