package rules

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

const (
	defaultApprovalTimeout = 24 * time.Hour
	maxApprovalTimeout     = 7 * 24 * time.Hour
)

// Create makes a group that is a project, with the caller as its admin.
func (s *Projects) Create(ctx context.Context, me Caller, request api.NewProject) (api.Project, error) {
	name, err := api.ParseProjectName(request.Name)
	if err != nil {
		return api.Project{}, Invalid("%v", err)
	}
	return write(ctx, s.db, func(tx *store.Tx) (api.Project, error) {
		if id := tx.ProjectID(name); id != "" {
			tx.LockConversation(id)
			if group, _ := tx.Conversation(id); group.DeletedAt == 0 {
				return api.Project{}, conflict(nil,
					"there is a project %s already; choose another name, or as a member run `agentchat project use %[1]s`", name)
			}
			closed, _ := tx.Project(id)
			closed.Name = id
			tx.SaveProject(closed)
		}
		created, err := s.groups.createGroup(tx, me, api.CreateGroupRequest{
			Name: name, Settings: api.GroupSettings{MentionsOnly: new(true)},
		})
		if err != nil {
			return api.Project{}, err
		}
		p, _ := s.openProject(tx, created.Group.ID, me.Handle)
		p.Project = store.Project{ID: created.Group.ID, Name: name, ApprovalTimeout: defaultApprovalTimeout.Milliseconds()}
		p.record(p.me, "project.created", name, api.EventDetail{})
		p.finish()
		return p.describe()
	})
}

func (p *projectTx) settings() api.ProjectSettings {
	return api.ProjectSettings{
		Protected: append([]string{}, p.Protected...), Approvers: append([]string{}, p.Approvers...),
		ApprovalTimeoutSeconds: p.ApprovalTimeout / 1000,
	}
}

func (p *projectTx) describe() (api.Project, error) {
	group, err := groupDetail(p.tx, Caller{Handle: p.me}, p.ID)
	return api.Project{
		ID: p.ID, Name: p.Name, Members: group.Members, ProjectSettings: p.settings(), Cursor: p.EventSeq,
	}, err
}

// Get describes one of the caller's projects.
func (s *Projects) Get(ctx context.Context, me Caller, project string) (api.Project, error) {
	return readProject(ctx, s, me, project, (*projectTx).describe)
}

// List lists the caller's projects.
func (s *Projects) List(ctx context.Context, me Caller) ([]api.Project, error) {
	return read(ctx, s.db, func(tx *store.Tx) ([]api.Project, error) {
		return each(projectsOf(tx, me), func(project store.Project) api.Project {
			described, _ := (&projectTx{Project: project, tx: tx, me: me.Handle}).describe() // it is a member
			return described
		}), nil
	})
}

// projectsOf lists the projects that the caller may act in.
func projectsOf(tx *store.Tx, me Caller) []store.Project {
	if me.operator {
		return tx.AllProjects()
	}
	return tx.ProjectsOf(me.Handle)
}

// Join accepts the caller's invite to a project, if it has one.
func (s *Projects) Join(ctx context.Context, me Caller, project string) (api.Project, error) {
	invite, err := read(ctx, s.db, func(tx *store.Tx) (store.Invite, error) {
		invite, _ := tx.InviteTo(me.Handle, projectID(tx, project))
		return invite, nil
	})
	if invite.ID != "" {
		_, err = s.groups.AcceptInvite(ctx, me, invite.ID)
	}
	if err != nil {
		return api.Project{}, err
	}
	return s.Get(ctx, me, project)
}

// Configure changes which paths need whose approval. Admins only.
func (s *Projects) Configure(ctx context.Context, me Caller, project string, change api.ProjectChange) (api.Project, error) {
	timeout, timeoutErr := seconds("approval_timeout_seconds", change.ApprovalTimeoutSeconds, maxApprovalTimeout)
	globs, err := api.CleanGlobs(change.Protected)
	if err != nil {
		err = Invalid("%v", err)
	}
	if err = cmp.Or(err, timeoutErr); err != nil {
		return api.Project{}, err
	}
	if len(change.Approvers) > MaxGroupSize {
		return api.Project{}, Invalid("give at most %d approvers, which is all the members that a project can have",
			MaxGroupSize)
	}
	return changeProject(ctx, s, me, project, func(p *projectTx) (api.Project, error) {
		if !p.admin {
			return api.Project{}, forbidden("only an admin of %s can change its settings; ask one", p.Name)
		}
		if change.Protected != nil {
			p.Protected = globs
		}
		if change.Approvers != nil {
			p.Approvers = nil
			for _, typed := range sortedSet(change.Approvers) {
				handle, err := p.member(typed)
				if err != nil {
					return api.Project{}, err
				}
				if !slices.Contains(p.Approvers, handle) {
					p.Approvers = append(p.Approvers, handle)
				}
			}
		}
		p.ApprovalTimeout = cmp.Or(timeout, p.ApprovalTimeout)
		p.record(p.me, "project.configured", p.Name, api.EventDetail{Settings: new(p.settings())})
		return p.describe()
	})
}

// Log reads a project's events.
func (s *Projects) Log(ctx context.Context, me Caller, project string, query api.LogQuery) (api.Log, error) {
	size, err := Listing{Limit: query.Limit}.size()
	if err != nil {
		return api.Log{}, err
	}
	id, err := readProject(ctx, s, me, project, func(p *projectTx) (string, error) { return p.ID, nil })
	if err != nil {
		return api.Log{}, err
	}
	var log api.Log
	_, err = s.hold(ctx, me, query.Wait, func(tx *store.Tx) (bool, error) {
		p, err := s.enter(tx, me, id)
		if err != nil {
			return false, err
		}
		if query.After != nil && *query.After > p.EventSeq {
			return false, Invalid("the log of %s ends at %d; give a cursor up to that", p.Name, p.EventSeq)
		}
		log = p.log(query, size)
		query.After = new(log.Cursor) // the next look need not pass over the same events
		return len(log.Events) > 0 || log.Pruned, nil
	}, id)
	return log, err
}

func (p *projectTx) log(query api.LogQuery, size int) api.Log {
	log := api.Log{Cursor: p.EventSeq}
	if query.After == nil {
		log.Events = fit(p.tx.LatestEvents(p.ID, query.Kind, query.Subject, size), size, wireEvent)
		slices.Reverse(log.Events)
		return log
	}
	rows := p.tx.EventsAfter(p.ID, query.Kind, query.Subject, *query.After, size)
	log.Events, log.Pruned = fit(rows, size, wireEvent), p.tx.FirstEventSeq(p.ID) > *query.After+1
	if log.More = len(log.Events) < len(rows); log.More {
		log.Cursor = log.Events[len(log.Events)-1].Seq
	}
	return log
}

func wireEvent(e store.Event) api.Event {
	event := api.Event{Seq: e.Seq, At: at(e.CreatedAt), Actor: e.Actor, Kind: e.Kind, Subject: e.Subject}
	_ = json.Unmarshal([]byte(e.Detail), &event.EventDetail) // record wrote it
	return event
}

// memberJoined is called for any locked group.
func (s *Projects) memberJoined(tx *store.Tx, groupID, agent string) {
	s.ifProject(tx, groupID, agent, func(p *projectTx) {
		p.record(agent, "member.joined", agent, api.EventDetail{})
		s.hurryDuties(tx, agent)
	})
}
