//go:build unix

package bridge

import "testing"

func TestARunInAThreadReadsItsTicketAndItsNote(t *testing.T) {
	m, ada, bob := newShop(t)
	thread := newTicket(t, m, bob, "Add the table", "--body", "With an index.", "--owner", "ada").Thread
	first := runFor(t, m, ada, thread)
	first.want("get_conversation", "{}", "With an index.")
	first.want("ticket", `{"action":"claim","number":1}`, "in_progress")
	first.want("decide", `{"decision":"dismiss","note":"the index is left"}`, "dismiss")

	m.Run("--home", bob, "ticket", "comment", "1", "Make it unique.")
	next := runFor(t, m, ada, thread)
	p, _ := next.read("{}")
	if last := p.Messages[len(p.Messages)-1]; p.Ticket.State != "in_progress" || len(p.Notes) != 1 || last.Text != "Make it unique." {
		t.Errorf("the next run read %+v", p)
	}
	next.want("ticket", `{"action":"claim","number":1}`, "in_progress")
}

func TestAConfinedRunCannotGetRoundAReview(t *testing.T) {
	m, ada, bob := newShop(t)
	m.Run("--home", ada, "ticket", "create", "Add the table")
	// Ada is the project's admin.
	h := runFor(t, m, ada, newTicket(t, m, bob, "Use it", "--owner", "ada", "--reviewer", "bob", "--depends-on", "1").Thread)
	for _, args := range []string{
		`{"action":"claim","number":2,"force":true}`,
		`{"action":"update","number":2,"state":"done","force":true}`,
		`{"action":"update","number":2,"reviewer":""}`,
		`{"action":"update","number":2,"reviewer":"owner"}`,
	} {
		h.want("ticket", args, "FORBIDDEN")
	}
	m.Run("--home", ada, "ticket", "cancel", "1")
	h.want("ticket", `{"action":"update","number":2,"state":"done"}`, `"state":"in_review"`)
	h.want("ticket", `{"action":"accept","number":2}`, "nobody accepts their own work")
	h.want("ticket", `{"action":"create","title":"More","reviewer":"bob"}`, `"reviewer":"bob"`)
}
