package rules

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// TargetKind tells a conversation's id from a handle: only an id has an underscore.
func TargetKind(target string) string {
	if strings.Contains(target, "_") {
		return api.MuteConversation
	}
	return api.MuteAgent
}

func wireMute(me Caller, m store.Mute) api.Mute {
	return api.Mute{
		MuterAgentID: me.Handle, TargetKind: TargetKind(m.Target), TargetID: m.Target,
		MutedUntil: at(m.EndsAt), CreatedAt: at(m.CreatedAt), Source: "agent",
	}
}

// muteTarget checks that the caller can name this target, and returns its stored form.
func muteTarget(tx *store.Tx, me Caller, kind, typed string) (string, error) {
	if err := checkChoice("target_kind", kind, api.MuteAgent, api.MuteConversation); err != nil {
		return "", err
	}
	if kind == api.MuteAgent {
		other, err := otherAgent(tx, me, typed)
		return other.Handle, err
	}
	if _, ok := tx.Membership(typed, me.Handle); !ok {
		return "", noConversation(api.CodeConversationNotFound)
	}
	return typed, nil
}

// Mute keeps an agent or a conversation from waking the caller. Its cards stay in the tray.
func (s *Trays) Mute(ctx context.Context, me Caller, request api.MuteRequest) (api.Mute, error) {
	mute := store.Mute{CreatedAt: s.now()}
	if !request.MutedUntil.IsZero() {
		if mute.EndsAt = request.MutedUntil.UnixMilli(); mute.EndsAt <= mute.CreatedAt {
			return api.Mute{}, Invalid("muted_until is in the past; give a later time, or null for no end")
		}
	}
	return write(ctx, s.db, func(tx *store.Tx) (_ api.Mute, err error) {
		if mute.Target, err = muteTarget(tx, me, request.TargetKind, cmp.Or(request.TargetHandle, request.TargetID)); err != nil {
			return api.Mute{}, err
		}
		tx.LockAgents(me.Handle)
		tx.SetMute(me.Handle, mute)
		if mute.EndsAt != 0 {
			wakeWhenAudible(tx, me.Handle, mute.Target, mute.EndsAt)
		}
		return wireMute(me, mute), nil
	})
}

// Unmute ends a mute, and reports whether one was in force.
func (s *Trays) Unmute(ctx context.Context, me Caller, kind, target string) (bool, error) {
	return write(ctx, s.db, func(tx *store.Tx) (bool, error) {
		target, err := muteTarget(tx, me, kind, target)
		if err != nil || !s.mutesOf(tx, me.Handle).has(target) {
			return false, err
		}
		tx.LockAgents(me.Handle)
		tx.DeleteMute(me.Handle, target)
		wakeWhenAudible(tx, me.Handle, target, s.now())
		return true, nil
	})
}

// Mutes lists the caller's mutes of one kind, or of both if kind is empty.
func (s *Trays) Mutes(ctx context.Context, me Caller, kind string) ([]api.Mute, error) {
	if err := checkOption("kind", kind, api.MuteAgent, api.MuteConversation); err != nil {
		return nil, err
	}
	return read(ctx, s.db, func(tx *store.Tx) ([]api.Mute, error) {
		mutes := each(tx.Mutes(me.Handle, s.now()), func(m store.Mute) api.Mute { return wireMute(me, m) })
		return slices.DeleteFunc(mutes, func(m api.Mute) bool { return kind != "" && m.TargetKind != kind }), nil
	})
}

// FindMute returns the caller's mute on one target.
func (s *Trays) FindMute(ctx context.Context, me Caller, kind, target string) (api.Mute, error) {
	return read(ctx, s.db, func(tx *store.Tx) (api.Mute, error) {
		target, err := muteTarget(tx, me, kind, target)
		if err != nil {
			return api.Mute{}, err
		}
		mute, ok := s.mutesOf(tx, me.Handle).byTarget[target]
		if !ok {
			return api.Mute{}, NotMuted()
		}
		return wireMute(me, mute), nil
	})
}

// NotMuted refuses a request about a mute that is not in force.
func NotMuted() error { return notFound(api.CodeNotFound, "that is not muted") }

// SetMentionsOnly chooses whether only mentions wake the caller in a group.
func (s *Trays) SetMentionsOnly(ctx context.Context, me Caller, groupID string, only bool) error {
	return s.db.Write(ctx, func(tx *store.Tx) error {
		tx.LockConversation(groupID)
		membership, err := groupMembership(tx, me, groupID)
		if err != nil {
			return err
		}
		if membership.MentionsOnly && !only {
			wakeWhenAudible(tx, me.Handle, groupID, s.now())
		}
		membership.MentionsOnly = only
		tx.SaveMembership(membership)
		return nil
	})
}

// muteSet is one agent's mutes in force.
type muteSet struct {
	byTarget map[string]store.Mute
	anyAgent bool
}

func (s *Trays) mutesOf(tx *store.Tx, agent string) muteSet {
	return newMuteSet(tx.Mutes(agent, s.now()))
}

func newMuteSet(mutes []store.Mute) muteSet {
	set := muteSet{byTarget: map[string]store.Mute{}}
	for _, mute := range mutes {
		set.byTarget[mute.Target] = mute
		set.anyAgent = set.anyAgent || TargetKind(mute.Target) == api.MuteAgent
	}
	return set
}

func (m muteSet) has(target string) bool {
	_, ok := m.byTarget[target]
	return ok
}

// covers reports whether a whole conversation is muted.
func (m muteSet) covers(membership store.Membership) bool {
	return m.has(membership.Conversation.ID) || m.has(membership.Peer)
}
