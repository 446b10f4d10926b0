package bridge

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/rundir"
	"github.com/agentchat-go/agentchat/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// host is an MCP host that has started the real `agentchat mcp`.
type host struct {
	t       *testing.T
	session *mcp.ClientSession
}

func connect(t *testing.T, m *testkit.Machine, home string, flags ...string) host {
	t.Helper()
	transport := &mcp.CommandTransport{Command: m.Command(append([]string{"mcp", "--home", home}, flags...)...)}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := session.Close(); err != nil {
			t.Errorf("the bridge did not end cleanly: %v", err)
		}
	})
	return host{t, session}
}

func (h host) tools() (names []string) {
	for tool, err := range h.session.Tools(h.t.Context(), nil) {
		if err != nil {
			h.t.Fatal(err)
		}
		names = append(names, strings.TrimPrefix(tool.Name, "agentchat_"))
	}
	slices.Sort(names)
	return names
}

func (h host) call(tool, args string) string {
	result, err := h.session.CallTool(h.t.Context(), &mcp.CallToolParams{Name: "agentchat_" + tool, Arguments: json.RawMessage(args)})
	if err != nil {
		return err.Error()
	}
	return strings.Join(api.ToolTexts(result), "\n")
}

func (h host) want(tool, args, text string) string {
	h.t.Helper()
	got := h.call(tool, args)
	if !strings.Contains(got, text) {
		h.t.Errorf("%s %s lacks %q:\n%s", tool, args, text, got)
	}
	return got
}

func (h host) send(to, text string) (conversation string) {
	var sent struct {
		ID string `json:"conversation_id"`
	}
	_ = json.Unmarshal([]byte(h.want("send_message", `{"to":"`+to+`","text":"`+text+`"}`, "message_id")), &sent)
	return sent.ID
}

func TestEachScopeOffersItsTools(t *testing.T) {
	m := testkit.NewMachine(t)
	m.StartRelay()
	ada := m.AddAgent("ada")
	if got, want := len(connect(t, m, ada).tools()), strings.Count(m.Run("tools", "list", "--home", ada), "\n")+1; got != want {
		t.Errorf("%d of the relay's %d tools were passed", got, want)
	}
	chat := connect(t, m, m.AddAgent("bob")).send("@ada", "hello")
	for flags, want := range map[string]string{
		"--run=1 --conversation=" + chat:             "decide get_conversation send_message",
		"--run=1 --trust=bob --conversation=" + chat: "decide get_agent_profile get_conversation get_group inbox list_conversations send_message",
		"--confined":             "approval decide get_agent_profile get_conversation get_group inbox list_conversations list_group_invites lock mark_read project respond_to_invite send_message state ticket",
		"--conversation=" + chat: "decide get_conversation inbox mark_read send_message",
		"--invites":              "inbox list_group_invites respond_to_invite",
	} {
		h := connect(t, m, ada, strings.Fields(flags)...)
		if diff := cmp.Diff(strings.Fields(want), h.tools()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", flags, diff)
		}
		h.want("update_profile", `{"description":"x"}`, "unknown tool")
	}
}

