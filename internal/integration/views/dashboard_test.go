//go:build integration

package views_test

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/internal/testkit"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/integration/browse"
)

func TestOnlyALinkOpensTheDashboard(t *testing.T) {
	t.Parallel()
	tm, b := emptyTeam(t), newBrowser(t)
	b.Open(tm.url + "/dashboard")
	b.Shows("Sign in", "agentchat relay dashboard")
	b.look("signed-out")

	link := tm.Run("relay", "dashboard")
	b.Open(link)
	b.Shows("No agents yet", "agentchat relay add-agent")
	if address := evaluate[string](b, `location.href + document.cookie`); address != tm.url+"/dashboard#/team" {
		t.Errorf("the address and the readable cookies are %s", address)
	}
	b.tour("empty")
	b.visit("team")
	tm.add("ada")
	b.Shows("@ada", "0 of 1")
	b.Reload()
	b.Shows("@ada")

	b.ClearCookies()
	b.Open(link)
	b.Shows("That link has been used")
	if strings.Contains(b.Text(), "@ada") {
		t.Error("a browser without the cookie sees the agents")
	}

	b.signIn(tm)
	b.Click("[data-action=signOut]")
	b.Shows("Sign in")
	b.signIn(tm)
	tm.Run("relay", "dashboard", "--sign-out")
	tm.add("bob")
	b.Shows("Sign in")
}

func TestTheOwnerRunsABusyTeamFromTheDashboard(t *testing.T) {
	t.Parallel()
	tm, b := busyTeam(t), newBrowser(t)
	b.signIn(tm)
	b.ShowsIn(".needs", "@backend waits for approval 1", "give its listener a higher --max-runs", "ticket 7 in project shop is blocked")
	b.Shows("failed: exit 3", "held: run cap reached", "running")
	b.Until(`["bad", "warning", "busy", "good"].every(tone => document.querySelector(".track rect." + tone))`)
	b.tour("light")
	b.Scheme("dark")
	b.tour("dark")
	b.Scheme("light")
	b.Resize(375, 740)
	b.tour("phone")
	b.visit("team")
	b.require(`document.querySelector(".axis").getBoundingClientRect().width > 250`)
	b.visit("tickets")
	b.require(`document.querySelector(".board .in_progress").getBoundingClientRect().top < innerHeight / 1.5`)
	b.Resize(1280, 800)

	b.visit("locks")
	b.Shows("@frontend waiting", "behind @backend", " left")
	b.visit("tickets")
	b.Shows("waits on #2, #3")
	b.Until(`document.querySelectorAll(".graph path").length === 6`)

	// A message arrives while another is half written, and nothing is lost.
	b.visit("team")
	b.Click(`a[title="Write to @docs"]`)
	b.Write("textarea", "How far ")
	tm.say("planner", "docs", "Meanwhile")
	b.Shows("@planner: Meanwhile")
	b.Press("along?")
	b.PressWithCtrl(browse.Enter)
	b.Until(`document.querySelector(".message.own .words")?.textContent === "How far along?" && !document.querySelector("textarea").value`)
	if tray := tm.Run("--home", tm.Path("docs"), "inbox"); !strings.Contains(tray, "@owner") || !strings.Contains(tray, "How far along?") {
		t.Errorf("the tray of @docs is:\n%s", tray)
	}
	tm.say("docs", "owner", "Halfway.")
	b.Shows("Halfway.")
	b.look("reply")
	b.Until(`!document.querySelector(".thread").dataset.unread`)

	// By keyboard alone.
	second := tm.asksApproval("docs", "Drop the old table", "db/015_drop.sql")
	b.Press(browse.Tab + "6")
	b.Shows("Drop the old table", "has no diff")
	b.ShowsIn(".diff", "+ALTER TABLE orders ADD COLUMN currency")
	for tabs := 0; evaluate[string](b, `document.activeElement.textContent`) != "Approve"; tabs++ {
		if b.Press(browse.Tab); tabs > 40 {
			t.Fatal("Tab never reaches Approve")
		}
	}
	// The request that moves up must not take a click that was meant for the one before.
	evaluate[bool](b, `!new MutationObserver(() => {
		const [button, other] = document.querySelectorAll("[data-action=approve]");
		if (button && !other) window.onMoving ??= getComputedStyle(button).pointerEvents;
	}).observe(document.body, { childList: true, subtree: true })`)
	b.Press(browse.Enter)
	b.Shows("Approved shop #1")
	b.counts(".approval", 1)
	b.require(`document.activeElement.matches(".panel")`)
	b.Until(`window.onMoving === "none" && document.querySelectorAll(".approval:not(.moved)").length === 1`)
	b.Click("[data-action=reject]")
	b.Shows("A rejection needs a reason")
	b.Write(".verdict input", "keep it a week")
	b.Click("[data-action=reject]")
	b.Shows("Nothing to decide")
	b.ShowsIn(".decisions", "rejected by @owner", "keep it a week", "approved by @owner")
	b.look("decided")
	approved, rejected := testkit.Must(tm.in("docs").Approval(t.Context(), 1)), testkit.Must(tm.in("docs").Approval(t.Context(), second.Number))
	if approved.State != api.ApprovalApproved || approved.DecidedBy != "owner" || rejected.State != api.ApprovalRejected || rejected.Reason != "keep it a week" {
		t.Errorf("the decisions are %+v and %+v", approved, rejected)
	}

	b.visit("team")
	testkit.Check(tm.relay.Signal(os.Interrupt))
	b.Shows("Lost the relay", "@backend")
	b.look("lost")
	tm.relay.ExitCode()
	tm.Start("relay", "serve")
	b.Until(`document.querySelector(".bar .state").textContent === "Live" && !document.querySelector(".alert p")`)
}

