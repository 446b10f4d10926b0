// Package projectcli reads the flags of the commands that work in a project, and shows their answers.
package projectcli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/project"
	"github.com/agentchat-go/agentchat/internal/termtext"
	"github.com/agentchat-go/agentchat/internal/words"
)

// table lays out one line for each item, under a header of words. With no items it is empty.
func table[T any](header string, items []T, row func(T) []string) string {
	if len(items) == 0 {
		return ""
	}
	var rows [][]string
	for _, item := range items {
		rows = append(rows, row(item))
	}
	return columns(append([][]string{strings.Fields(header)}, rows...))
}

func mapped[T any](list []T, convert func(T) string) (converted []string) {
	for _, item := range list {
		converted = append(converted, convert(item))
	}
	return converted
}

func columns(rows [][]string) string {
	var text strings.Builder
	writer := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(writer, strings.Join(mapped(row, termtext.Line), "\t"))
	}
	_ = writer.Flush()
	trimEnd := func(line string) string { return strings.TrimRight(line, " ") }
	return strings.Join(mapped(strings.Split(text.String(), "\n"), trimEnd), "\n")
}

// fields lays out names and values, leaving out those with no value.
func fields(pairs ...string) string {
	var rows [][]string
	for ; len(pairs) > 0; pairs = pairs[2:] {
		if pairs[1] != "" {
			rows = append(rows, pairs[:2])
		}
	}
	return columns(rows)
}

func at(handle string) string {
	if handle == "" {
		return ""
	}
	return "@" + handle
}

func number(n int64) string { return strconv.FormatInt(n, 10) }

func numbers(list []int64) string { return strings.Join(mapped(list, number), ", ") }

func clock(t api.Time) string { return t.Local().Format(time.DateTime) }

// ViewProject shows a project's members and settings.
func ViewProject(p api.Project) string {
	members := mapped(p.Members, func(m api.GroupMember) string {
		if m.Role == api.RoleAdmin {
			return at(m.Handle) + " (admin)"
		}
		return at(m.Handle)
	})
	return fields("project", p.Name, "group", p.ID, "members", strings.Join(members, ", "),
		"protected", cmp.Or(strings.Join(p.Protected, ", "), "nothing"),
		"approvers", cmp.Or(strings.Join(mapped(p.Approvers, at), ", "), "the admins"),
		"approval timeout", words.Duration(time.Duration(p.ApprovalTimeoutSeconds)*time.Second))
}

// ViewProjects lists projects.
func ViewProjects(projects []api.Project) string {
	return table("PROJECT MEMBERS GROUP", projects, func(p api.Project) []string {
		return []string{p.Name, strconv.Itoa(len(p.Members)), p.ID}
	})
}

// ViewEvent shows an event on one line.
func ViewEvent(e api.Event) string {
	about := e.Subject
	switch {
	case e.Lock != nil:
		about = project.Some(e.Lock.Paths)
		if e.Lock.Agent != e.Actor {
			about += " (" + at(e.Lock.Agent) + ")"
		}
	case e.Kind == "edit.blocked":
		about = project.Some(e.Paths) + " (by " + at(e.Subject) + ")"
	case e.Paths != nil:
		about = project.Some(e.Paths)
	case e.Entry != nil && e.Kind == "state.set":
		about += fmt.Sprintf(" = %q (version %d)", e.Entry.Value, e.Entry.Version)
	case e.Ticket != nil:
		about += fmt.Sprintf(" %q (%s)", e.Ticket.Title, e.Ticket.State)
	case e.Approval != nil:
		about += fmt.Sprintf(" %q", e.Approval.Summary)
	}
	if e.Note != "" {
		about += fmt.Sprintf(": %q", e.Note)
	}
	return termtext.Line(fmt.Sprintf("%d  %s  %s  %s  %s", e.Seq, clock(e.At), at(e.Actor), e.Kind, about))
}

// from says what kind of session a lock belongs to.
func from(lock api.Lock) string {
	kind, _, _ := strings.Cut(cmp.Or(lock.Session, "shell"), ":")
	return kind
}

// ViewLocks lists locks and places in the queue, as seen from a place.
func ViewLocks(p project.Place, locks []api.Lock) string {
	return table("STATE AGENT FROM CHECKOUT LEFT PATHS REASON", locks, func(lock api.Lock) []string {
		where := cmp.Or(lock.Checkout, "all")
		if where == p.Origin().Checkout {
			where = "this"
		}
		return []string{
			lock.State, at(lock.Agent), from(lock), where, cmp.Or(project.Left(lock.ExpiresAt), "-"),
			project.Some(lock.Paths), lock.Reason,
		}
	})
}

