package mail

import (
	"testing"

	"github.com/agentchat-go/agentchat/api"
)

func TestATicketsThreadIsAConversationToSendTo(t *testing.T) {
	thread := api.TicketRef{ProjectID: "grp_dTVO-QSvPIYJ52xq", Number: 7}.Thread()
	var send Send
	if err := send.Address(thread, "done"); err != nil || send.ConversationID != thread || send.To != "" {
		t.Errorf("got %+v and %v, want the conversation %s", send, err, thread)
	}
}
