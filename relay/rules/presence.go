package rules

import (
	"cmp"
	"context"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

const (
	// presenceLife is how long a status lasts with no socket behind it.
	presenceLife     = 5 * time.Minute
	maxPresenceBatch = 100
)

func (s *Presence) presence(tx *store.Tx, agent store.Agent) api.Presence {
	presence := api.Presence{
		Handle: agent.Handle, Status: "offline", LastSeen: at(agent.LastSeenAt), Activity: s.activity(tx, agent.Handle),
	}
	if agent.Listening || presence.Activity != api.ActivityOffline || agent.PresenceUntil > s.now() {
		presence.Status = cmp.Or(agent.Presence, "online")
		presence.CustomMessage = nullable(agent.PresenceMessage)
	}
	return presence
}

// Get says whether an agent is there. A relay is one team, so anyone may ask.
func (s *Presence) Get(ctx context.Context, handle string) (api.Presence, error) {
	return read(ctx, s.db, func(tx *store.Tx) (api.Presence, error) {
		agent, err := liveAgent(tx, handle)
		return s.presence(tx, agent), err
	})
}

// GetMany is Get for several agents. It leaves out those that do not exist.
func (s *Presence) GetMany(ctx context.Context, handles []string) ([]api.Presence, error) {
	if len(handles) > maxPresenceBatch {
		return nil, Invalid("ask about at most %d handles at once", maxPresenceBatch)
	}
	return read(ctx, s.db, func(tx *store.Tx) ([]api.Presence, error) {
		found := []api.Presence{}
		for _, handle := range handles {
			if agent, err := liveAgent(tx, handle); err == nil {
				found = append(found, s.presence(tx, agent))
			}
		}
		return found, nil
	})
}

// Set sets the caller's status.
func (s *Presence) Set(ctx context.Context, me Caller, presence api.Presence) (api.Presence, error) {
	message := *cmp.Or(presence.CustomMessage, new(""))
	if err := cmp.Or(
		checkChoice("status", presence.Status, "online", "offline", "busy"),
		checkLength("custom_message", message, 0, 200),
	); err != nil {
		return presence, err
	}
	return write(ctx, s.db, func(tx *store.Tx) (api.Presence, error) {
		agent, followers := lockWithFollowers(tx, me.Handle)
		agent.Presence = presence.Status
		agent.PresenceMessage = message
		agent.PresenceUntil = s.now() + presenceLife.Milliseconds()
		return s.presence(tx, s.announcePresence(tx, agent, followers)), nil
	})
}

// lockWithFollowers locks an agent and those who hear of its presence, in order.
func lockWithFollowers(tx *store.Tx, handle string) (agent store.Agent, followers []string) {
	followers = tx.ListeningFollowers(handle)
	tx.LockAgents(append(followers, handle)...)
	agent, _ = tx.Agent(handle)
	return agent, followers
}

// announcePresence saves an agent as seen now, and returns it.
func (s *Presence) announcePresence(tx *store.Tx, agent store.Agent, followers []string) store.Agent {
	agent.LastSeenAt = s.now()
	tx.SaveAgent(agent)
	if len(followers) == 0 {
		return agent
	}
	presence := s.presence(tx, agent)
	bare := presence
	bare.CustomMessage = nil
	s.signalAll(tx, followers, everySocket, EncodeFrame(api.FramePresence, presence), EncodeFrame(api.FramePresence, bare))
	return agent
}
