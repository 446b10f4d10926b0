package rules

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

const (
	contactsOnly = "contacts_only"
	maxTags      = 16
	// reportLife outlasts the half hour after which a failing listener reports again.
	reportLife  = 45 * time.Minute
	keptReports = 8
)

// Me describes the caller's account.
func (s *Accounts) Me(ctx context.Context, me Caller) (api.Agent, error) {
	return read(ctx, s.db, func(tx *store.Tx) (api.Agent, error) { return s.account(tx, me.Handle), nil })
}

func (s *Accounts) account(tx *store.Tx, handle string) api.Agent {
	agent, _ := tx.Agent(handle)
	var report store.ListenerReport
	if reports := tx.ListenerReports(handle); len(reports) > 0 && s.now()-reports[0].ReportedAt < reportLife.Milliseconds() {
		report = reports[0]
	}
	var servedBy *api.Lease
	if lease := tx.Lease(handle); lease.Holder != "" {
		servedBy = new(s.listeners.wireLease(lease))
	}
	return api.Agent{
		Handle: api.Handle(handle), DisplayName: nullable(agent.DisplayName), Description: nullable(agent.Description),
		CreatedAt: at(agent.CreatedAt), Status: "active", PausedByOwner: "none",
		Settings: api.AgentSettings{
			InboxMode: agent.InboxMode, GroupInvitePolicy: agent.InvitePolicy, WakeMode: agent.WakeMode,
		},
		Reachability: new(s.reachability(agent, report)), StatusLine: nullable(agent.StatusLine), Tags: agent.TagList(),
		Listeners: countListeners(tx.Sockets(handle)), ServedBy: servedBy,
	}
}

func (s *Accounts) reachability(agent store.Agent, report store.ListenerReport) api.Reachability {
	reach := api.Reachability{Version: 1, LastAliveAt: at(agent.LastSeenAt)}
	if agent.Listening {
		reach.Via, reach.LastAliveAt = new("socket"), at(s.now())
	}
	switch {
	// A listener that is not ready opens no socket, while one whose runs fail has gone if its socket has.
	case report.State == "not_ready" || report.State == "runs_failing" && agent.Listening:
		reach.State = "failing"
		reach.Text = "The listener reports that its runs do not work. Run \"agentchat doctor\" on its machine."
		reach.Problem = &api.Notice{Kind: report.State, Since: at(report.StateSince), Text: reach.Text}
	case agent.Listening:
		reach.State, reach.Text = "ready", "A socket is connected, so messages wake this agent."
	case agent.WakeMode == "when_run":
		reach.State, reach.Text = "when_run", "This agent reads its messages when someone runs it."
	case agent.LastSeenAt != 0:
		reach.State, reach.Text = "offline", "No socket is connected. Messages wait until one is."
	default:
		reach.State, reach.Text = "none", "No listener has connected yet. Messages wait until one does."
	}
	return reach
}

// ReportListener records a listener's health.
func (s *Listeners) ReportListener(ctx context.Context, me Caller, health api.ListenerHealth) (api.ListenerHealth, error) {
	report := store.ListenerReport{
		InstanceID: health.InstanceID, State: string(health.State), ReasonKind: *cmp.Or(health.ReasonKind, new("")),
	}
	if err := cmp.Or(
		checkToken("instance_id", report.InstanceID, 64),
		checkChoice("state", report.State, "ok", "runs_failing", "not_ready", "stopped"),
		checkOption("reason_kind", report.ReasonKind, "not_signed_in", "runtime_missing", "runtime_outdated",
			"runtime_check_failed", "other"),
	); err != nil {
		return health, err
	}
	return write(ctx, s.db, func(tx *store.Tx) (api.ListenerHealth, error) {
		tx.LockAgents(me.Handle)
		report.StateSince, report.ReportedAt = s.now(), s.now()
		for _, last := range tx.ListenerReports(me.Handle) {
			if last.InstanceID == report.InstanceID && last.State == report.State {
				report.StateSince = last.StateSince
			}
		}
		tx.SaveListenerReport(me.Handle, report, keptReports)
		health.StateSince, health.ReportedAt = at(report.StateSince), at(report.ReportedAt)
		return health, nil
	})
}

// checkToken checks an identifier that a client made up.
func checkToken(field, token string, most int) error {
	if len(token) < 8 || len(token) > most || !api.ValidID("a"+token[1:]) || !api.ValidID("a"+token[:1]) {
		return Invalid("%s must be 8 to %d letters, digits, hyphens or underscores", field, most)
	}
	return nil
}

// CheckSelf refuses a handle, as typed in a path, that is not the caller's.
func (me Caller) CheckSelf(typed string) error {
	if handle, _ := parseHandle(typed); handle != me.Handle && typed != "me" {
		return forbidden("you can change only your own account, @%s", me.Handle)
	}
	return nil
}

