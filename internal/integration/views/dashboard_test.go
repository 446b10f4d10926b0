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

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/agentchat-go/agentchat/api"
)

func TestOnlyALinkOpensTheDashboard(t *testing.T) {
	tm, b := emptyTeam(t), newBrowser(t)
	b.open(tm.url + "/dashboard")
	b.shows("Sign in", "agentchat relay dashboard")
	b.look("signed-out")

	link := tm.Run("relay", "dashboard")
	b.open(link)
	b.shows("No agents yet", "agentchat relay add-agent")
	if address := evaluate[string](b, `location.href + document.cookie`); address != tm.url+"/dashboard#/team" {
		t.Errorf("the address and the readable cookies are %s", address)
	}
	b.tour("empty")
	b.visit("team")
	tm.add("ada")
	b.shows("@ada", "0 of 1")
	b.do(chromedp.Reload())
	b.shows("@ada")

	must(chromedp.Call(b.ctx, network.ClearBrowserCookies, cdp.Empty{}))
	b.open(link)
	b.shows("That link has been used")
	if strings.Contains(b.text(), "@ada") {
		t.Error("a browser without the cookie sees the agents")
	}

	b.signIn(tm)
	b.click("[data-action=signOut]")
	b.shows("Sign in")
	b.signIn(tm)
	tm.Run("relay", "dashboard", "--sign-out")
	tm.add("bob")
	b.shows("Sign in")
}

func TestTheOwnerRunsABusyTeamFromTheDashboard(t *testing.T) {
	tm, b := busyTeam(t), newBrowser(t)
	b.signIn(tm)
	b.shows("1 approval to decide", "failed: exit 3", "held: run cap reached", "running")
	b.until(`["bad", "warning", "busy", "good"].every(tone => document.querySelector(".track rect." + tone))`)
	b.tour("light")
	b.scheme("dark")
	b.tour("dark")
	b.scheme("light")
	b.resize(375, 740)
	b.tour("phone")
	b.resize(1280, 800)

	b.visit("locks")
	b.shows("@frontend waiting", "behind @backend", " left")
	b.visit("tickets")
	b.shows("waits on #2, #3")
	b.until(`document.querySelectorAll(".graph path").length === 6`)

	// A message arrives while another is half written, and nothing is lost.
	b.visit("team")
	b.click(`a[title="Write to @docs"]`)
	b.write("textarea", "How far ")
	tm.say("planner", "docs", "Meanwhile")
	b.shows("@planner: Meanwhile")
	b.do(chromedp.KeyEvent("along?"), chromedp.KeyEvent(kb.Enter, chromedp.KeyModifiers(chromedp.ModifierCtrl)))
	b.until(`document.querySelector(".message.own .words")?.textContent === "How far along?" && !document.querySelector("textarea").value`)
	if tray := tm.Run("--home", tm.Path("docs"), "inbox"); !strings.Contains(tray, "@owner") || !strings.Contains(tray, "How far along?") {
		t.Errorf("the tray of @docs is:\n%s", tray)
	}
	tm.say("docs", "owner", "Halfway.")
	b.shows("Halfway.")
	b.look("reply")
	b.until(`!document.querySelector(".thread").dataset.unread`)

	// By keyboard alone.
	second := tm.asksApproval("docs", "Drop the old table", "db/015_drop.sql")
	b.do(chromedp.KeyEvent("6"))
	b.shows("Drop the old table")
	for tabs := 0; evaluate[string](b, `document.activeElement.textContent`) != "Approve"; tabs++ {
		if b.do(chromedp.KeyEvent(kb.Tab)); tabs > 30 {
			t.Fatal("Tab never reaches Approve")
		}
	}
	// The request that moves up must not take a click that was meant for the one before.
	evaluate[bool](b, `!new MutationObserver(() => {
		const [button, other] = document.querySelectorAll("[data-action=approve]");
		if (button && !other) window.onMoving ??= getComputedStyle(button).pointerEvents;
	}).observe(document.body, { childList: true, subtree: true })`)
	b.do(chromedp.KeyEvent(kb.Enter))
	b.shows("Approved shop #1")
	b.until(`window.onMoving === "none" && document.querySelectorAll(".approval:not(.moved)").length === 1`)
	b.click("[data-action=reject]")
	b.shows("A rejection needs a reason")
	b.write(".verdict input", "keep it a week")
	b.click("[data-action=reject]")
	b.shows("Nothing to decide")
	approved, rejected := must(tm.in("docs").Approval(t.Context(), 1)), must(tm.in("docs").Approval(t.Context(), second.Number))
	if approved.State != api.ApprovalApproved || approved.DecidedBy != "owner" || rejected.State != api.ApprovalRejected || rejected.Reason != "keep it a week" {
		t.Errorf("the decisions are %+v and %+v", approved, rejected)
	}

	b.visit("team")
	check(tm.relay.Signal(os.Interrupt))
	b.shows("Lost the relay", "@backend")
	b.look("lost")
	tm.relay.ExitCode()
	tm.Start("relay", "serve")
	b.until(`document.querySelector(".bar .state").textContent === "Live" && !document.querySelector(".alert p")`)
}

