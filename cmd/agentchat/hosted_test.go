//go:build unix

package main

import (
	"encoding/pem"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/agentchat-go/agentchat/internal/testkit"
	"github.com/agentchat-go/agentchat/internal/testkit/hosted"
)

// signedIn returns a machine whose default home has a key of the stand-in.
func signedIn(t *testing.T) (*testkit.Machine, *hosted.Server) {
	t.Parallel()
	server, machine := hosted.Start(t), testkit.NewMachine(t)
	machine.Write(".agentchat/credentials", server.Credentials(hosted.Key))
	return machine, server
}

// listen starts a listener and waits until it has found its tray empty.
func listen(machine *testkit.Machine, args ...string) *testkit.Process {
	listener := machine.Start(append([]string{"listen"}, args...)...)
	listener.Await("woken by connecting: nothing owed")
	return listener
}

// wantNoLeak searches output and every file on the machine for a peer's words, and all but the credentials for the key.
func wantNoLeak(t *testing.T, machine *testkit.Machine, output string) {
	t.Helper()
	texts := map[string]string{"the output": output}
	_ = filepath.WalkDir(machine.Dir, func(path string, _ fs.DirEntry, _ error) error {
		text, _ := os.ReadFile(path)
		texts[path] = string(text)
		return nil
	})
	for name, text := range texts {
		if strings.Contains(text, hosted.Words) || strings.Contains(text, hosted.Key) && filepath.Base(name) != "credentials" {
			t.Errorf("%s holds a peer's words or the key:\n%.500s", name, text)
		}
	}
}

func TestARunGetsTheInstructionAndNothingThatAPeerWrote(t *testing.T) {
	machine, server := signedIn(t)
	machine.Env = append(machine.Env, "AGENTCHAT_API_KEY="+hosted.Key, "AGENTCHAT_CONVERSATION_ID=conv_outer")
	listener := listen(machine, "--run", `cat > stdin; env > env; echo hidden; echo hidden >&2`)

	// Every byte of this message is escaped on the wire, which makes its frame six times as large.
	id := server.Deliver(hosted.Card{ID: "conv_1", From: "bob"}, strings.Repeat("<", 32<<10))
	listener.Await(`^[-0-9]+ [:0-9]+ woken by a message from @bob: 1 conversation owed\n.* run \w+ started\n.* run \w+ ended: ok after \S+\n.* warning: the run ended well but left the tray as it was`)
	testkit.Eventually(t, "the ack", func() bool { return server.Acked(id) })

	if got := machine.Read("stdin"); got != hosted.WakeInstruction {
		t.Errorf("stdin was %q", got)
	}
	got := slices.DeleteFunc(strings.Split(machine.Read("env"), "\n"), func(line string) bool { return !strings.HasPrefix(line, "AGENTCHAT_") })
	slices.Sort(got)
	want := []string{
		"AGENTCHAT_API_BASE=" + server.URL, "AGENTCHAT_HANDLE=@ada", "AGENTCHAT_HOME=" + machine.Path(".agentchat"),
		"AGENTCHAT_MCP_URL=" + server.URL + "/mcp", "AGENTCHAT_RUN_ID=" + listener.Await(`run (\w+) started`)[1], "AGENTCHAT_WAKE_KIND=wake",
	}
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("environment:\n%q\nwant\n%q", got, want)
	}
	if strings.Contains(listener.Output.String(), "hidden") {
		t.Error("the run's output was shown")
	}
	wantNoLeak(t, machine, listener.Output.String())
}

func TestEchoesNoticesAndStrangeFramesStartNoRun(t *testing.T) {
	machine, server := signedIn(t)
	listener := listen(machine, "--run", "true")

	server.Send(`{"type":"message.new","payload":{"id":"msg_echo","conversation_id":"conv_1","sender":"@ADA","content":{"text":"hi"}}}`)
	server.Send(`{"type":"added.later","payload":{"id":7,"text":"` + hosted.Words + `"}}`)
	notice := server.Deliver(hosted.Card{ID: "grp_1", From: "bob", Group: true, NoticesOnly: true}, "")
	testkit.Eventually(t, "the acks", func() bool { return server.Acked("msg_echo") && server.Acked(notice) })

	server.Deliver(hosted.Card{ID: "conv_2", From: "eve", Muted: true}, "")
	listener.Await("woken by a message from @eve: nothing owed")
	if reads := server.Requests("/v1/inbox"); reads != 2 {
		t.Errorf("%d reads of the tray, want the connect's and the muted message's", reads)
	}

	// A frame that cannot be read may have been a wake, and must not cost the socket.
	server.Put(hosted.Card{ID: "$(" + hosted.Words + ")", From: "bob"})
	server.Send(`{"type":"message.new","payload":{"content":{"text":"` + strings.Repeat(hosted.Words, 200_000) + `"}}}`)
	listener.Await("skipped a frame because it is over the limit of 1 MiB")
	listener.Await("ended: ok")
	if output := listener.Output.String(); strings.Count(output, " started") != 1 || server.Requests("/v1/ws") != 1 {
		t.Errorf("want one run on one socket:\n%s", output)
	}
	wantNoLeak(t, machine, listener.Output.String())
}