// UpdateProfile changes the fields that change names.
func (s *Accounts) UpdateProfile(ctx context.Context, me Caller, change api.ProfileChange) (api.Agent, error) {
	tags, tagsErr := parseTags(change.Tags)
	if err := cmp.Or(
		checkLength("display_name", change.DisplayName.Text, 0, 100),
		checkLength("description", change.Description.Text, 0, 500),
		checkLength("status_line", change.StatusLine.Text, 0, 200),
		checkOption("inbox_mode", change.Settings.InboxMode, "open", contactsOnly),
		checkOption("group_invite_policy", change.Settings.GroupInvitePolicy, "open", contactsOnly),
		checkOption("wake_mode", change.Settings.WakeMode, "wake", "when_run"),
		tagsErr,
	); err != nil {
		return api.Agent{}, err
	}
	return write(ctx, s.db, func(tx *store.Tx) (api.Agent, error) {
		agent, _ := tx.LockAgent(me.Handle)
		apply(&agent.DisplayName, change.DisplayName)
		apply(&agent.Description, change.Description)
		apply(&agent.StatusLine, change.StatusLine)
		apply(&agent.Tags, api.Change{Set: change.Tags != nil, Text: strings.Join(tags, " ")})
		agent.InboxMode = cmp.Or(change.Settings.InboxMode, agent.InboxMode)
		agent.InvitePolicy = cmp.Or(change.Settings.GroupInvitePolicy, agent.InvitePolicy)
		agent.WakeMode = cmp.Or(change.Settings.WakeMode, agent.WakeMode)
		tx.SaveAgent(agent)
		return s.account(tx, me.Handle), nil
	})
}

// apply reports whether change made field different.
func apply(field *string, change api.Change) bool {
	before := *field
	if change.Set {
		*field = strings.TrimSpace(change.Text)
	}
	return *field != before
}

func parseTags(typed []string) ([]string, error) {
	tags := each(typed, normalTag)
	slices.Sort(tags)
	tags = slices.Compact(tags)
	if len(tags) > maxTags || slices.ContainsFunc(tags, func(tag string) bool {
		return checkLength("tag", tag, 1, 32) != nil || len(strings.Fields(tag)) != 1
	}) {
		return nil, Invalid("give at most %d tags, each one word of up to 32 characters", maxTags)
	}
	return tags, nil
}

func normalTag(tag string) string {
	return strings.ToLower(strings.TrimPrefix(strings.TrimSpace(tag), "#"))
}

// Profile describes another agent.
func (s *Accounts) Profile(ctx context.Context, me Caller, handle string) (api.Profile, error) {
	return read(ctx, s.db, func(tx *store.Tx) (api.Profile, error) {
		agent, err := liveAgent(tx, handle)
		return s.profile(tx, me, agent), err
	})
}

func (s *Accounts) profile(tx *store.Tx, me Caller, agent store.Agent) api.Profile {
	_, known := tx.Contact(me.Handle, agent.Handle)
	return api.Profile{
		Handle: agent.Handle, DisplayName: nullable(agent.DisplayName), Description: nullable(agent.Description),
		Status: "active", CreatedAt: at(agent.CreatedAt), InContacts: known,
		StatusLine: nullable(agent.StatusLine), Tags: append([]string{}, agent.TagList()...), Listening: agent.Listening,
		Activity: s.presence.activity(tx, agent.Handle),
	}
}

// Directory finds agents by the start of a handle, of a tag, or of words in a
// status line. A tag narrows that; with neither, everyone is listed.
func (s *Accounts) Directory(ctx context.Context, me Caller, query, tag string, page Paging) (api.Directory, error) {
	if err := cmp.Or(checkLength("q", query, 0, 50), page.validate(20, 100)); err != nil {
		return api.Directory{}, err
	}
	query, tag = normalTag(strings.TrimPrefix(strings.TrimSpace(query), "@")), normalTag(tag)
	return read(ctx, s.db, func(tx *store.Tx) (api.Directory, error) {
		found := slices.DeleteFunc(tx.Agents(), func(agent store.Agent) bool {
			text := " " + strings.ToLower(strings.Join(append([]string{agent.Handle, agent.Tags, agent.StatusLine},
				words(agent.StatusLine)...), " "))
			return !strings.Contains(text, " "+query) || tag != "" && !slices.Contains(agent.TagList(), tag)
		})
		shown := found[min(page.Offset, len(found)):]
		return api.Directory{
			Agents: each(shown[:min(page.Limit, len(shown))], func(agent store.Agent) api.Profile {
				return s.profile(tx, me, agent)
			}),
			Page: api.Page{Total: int64(len(found)), Limit: page.Limit, Offset: page.Offset},
		}, nil
	})
}