func TestAgentsTextStaysTextInTheDashboard(t *testing.T) {
	t.Parallel()
	tm, b := awkwardTeam(t), newBrowser(t)
	b.signIn(tm)
	for _, view := range []string{"team", "locks", "tickets", "approvals", "activity", "triggers", "conversations"} {
		b.visit(view)
		b.Shows(`<script>document.title="ran"`)
		if evaluate[bool](b, `Boolean(document.querySelector("main script, main img")) || document.title === "ran"`) || strings.ContainsAny(b.Text(), "\x1b\u202e") {
			t.Errorf("markup or an override came alive in %s", view)
		}
	}
	b.tour("awkward")
	b.Shows(`<img src=x onerror=`)
	b.Resize(320, 640)
	b.tour("awkward-phone")
}

func TestNothingOfAnEndedSessionComesBack(t *testing.T) {
	t.Parallel()
	tm, b := emptyTeam(t), newBrowser(t)
	tm.add("ada")
	b.signIn(tm)
	b.Click("[data-action=signOut]")
	b.Shows("Sign in")
	testkit.Check(tm.relay.Signal(os.Interrupt))
	tm.relay.ExitCode()
	b.Press("2")
	b.Shows("The relay does not answer")
}

// The proxy keeps a sign-in back until the page has been refused a look, as when a tab is brought to the front meanwhile.
func TestASlowSignInStillOpensThePage(t *testing.T) {
	t.Parallel()
	tm, b := emptyTeam(t), newBrowser(t)
	asked, release := make(chan struct{}), make(chan struct{})
	link := tm.linkThrough(func(request *httputil.ProxyRequest) {
		if request.In.Method == http.MethodPost {
			close(asked)
			select {
			case <-release:
			case <-t.Context().Done():
			}
		}
	})
	b.Open(link)
	<-asked
	evaluate[bool](b, `document.dispatchEvent(new Event("visibilitychange"))`)
	b.Shows("Sign in")
	close(release)
	b.Shows("No agents yet")
}

func TestALinkThatFailsSaysWhy(t *testing.T) {
	t.Parallel()
	tm, b := emptyTeam(t), newBrowser(t)
	b.Open(tm.linkThrough(func(request *httputil.ProxyRequest) {
		if request.In.Method == http.MethodPost {
			request.Out.Header.Set("Sec-Fetch-Site", "cross-site")
		}
	}))
	b.Shows("That link did not work. Web pages from other origins cannot use this relay.")
}

// linkThrough returns a sign-in link that leads through a proxy, which rewrites Host as many do by default.
func (tm *team) linkThrough(rewrite func(*httputil.ProxyRequest)) string {
	proxy := httptest.NewServer(&httputil.ReverseProxy{ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(request *httputil.ProxyRequest) {
		request.SetURL(testkit.Must(url.Parse(tm.url)))
		rewrite(request)
	}})
	return strings.Replace(tm.Run("relay", "dashboard"), tm.url, tm.serve(proxy), 1)
}

// serve ends a server with the test, and returns its address.
func (tm *team) serve(server *httptest.Server) string {
	tm.t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}
