package rules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

const (
	// timerProject is the relay's own, one for each project: its subject.
	timerProject = "project"
	// keptEvents is how many of its latest events a project keeps, give or take pruneBatch.
	keptEvents = 100_000
	// projectBatch is how many locks, keys, requests or tickets one write ends, when they go together.
	projectBatch = 16
)

// projectTx is a transaction on one project. A project's writes take turns, and
// each first does what has come due, so no operation ever sees anything expired.
type projectTx struct {
	store.Project
	projects *Projects
	tx       *store.Tx
	me       string
	admin    bool
	now      store.Millis
	caller   Caller // zero for what the relay does by itself
	chain    string // of the duty that the relay acts on

	changed        bool
	finishedTicket bool
	prompts        []prompt
	withdrawals    []withdrawal
}

// prompt is a message that is sent when the transaction's other work is done.
// Unless it names a sender, it is the relay's.
type prompt struct {
	to      []string // one agent, unless it is for a thread
	thread  string   // of a ticket; empty for a direct message
	message store.Message
	ofDuty  bool // it is the wake for that ticket's duty
	// chained says that it carries on the caller's chain, as the caller's own message would.
	chained bool
}

// projectID turns a name or an id, as typed, into an id.
func projectID(tx *store.Tx, typed string) string {
	if typed = strings.TrimSpace(typed); IsGroupID(typed) {
		return typed
	}
	return tx.ProjectID(strings.ToLower(typed))
}

// enter opens a project for one of its members.
func (s *Projects) enter(tx *store.Tx, me Caller, id string) (*projectTx, error) {
	membership, member := memberOrGuest(tx, me, id)
	p, found := s.openProject(tx, id, me.Handle)
	if !found || !member || membership.Conversation.DeletedAt != 0 {
		if _, invited := tx.InviteTo(me.Handle, id); found && invited {
			return nil, notFound(api.CodeProjectNotFound,
				"you are invited to %s but have not joined; accept the invite, or run `agentchat project use %[1]s`",
				p.Name)
		}
		names := each(projectsOf(tx, me), func(p store.Project) string { return p.Name })
		return nil, notFound(api.CodeProjectNotFound,
			"@%s is in no such project; name one that you are in (yours: %s), or ask its admin to add you",
			me.Handle, cmp.Or(strings.Join(names, ", "), "none"))
	}
	p.caller, p.admin = me, membership.Role == api.RoleAdmin || me.operator
	return p, nil
}

func (s *Projects) openProject(tx *store.Tx, id, actor string) (*projectTx, bool) {
	project, found := tx.Project(id)
	return &projectTx{Project: project, projects: s, tx: tx, me: actor, now: s.now()}, found
}

// changeProject runs fn as the project's only writer. If more has expired than one write takes, other writes come first.
func changeProject[T any](ctx context.Context, s *Projects, me Caller, project string, fn func(*projectTx) (T, error),
) (result T, err error) {
	for behind := true; behind && err == nil; {
		result, err = write(ctx, s.db, func(tx *store.Tx) (result T, err error) {
			id := projectID(tx, project)
			tx.LockConversation(id)
			p, err := s.enter(tx, me, id)
			if err != nil {
				return result, err
			}
			p.expire()
			if behind = p.due(); !behind {
				result, err = fn(p)
			}
			if err == nil {
				p.finish()
			}
			return result, err
		})
	}
	return result, err
}

var errDue = errors.New("something in the project is due")

// readProject runs fn, which must not write, on a snapshot in which nothing has expired.
func readProject[T any](ctx context.Context, s *Projects, me Caller, project string, fn func(*projectTx) (T, error),
) (T, error) {
	result, err := read(ctx, s.db, func(tx *store.Tx) (none T, _ error) {
		p, err := s.enter(tx, me, projectID(tx, project))
		if err != nil {
			return none, err
		}
		if p.due() {
			return none, errDue
		}
		return fn(p)
	})
	if errors.Is(err, errDue) {
		return changeProject(ctx, s, me, project, fn)
	}
	return result, err
}

// ifProject runs fn, for no member in particular, if the locked group is a project.
// If much has expired at once, fn may still see some of it.
func (s *Projects) ifProject(tx *store.Tx, groupID, actor string, fn func(*projectTx)) {
	if p, found := s.openProject(tx, groupID, actor); found {
		p.expire()
		fn(p)
		p.finish()
	}
}

func (s *Projects) fireProject(tx *store.Tx, timer store.Timer) {
	s.ifProject(tx, timer.Subject, SystemHandle, func(p *projectTx) { p.changed = true })
}

func (p *projectTx) due() bool { return p.DueAt != 0 && p.DueAt <= p.now }

// dueBy makes sure that the project is looked at by a time. Zero asks nothing.
func (p *projectTx) dueBy(when store.Millis) {
	if when != 0 && (p.DueAt == 0 || when < p.DueAt) {
		p.DueAt, p.changed = when, true
	}
}

