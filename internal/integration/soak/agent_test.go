//go:build integration && linux

package soak

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"net/http"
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
	handledFile   = "handled"  // a line for each message read before its verdict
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
		check(daemon.Start())
	}

	ctx := context.Background()
	client := must(api.New(api.Config{Base: os.Getenv("AGENTCHAT_API_BASE"), Key: os.Getenv("AGENTCHAT_API_KEY")}))
	for _, card := range must(client.TrayCounts(ctx)).Cards {
		var unread []api.Message
		window := fmt.Sprintf("/v1/messages/%s?around_message_id=%s&limit=%d", card.ConversationID, card.Newest.MessageID, card.Unread)
		check(client.Do(ctx, http.MethodGet, window, nil, &unread))
		for _, message := range unread {
			check(note(handledFile, message.ID).Close())
		}
		verdict := api.DecisionRequest{Decision: "dismiss", ThroughMessageID: string(card.Newest.MessageID)}
		check(client.Do(ctx, http.MethodPost, "/v1/conversations/"+string(card.ConversationID)+"/decisions", verdict, nil))
	}
	check(runs.Close())
}

func note(name, line string) *os.File {
	file := must(os.OpenFile(name, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600))
	must(fmt.Fprintln(file, line))
	return file
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