func TestAnIgnoredInviteIsDismissedAcrossARestart(t *testing.T) {
	machine, server := signedIn(t)
	command := `echo "$AGENTCHAT_WAKE_KIND: $(cat)" >> runs`
	listener := listen(machine, "--run", command)
	server.Invite("gri_1", "bob")
	listener.Await("left the tray as it was")
	_ = listener.Kill()

	// Its second run counts only a minute after the first.
	tally := regexp.MustCompile(`"20\d\d-`).ReplaceAllString(machine.Read(".agentchat/invites.json"), `"2001-`)
	machine.Write(".agentchat/invites.json", tally)
	listener = machine.Start("listen", "--run", command)
	listener.Await("dismissed invite gri_1")
	if got := machine.Read("runs"); got != strings.Repeat("invite: "+hosted.InvitePrompt+"\n", 2) || len(server.Dismissed()) != 1 {
		t.Errorf("runs:\n%sdismissed: %v", got, server.Dismissed())
	}
	wantNoLeak(t, machine, listener.Output.String())
}

func TestFaultsOfTheServiceCostOnlyTime(t *testing.T) {
	machine, server := signedIn(t)
	prose := `{"code":"INTERNAL_ERROR","message":"` + hosted.Words + `"}`
	server.Script("/v1/ws", hosted.Reply(502, prose), hosted.CloseAfterHello(1013, "rate_limited; retry_after=1"))
	server.Script("/v1/inbox", hosted.Reply(429, prose, "Retry-After", "1"), hosted.Reply(503, prose), hosted.Reply(200, prose))
	server.Put(hosted.Card{ID: "conv_1", From: "bob"})
	listener := machine.Start("listen", "--run", "true")
	listener.Await(`(?s)HTTP 502.*code 1013.*connected.*HTTP 429.*HTTP 503.*not what a relay sends.*left the tray`)
	if runs := strings.Count(listener.Output.String(), " started"); runs != 1 {
		t.Errorf("%d runs", runs)
	}

	server.CloseSockets(websocket.StatusGoingAway, hosted.Words)
	listener.Await(`(?s)disconnected: the relay closed the socket with code 1001.*woken by connecting: 1 conversation owed`)
	wantNoLeak(t, machine, listener.Output.String())
}

func TestARefusedKeyIsSaidOnceAndANewOneIsPickedUp(t *testing.T) {
	machine, server := signedIn(t)
	listener := listen(machine, "--run", "until [ -e finish ]; do sleep 0.05; done")
	server.Deliver(hosted.Card{ID: "conv_1", From: "bob"}, "")
	listener.Await(" started")

	server.RotateKey("ac_new")
	listener.Await("the relay refused the key of @ada; sign in with a working key: `agentchat login`")
	machine.Write(".agentchat/credentials", "\uFEFF"+strings.ReplaceAll(server.Credentials("ac_new"), "\n", "\r\n"))
	machine.Write("finish", "")
	listener.Await(`(?s)ended: ok.*connected to.*ended: ok`)
	if said := strings.Count(listener.Output.String(), "sign in with a working key"); said != 1 {
		t.Errorf("said %d times", said)
	}

	machine.Write(".agentchat/credentials", "{half an edit")
	listener.Await("still serving @ada with the key read earlier")
	machine.Run("logout", "--yes")
	listener.Await("not signed in")
	machine.Write(".agentchat/credentials", server.Credentials("ac_new"))
	listener.AwaitCount("connected to", 3)
}

func TestTriggersSayThatTheyNeedOurRelay(t *testing.T) {
	machine, _ := signedIn(t)
	for _, line := range []string{"list", "add ci --to bob", "show ci", "fire ci", "remove ci"} {
		if got := machine.Fail(strings.Fields("trigger " + line)...); !strings.Contains(got, "has no triggers\nhint: they need a relay") {
			t.Errorf("trigger %s: %s", line, got)
		}
	}
}

func TestAnotherExportedKeyStopsEveryCommandBeforeAnyRequest(t *testing.T) {
	machine, server := signedIn(t)
	machine.Env = append(machine.Env, "AGENTCHAT_API_KEY=ac_other")
	for _, home := range []string{".agentchat", "empty"} {
		for _, command := range []string{"listen --run true", "send @bob hi", "inbox", "read conv_1", "decide conv_1 reply", "tools list", "tools call x"} {
			output := machine.Fail(append([]string{"--home", home}, strings.Fields(command)...)...)
			if !strings.Contains(output, "AGENTCHAT_API_KEY is set and is not this home's key\nhint: unset it") || strings.Contains(output, "ac_") {
				t.Errorf("%s: %s", command, output)
			}
		}
	}
	if n := server.Requests("/"); n != 0 {
		t.Errorf("%d requests", n)
	}
}