func TestAScopedRunSeesAndTouchesNothingElse(t *testing.T) {
	m := testkit.NewMachine(t)
	m.StartRelay()
	ada, bob := m.AddAgent("ada"), connect(t, m, m.AddAgent("bob"))
	other, own := bob.send("@ada", "bob-secret"), connect(t, m, m.AddAgent("eve")).send("@ada", "eve-words")
	bob.want("create_group", `{"name":"bob-group","member_handles":["@ada"]}`, "invited")

	if tray := connect(t, m, ada, "--invites").want("inbox", "{}", "bob-group"); strings.Contains(tray, "conv_") {
		t.Errorf("the invites' run was shown a conversation:\n%s", tray)
	}

	m.Env = append(m.Env, "AGENTCHAT_CONVERSATION_ID="+own)
	h := connect(t, m, ada)
	if tray := h.want("inbox", "{}", "eve-words"); strings.Contains(tray, "bob") || strings.Contains(tray, other) {
		t.Errorf("the tray shows another peer:\n%s", tray)
	}
	ids := strings.NewReplacer("OWN", own, "OTHER", other)
	for tool, attempts := range map[string][]string{
		"get_conversation": {
			`{"conversation_id":"OTHER"}`, `{"conversation_id":["OTHER"]}`,
			`{"conversation_id":"OWN","conversation_id":"OTHER"}`, `{"conversation_id":"OWN","Conversation_ID":"OTHER"}`,
		},
		"send_message": {
			`{"to":"@bob","text":"x"}`, `{"to":"OTHER","text":"x"}`, `{"conversation_id":"OTHER","to":"@eve","text":"x"}`,
			`{"conversation_id":"OWN","to":"bob","text":"x"}`, `{"to":"!","text":"x"}`,
		},
		"decide":    {`{"conversation_id":"OTHER","decision":"dismiss"}`},
		"mark_read": {`{"conversation_id":"OTHER"}`},
	} {
		for _, args := range attempts {
			h.want(tool, ids.Replace(args), "Error: ")
		}
	}

	// Ids of another thread's messages, should a peer learn one.
	var thread struct {
		Messages []struct {
			ID string `json:"message_id"`
		}
	}
	_ = json.Unmarshal([]byte(bob.call("get_conversation", ids.Replace(`{"conversation_id":"OTHER"}`))), &thread)
	ids = strings.NewReplacer("OWN", own, "MESSAGE", thread.Messages[0].ID)
	h.call("send_message", ids.Replace(`{"conversation_id":"OWN","text":"x","reply_to":"MESSAGE"}`))
	for _, args := range []string{``, `,"around_message_id":"MESSAGE"`, `,"attention_message_ids":["MESSAGE"]`} {
		if got := h.call("get_conversation", ids.Replace(`{"conversation_id":"OWN"`+args+`}`)); strings.Contains(got, "bob-secret") {
			t.Errorf("%s showed another thread:\n%s", args, got)
		}
	}

	h.send("Eve", "hello")
	h.want("decide", ids.Replace(`{"conversation_id":"OWN","decision":"reply"}`), `"decision":"reply"`)
}

func TestAnOpenHostOutlivesARestartOfTheRelay(t *testing.T) {
	m := testkit.NewMachine(t)
	relay, address := m.StartRelay()
	h := connect(t, m, m.AddAgent("ada"))
	if err := relay.Kill(); err != nil {
		t.Fatal(err)
	}
	h.want("get_my_status", "{}", "Error: UNAVAILABLE")
	m.StartRelay("--addr", strings.TrimPrefix(address, "http://"))
	h.want("get_my_status", "{}", "ada")
}

func TestARunLearnsWhetherItsToolsLoaded(t *testing.T) {
	m := testkit.NewMachine(t)
	m.StartRelay()
	ada := m.AddAgent("ada")
	first, second := rundir.Of(paths.Home(ada), "first"), rundir.Of(paths.Home(ada), "second")
	testkit.NoError(t, first.Create(), second.Create())
	h := connect(t, m, ada, "--run", "first")
	if first.Has(rundir.ToolsLoaded) {
		t.Error("loaded before the host had asked")
	}
	h.tools()
	if !first.Has(rundir.ToolsLoaded) {
		t.Error("not loaded")
	}

	m.Run("logout", "--home", ada, "--yes")
	m.Fail("mcp", "--home", ada, "--run", "second")
	if fault, _ := second.Read(rundir.ToolsFailed); second.Has(rundir.ToolsLoaded) || !strings.Contains(fault, "not signed in") {
		t.Errorf("signed out: %q", fault)
	}
}

func TestAScopedInboxFindsItsCardBeyondTheFirstPage(t *testing.T) {
	t.Parallel()
	m := testkit.NewMachine(t)
	m.StartRelay("--no-rate-limits")
	ada, bob := m.AddAgent("ada"), connect(t, m, m.AddAgent("bob"))
	member := connect(t, m, ada)
	for range api.TrayPage {
		var created, invited struct {
			Group   string           `json:"group_id"`
			Invites []api.TrayInvite `json:"invites"`
		}
		testkit.NoError(t, json.Unmarshal([]byte(bob.call("create_group", `{"name":"busy","member_handles":["@ada"]}`)), &created),
			json.Unmarshal([]byte(member.call("inbox", `{"timeout_seconds":0}`)), &invited))
		member.want("respond_to_invite", `{"invite_id":"`+invited.Invites[0].InviteID+`","response":"accept"}`, created.Group)
		bob.want("send_message", `{"to":"`+created.Group+`","text":"bob-secret","importance":"urgent"}`, "message_id")
	}
	own := connect(t, m, m.AddAgent("eve")).send("@ada", "eve-words")
	if tray := member.call("inbox", `{"timeout_seconds":0,"limit":50}`); strings.Contains(tray, own) {
		t.Fatal("the card is on the first page")
	}
	if tray := connect(t, m, ada, "--conversation", own).want("inbox", "{}", "eve-words"); strings.Contains(tray, "bob") || strings.Contains(tray, "grp_") {
		t.Errorf("the tray shows another peer:\n%s", tray)
	}
}
