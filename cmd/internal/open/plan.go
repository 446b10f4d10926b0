package open

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/local"
	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/presets"
)

// plan decides whom to open, where, and from which context. It refuses what it can before a name is spent.
func (r Request) plan() (*session, error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	s := &session{home: r.Home, host: r.Host}
	if s.home == "" && r.Fork == "" && !r.New {
		s.home = ownerOfContext(r.Args)
	}
	if s.home != "" {
		if s.record, err = available(s.home); err != nil {
			return nil, err
		}
	}
	if r.Fork != "" {
		err = r.borrowContext(s)
	}
	if err == nil && s.host == nil {
		s.host, err = presets.ParseOpener(string(s.Host))
		if s.Host == "" {
			err = fmt.Errorf("say which coding agent to open: %s", strings.Join(presets.OpenerNames(), " or "))
		}
	}
	if err != nil {
		return nil, err
	}
	if s.program, err = presets.Program(s.host.Facts(), os.Environ()); err != nil {
		return nil, err
	}
	if r.Fork != "" {
		s.Dir = dir
	} else if err := r.chooseContext(s, dir); err != nil {
		return nil, err
	}
	s.Host, s.UsedAt = s.host.Facts().Name, time.Now()
	return s, r.tryArguments(s)
}

// available returns the record of a home in which a session can be opened.
func available(home paths.Home) (record, error) {
	if home.Name() == api.OwnerHandle || local.IsOwner(home) {
		return record{}, errors.New("@owner is you, and may do anything on the relay; give the session another name")
	}
	if home.Name() == "" && !local.SignedIn(home) {
		return record{}, fmt.Errorf("%s is not signed in; run `%s`, or give --as a name", home, home.Command("login"))
	}
	r, err := load(home)
	if p, open := r.shownBy(home); open {
		return r, fmt.Errorf("%s is open already, as process %d; close that, or start another from its context with --fork",
			label(home), p.PID)
	}
	return r, err
}

func label(home paths.Home) string {
	if identity, _ := credentials.Peek(home); identity.Handle != "" {
		return "@" + identity.Handle
	}
	return "@" + home.Name()
}

// ownerOfContext finds the agent whose context the user resumes by its id, in the coding agent's own words.
func ownerOfContext(args []string) paths.Home {
	if slices.Contains(args, "fork") || slices.Contains(args, "--fork-session") {
		return ""
	}
	for _, home := range paths.NamedHomes() {
		r, _ := load(home)
		names := func(arg string) bool { return arg == r.Context.ID || strings.HasSuffix(arg, "="+r.Context.ID) }
		if r.Context.ID != "" && !r.Context.Borrowed && slices.ContainsFunc(args, names) {
			return home
		}
	}
	return ""
}

func (r Request) borrowContext(s *session) error {
	origin, err := load(r.Fork)
	switch {
	case err != nil:
		return err
	case origin.Context.ID == "" || origin.Context.gone():
		return fmt.Errorf("%s has no context to fork; open it and give it a prompt first", label(r.Fork))
	case s.host != nil && s.host.Facts().Name != origin.Host:
		return fmt.Errorf("the context of %s is in %s, and no other coding agent can read it", label(r.Fork), origin.Host)
	case s.Context.ID != "" && !s.Context.Borrowed:
		return fmt.Errorf("%s has a context of its own; give the fork a new name", label(s.home))
	}
	s.Host, s.Context = origin.Host, origin.Context
	s.Context.Borrowed = true
	return nil
}

// chooseContext keeps the agent's context, and the folder that it was in, if they can be resumed.
func (r Request) chooseContext(s *session, dir string) error {
	_, noFolder := os.Stat(s.Dir)
	switch {
	case s.Context.ID == "" || r.New:
	case s.Host != s.host.Facts().Name:
		return fmt.Errorf("the context of %s is in %s; resume it with `%s`, or add --new to leave it behind",
			label(s.home), s.Host, ResumeCommand(s.home))
	case s.Context.gone():
		r.Say("%s no longer has the context of %s, so it starts a new one", s.host.Facts().Title, label(s.home))
	case noFolder != nil:
		r.Say("%s is gone, so %s resumes here", s.Dir, label(s.home))
		s.Dir = dir
		return nil
	default:
		if paths.Real(s.Dir) != paths.Real(dir) {
			r.Say("%s resumes in %s, where it was; --new starts it afresh here", label(s.home), s.Dir)
		}
		return nil
	}
	s.Dir, s.Context = dir, hostContext{}
	return nil
}

// tryArguments gives the coding agent's package its chance to refuse the user's arguments.
func (r Request) tryArguments(s *session) error {
	folder, err := os.MkdirTemp("", "agentchat-open-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	_, err = s.invocation(r, folder)
	return err
}
