package acp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/proc"
	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/internal/termtext"
	"github.com/agentchat-go/agentchat/listener/run"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// checkLimit outlasts a first start, in which a coding agent may unpack itself.
const checkLimit = 3 * time.Minute

// Agent is a codingagent.Agent that is woken over ACP.
type Agent struct{ description Description }

// New returns the agent that is described.
func New(d Description) Agent { return Agent{d} }

// Facts implements codingagent.Agent.
func (a Agent) Facts() codingagent.Facts {
	facts := a.description.Facts
	facts.Interrupt = true // so that the driver can cancel the turn
	facts.KeepsContextWithUs = true
	facts.Placeholders.Ours = true
	for _, name := range guarded() {
		facts.Placeholders.Folder = append(facts.Placeholders.Folder, filepath.Clean(name))
		if parent := filepath.Dir(filepath.Clean(name)); parent != "." {
			facts.Placeholders.Folder = append(facts.Placeholders.Folder, parent)
		}
	}
	return facts
}

// Providers implements codingagent.Agent.
func (a Agent) Providers() []codingagent.Provider { return a.description.Providers }

// Secrets implements codingagent.Agent.
func (a Agent) Secrets(l *codingagent.Launch) []string { return a.description.Secrets(l) }

// Arguments implements codingagent.Agent. It makes the driver the program.
func (a Agent) Arguments(_ context.Context, l *codingagent.Launch) ([]string, error) {
	given := orders{Preset: a.description.Facts.Name, Launch: *l}
	given.Launch.Env, given.Launch.User.Env = nil, nil // the driver inherits that, and it may hold keys
	path := filepath.Join(l.Scratch, "orders.json")
	l.Program = []string{l.Self}
	return []string{Command, DriveCommand, path}, safefile.WriteJSON(path, given)
}

// Check implements codingagent.Agent. It starts the coding agent as a run would, and opens a session without a prompt.
func (a Agent) Check(ctx context.Context, l *codingagent.Launch) (run.Advice, error) {
	facts := a.Facts()
	if err := checkBox(ctx, l); err != nil {
		return run.Advice{}, err
	}
	opened, err := a.tryOpening(ctx, *l)
	if err != nil {
		return run.Advice{}, err
	}
	if l.Persist && !opened.CanResume {
		return run.Advice{}, fmt.Errorf("%s cannot continue an earlier session; leave out --resume", facts.Title)
	}
	if err := facts.CheckVersion(opened.Version); err != nil {
		return run.Advice{}, err
	}
	advice := run.Advice{Notes: []string{facts.Found(opened.Version, l)}}
	if opened.Model != "" {
		advice.Notes = append(advice.Notes, "runs use the model "+opened.Model)
	}
	if variable := a.description.KeyVariable; l.Getenv(variable) != "" {
		advice.Notes = append(advice.Notes, "runs are given the key in "+variable)
	}
	return advice, nil
}

func (a Agent) tryOpening(ctx context.Context, l codingagent.Launch) (opening, error) {
	args, err := a.Arguments(ctx, &l)
	if err != nil {
		return opening{}, err
	}
	var stdout, stderr bytes.Buffer
	_, err = proc.Run(ctx, proc.Command{
		Argv: append(l.Program, args...), Dir: l.Workdir, Env: l.Env, Stdout: &stdout, Stderr: &stderr, Budget: checkLimit,
	})
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return opening{}, err
	}
	var report codingagent.Report
	for text := range bytes.Lines(stdout.Bytes()) {
		if opened := parseLine(text).Opened; opened != nil {
			return *opened, nil
		}
		a.Read(text, &report)
	}
	facts := a.Facts()
	if report.Problem == api.WaitSignedOut {
		return opening{}, a.signedOut(l.Profile)
	}
	said := strings.Join(strings.Fields(stderr.String()+" "+report.Said), " ")
	said = termtext.Line(strings.ToValidUTF8(said[max(0, len(said)-500):], ""))
	return opening{}, fmt.Errorf("%s did not open a session (%s); check that it works by itself",
		facts.Title, cmp.Or(said, report.Fault, "it gave no answer"))
}

func (a Agent) signedOut(profile codingagent.Profile) error {
	d := a.description
	if d.KeyVariable == "" {
		return fmt.Errorf("%s is not signed in; sign in as its own documentation says", d.Facts.Title)
	}
	err := codingagent.SignedOut(d.Facts, d.KeyVariable)
	if profile.Confined() {
		return fmt.Errorf("%w; a sign-in in the keyring is out of reach in profile %s", err, profile)
	}
	return err
}

// checkBox refuses a confined profile where our sandbox does not start.
func checkBox(ctx context.Context, l *codingagent.Launch) error {
	if !l.Profile.Confined() {
		return nil
	}
	if runtime.GOOS == "windows" {
		return fmt.Errorf("profile %s needs a sandbox, and there is none for Windows; "+
			"listen in WSL 2, or use --profile own", l.Profile)
	}
	view, err := toolView(l)
	if err != nil {
		return err
	}
	// In an empty folder, so that no placeholder is made in the user's.
	trial := shellBox(l, nil)
	if trial.Dir, err = os.MkdirTemp(l.Scratch, "trial"); err != nil {
		return err
	}
	trial.View = ownFolders(view, trial.Dir)
	if err := trial.Check(ctx); err != nil && !errors.Is(err, context.Canceled) {
		return fmt.Errorf("profile %s needs a sandbox, but %w; %s", l.Profile, err, codingagent.NamespaceRemedy)
	}
	return ctx.Err()
}

// Read implements codingagent.Agent.
func (Agent) Read(text []byte, r *codingagent.Report) {
	if report := parseLine(text).Report; report != nil {
		report.GaveUp = r.GaveUp
		*r = *report
	}
}

// Watch implements codingagent.Agent.
func (Agent) Watch(_ *codingagent.Launch, emit func(run.Event)) codingagent.Watcher {
	return watcher(emit)
}

type watcher func(run.Event)

func (emit watcher) Read(text []byte) {
	if told := parseLine(text); told.Event != nil {
		told.Event.Input = told.Input
		emit(*told.Event)
	}
}

func (watcher) Close() {}
