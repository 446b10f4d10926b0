package rules

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"net/http"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// SystemHandle is the agent that the relay itself writes as. It has no key.
const SystemHandle = api.RelayHandle

// A key has 256 random bits, so a fast hash is as safe as a slow one.
func hashKey(key string) string {
	sum := sha256.Sum256([]byte(key))
	return hex.EncodeToString(sum[:])
}

// liveAgent finds an agent that has not been removed, by a handle as typed.
func liveAgent(tx *store.Tx, typed string) (store.Agent, error) {
	handle, err := parseHandle(typed)
	if err != nil {
		return store.Agent{}, err
	}
	agent, ok := tx.Agent(handle)
	if !ok || agent.RemovedAt != 0 {
		return store.Agent{}, noAgent(handle)
	}
	return agent, nil
}

func noAgent(handle string) error {
	return notFound(api.CodeAgentNotFound, "this relay has no agent @%s; check the spelling", handle)
}

// otherAgent is liveAgent for the target of something that makes no sense aimed
// at oneself or at the relay.
func otherAgent(tx *store.Tx, me Caller, typed string) (store.Agent, error) {
	agent, err := liveAgent(tx, typed)
	switch {
	case err != nil:
		return agent, err
	case agent.Handle == me.Handle:
		return agent, Invalid("@%s is you; name another agent", me.Handle)
	case agent.Handle == SystemHandle:
		return agent, systemProtected()
	}
	return agent, nil
}

func systemProtected() error {
	return Refuse(http.StatusConflict, "SYSTEM_AGENT_PROTECTED",
		"@%s is the relay itself: it only sends, and cannot be changed; clear its card with a verdict", SystemHandle)
}

// freeHandle checks a handle that is about to be issued.
func freeHandle(tx *store.Tx, typed string) (string, error) {
	handle, err := parseHandle(typed)
	if err != nil {
		return "", err
	}
	if err := api.Handle(handle).CheckIssuable(); err != nil {
		return "", Refuse(http.StatusBadRequest, api.CodeInvalidHandle, "%v", err)
	}
	if agent, taken := tx.Agent(handle); taken && agent.RemovedAt != 0 {
		return "", Refuse(http.StatusConflict, api.CodeHandleTaken,
			"@%s was removed, and handles are never reused; choose another", handle)
	} else if taken {
		return "", Refuse(http.StatusConflict, api.CodeHandleTaken, "@%s is taken; choose another handle", handle)
	}
	return handle, nil
}

// IssuedKey is a key, the one time that it is shown.
type IssuedKey struct {
	Handle string `json:"handle"`
	APIKey string `json:"api_key"`
}

func (s *Accounts) addAgent(tx *store.Tx, agent store.Agent) (IssuedKey, error) {
	handle, err := freeHandle(tx, agent.Handle)
	if err != nil {
		return IssuedKey{}, err
	}
	key := NewSecret("ac_")
	agent.Handle = handle
	agent.KeyHash = hashKey(key)
	agent.CreatedAt = s.now()
	tx.AddAgent(agent)
	return IssuedKey{handle, key}, nil
}

// AddAgent creates an agent, for the operator.
func (s *Accounts) AddAgent(ctx context.Context, handle string) (IssuedKey, error) {
	issued, err := write(ctx, s.db, func(tx *store.Tx) (IssuedKey, error) {
		if name, _ := parseHandle(handle); name == api.OwnerHandle {
			if owner, found := tx.Agent(name); found && owner.KeyHash == "" && owner.RemovedAt == 0 { // see ensureOwner
				return replaceKey(tx, name)
			}
		}
		return s.addAgent(tx, store.Agent{Handle: handle})
	})
	if err == nil {
		s.log.Info("agent added", "agent", issued.Handle)
	}
	return issued, err
}

func replaceKey(tx *store.Tx, typed string) (IssuedKey, error) {
	agent, err := agentNotTrigger(tx, Caller{}, typed)
	if err != nil {
		return IssuedKey{}, err
	}
	if agent, _ = tx.LockAgent(agent.Handle); agent.RemovedAt != 0 {
		return IssuedKey{}, noAgent(agent.Handle)
	}
	key := NewSecret("ac_")
	setKeyHash(tx, agent, hashKey(key))
	return IssuedKey{agent.Handle, key}, nil
}

// setKeyHash gives a locked agent another key, or none.
func setKeyHash(tx *store.Tx, agent store.Agent, hash string) {
	agent.KeyHash = hash
	tx.SaveAgent(agent)
	tx.AdvanceFeeds(agent.Handle) // its sockets look, and find their key gone
}

// RotateKey replaces an agent's key and closes its sockets, for the operator.
func (s *Accounts) RotateKey(ctx context.Context, handle string) (IssuedKey, error) {
	issued, err := write(ctx, s.db, func(tx *store.Tx) (IssuedKey, error) { return replaceKey(tx, handle) })
	if err == nil {
		s.log.Info("key rotated", "agent", issued.Handle)
	}
	return issued, err
}

// RetireAgent takes an agent out of its groups and ends its key, so that no list shows it.
// It keeps its handle and its direct mail, and RotateKey brings it back.
func (s *Accounts) RetireAgent(ctx context.Context, handle string) error {
	if err := s.leaveGroups(ctx, handle); err != nil {
		return err
	}
	return s.db.Write(ctx, func(tx *store.Tx) error {
		agent, err := agentNotTrigger(tx, Caller{}, handle)
		if err != nil {
			return err
		}
		agent, _ = tx.LockAgent(agent.Handle)
		setKeyHash(tx, agent, "")
		return nil
	})
}

// RemoveAgent ends an agent for good: it leaves its groups and its sockets close.
// What it sent stays, and so do its runs and what they cost.
func (s *Accounts) RemoveAgent(ctx context.Context, handle string) error {
	if err := s.leaveGroups(ctx, handle); err != nil {
		return err
	}
	removed, err := write(ctx, s.db, func(tx *store.Tx) (string, error) {
		agent, err := agentNotTrigger(tx, Caller{}, handle)
		if err != nil {
			return "", err
		}
		groups := tx.GroupsOf(agent.Handle) // any that it has joined meanwhile
		for _, id := range groups {
			tx.LockConversation(id)
		}
		for _, id := range groups {
			if membership, ok := tx.Membership(id, agent.Handle); ok {
				s.groups.leave(tx, membership)
			}
		}
		agent, _ = tx.LockAgent(agent.Handle)
		tx.SaveAgent(store.Agent{Handle: agent.Handle, DisplayName: agent.DisplayName, RemovedAt: s.now()})
		tx.ForgetAgent(agent.Handle)
		tx.AdvanceFeeds(agent.Handle)
		return agent.Handle, nil
	})
	if err == nil {
		s.log.Info("agent removed", "agent", removed)
	}
	return err
}

// leaveGroups takes an agent out of its groups, each in a write of its own.
func (s *Accounts) leaveGroups(ctx context.Context, typed string) error {
	var agent store.Agent
	groups, err := read(ctx, s.db, func(tx *store.Tx) (_ []string, err error) {
		agent, err = otherAgent(tx, Caller{}, typed)
		return tx.GroupsOf(agent.Handle), err
	})
	for i := 0; err == nil && i < len(groups); i++ {
		err = s.db.Write(ctx, func(tx *store.Tx) error {
			if membership, ok := tx.LockMembership(groups[i], agent.Handle); ok {
				s.groups.leave(tx, membership)
			}
			return nil
		})
	}
	return err
}
