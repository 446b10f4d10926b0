package listener

import "github.com/agentchat-go/agentchat/api"

// ticket returns the ticket whose thread the job is for, or zero.
func (j job) ticket() api.TicketRef {
	if j.key == "" || len(j.owed.Cards) == 0 {
		return api.TicketRef{}
	}
	return j.owed.Cards[0].Ticket
}
