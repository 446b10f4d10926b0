// Package open starts an interactive coding agent as an agent with a name of its own.
//
// Start at Run. It prepares the agent and then becomes the coding agent, so no process of ours stands between that and
// its terminal. A keeper, in the background, sees to the relay. The session's hooks note which context to resume.
package open

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/local"
	"github.com/agentchat-go/agentchat/cmd/internal/teamfile"
	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/environ"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/proc"
	"github.com/agentchat-go/agentchat/internal/project"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

const homeVariable = "AGENTCHAT_HOME"

// A Request is one use of the command.
type Request struct {
	Host      codingagent.Opener // nil for the one that Home last had
	Home      paths.Home         // empty for a new name
	Fork      paths.Home         // whose context to start from
	New       bool               // leave Home's context behind
	Tags      []string           // nil leaves them as they are
	HookFlags []string           // for `hooks run`
	Args      []string           // for the coding agent
	Teams     teamfile.Reader
	Say       func(format string, args ...any)
}

// A session is one that is being prepared.
type session struct {
	record
	home    paths.Home
	host    codingagent.Opener
	program []string
	self    agent.Agent
	team    teamfile.Team // of its folder, if that has one
	project string
}

// Run opens one session in this terminal. It returns only an error.
func Run(ctx context.Context, r Request) error {
	unlock, err := lockNames(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	s, err := r.prepare(ctx)
	if err != nil {
		return err
	}
	invocation, err := s.invocation(r, scratch(s.home))
	if err != nil {
		return err
	}
	s.Process, _ = proc.Find(os.Getpid())
	if err := errors.Join(s.save(s.home), os.Chdir(s.Dir)); err != nil {
		return err
	}
	if invocation.Obstacle != "" {
		r.Say("warning: %s", invocation.Obstacle)
	}
	r.Say("%s; `%s` resumes it", s.describe(), ResumeCommand(s.home))
	unlock()

	// Commands in the session's shell act as its agent, and never as one that opened it.
	inherited := []string{homeVariable, project.SessionVariable, credentials.KeyVariable, "PWD"}
	env := environ.List(os.Environ()).Without(slices.Concat(inherited, namesIn(invocation.Env))...)
	env = slices.Concat(env.With(homeVariable, string(s.home)).With("PWD", s.Dir), invocation.Env)
	err = proc.Become(slices.Concat(s.program, invocation.Args), env)
	return fmt.Errorf("cannot start %s: %w", s.program[0], err)
}

// ResumeCommand returns the command that opens a home's session again.
// It names even the default home, since open would otherwise give a new name.
func ResumeCommand(home paths.Home) string {
	if home.Name() == "" {
		return paths.Command("--home", string(home), "open")
	}
	return home.Command("open")
}

func namesIn(env environ.List) (names []string) {
	for _, entry := range env {
		name, _, _ := strings.Cut(entry, "=")
		names = append(names, name)
	}
	return names
}

// lockNames keeps two commands from taking the same name, or making a project each.
func lockNames(ctx context.Context) (unlock func(), _ error) {
	folder, err := paths.AgentLocks()
	if err == nil {
		err = os.MkdirAll(folder, 0o700)
	}
	if err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(folder, "open-sessions"))
	_, err = lock.TryLockContext(ctx, 10*time.Millisecond)
	return func() { _ = lock.Close() }, err
}

// prepare returns a session whose agent is signed in, tagged and in its project.
func (r Request) prepare(ctx context.Context) (*session, error) {
	s, err := r.plan()
	if err != nil {
		return nil, err
	}
	data, err := paths.RelayData("")
	if err != nil {
		return nil, err
	}
	if s.home != "" && s.Relay != data && local.SignedIn(s.home) && !local.OnRelay(s.home, data) {
		err = r.enrolElsewhere(ctx, s)
	} else {
		err = r.enrolHere(ctx, s, data)
	}
	if err == nil && r.Tags != nil {
		s.Tags = r.Tags
		change := api.ProfileChange{Tags: r.Tags}
		err = s.self.Explain(s.self.Do(ctx, http.MethodPatch, "/v1/agents/"+string(s.self.Handle), change, nil))
	}
	if err != nil {
		return nil, err
	}
	return s, s.save(s.home)
}

func (r Request) enrolHere(ctx context.Context, s *session, data string) error {
	m, err := startMachine(ctx, data, r.Say)
	if err != nil {
		return err
	}
	s.Needs, s.team = data, teamAt(r.Teams, s.Dir)
	if err := m.enrol(ctx, s, r.Tags); err != nil {
		return err
	}
	if _, err := s.self.Me(ctx); err != nil {
		return s.self.Explain(err)
	}
	if s.project == "" {
		r.Say("this folder is in no git checkout, so the session has no project; only @owner and --trust wake it")
	}
	if err := s.save(s.home); err != nil { // so that it does not count as unused
		return err
	}
	if err := m.retireUnused(ctx, m.agents); err != nil {
		r.Say("warning: cannot retire an unused name: %v", err)
	}
	return nil
}

// enrolElsewhere only warns of trouble with the relay, which must not keep a person from working.
func (r Request) enrolElsewhere(ctx context.Context, s *session) (err error) {
	s.Needs = ""
	if s.self, err = agent.Load(s.home); err != nil {
		return err
	}
	if s.project, err = joinElsewhere(ctx, s.self, s.Dir); err != nil {
		r.Say("warning: %v", err)
	}
	return nil
}

func (s *session) invocation(r Request, scratch string) (codingagent.Invocation, error) {
	self, err := paths.Program()
	if err != nil {
		return codingagent.Invocation{}, err
	}
	command := []string{self, "--home", string(s.home)}
	return s.host.Open(codingagent.Opening{
		Name:    string(s.self.Handle),
		Dir:     s.Dir,
		Place:   placeAt(s.Dir),
		Scratch: scratch,
		Hook:    slices.Concat(command, []string{"hooks", "run", string(s.Host), "--" + HookFlag}, r.HookFlags),
		Bridge:  slices.Concat(command, []string{"mcp"}),
		Args:    r.Args,
		Context: s.Context.ID,
		Fork:    s.Context.Borrowed,
	})
}

func (s *session) describe() string {
	text := "this session is " + s.self.Handle.At()
	if s.project != "" {
		text += " in project " + s.project
	}
	return text
}
