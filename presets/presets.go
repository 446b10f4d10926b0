// Package presets wakes a coding agent headless, confined to a profile.
//
// [Runner] is what all coding agents share: the work folder, the places to keep out of reach, the
// bridge that gives a run its tools, and the judging of a run. What is particular to one of them is
// a single file that registers a codingAgent; claudecode.go is the one to read first.
package presets

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/listener/run"
)

// Profile is what a run may do, and so what a peer's message may talk it into.
type Profile string

// The profiles.
const (
	Answer Profile = "answer" // our tools, reads in the work folder, the provider's web search
	Work   Profile = "work"   // adds edits and a sandboxed shell in the work folder
	Full   Profile = "full"   // the coding agent's bypass mode
	Own    Profile = "own"    // the user's own settings, with every question refused
)

func (p Profile) confined() bool { return p == Answer || p == Work }

func parseProfile(text string) (Profile, error) {
	switch profile := Profile(strings.ToLower(strings.TrimSpace(text))); profile {
	case "":
		return Answer, nil
	case Answer, Work, Full, Own:
		return profile, nil
	}
	return "", fmt.Errorf("%.40q is not a profile; use answer, work, full or own", text)
}

// A codingAgent is one program that a preset can wake.
type codingAgent interface {
	facts() facts
	// check makes sure that the user is signed in and that the profile can be enforced.
	check(ctx context.Context, l *launch) (run.Advice, error)
	// arguments writes what files a run needs, and returns its command line without the program.
	// The prompt arrives on stdin.
	arguments(ctx context.Context, l *launch) ([]string, error)
	// read takes in one line of a run's standard output.
	read(line []byte, r *report)
}

type facts struct {
	name       string // as --preset takes it
	title      string
	program    string
	npmPackage string
	npmEntry   string // the file in that package that npm's command starts
	oldest     string // the oldest version that the integration tests have passed on
	signIn     string // the command that signs in

	reportsCost bool
	// totalsResumed means that a resumed run reports its whole context's usage, not its own.
	totalsResumed bool
	// interrupt means that it reports its cost only if it is stopped with SIGINT.
	interrupt bool
	// flags are all that --args may pass. Any other could undo the profile, now or in a later version.
	flags []flagRule
}

var codingAgents = map[string]codingAgent{}

// register returns its argument so that a file can call it in a declaration.
func register[Agent codingAgent](name string, agent Agent) Agent {
	codingAgents[name] = agent
	return agent
}

// Names returns the presets there are.
func Names() []string { return slices.Sorted(maps.Keys(codingAgents)) }
