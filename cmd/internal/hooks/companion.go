package hooks

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/internal/hostsession"
	"github.com/agentchat-go/agentchat/internal/memory"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/proc"
	"github.com/agentchat-go/agentchat/listener"
)

// partingLimit bounds the release of an ended session's locks, which would expire anyway.
const partingLimit = 2 * time.Second

// orders is what a companion reads on its standard input.
type orders struct {
	Entry    hostsession.Entry `json:"entry"`
	Attended bool              `json:"attended"`
	Terminal bool              `json:"terminal"` // it is shown by Codex's terminal program
	Choices  Choices           `json:"choices"`
}

// startCompanion returns once the session has one.
func startCompanion(home paths.Home, e Event, choices Choices) error {
	host, found := hostsession.HostProcess()
	self, err := os.Executable()
	if err != nil || !found {
		return errors.New("cannot tell which program runs this hook")
	}
	given, _ := json.Marshal(orders{
		Entry:    hostsession.Entry{Host: string(e.Host), ID: e.Session, Holder: e.Holder(), Dir: e.Dir, Process: host},
		Attended: attended(e), Terminal: inCodexTerminal(e), Choices: choices,
	})
	cmd := exec.Command(self, "--home", string(home), "hooks", "companion")
	cmd.Dir, cmd.Stdin, cmd.SysProcAttr = string(home), bytes.NewReader(given), proc.Detached()
	stderr, err := cmd.StderrPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	if said, _ := io.ReadAll(stderr); len(said) > 0 {
		return errors.New(strings.TrimPrefix(strings.TrimSpace(string(said)), "agentchat: "))
	}
	return nil
}

// Accompany stands for one open session until that ends, its host dies, or the home's key changes.
// It calls ready once hooks can reach it. If the session has a companion already, it returns at once.
func Accompany(ctx context.Context, home paths.Home, stdin io.Reader, ready func()) error {
	var given orders
	if err := json.NewDecoder(stdin).Decode(&given); err != nil || !api.ValidID(given.Entry.ID) {
		return errors.New("this command is for a hook to start")
	}
	entry := given.Entry
	key, _ := os.Stat(credentials.Path(home))
	agent, err := listener.LoadAgent(home)
	if err != nil {
		return err
	}
	defer agent.Close()
	socket, err := enter(ctx, home, entry)
	if socket == nil {
		return err
	}
	defer hostsession.Remove(home, entry.ID)
	defer socket.Close()
	ready()

	ctx, end := context.WithCancel(ctx)
	var wake func() error
	if Host(entry.Host) == Codex {
		wake = func() error { return queue(ctx, entry.Dir, entry.ID) }
	}
	s := newSession(home, given.Attended, overhearing{agent}, wake)
	s.choices = given.Choices
	if given.Terminal {
		s.findTerminals = func() terminals { return codexTerminals(entry.Dir) }
	}
	var workers sync.WaitGroup
	defer workers.Wait()
	defer end()
	go serve(ctx, socket, s, end)
	workers.Go(func() { s.follow(ctx) })
	workers.Go(func() { represent(ctx, agent, entry.Holder, s) })
	for tick := 1; backoff.Sleep(ctx, settleEvery) && entry.Process.Alive(); tick++ {
		if now, err := os.Stat(credentials.Path(home)); err != nil || !os.SameFile(key, now) || !now.ModTime().Equal(key.ModTime()) {
			break
		}
		if Host(entry.Host) == ClaudeCode && s.state().Activity != api.ActivityIdle {
			s.fellIdle(idleSince(entry))
		}
		if tick%trimEvery == 5 {
			memory.Trim()
		}
	}
	return nil
}

// trimEvery is how many seconds pass between returns of unused memory.
const trimEvery = 300

type overhearing struct{ listener.Agent }

func (o overhearing) Overhear(ctx context.Context, heard func(bool)) error {
	return listener.Overhear(ctx, o.Agent, heard)
}

// enter registers the session and opens its socket. It returns none if another companion has.
func enter(ctx context.Context, home paths.Home, entry hostsession.Entry) (net.Listener, error) {
	if err := os.MkdirAll(hostsession.Dir(home), 0o700); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, replyLimit)
	defer cancel()
	lock := flock.New(filepath.Join(hostsession.Dir(home), "register.lock"))
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w", lock.Path(), err)
	}
	if conn, err := atSocket(home, entry.ID, net.Dial); err == nil {
		return nil, conn.Close()
	}
	_, dead := hostsession.List(home)
	for _, old := range append(dead, entry) {
		hostsession.Remove(home, old.ID)
	}
	entry.Companion, _ = proc.Find(os.Getpid())
	entry.StartedAt = time.Now()
	if err := hostsession.Save(home, entry); err != nil {
		return nil, err
	}
	socket, err := atSocket(home, entry.ID, net.Listen)
	if err != nil {
		return nil, err
	}
	socket.(*net.UnixListener).SetUnlinkOnClose(false) // its name may be relative
	return socket, nil
}

// serve answers hooks until the socket is closed.
func serve(ctx context.Context, socket net.Listener, s *session, end func()) {
	defer end()
	for {
		conn, err := socket.Accept()
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			var r request
			if json.NewDecoder(io.LimitReader(conn, 1<<20)).Decode(&r) != nil || ctx.Err() != nil {
				return
			}
			var answer reply
			switch {
			case r.Version != linkVersion:
				end()
				return
			case r.Wait:
				waiting, hungUp := context.WithCancel(ctx)
				defer hungUp()
				go func() {
					_, _ = io.Copy(io.Discard, conn)
					hungUp()
				}()
				answer.Wake = s.await(waiting)
			case r.Event.Kind == End:
				defer end()
			case r.Event.Kind != Ignored:
				answer.Answer = s.handle(ctx, r.Event, r.Choices)
			}
			answer.State = s.state()
			_ = json.NewEncoder(conn).Encode(answer)
		}()
	}
}

// represent reports the session's activity and keeps its locks until ctx ends, if the relay is one that has them.
func represent(ctx context.Context, agent listener.Agent, holder string, s *session) {
	tray, err := agent.TrayCounts(ctx)
	for err != nil && !errors.Is(err, api.ErrKeyRefused) && backoff.Sleep(ctx, api.RenewEvery) {
		tray, err = agent.TrayCounts(ctx)
	}
	if !tray.Projects {
		return
	}
	stopReporting := api.KeepActivity(ctx, agent, holder, func() api.Activity { return s.state().Activity })
	stopRenewing := api.KeepSession(ctx, agent, holder)
	<-ctx.Done()
	stopRenewing()
	parting, cancel := context.WithTimeout(context.WithoutCancel(ctx), partingLimit)
	defer cancel()
	_ = agent.EndSession(parting, holder)
	stopReporting()
}
