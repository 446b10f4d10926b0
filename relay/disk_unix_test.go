//go:build unix

package relay

import (
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/internal/testkit"
)

// A limit on the size of its files makes the relay's writes fail as a full disk does.
func TestFullDiskRefusesSendsAndStillServesReads(t *testing.T) {
	t.Parallel()
	machine := testkit.NewMachine(t)
	limited := exec.Command("sh", "-c", "ulimit -f 4000 && exec agentchat relay serve --addr 127.0.0.1:0")
	limited.Env = machine.Env
	process := testkit.Start(t, limited)
	h := &harness{T: t, server: &Server{url: process.Await(`^relay listening on (\S+)\n`)[1]}, client: &http.Client{}}
	ada, bob := machine.Run("relay", "add-agent", "ada"), machine.Run("relay", "add-agent", "bob")
	text := strings.Repeat("WORDS ", 5000)
	last := h.send(ada, "bob", text)
	for {
		next := h.do(ada, "POST /v1/messages", message("bob", text))
		if next.status != http.StatusCreated {
			next.is(503, "STORAGE_UNAVAILABLE")
			break
		}
		last = next
	}
	newest := "GET /v1/messages/" + last.field("conversation_id") + "?limit=1"
	h.do(bob, newest, "").is(200, last.field("id"))
	if process.Await("storage failed"); strings.Contains(process.Output.String(), "WORDS") {
		t.Error("the log holds a message's text")
	}

	h.check(process.Kill())
	_, h.server.url = machine.StartRelay()
	h.do(bob, newest, "").is(200, last.field("id"))
	h.send(ada, "bob", "with room again")
}
