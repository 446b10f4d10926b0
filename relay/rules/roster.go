package rules

import (
	"context"
	"slices"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// roster is how every agent is doing. Reading it takes the same few statements however many there are.
type roster struct {
	agents     []store.Agent
	sockets    map[string][]store.Socket
	activities map[string][]string
	reports    map[string]store.ListenerReport // the newest, if it still stands
	leases     map[string]store.Lease
}

func (s *Views) roster(tx *store.Tx) roster {
	return roster{
		agents: tx.Agents(), sockets: tx.SocketsByAgent(), activities: tx.ActivitiesByAgent(s.now()),
		reports: tx.NewestReports(s.now() - reportLife.Milliseconds()), leases: tx.LeasesByAgent(),
	}
}

func (r roster) listeners(handle string) int { return countListeners(r.sockets[handle]) }

func (r roster) activity(handle string) api.Activity {
	return activityOf(r.activities[handle], r.sockets[handle])
}

// reconnecting reports whether an agent's listener was cut off with its node, and is expected back.
func (r roster) reconnecting(handle string) bool {
	return r.listeners(handle) == 0 && slices.Contains(r.activities[handle], string(api.ActivityReconnecting))
}

// served reports whether an agent has a listener, or is about to again.
func (r roster) served(handle string) bool { return r.listeners(handle) > 0 || r.reconnecting(handle) }

// unserved lists the agents that have neither a listener nor an open session.
func (r roster) unserved() (handles []string) {
	for _, agent := range r.agents {
		if h := agent.Handle; h != api.OwnerHandle && r.activity(h) == api.ActivityOffline && !r.served(h) {
			handles = append(handles, h)
		}
	}
	return handles
}

// hold returns what last kept back the runs of an agent's listener. It may be over.
func (r roster) hold(handle string) api.Hold { return decodeTerms(r.leases[handle].Terms).Hold }

func (r roster) paused(handle string, now store.Millis) bool {
	hold := r.hold(handle)
	return hold.Reason == api.WaitPaused && (hold.Until.IsZero() || hold.Until.UnixMilli() > now)
}

// countOwed counts the cards and invites that each of some agents owes, also in a few statements.
// Only a group's card with an agent that has muted another takes one of its own.
func (s *Trays) countOwed(tx *store.Tx, agents []string) map[string]int {
	owed := tx.CountWaitingInvites(agents)
	mutes := map[string]muteSet{}
	for agent, list := range tx.MutesOfAgents(agents, s.now()) {
		mutes[agent] = newMuteSet(list)
	}
	for _, membership := range tx.UnreadMembershipsOfAgents(agents) {
		if c := s.card(tx, membership, mutes[membership.Agent]); c.audibleAt != 0 && !c.deferred() {
			owed[membership.Agent]++
		}
	}
	return owed
}

// AgentSummary is one line of the operator's list of agents.
type AgentSummary struct {
	Handle string `json:"handle"`
	State  string `json:"state"` // as in api.Reachability
	// Held says why messages do not wake it now, although it is listening.
	Held      string       `json:"held,omitempty"`
	Activity  api.Activity `json:"activity"`
	Listeners int          `json:"listeners"`
	Sockets   int          `json:"sockets"`
	Owed      int          `json:"owed"`
	LastSeen  api.Time     `json:"last_seen"`
	CreatedAt api.Time     `json:"created_at"`
	Tags      []string     `json:"tags"`
}

// Agents lists every agent, for the operator.
func (s *Views) Agents(ctx context.Context) ([]AgentSummary, error) {
	return read(ctx, s.db, func(tx *store.Tx) ([]AgentSummary, error) {
		team := s.roster(tx)
		owed := s.trays.countOwed(tx, each(team.agents, func(a store.Agent) string { return a.Handle }))
		return each(team.agents, func(agent store.Agent) AgentSummary {
			handle := agent.Handle
			reach := s.accounts.reachability(agent, team.reports[handle])
			var held string
			if agent.Listening {
				held = s.mail.describeHold(team.hold(handle))
			}
			return AgentSummary{
				Handle: handle, State: reach.State, Held: held, Activity: team.activity(handle),
				Listeners: team.listeners(handle), Sockets: len(team.sockets[handle]), Owed: owed[handle],
				LastSeen: reach.LastAliveAt, CreatedAt: at(agent.CreatedAt), Tags: append([]string{}, agent.TagList()...),
			}
		}), nil
	})
}
