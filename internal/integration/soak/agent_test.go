//go:build integration && linux

package soak

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/testkit"
)

// The test binary is also every listener's command. It keeps its evidence in the work folder.
const (
	agentArgument = "act-as-agent"
	runsFile      = "runs"     // a line for each run
	overlapsFile  = "overlaps" // a line for each run that met a process of another
	handledFile   = "handled"  // PLACE:ERRAND for each errand that was met, in a message or in a ticket
)

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == agentArgument {
		actAsAgent()
		return
	}
	testkit.Main(m)
}

func actAsAgent() {
	runs := note(runsFile, os.Getenv("AGENTCHAT_RUN_ID"))
	if syscall.Flock(int(runs.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		note(overlapsFile, os.Getenv("AGENTCHAT_RUN_ID"))
	}
	if rand.IntN(10) == 0 {
		// A daemon that shares the lock: if it outlives this run, the next one records an overlap.
		daemon := exec.Command("sleep", "600")
		daemon.ExtraFiles, daemon.SysProcAttr = []*os.File{runs}, &syscall.SysProcAttr{Setsid: true}
		testkit.Check(daemon.Start())
	}

	ctx := context.Background()
	client := testkit.Must(api.New(api.Config{Base: os.Getenv("AGENTCHAT_API_BASE"), Key: os.Getenv("AGENTCHAT_API_KEY")}))
	for _, card := range testkit.Must(client.TrayCounts(ctx)).Cards {
		switch {
		case !card.Owed():
		case card.Ticket.Number == 0:
			readMail(ctx, client, card)
			dismiss(ctx, client, card)
		default:
			// From here on nothing is owed, so only the relay's care for the ticket can bring the next run.
			dismiss(ctx, client, card)
			advance(ctx, client.Project(string(card.Ticket.ProjectID)), card.Ticket.Number)
		}
	}
	testkit.Check(runs.Close())
}

func readMail(ctx context.Context, client *api.Client, card api.CardCounts) {
	window := api.Window{AroundMessageID: string(card.Newest.MessageID), Limit: card.Unread}
	for _, message := range testkit.Must(client.Messages(ctx, string(card.ConversationID), window)) {
		noteHandled(message.ID, message.Content.Text)
	}
}

func dismiss(ctx context.Context, client *api.Client, card api.CardCounts) {
	verdict := api.DecisionRequest{Decision: "dismiss", ThroughMessageID: string(card.Newest.MessageID)}
	testkit.Must(client.Decide(ctx, string(card.ConversationID), verdict))
}

// advance takes one step, so a ticket needs two runs.
func advance(ctx context.Context, project api.ProjectClient, number int64) {
	switch ticket := testkit.Must(project.Ticket(ctx, number)); ticket.State {
	case api.TicketTodo:
		testkit.Must(project.ClaimTicket(ctx, number))
	case api.TicketInProgress:
		noteHandled(ticket.Thread, ticket.Body)
		testkit.Must(project.StepTicket(ctx, number, api.TicketFinish, api.TicketStep{}))
	}
}

func noteHandled(place, text string) {
	if errand := errandPattern.FindString(text); errand != "" {
		testkit.Check(note(handledFile, place+":"+errand).Close())
	}
}

func note(name, line string) *os.File {
	file := testkit.Must(os.OpenFile(name, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600))
	testkit.Must(fmt.Fprintln(file, line))
	return file
}
