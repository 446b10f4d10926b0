//go:build unix

package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agentchat-go/agentchat/internal/testkit"
	"github.com/agentchat-go/agentchat/internal/testkit/hosted"
)

func TestTheExampleReceiverTakesOnlyGenuineWakes(t *testing.T) {
	machine, server := signedIn(t)
	program := t.TempDir() + "/receiver"
	if output, err := exec.Command("go", "build", "-o", program, "../../examples/receiver").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	receiver := testkit.Start(t, exec.Command(program, machine.Path(".agentchat"), "127.0.0.1:0"))
	target, _ := url.Parse(receiver.Await(`receiving on (\S+)\n`)[1])

	// Between the two, the second request loses its token and the third has its body changed.
	var requests atomic.Int32
	tamperer := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		switch requests.Add(1) {
		case 2:
			r.Out.Header.Set("Authorization", "Bearer guess")
		case 3:
			body, _ := io.ReadAll(r.In.Body)
			r.Out.Body = io.NopCloser(strings.NewReader(strings.Replace(string(body), "@bob", "@eve", 1)))
		}
	}})
	t.Cleanup(tamperer.Close)
	proxy := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("plain http went through the proxy") }))
	t.Cleanup(proxy.Close)
	machine.Env = append(machine.Env, "HTTP_PROXY="+proxy.URL)

	server.Put(hosted.Card{ID: "grp_1", From: "bob", Group: true})
	server.Invite("gri_1", "bob")
	forwarder := machine.Start("forward", "--to", strings.Replace(tamperer.URL, "127.0.0.1", "LOCALHOST", 1))
	receiver.Await(`"reason":"messages","handle":"@ada","conversations":\[\{"id":"grp_1","unread":1,"latest_sender":"@bob"\}\],"invites":\[\{"invite_id":"gri_1","group_id":"grp_1"`)
	for refused := 1; refused <= 2; refused++ {
		server.Deliver(hosted.Card{ID: "conv_1", From: "bob"}, "")
		forwarder.AwaitCount(`ended: failed .*\(HTTP 401`, refused)
	}
	if wakes := strings.Count(receiver.Output.String(), "agentchat.wake"); wakes != 1 {
		t.Errorf("the receiver took %d wakes", wakes)
	}
	wantNoLeak(t, machine, forwarder.Output.String()+receiver.Output.String())

	if output := machine.Fail("--home", "other", "forward", "--to", "http://127.0.0.2/"); !strings.Contains(output, "--to: plain http to 127.0.0.2") {
		t.Error(output)
	}
}
