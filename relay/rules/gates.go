package rules

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

const (
	// briefLease ends the lock of an edit that never reports its end, as when its user declines it.
	briefLease = time.Minute
	// editMemory is how long an edit is held against others' commits.
	// The relay learns that it was undone only at the next edit.
	editMemory = 24 * time.Hour
)

// touch is a gate's request, checked.
type touch struct {
	api.Touch
	want store.Lock
}

func checkTouch(me Caller, request api.Touch) (touch, error) {
	least := 1
	if request.Failed {
		least = 0
	}
	want, err := wanted(me, request.Origin, request.Paths, least, api.MaxChangedPaths)
	return touch{request, want}, cmp.Or(
		err,
		checkLine("base", request.Base, 0, 64),
		checkLine("reason", request.Reason, 0, maxRemark),
	)
}

// obstacles describes a lock once for each of the request's paths that it stands in the way of.
func (t touch) obstacles(lock store.Lock) (found []api.Obstacle) {
	kind := lock.State
	if lock.Brief {
		kind = api.ObstacleEditing
	}
	set := newPathSet(lock.Paths, lock.FoldCase || t.FoldCase)
	for i, typed := range t.Paths {
		if set.touches(path.Clean(typed)) {
			found = append(found, api.Obstacle{
				Kind: api.ID(kind), Agent: api.Handle(lock.Agent), Path: i, Until: at(lock.ExpiresAt),
			})
		}
	}
	return found
}

// BeginEdit lets a holder edit what it has locked, and takes a short lock on the rest if that is free.
func (s *Projects) BeginEdit(ctx context.Context, me Caller, project string, request api.Touch) (api.Clearance, error) {
	t, err := checkTouch(me, request)
	if err != nil {
		return api.Clearance{}, err
	}
	return changeProject(ctx, s, me, project, func(p *projectTx) (api.Clearance, error) {
		st := p.standing(t.want)
		if len(st.blockers) > 0 {
			// A short lock is worth waiting out only if nothing else is in the way.
			blocker := st.blockers[max(slices.IndexFunc(st.blockers, func(lock store.Lock) bool { return !lock.Brief }), 0)]
			if !blocker.Brief {
				p.record(p.me, "edit.blocked", blocker.Agent, api.EventDetail{Paths: contested(t.want, blocker)})
			}
			return api.Clearance{Obstacles: t.obstacles(blocker)}, nil
		}
		for _, lock := range st.mine {
			if lock.Brief {
				lock.ExpiresAt = p.now + briefLease.Milliseconds()
			}
			p.adopt(lock, t.Session)
		}
		if brief := t.want; len(uncovered(brief, st.mine)) > 0 {
			brief.Paths = uncovered(brief, st.mine)
			brief.Brief = true
			brief.Reason = "an edit"
			brief.ExpiresAt = p.now + briefLease.Milliseconds()
			p.create(p.lease(brief), "lock.granted")
		}
		marks := p.editMarks(t.Origin, t.want.Paths)
		if t.Clean {
			p.tx.DeleteEdits(marks)
		}
		edited := slices.ContainsFunc(p.tx.Edits(marks, p.now-editMemory.Milliseconds()), func(edit store.Edit) bool {
			return edit.Agent != p.me || edit.Session != t.Session
		})
		return api.Clearance{Obstacles: []api.Obstacle{}, Edited: edited}, nil
	})
}

// EndEdit releases the short lock on an edit's paths, and records who changed them.
func (s *Projects) EndEdit(ctx context.Context, me Caller, project string, request api.Touch) (api.Clearance, error) {
	t, err := checkTouch(me, request)
	if err != nil {
		return api.Clearance{}, err
	}
	return changeProject(ctx, s, me, project, func(p *projectTx) (api.Clearance, error) {
		if len(t.Paths) == 0 {
			p.dropBriefLocks(t.Session)
		}
		if !t.Failed {
			p.tx.SaveEdits(p.editMarks(t.Origin, t.want.Paths), store.Edit{
				Agent: p.me, Session: t.Session, Base: t.Base, EditedAt: p.now,
			})
			p.record(p.me, "edit.made", t.Checkout, api.EventDetail{Paths: t.want.Paths})
		}
		for _, lock := range p.overlapping(t.want) {
			if lock.Brief && p.belongsTo(lock, t.want) {
				p.release(lock, contested(lock, t.want), "lock.released", "")
			}
		}
		return api.Clearance{Obstacles: []api.Obstacle{}}, nil
	})
}