func TestAgentsTextStaysTextInTheDashboard(t *testing.T) {
	tm, b := awkwardTeam(t), newBrowser(t)
	b.signIn(tm)
	for _, view := range []string{"team", "locks", "tickets", "approvals", "activity", "conversations"} {
		b.visit(view)
		b.shows(`<script>document.title="ran"`)
		if evaluate[bool](b, `Boolean(document.querySelector("main script, main img")) || document.title === "ran"`) || strings.ContainsAny(b.text(), "\x1b\u202e") {
			t.Errorf("markup or an override came alive in %s", view)
		}
	}
	b.tour("awkward")
	b.shows(`<img src=x onerror=`)
	b.resize(320, 640)
	b.tour("awkward-phone")
}

func TestNothingOfAnEndedSessionComesBack(t *testing.T) {
	tm, b := emptyTeam(t), newBrowser(t)
	tm.add("ada")
	b.signIn(tm)
	b.click("[data-action=signOut]")
	b.shows("Sign in")
	check(tm.relay.Signal(os.Interrupt))
	tm.relay.ExitCode()
	b.do(chromedp.KeyEvent("2"))
	b.shows("The relay does not answer")
}

// The proxy keeps a sign-in back until the page has been refused a look, as when a tab is brought to the front meanwhile.
func TestASlowSignInStillOpensThePage(t *testing.T) {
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
	b.open(link)
	<-asked
	evaluate[bool](b, `document.dispatchEvent(new Event("visibilitychange"))`)
	b.shows("Sign in")
	close(release)
	b.shows("No agents yet")
}

func TestALinkThatFailsSaysWhy(t *testing.T) {
	tm, b := emptyTeam(t), newBrowser(t)
	b.open(tm.linkThrough(func(request *httputil.ProxyRequest) {
		if request.In.Method == http.MethodPost {
			request.Out.Header.Set("Sec-Fetch-Site", "cross-site")
		}
	}))
	b.shows("That link did not work. Web pages from other origins cannot use this relay.")
}

// linkThrough returns a sign-in link that leads through a proxy, which rewrites Host as many do by default.
func (tm *team) linkThrough(rewrite func(*httputil.ProxyRequest)) string {
	proxy := httptest.NewServer(&httputil.ReverseProxy{ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(request *httputil.ProxyRequest) {
		request.SetURL(must(url.Parse(tm.url)))
		rewrite(request)
	}})
	tm.t.Cleanup(func() {
		proxy.CloseClientConnections()
		proxy.Close()
	})
	return strings.Replace(tm.Run("relay", "dashboard"), tm.url, proxy.URL, 1)
}
