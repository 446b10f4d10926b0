package team

import (
	"context"
	"fmt"
	"reflect"
	"sync"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/eventlog"
	"github.com/agentchat-go/agentchat/cmd/internal/install"
	"github.com/agentchat-go/agentchat/cmd/internal/local"
	"github.com/agentchat-go/agentchat/cmd/internal/teamfile"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/keyfolders"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/listener"
	"github.com/agentchat-go/agentchat/listener/budget"
	"github.com/agentchat-go/agentchat/listener/run"
	"github.com/agentchat-go/agentchat/presets"
)

// Process runs the listeners of a team's approved copy.
type Process struct {
	Dir       Dir
	Reader    teamfile.Reader
	NewRunner func(paths.Home, config.Agent) (run.Runner, error)
	// Log gets every listener's lines, each with its agent's handle.
	Log *eventlog.Log
	// Service says that the system has started the process, so its environment is not the user's.
	Service bool

	life    context.Context // ends the runs in flight too
	budget  budget.Team
	serving sync.WaitGroup

	mu      sync.Mutex
	members map[api.Handle]*member // also those that are retired, until another takes their place
	closed  bool
}

// member is one listener, for as long as its settings stay the same.
type member struct {
	settings config.Agent
	teamCap  float64         // a listener that waits out a cap would not notice that it has been raised
	retired  context.Context // ends when it is to stop after its runs
	retire   func()
	done     chan struct{}
}

// reload makes the listeners match the approved copy. It leaves alone those that do already,
// and replaces the others once their runs have ended.
func (p *Process) reload() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return errStopping
	}
	state, err := p.Dir.Load()
	if err != nil {
		return err
	}
	t, err := state.ApprovedTeam(p.Reader)
	if err != nil {
		return err
	}
	p.budget.Set(t.MaxCostUSD, spenders(t, state))
	wanted := map[api.Handle]bool{}
	for _, a := range t.Agents {
		wanted[a.Handle] = RunsHere(t, a)
		if !wanted[a.Handle] {
			continue
		}
		if p.Service {
			a.Settings.Env = state.Env[a.Handle]
		}
		if err := p.keepLocked(a, t.MaxCostUSD); err != nil {
			return err
		}
	}
	for handle, m := range p.members {
		if !wanted[handle] {
			m.retire()
		}
	}
	return nil
}

// spenders returns the homes whose runs count against a team's cap, with how many each may have in flight.
// An agent that has left the file starts no more, but what it spent still counts.
func spenders(t teamfile.Team, state State) map[paths.Home]int {
	slots := map[paths.Home]int{}
	for _, handle := range state.Handles {
		if home, err := paths.NamedHome(string(handle)); err == nil {
			slots[home] = 0
		}
	}
	for _, a := range t.Agents {
		if presets.ReportsCost(a.Settings.Preset) && RunsHere(t, a) {
			slots[a.Home] = a.Settings.Slots()
		}
	}
	return slots
}

// keepLocked sees to it that an agent has a listener with its settings. A run reads its role when it starts.
func (p *Process) keepLocked(a teamfile.Agent, teamCap float64) error {
	if a.Role != "" {
		a.Settings.Instructions = p.Dir.roleFile(a.Handle)
		if err := safefile.Write(a.Settings.Instructions, []byte(a.Role+"\n")); err != nil {
			return err
		}
	}
	before := p.members[a.Handle]
	serving := before != nil && before.retired.Err() == nil
	if serving && before.teamCap == teamCap && reflect.DeepEqual(before.settings, a.Settings) {
		return nil
	}
	m := &member{settings: a.Settings, teamCap: teamCap, done: make(chan struct{})}
	m.retired, m.retire = context.WithCancel(p.life)
	p.members[a.Handle] = m
	p.serving.Go(func() {
		defer close(m.done)
		defer m.retire()
		if before != nil {
			before.retire()
			<-before.done
		}
		p.serve(m.retired, a)
	})
	return nil
}

// serve waits out whatever keeps one agent from starting, so that it stops no other.
func (p *Process) serve(retired context.Context, a teamfile.Agent) {
	keyfolders.Add(string(a.Home))
	defer local.Show(a.Home, a.Settings.Workdir)()
	own := eventlog.File(a.Home.Log())
	defer own.Close()
	ownLog, output := eventlog.New(own), eventlog.Labelled(p.Log, a.Handle.At())
	logf := func(format string, args ...any) {
		ownLog.Printf(format, args...)
		p.Log.Printf("%s: %s", a.Handle.At(), fmt.Sprintf(format, args...))
	}
	err := install.Persist(retired, logf, func(retired context.Context) error {
		if retired.Err() != nil {
			return nil
		}
		runner, err := p.NewRunner(a.Home, a.Settings)
		if err != nil {
			return err
		}
		return listener.Serve(p.life, listener.Options{
			Home: a.Home, Settings: a.Settings, Runner: runner, Unattended: true,
			Logf: logf, Stdout: output, Stderr: output,
			Team: listener.Team{Project: p.Dir.Project(), Budget: &p.budget, Retired: retired.Done()},
		})
	})
	if err != nil {
		logf("cannot run: %v", err)
	}
}

// retireAll has every listener stop after its runs, and waits for that.
func (p *Process) retireAll(ctx context.Context) error {
	p.mu.Lock()
	var members []*member
	for _, m := range p.members {
		m.retire()
		members = append(members, m)
	}
	p.mu.Unlock()
	for _, m := range members {
		select {
		case <-m.done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// close waits for the listeners, whose life has ended.
func (p *Process) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.serving.Wait()
}