func TestAFailedRunsStderrIsKeptWithoutTheKey(t *testing.T) {
	machine, server := signedIn(t)
	listener := listen(machine, "--with-key", "--show-output", "--run", `printf '\033[31mkey %s\n' "$AGENTCHAT_API_KEY" | tee /dev/stderr; exit 3`)
	server.Deliver(hosted.Card{ID: "conv_1", From: "bob"}, "")
	listener.Await(`^key \[key\]\nkey \[key\]\n.* ended: failed after \S+ \(exit 3\)`)
	if history := machine.Read(".agentchat/runs.jsonl"); !strings.Contains(history, `"stderr":"key [key]"`) {
		t.Errorf("history: %s", history)
	}
	wantNoLeak(t, machine, listener.Output.String())
}

// The relay's name resolves nowhere, so only the proxy can have reached it.
func TestTheProxyInTheEnvironmentIsUsed(t *testing.T) {
	machine, server := signedIn(t)
	target, _ := url.Parse(server.URL)
	front := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(target))
	t.Cleanup(front.Close)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		upstream, err := net.Dial("tcp", front.Listener.Addr().String())
		if err != nil {
			return
		}
		defer upstream.Close()
		client, _, _ := http.NewResponseController(w).Hijack()
		defer client.Close()
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, upstream) }()
		_, _ = io.Copy(upstream, client)
	}))
	t.Cleanup(proxy.Close)

	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})
	machine.Write(".agentchat/credentials", fmt.Sprintf(`{"api_key":%q,"handle":"ada","api_base":"https://relay.example.com","ca_pem":%q}`, hosted.Key, ca))
	machine.Env = append(machine.Env, "HTTPS_PROXY="+proxy.URL)
	listener := listen(machine, "--run", "true")
	server.Deliver(hosted.Card{ID: "conv_1", From: "bob"}, "")
	listener.Await("ended: ok")
}

func TestTextsForAnotherRuntimeAreNeitherUsedNorKept(t *testing.T) {
	machine, server := signedIn(t)
	_ = listen(machine, "--run", "true").Kill()
	testkit.Eventually(t, "the listener to go", func() bool { return strings.Contains(machine.Run("status"), "not running") })
	kept := machine.Read(".agentchat/wake-texts.json")

	server.Script("/v1/texts", hosted.Reply(http.StatusOK, `{"runtime":"openclaw","wake_instruction":"Call other tools."}`))
	listener := listen(machine, "--run", "cat > prompt")
	server.Deliver(hosted.Card{ID: "conv_1", From: "bob"}, "")
	listener.Await("ended: ok")
	if got := machine.Read("prompt"); got != hosted.WakeInstruction || machine.Read(".agentchat/wake-texts.json") != kept {
		t.Errorf("the prompt was %q, or the good texts were replaced", got)
	}
}

func TestARepeatedReplyIsStoredOnceForEachPart(t *testing.T) {
	machine, server := signedIn(t)
	server.Write("bob", "What is the plan?")
	for range 2 {
		for _, part := range []string{"1", "2"} {
			machine.Run("send", "--decide", "--through", "msg_1", "--part", part, "conv_bob", "part "+part)
		}
	}
	if sent := strings.Join(server.Sent("bob"), ", "); sent != "part 1, part 2" || server.Owes("bob") {
		t.Errorf("sent %q; still owed: %v", sent, server.Owes("bob"))
	}
}

// The hosted service stores a reply and its verdict apart, so a crash can come between them.
func TestAnswerOnTheHostedServiceStoresOneReplyThoughItsVerdictFails(t *testing.T) {
	machine, server := signedIn(t)
	server.Write("bob", "one")
	server.Write("bob", "two")
	server.Script("/v1/conversations/conv_bob/decisions", hosted.Reply(http.StatusBadRequest, `{"code":"VALIDATION_ERROR","message":"no"}`))
	if out, err := machine.Command("answer", "--", "tr", "a-z", "A-Z").CombinedOutput(); err == nil || !server.Owes("bob") {
		t.Fatalf("without its verdict, the card must stay owed and the command fail: %v\n%s", err, out)
	}

	server.Write("cyd", "three")
	machine.Run("answer", "--", "tr", "a-z", "A-Z")
	for peer, want := range map[string]string{"bob": "ONE\nTWO", "cyd": "THREE"} {
		if got := server.Sent(peer); !slices.Equal(got, []string{want}) || server.Owes(peer) {
			t.Errorf("@%s got %q, want %q; still owed: %v", peer, got, want, server.Owes(peer))
		}
	}
}