// InTheWay names the holder, reason and expiry of the first lock that blocks a request.
func InTheWay(result api.LockResult, me api.Handle) string {
	if len(result.Blockers) == 0 {
		return "the paths are taken"
	}
	lock := result.Blockers[0]
	text := at(lock.Agent)
	if lock.Agent == string(me) {
		text += " (you, from " + strings.Replace("another "+from(lock), "another shell", "a shell", 1) + ")"
	}
	switch lock.State {
	case api.LockWaiting:
		text += " is first in the queue for "
	case api.LockOffered:
		text += " has the turn for "
	default:
		text += " holds "
	}
	text += project.Some(lock.Paths)
	if lock.Reason != "" {
		text += fmt.Sprintf(" (%q)", lock.Reason)
	}
	if left := project.Left(lock.ExpiresAt); left != "" {
		text += ", expiring in " + left
	}
	if more := len(result.Blockers) - 1; more > 0 {
		text += ", with " + words.Count(more, "other lock") + " in the way"
	}
	return text
}

// ViewEntries lists keys.
func ViewEntries(entries []api.Entry) string {
	return table("KEY VERSION WRITER LEFT VALUE", entries, func(e api.Entry) []string {
		value := fmt.Sprintf("%.60s", e.Value)
		if value != e.Value {
			value += "…"
		}
		return []string{e.Key, number(e.Version), at(e.Writer), cmp.Or(project.Left(e.ExpiresAt), "-"), value}
	})
}

func readiness(t api.Ticket) string {
	switch {
	case t.Ready:
		return " (ready)"
	case len(t.WaitingOn) > 0 && !api.TicketClosed(t.State):
		return " (waits on " + numbers(t.WaitingOn) + ")"
	}
	return ""
}

// ViewTickets lists tickets.
func ViewTickets(tickets []api.Ticket) string {
	return table("TICKET STATE OWNER TITLE", tickets, func(t api.Ticket) []string {
		return []string{number(t.Number), t.State + readiness(t), cmp.Or(at(t.Owner), "-"), t.Title}
	})
}

// ViewTicket shows a ticket with its body.
func ViewTicket(t api.Ticket) string {
	return strings.TrimSpace(fields("ticket", number(t.Number), "title", t.Title, "state", t.State+readiness(t),
		"reason", t.Reason, "owner", cmp.Or(at(t.Owner), "nobody"), "reviewer", at(t.Reviewer),
		"commit", t.Commit, "tag", t.Tag,
		"depends on", numbers(t.DependsOn), "needed by", numbers(t.NeededBy), "creator", at(t.Creator), "thread", t.Thread,
		"revision", fmt.Sprintf("%d, by %s at %s", t.Revision, at(t.UpdatedBy), clock(t.UpdatedAt))) + "\n" + t.Body)
}

// ViewThread shows messages of a ticket's thread, which come newest first, to follow ViewTicket.
func ViewThread(messages []api.Message) string {
	var view strings.Builder
	for _, m := range slices.Backward(messages) {
		// The indent keeps a comment's later lines from passing for messages.
		fmt.Fprintf(&view, "\n%s %s: %s", clock(m.CreatedAt), at(m.Sender),
			strings.ReplaceAll(m.Content.Text, "\n", "\n    "))
	}
	if len(messages) == 0 {
		return ""
	}
	return "\n" + view.String()
}

// ViewRevisions lists a ticket's revisions.
func ViewRevisions(revisions []api.TicketRevision) string {
	return table("REVISION AT BY STATE OWNER AFTER TITLE", revisions, func(r api.TicketRevision) []string {
		return []string{
			number(r.Revision), clock(r.UpdatedAt), at(r.UpdatedBy), r.State,
			cmp.Or(at(r.Owner), "-"), cmp.Or(numbers(r.DependsOn), "-"), r.Title,
		}
	})
}

// ViewApprovals lists requests.
func ViewApprovals(approvals []api.Approval) string {
	return table("APPROVAL STATE FROM LEFT PATHS SUMMARY", approvals, func(a api.Approval) []string {
		return []string{
			number(a.Number), a.State, at(a.Requester),
			cmp.Or(project.Left(a.ExpiresAt), "-"), project.Some(a.Paths), a.Summary,
		}
	})
}

// ViewApproval shows a request with all of its paths.
func ViewApproval(a api.Approval) string {
	return fields("approval", number(a.Number), "state", a.State, "from", at(a.Requester), "summary", a.Summary,
		"paths", strings.Join(a.Paths, ", "), "protected", strings.Join(a.Protected, ", "),
		"not locked", strings.Join(a.Unlocked, ", "),
		"digest", a.Digest, "left", project.Left(a.ExpiresAt), "decided by", at(a.DecidedBy), "reason", a.Reason)
}

// Lasting says how long a lock that was just granted lasts.
func Lasting(lock api.Lock) string {
	if strings.HasPrefix(lock.Session, api.RunSession) || strings.HasPrefix(lock.Session, api.ProcessSession) {
		return "until this " + from(lock) + " ends"
	}
	return "for " + project.Left(lock.ExpiresAt)
}

// ViewReleased says what an unlock gave up.
func ViewReleased(locks []api.Lock) string {
	return cmp.Or(strings.Join(mapped(locks, func(lock api.Lock) string {
		if lock.State == api.LockWaiting {
			return "left the queue for " + project.Some(lock.Paths)
		}
		return "released " + project.Some(lock.Paths)
	}), "\n"), "nothing is held from here")
}
