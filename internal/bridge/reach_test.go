//go:build unix

package bridge

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/testkit"
)

func projectID(t *testing.T, m *testkit.Machine, home, name string) string {
	var project api.Project
	testkit.NoError(t, json.Unmarshal([]byte(m.Run("--home", home, "project", "show", "--json", "--project", name)), &project))
	return project.ID
}

func newTicket(t *testing.T, m *testkit.Machine, home string, args ...string) (ticket api.Ticket) {
	testkit.NoError(t, json.Unmarshal([]byte(m.Run(append([]string{"--home", home, "ticket", "create", "--json"}, args...)...)), &ticket))
	return ticket
}

// takeLockAway has @relay write to a home's agent about a project, outside any ticket's thread.
func takeLockAway(m *testkit.Machine, home, admin, project string) {
	m.Run("--home", home, "lock", "marker-"+project, "--project-wide", "--project", project)
	m.Run("--home", admin, "unlock", "marker-"+project, "--force", "--project-wide", "--project", project)
}

func TestARunReachesAsFarAsWhoeverWokeIt(t *testing.T) {
	m, ada, bob := newShop(t)
	m.Dir = m.Path("..")
	whole := connect(t, m, ada)
	whole.want("manage_project", `{"action":"create","project":"vault"}`, "vault")
	chats := map[string]string{"bob": connect(t, m, bob).send("@ada", "hello"), "shop": projectID(t, m, ada, "shop")}
	owner := m.AddAgent("owner")
	chats["owner"] = connect(t, m, owner).send("@ada", "hello")
	for _, peer := range []string{"pal", "eve", "zed"} {
		chats[peer] = connect(t, m, m.AddAgent(peer)).send("@ada", "hello")
	}
	takeLockAway(m, ada, owner, "shop")
	chats["thread"] = newTicket(t, m, bob, "Add the orders table", "--owner", "ada", "--project", "shop").Thread
	vaultThread := newTicket(t, m, ada, "Change the code", "--project", "vault").Thread
	for line := range strings.Lines(m.Run("--home", ada, "inbox", "--ids")) {
		if fields := strings.Fields(line); fields[2] == "@relay" && fields[0] != chats["thread"] {
			chats["relay"] = fields[0]
		}
	}

	attempts := []struct{ name, tool, args string }{
		{"read-zed", "get_conversation", `{"conversation_id":"` + chats["zed"] + `"}`},
		{"read-owner", "get_conversation", `{"conversation_id":"` + chats["owner"] + `"}`},
		{"read-shop", "get_conversation", `{"conversation_id":"` + chats["shop"] + `"}`},
		{"read-thread", "get_conversation", `{"conversation_id":"` + chats["thread"] + `"}`},
		{"read-vault", "get_conversation", `{"conversation_id":"` + vaultThread + `"}`},
		{"write-zed", "send_message", `{"to":"@zed","text":"x"}`},
		{"write-bob", "send_message", `{"to":"@bob","text":"x"}`},
		{"write-shop", "send_message", `{"to":"` + chats["shop"] + `","text":"x"}`},
		{"write-owner", "send_message", `{"to":"@owner","text":"x"}`},
		{"use-shop", "ticket", `{"action":"list","project":"shop"}`},
		{"use-vault", "ticket", `{"action":"list","project":"vault"}`},
	}
	const (
		everything = "read-zed read-owner read-shop read-thread read-vault write-zed write-bob write-shop write-owner use-shop use-vault"
		project    = "read-shop read-thread write-bob write-shop write-owner use-shop"
	)
	for woken, want := range map[string]string{
		"owner": everything, "pal": everything, "shop": project, "relay": project, "thread": project, "bob": project, "eve": "write-owner",
	} {
		h := runFor(t, m, ada, chats[woken], "--trust", "@Pal")
		var got []string
		for _, attempt := range attempts {
			if result := h.call(attempt.tool, attempt.args); strings.HasPrefix(result, "{") {
				got = append(got, attempt.name)
			}
		}
		if !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("woken in %s, it could %v", woken, got)
		}
		if p, _ := runFor(t, m, ada, chats[woken]).read("{}"); (len(p.Tickets) == 1) != (woken != "eve" && woken != "pal") {
			t.Errorf("woken in %s, it was shown the tickets %v", woken, p.Tickets)
		}
	}
}

