package rules

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

const (
	// JoinCodeLife is how long an invitation to a team waits to be used.
	JoinCodeLife = 7 * 24 * time.Hour
	// A key that its holder has made is at least as long as one of ours.
	minJoinKey = 46
	maxJoinKey = 200
)

// joinHash binds a code to its project and agents, and to the keys that those have now. So an invitation
// cannot take an agent that somebody else has been given since.
func joinHash(tx *store.Tx, code api.JoinCode) string {
	parts := []string{"join", code.Code, code.Project}
	for _, handle := range code.Agents {
		agent, _ := tx.Agent(string(handle))
		parts = append(parts, string(handle), agent.KeyHash)
	}
	return hashKey(fmt.Sprintf("%q", parts))
}

func checkJoiners(agents []api.Handle) error {
	if len(agents) == 0 || len(agents) > api.MaxJoinAgents || len(sortedSet(agents)) < len(agents) {
		return Invalid("an invitation is for 1 to %d different agents", api.MaxJoinAgents)
	}
	for _, handle := range agents {
		if _, err := api.ParseTeamHandle(string(handle)); err != nil {
			return Invalid("%v", err)
		}
	}
	return nil
}

// NewJoinCode makes an invitation to be some agents of a project, for the operator.
func (s *Accounts) NewJoinCode(ctx context.Context, project string, agents []api.Handle) (api.JoinCode, error) {
	if err := checkJoiners(agents); err != nil {
		return api.JoinCode{}, err
	}
	return write(ctx, s.db, func(tx *store.Tx) (api.JoinCode, error) {
		p, err := s.projects.enter(tx, Operator(), projectID(tx, project))
		if err != nil {
			return api.JoinCode{}, err
		}
		for _, handle := range agents {
			if agent, exists := tx.Agent(string(handle)); !exists || agent.RemovedAt != 0 {
				if _, err := freeHandle(tx, string(handle)); err != nil {
					return api.JoinCode{}, err
				}
			}
		}
		code := api.JoinCode{Code: NewSecret(""), Project: p.ID, Agents: agents}
		tx.AddPass(joinHash(tx, code), s.now()+JoinCodeLife.Milliseconds())
		return code, nil
	})
}

// Join spends an invitation: its agents get the request's keys, and become members of its project.
func (s *Accounts) Join(ctx context.Context, source string, request api.JoinRequest) error {
	if err := s.limits.guesses.check(source, s.clock()); err != nil {
		return err
	}
	if err := checkJoiners(request.Agents); err != nil {
		return err
	}
	if len(request.Keys) != len(request.Agents) || slices.ContainsFunc(request.Keys, weakKey) {
		return Invalid("give each agent a random key of %d to %d characters that starts with ac_", minJoinKey, maxJoinKey)
	}
	err := s.db.Write(ctx, func(tx *store.Tx) error {
		tx.LockConversation(request.Project)
		if hasJoined(tx, request) {
			return nil
		}
		if !tx.TakePass(joinHash(tx, request.JoinCode), s.now()) {
			return Refuse(http.StatusGone, "INVITATION_SPENT",
				"that invitation has been used or has expired; ask for another")
		}
		membership, err := lockAsAdmin(tx, Operator(), request.Project)
		for i, handle := range request.Agents {
			if err == nil {
				err = s.takeUp(tx, string(handle), request.Keys[i])
			}
			if err == nil {
				_, err = s.groups.invite(tx, Operator(), membership.Conversation, string(handle))
			}
		}
		return err
	})
	if err == nil {
		s.log.Info("an invitation was used", "agents", request.Agents, "from", source)
	}
	return err
}

func weakKey(key string) bool {
	secret, marked := strings.CutPrefix(key, "ac_")
	return !marked || len(key) < minJoinKey || len(key) > maxJoinKey || checkToken("key", secret, maxJoinKey) != nil
}

// hasJoined reports whether a request repeats one whose answer was lost. Whoever makes it has the keys already.
func hasJoined(tx *store.Tx, request api.JoinRequest) bool {
	for i, handle := range request.Agents {
		if agent, _ := tx.Agent(string(handle)); agent.KeyHash != hashKey(request.Keys[i]) {
			return false
		}
	}
	return true
}

// takeUp gives an agent a key, and creates the agent if need be.
func (s *Accounts) takeUp(tx *store.Tx, handle, key string) error {
	for _, holder := range tx.KeyHolders([]string{hashKey(key)}) {
		if holder.Handle != handle {
			return Invalid("each agent needs a key of its own")
		}
	}
	agent, exists := tx.LockAgent(handle)
	switch {
	case !exists:
		tx.AddAgent(store.Agent{Handle: handle, KeyHash: hashKey(key), CreatedAt: s.now()})
	case agent.RemovedAt != 0:
		return noAgent(handle)
	default:
		setKeyHash(tx, agent, hashKey(key))
	}
	return nil
}
