//go:build integration && linux

package views_test

import (
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/shlex"

	"github.com/agentchat-go/agentchat/internal/integration/browse"
	"github.com/agentchat-go/agentchat/internal/testkit"
	"github.com/agentchat-go/agentchat/relay/testdb"
)

const answers = `agentchat answer -- echo Pong`

func TestTheFirstStepsWorkAsShownOnARelayWithItsOwnFolder(t *testing.T) {
	t.Parallel()
	machine, b := testkit.NewMachine(t), newBrowser(t)
	data := machine.Path("my relay")
	_, address := machine.StartRelay("--data", data)

	b.Open(address + "/dashboard#/team?hours=6")
	b.Shows("Sign in")
	b.Open(machine.Run("relay", "dashboard", "--data", data))
	b.Shows("--data")
	b.require(`location.hash === "#/team?hours=6"`)
	step := func(number int) []string {
		return testkit.Must(shlex.Split(evaluate[[]string](b, `[...document.querySelectorAll(".welcome pre")].map((pre) => pre.textContent)`)[number]))[1:]
	}
	machine.Run(step(0)...)
	b.counts(".welcome .done", 1)
	b.look("first-steps")
	listen := step(1)
	machine.Start(append(listen[:len(listen)-2], "--run", answers)...) // in place of the preset
	b.counts(".welcome .done", 2)
	b.Click(".welcome a")
	b.ShowsIn(".forecast", "Wakes @ada.")
	b.send("Ping")
	b.ShowsIn(".scroll", "Pong")
	b.visit("team")
	b.counts(".welcome", 0)
}

func TestThePageWorksBehindATLSProxyWithAPathPrefix(t *testing.T) {
	t.Parallel()
	const prefix = "/tools/team"
	tm, b := &team{Machine: testkit.NewMachine(t), t: t}, newBrowser(t)
	var target atomic.Pointer[url.URL]
	forward := &httputil.ReverseProxy{ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(request *httputil.ProxyRequest) {
		request.SetURL(target.Load())
		request.SetXForwarded()
	}}
	mux := http.NewServeMux()
	mux.Handle(prefix+"/", http.StripPrefix(prefix, forward))
	mux.HandleFunc("/", func(_ http.ResponseWriter, request *http.Request) { t.Errorf("%s is outside the prefix", request.URL) })
	proxy := httptest.NewTLSServer(mux)
	public := tm.serve(proxy) + prefix
	tm.Write("proxy.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.Certificate().Raw})))
	tm.Env = append(tm.Env, "SSL_CERT_FILE="+tm.Path("proxy.pem"))
	tm.StartRelay("--behind-proxy", "--url", public)
	var record struct{ Addr string }
	testkit.Check(json.Unmarshal([]byte(tm.Read(".agentchat-relay", "relay.json")), &record))
	target.Store(&url.URL{Scheme: "http", Host: record.Addr})
	tm.Start("--home", tm.AddAgent("ada"), "listen", "--run", answers)

	b.signIn(tm)
	b.Open(public + "/dashboard/")
	b.ShowsIn(rowOf("ada"), "wakeable")
	b.Click(`a[title="Write to @ada"]`)
	b.send("Ping")
	b.ShowsIn(".scroll", "Pong")
	b.tour("proxied")
	b.Click("[data-action=signOut]")
	b.Shows("Sign in")
}

func TestOnePageShowsAndSteersTwoNodes(t *testing.T) {
	t.Parallel()
	database := testdb.NewCluster(t, testdb.NoSync).URL
	here, there, b := emptyTeam(t, "--db", database), emptyTeam(t, "--db", database), newBrowser(t)
	b.Open(strings.Replace(there.Run("relay", "dashboard"), there.url, here.url, 1))
	there.project("ada", "bob")
	there.newTicket("Größe ändern")
	there.asksApproval("bob", "Change a", "a")
	there.say("bob", "shop", "Hello")
	there.pastRuns("bob", 1)
	listener := there.Start("--home", there.Path("ada"), "listen", "--run", "sleep 600")

	b.ShowsIn(rowOf("ada"), "running for")
	b.tour("nodes")
	b.visit("spend")
	b.Write(".filter", "bo")
	b.counts(".spend a.handle", 1)
	b.visit("approvals")
	b.Click("[data-action=approve]")
	b.ShowsIn(".decisions", "approved by @owner")
	b.visit("team")
	b.Click(rowOf("ada") + " [data-action=cancelRun]")
	listener.Await("ended: cancelled")

	testkit.Check(there.relay.Signal(os.Interrupt))
	b.ShowsIn(rowOf("ada"), "reconnecting")
	b.Shows("Live")
}

func TestAPassInFirefox(t *testing.T) {
	t.Parallel()
	tm, b := busyTeam(t), &browser{browse.Firefox(t), t}
	b.signIn(tm)
	b.tour("firefox")
	b.Write(".composer textarea", "Ship it, @ba"+browse.Tab)
	b.ShowsIn(".forecast", "Wakes @backend.")
	b.Reload()
	b.holds(".composer textarea", "Ship it, @backend ")
	b.send("")
	b.ShowsIn(".message.own", "Ship it, @backend")
	b.require(`document.activeElement.name === "text"`)

	b.visit("approvals")
	b.Click("[data-action=approve]")
	b.ShowsIn(".decisions", "approved by @owner")
	b.Press("1")
	b.Click(rowOf("backend") + " [data-action=pause]")
	b.ShowsIn(rowOf("backend"), "paused")
	b.Resize(375, 740)
	b.tour("firefox-phone")
	testkit.Check(tm.relay.Kill())
	b.Shows("Lost the relay")
}