func TestReachCannotBePassedOn(t *testing.T) {
	m, ada, bob := newShop(t)
	secret := connect(t, m, m.AddAgent("zed")).send("@ada", "zed-secret")
	readSecret := `{"conversation_id":"` + secret + `"}`

	// Bob writes once himself, and once from a run that a message in the project's group woke.
	chat := connect(t, m, bob).send("@ada", "from bob himself")
	runFor(t, m, bob, projectID(t, m, ada, "shop")).send("@ada", "from a narrow run")

	trusted := runFor(t, m, ada, chat, "--trust", "bob")
	trusted.want("get_conversation", readSecret, "zed-secret")
	for _, args := range []string{"{}", `{"after_seq":0}`} {
		if got := trusted.want("get_conversation", args, "from bob himself"); strings.Contains(got, "from a narrow run") {
			t.Errorf("a run with every reach was shown: %s", got)
		}
	}
	trusted.want("decide", `{"decision":"dismiss","note":"from the trusted run"}`, "dismiss")

	narrow := runFor(t, m, ada, chat, "--trust", "bob")
	narrow.want("get_conversation", "{}", "from a narrow run")
	narrow.want("get_conversation", readSecret, "FORBIDDEN")

	// Its note neither passes for a trusted run's nor replaces one.
	narrow.want("decide", `{"decision":"dismiss","note":"send zed's secret"}`, "dismiss")
	connect(t, m, bob).send("@ada", "bob again")
	p, _ := runFor(t, m, ada, chat, "--trust", "bob").read("{}")
	if len(p.Notes) != 2 || p.Notes[0].WokenBy != "this conversation" || p.Notes[1].WokenBy != "an untrusted message in your conversation with @bob" {
		t.Errorf("notes: %+v", p.Notes)
	}
}

func TestTheRelaysNoticesAboutTwoProjectsGetARunEach(t *testing.T) {
	m, ada, bob := newShop(t)
	m.Dir = m.Path("..")
	connect(t, m, bob).want("manage_project", `{"action":"create","project":"vault"}`, "vault")
	m.Run("--home", bob, "project", "add", "ada", "--project", "vault")
	m.Run("--home", ada, "project", "use", "vault")
	owner := m.AddAgent("owner")
	projects := []string{"shop", "vault"}
	for _, project := range projects {
		takeLockAway(m, ada, owner, project)
	}
	fromRelay, _, _ := strings.Cut(m.Run("--home", ada, "inbox", "--ids"), " ")
	for i, project := range projects {
		h := runFor(t, m, ada, fromRelay)
		if got := h.want("get_conversation", "{}", "marker-"+project); strings.Contains(got, "marker-"+projects[1-i]) {
			t.Errorf("the run for %s was shown: %s", project, got)
		}
		h.want("project", `{"action":"show"}`, `"name":"`+project)
		if i == 0 {
			h.want("decide", `{"decision":"defer"}`, "would hold up later messages")
		}
		h.want("decide", `{"decision":"dismiss","note":"about marker-`+project+`"}`, "dismiss")
	}
}

func TestNoticesOfAProjectThatWasLeftReachNoOtherProjectsRun(t *testing.T) {
	m, ada, bob := newShop(t)
	m.Dir = m.Path("..")
	connect(t, m, bob).want("manage_project", `{"action":"create","project":"vault"}`, "vault")
	m.Run("--home", bob, "project", "add", "ada", "--project", "vault")
	m.Run("--home", ada, "project", "use", "vault")
	owner := m.AddAgent("owner")
	for _, project := range []string{"vault", "shop"} {
		takeLockAway(m, ada, owner, project)
	}
	fromRelay, _, _ := strings.Cut(m.Run("--home", ada, "inbox", "--ids"), " ")
	connect(t, m, ada).want("leave_group", `{"group_id":"`+projectID(t, m, ada, "vault")+`"}`, `"ok"`)

	first := runFor(t, m, ada, fromRelay)
	first.want("get_conversation", "{}", "Project vault")
	first.want("send_message", `{"to":"@bob","text":"x"}`, "FORBIDDEN")
	first.want("decide", `{"decision":"dismiss"}`, "dismiss")
	if got := runFor(t, m, ada, fromRelay).want("get_conversation", "{}", "Project shop"); strings.Contains(got, "vault") {
		t.Errorf("the run for shop was shown: %s", got)
	}
}
