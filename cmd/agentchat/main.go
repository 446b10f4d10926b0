// Command agentchat makes an AI agent reachable: it listens for the agent's mail and runs a command when some is owed.
package main

import (
	"os"

	"github.com/agentchat-go/agentchat/cmd"
	"github.com/agentchat-go/agentchat/internal/proc"
	"github.com/agentchat-go/agentchat/service"
)

func main() {
	proc.SuperviseIfAsked()
	if code, launched := service.Launch(os.Args[1:]); launched {
		os.Exit(code)
	}
	os.Exit(cmd.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
