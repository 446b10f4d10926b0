// Package codingagent is what we need to know of any coding agent. Each has a package that implements
// [Agent], to be woken headless, and [Host] if its open sessions can run our hooks.
//
// A session is always an open one. What a headless run can resume is a context.
package codingagent

import (
	"context"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/listener/run"
)

// An Agent is one program that a preset can wake.
type Agent interface {
	Facts() Facts
	// Providers lists the variables that decide where its requests go, and who pays for them.
	Providers() []Provider
	// Secrets returns where it keeps sign-ins, settings and transcripts. No confined run of any Agent reads them.
	Secrets(l *Launch) []string
	// Check makes sure that the user is signed in and that the profile can be enforced.
	Check(ctx context.Context, l *Launch) (run.Advice, error)
	// Arguments writes what files a run needs, and returns its command line without the program.
	// It may put another program in the launch, to start the coding agent for it. The prompt arrives on stdin.
	Arguments(ctx context.Context, l *Launch) ([]string, error)
	// Read takes in one line of a run's standard output.
	Read(line []byte, r *Report)
	// Watch returns what tells the events of one start of the coding agent. It is called after Arguments.
	Watch(l *Launch, emit func(run.Event)) Watcher
}

// A Watcher emits what the model says, each call with its Input and whole result, and the files that its tools
// change. For a call that the coding agent refuses it also emits run.EventDenied, with only Call.
type Watcher interface {
	// Read takes in one line of the run's standard output.
	Read(line []byte)
	// Close is called when the run's processes are gone. Nothing is emitted after it.
	Close()
}

// Name is a coding agent's name, as --preset and `hooks add` take it.
type Name string

// Facts are what is known of a coding agent without starting it.
type Facts struct {
	Name       Name
	Title      string
	Program    string
	NPMPackage string
	NPMEntry   string // the file in that package that npm's command starts
	// VersionLine is a regular expression for what --version prints, with the version as its group.
	// Without one, Check deals with the version.
	VersionLine string
	Oldest      string // the oldest version on which the profiles are shown to hold
	SignIn      string // the command that signs in
	// FolderVariable moves the user's settings elsewhere.
	FolderVariable string

	// TakesCommand means that its Program and arguments are the user's --command.
	TakesCommand bool
	// KeepsContextWithUs means that it needs a Launch's ContextFolder, when it is confined.
	KeepsContextWithUs bool

	ReportsCost bool
	// Interrupt means that it reports its cost only if it is stopped with SIGINT.
	Interrupt bool
	// Flags are all that --args may pass. Any other could undo the profile, now or in a later version.
	Flags        []Flag
	Placeholders Placeholders
}

// IsCalled reports whether people would type text for it: its name, its title or its program.
func (f Facts) IsCalled(text string) bool {
	typed := strings.ToLower(strings.TrimSpace(text))
	return typed != "" && (typed == string(f.Name) || typed == strings.ToLower(f.Title) || typed == f.Program)
}

// Profiles returns those that the coding agent can be held to.
func (f Facts) Profiles() []Profile {
	if f.TakesCommand {
		return []Profile{Own, Full}
	}
	return []Profile{Answer, Work, Own, Full}
}

// Placeholders are the empty files and folders that a sandbox makes for the length of a command.
type Placeholders struct {
	Folder []string // in each folder that it can write to
	Git    []string // in the git folders of their repositories
	Main   []string // in the main checkout of a worktree
	Nested []string // folders with these names, wherever in the work folder its shell has gone
	// Ours says that package box makes them, and locks the work folder for each command.
	Ours bool
}

// A Flag is one that --args may pass.
type Flag struct {
	Name, Short string
	Bare        bool // it takes no value
	Widens      bool // it is only for the profiles that do not confine
	// Accepts, if set, limits the value.
	Accepts func(value string) bool
}

// Profile is what a run may do, and so what a peer's message may talk it into.
type Profile string

// The profiles.
const (
	Answer Profile = "answer" // our tools, reads in the work folder, the provider's web search
	Work   Profile = "work"   // adds edits and a sandboxed shell in the work folder
	Full   Profile = "full"   // the coding agent's bypass mode
	Own    Profile = "own"    // the user's own settings, with every question refused
)

// Confined reports whether a run is kept from the user's files and settings.
func (p Profile) Confined() bool { return p == Answer || p == Work }

// A Report is what a run has said about itself so far.
type Report struct {
	Context  string         // its id, once the run has started
	Answered bool           // the model has replied
	Finished bool           // it has given its final result
	Fault    string         // why that result is a failure, in our words
	Said     string         // the same in its words
	Problem  api.WaitReason // behind the latest request, if that failed
	Usage    *run.Usage
	// Totalled says that Usage is the whole context's, earlier runs included.
	Totalled bool
	// CostTotalled says that of its cost alone.
	CostTotalled bool
	// Estimate is reckoned from the model's replies, of which LastReply is the latest's id.
	Estimate  run.Usage
	LastReply string
	// GaveUp ends a run that would only burn its budget.
	GaveUp bool
}
