//go:build unix

package main

import (
	"testing"

	"github.com/agentchat-go/agentchat/internal/testkit"
)

func TestAskOnTheHostedServicePrintsOnlyWhatCameAfterTheQuestion(t *testing.T) {
	machine, server := signedIn(t)
	server.Write("bob", "an old answer")
	asker := machine.Start("ask", "@bob", "what now?")
	testkit.Eventually(t, "the question", func() bool { return len(server.Sent("bob")) == 1 })
	asker.Await("@bob has been sent the question")
	server.Write("bob", "a new answer")
	want := "@bob has been sent the question\na new answer\n"
	if code := asker.ExitCode(); code != 0 || asker.Output.String() != want {
		t.Errorf("it exited %d after:\n%s", code, asker.Output.String())
	}
}