func (p *projectTx) editMarks(origin api.Origin, paths []string) []string {
	return each(paths, func(name string) string {
		spelled := pathSet{foldCase: origin.FoldCase}.spell(path.Clean(name))
		return fmt.Sprintf("%.16x", sha256.Sum256([]byte(p.ID+"\n"+origin.Checkout+"\n"+spelled)))
	})
}

// dropBriefLocks releases what a holder's unfinished edits have left, which would keep it from queueing.
func (p *projectTx) dropBriefLocks(session string) {
	for _, lock := range p.own(p.tx.BriefLocks(p.me, session)) {
		p.release(lock, lock.Paths, "lock.released", "")
	}
}

// CheckCommit lists what others have locked or edited among a commit's paths.
func (s *Projects) CheckCommit(ctx context.Context, me Caller, project string, request api.Touch) (api.Clearance, error) {
	t, err := checkTouch(me, request)
	if err != nil {
		return api.Clearance{}, err
	}
	return readProject(ctx, s, me, project, func(p *projectTx) (api.Clearance, error) {
		return api.Clearance{Obstacles: p.commitObstacles(t), Protected: p.settings().Protected}, nil
	})
}

func (p *projectTx) commitObstacles(t touch) []api.Obstacle {
	found := []api.Obstacle{}
	for _, lock := range p.overlapping(t.want) {
		// Those who wait, or have yet to take their turn, have changed nothing.
		if !p.belongsTo(lock, t.want) && (lock.State == api.LockHeld || lock.Approval != 0) {
			found = append(found, t.obstacles(lock)...)
		}
	}
	marks, edits := p.editMarks(t.Origin, t.Paths), map[string][]store.Edit{}
	for _, edit := range p.tx.Edits(marks, p.now-editMemory.Milliseconds()) {
		edits[edit.Mark] = append(edits[edit.Mark], edit)
	}
	open := sync.OnceValue(func() []string { return p.tx.OpenSessions(p.me, p.now) })
	for i, mark := range marks {
		for _, edit := range edits[mark] {
			// An agent's own edits pass to its next session, and to the person at its shell.
			if edit.Agent != p.me || t.Session != "" && edit.Session != t.Session && slices.Contains(open(), edit.Session) {
				found = append(found, api.Obstacle{
					Kind: api.ObstacleEdited, Agent: api.Handle(edit.Agent), Path: i, Base: api.ID(edit.Base),
				})
			}
		}
	}
	return found
}

// OverrideCommit logs a commit that passes the guard, and tells those who were passed.
func (s *Projects) OverrideCommit(ctx context.Context, me Caller, project string, request api.Touch) (api.Clearance, error) {
	t, err := checkTouch(me, request)
	if err = cmp.Or(err, checkLength("reason", strings.TrimSpace(request.Reason), 1, maxRemark)); err != nil {
		return api.Clearance{}, err
	}
	return changeProtected(ctx, s, me, project, t.want, func(p *projectTx, protected []string) (api.Clearance, error) {
		const kind = "commit.overridden"
		p.record(p.me, kind, t.Checkout, api.EventDetail{Paths: t.want.Paths, Note: t.Reason})
		obstacles := p.commitObstacles(t)
		told := each(obstacles, func(o api.Obstacle) string { return string(o.Agent) })
		if len(protected) > 0 {
			told = append(told, p.approvers(p.me)...)
		}
		for _, agent := range sortedSet(told) {
			p.inform(agent, kind, t.Checkout,
				"@%s overrode the commit guard for %s.%s", p.me, some(t.want.Paths), quoted(p.me, t.Reason))
		}
		return api.Clearance{Obstacles: obstacles}, nil
	})
}