// expire does a batch of what has come due, as the relay.
func (p *projectTx) expire() {
	if !p.due() {
		return
	}
	actor := p.me
	p.me = SystemHandle
	p.expireApprovals()
	p.expireLocks()
	p.expireEntries()
	p.me = actor
	p.DueAt = p.tx.NextDue(p.ID)
	p.changed = true
}

// record appends an event to the project's log.
func (p *projectTx) record(actor, kind string, subject any, detail api.EventDetail) {
	p.EventSeq++
	p.changed = true
	p.tx.AddEvent(p.ID, store.Event{
		Seq: p.EventSeq, CreatedAt: p.now, Actor: actor, Kind: kind, Subject: fmt.Sprint(subject),
		Detail: string(Encode(detail)),
	})
	if p.EventSeq%pruneBatch == 0 {
		p.tx.PruneEvents(p.ID, p.EventSeq-keptEvents)
	}
}

// wake has the relay write to an agent. What another agent wrote goes into the text only quoted, and with its name.
func (p *projectTx) wake(agent, kind string, subject any, format string, args ...any) {
	// A lock that comes free resumes other work than that of whoever had it.
	chained := (p.me != SystemHandle || strings.HasPrefix(kind, "ticket.")) && !strings.HasPrefix(kind, "lock.")
	p.changed = true
	p.prompts = append(p.prompts, prompt{to: []string{agent}, chained: chained, message: store.Message{
		Text: "Project " + p.Name + ": " + fmt.Sprintf(format, args...),
		Data: p.promptData(kind, subject),
	}})
}

func (p *projectTx) promptData(kind string, subject any) string {
	return string(Encode(api.Prompt{Event: kind, Project: p.Name, Subject: fmt.Sprint(subject)}))
}

// inform is wake for news that is not worth a run.
func (p *projectTx) inform(agent, kind string, subject any, format string, args ...any) {
	p.wake(agent, kind, subject, format, args...)
	p.prompts[len(p.prompts)-1].message.Type = api.MessageSystem
}

// finish saves the project and sends its prompts.
func (p *projectTx) finish() {
	if !p.changed {
		return
	}
	p.tx.SaveProject(p.Project)
	if p.DueAt != 0 {
		p.tx.EnsureTimer(store.Timer{Kind: timerProject, Subject: p.ID, DueAt: p.DueAt}, SystemHandle)
	}
	if p.finishedTicket {
		p.projects.chains.noteProgress(p.tx, p.caller)
	}
	if len(p.prompts)+len(p.withdrawals) > 0 && p.isOpen() {
		p.sendPrompts()
	}
}

// sendPrompts takes its locks in the store's order: the chain, the direct conversations, and then the agents.
func (p *projectTx) sendPrompts() {
	var named []string
	for _, one := range p.prompts {
		named = append(named, one.to...)
	}
	takingPart := append(p.tx.MembersAmong(p.ID, named), api.OwnerHandle)
	p.prompts = slices.DeleteFunc(p.prompts, func(one prompt) bool {
		return one.message.Sender == "" && len(one.to) > 0 && !slices.Contains(takingPart, one.to[0])
	})
	var place link
	if slices.ContainsFunc(p.prompts, func(one prompt) bool { return one.chained }) {
		place = p.link()
	}
	var direct, agents []string
	for _, one := range p.prompts {
		agents = append(agents, one.to...)
		if one.thread == "" {
			direct = append(direct, one.to...)
		}
	}
	lockRelayConversations(p.tx, direct...)
	agents = append(agents, each(p.withdrawals, func(w withdrawal) string { return w.agent })...)
	p.tx.LockAgents(agents...)
	if slices.Contains(agents, api.OwnerHandle) {
		p.projects.accounts.addOwner(p.tx)
	}
	for _, w := range p.withdrawals {
		p.withdraw(w)
	}
	var tellings []telling
	for _, one := range p.prompts {
		var own link
		if one.chained {
			own = place
		}
		if one.thread != "" {
			p.postInThread(one, own)
		} else {
			tellings = append(tellings, telling{one.to[0], one.message, own})
		}
	}
	p.projects.mail.tellAll(p.tx, tellings)
}

// link places the transaction's prompts in the caller's chain, or in that of the duty which the relay acts on.
func (p *projectTx) link() link {
	if p.chain != "" {
		return p.projects.chains.holdIfTooLong(p.tx, p.tx.LockChain(p.chain, p.now))
	}
	return p.projects.chains.linkTo(p.tx, p.caller, chainOfRun(p.tx, p.caller))
}

func (p *projectTx) isOpen() bool {
	group, _ := p.tx.Conversation(p.ID)
	return group.DeletedAt == 0
}

// takesPart reports whether an agent is a member, or the person, who need not join.
func (p *projectTx) takesPart(agent string) bool {
	_, isMember := p.tx.Membership(p.ID, agent)
	return isMember || agent == api.OwnerHandle
}

// member checks a handle, as typed, that must be a member's.
func (p *projectTx) member(typed string) (string, error) {
	handle, err := parseHandle(typed)
	if err == nil && !p.takesPart(handle) {
		err = Invalid("@%s is not a member of %s; an admin must add it, and it must accept", handle, p.Name)
	}
	return handle, err
}
