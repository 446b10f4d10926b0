//go:build integration

package views_test

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agentchat-go/agentchat/internal/testkit"

	"github.com/agentchat-go/agentchat/internal/integration/browse"
)

func TestWhatIsTypedGoesWhereItWasMeantTo(t *testing.T) {
	t.Parallel()
	tm, b := emptyTeam(t), newBrowser(t)
	tm.project("ada", "bob", "bodil")
	tm.say("ada", "bob", "Try `make test`, or:\n```sh\ngo test ./...\n```\n```and then push\ngit push\n```")
	b.signIn(tm)
	b.visit("conversations")
	b.Click(`.entries li:not([data-key^=grp]) a`)
	b.Until(`[...document.querySelectorAll(".message code")].filter((code) => getComputedStyle(code).fontFamily.includes("monospace")).length === 3`)
	b.ShowsIn(".message", "and then push")
	b.Write(".composer select", "To @b")
	b.Write(".composer textarea", "For the second")
	b.ShowsIn(".forecast", "Nobody will be woken", "@bob: it has no listener")
	b.look("two-agents")
	b.visit("team")
	b.Is(`history.back()`)
	b.holds(".composer select", "bob")
	b.Reload()
	b.holds(".composer textarea", "For the second")
	b.Click(".composer button")
	b.ShowsIn(".message.own", "For the second")
	tm.awaitMail("bob", "For the second")
	b.require(`document.activeElement.textContent === "Send"`)

	socket := testkit.Must(tm.agents["bodil"].Dial(t.Context(), "listener"))
	defer socket.Close()
	b.Click(`.entries li[data-key^=grp] a`)
	b.Click(".members summary")
	b.ShowsIn(".members", "@ada", "@bodil")
	b.ShowsIn(".forecast", "Nobody will be woken", "Mention a member")
	low := evaluate[int](b, `document.querySelector(".composer textarea").offsetHeight`)
	b.Write(".composer textarea", "One\rtwo\rthree\rfour @Bo")
	b.counts(".mentions button", 2)
	b.look("mentions")
	b.Press("d" + browse.Tab)
	b.holds(".composer textarea", "One\ntwo\nthree\nfour @bodil ")
	b.ShowsIn(".forecast", "Wakes @bodil.")
	b.require(fmt.Sprintf(`document.querySelector(".composer textarea").offsetHeight > %d * 1.5`, low))
}

func TestReadingBackKeepsThePlace(t *testing.T) {
	t.Parallel()
	tm, b := emptyTeam(t, "--no-rate-limits"), newBrowser(t)
	tm.add("ada")
	b.signIn(tm)
	tm.Run("send", "ada", "Count")
	for number := 1; number <= 90; number++ {
		tm.say("ada", "owner", fmt.Sprint("Number ", number))
	}
	b.visit("team")
	b.Click(`.needs li[data-key^=unread] a`)
	const atEnd = `((box) => box && box.scrollHeight - box.scrollTop - box.clientHeight < 2)(document.querySelector(".scroll"))`
	b.Until(atEnd)
	heightOf := func(text string) int {
		return evaluate[int](b, fmt.Sprintf(`Math.round([...document.querySelectorAll(".words")].find((p) => p.textContent === %q).getBoundingClientRect().top)`, text))
	}
	b.Is(`document.querySelector(".scroll").scrollTop = 0`)
	before := heightOf("Number 51")
	b.Click("[data-action=earlier]")
	b.counts(".message", 80)
	tm.say("ada", "owner", "Number 91")
	b.counts(".message", 81)
	if after := heightOf("Number 51"); after < before-1 || after > before+1 {
		t.Errorf("the line that was being read moved from %d to %d", before, after)
	}
	b.Shows("Latest · 1 new")
	b.Click("[data-action=latest]")
	b.Until(atEnd + ` && !document.querySelector(".thread").dataset.unread`)
	tm.say("ada", "owner", "Number 92")
	b.counts(".message", 82)
	b.require(atEnd)
}

// lossyProxy passes every request on. While it is losing, no answer to a change comes back, but the proxy's own.
type lossyProxy struct {
	losing atomic.Bool
}

func (p *lossyProxy) link(tm *team) string {
	proxy := httputil.NewSingleHostReverseProxy(testkit.Must(url.Parse(tm.url)))
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	proxy.ModifyResponse = func(answer *http.Response) error {
		if request := answer.Request; request.Method == http.MethodPost && p.losing.Load() || strings.HasSuffix(request.URL.Path, "/read") {
			return errors.New("lost")
		}
		return nil
	}
	return strings.Replace(tm.Run("relay", "dashboard"), tm.url, tm.serve(httptest.NewServer(proxy)), 1)
}

func TestALostAnswerCostsNoSecondMessageAndNoFalseReport(t *testing.T) {
	t.Parallel()
	tm, b, proxy := emptyTeam(t), newBrowser(t), &lossyProxy{}
	tm.project("ada", "bob")
	b.Open(proxy.link(tm))
	b.Click(`a[title="Write to @ada"]`)
	b.Is(`new MutationObserver(() => { window.sawError ||= Boolean(document.querySelector(".toast .bad")); })
		.observe(document.body, { childList: true, subtree: true })`)

	proxy.losing.Store(true)
	b.send("Once.")
	b.Shows("Sending…")
	b.PressWithCtrl(browse.Enter)
	b.Press(" And more")
	tm.awaitMail("ada", "Once.")
	proxy.losing.Store(false)
	b.ShowsIn(".message.own", "Once.")
	b.holds(".composer textarea", " And more")
	b.require(`document.activeElement.name === "text"`)
	tm.say("ada", "owner", "Heard") // and the answer to marking that as read is lost
	b.ShowsIn(".scroll", "Heard")

	tm.asksApproval("bob", "Change a", "a")
	b.visit("approvals")
	proxy.losing.Store(true)
	b.Click("[data-action=approve]")
	b.ShowsIn(".decisions", "approved by @owner")
	b.Shows("Waiting for the relay")
	proxy.losing.Store(false)
	b.Shows("Approved shop #1")
	b.require(`!window.sawError`)

	// A reload in the middle forgets neither the text nor that it may have been sent.
	b.visit("conversations")
	b.Click(`.entries li:not([data-key^=grp]) a`)
	b.holds(".composer textarea", " And more")
	proxy.losing.Store(true)
	b.send("")
	b.ShowsIn(".scroll", "And more")
	b.Reload()
	proxy.losing.Store(false)
	b.send("")
	b.holds(".composer textarea", "")
	if read := tm.Run("--home", tm.Path("ada"), "read", "@owner"); strings.Count(read, "Once.") != 1 || strings.Count(read, "And more") != 1 {
		t.Errorf("@ada has been sent:\n%s", read)
	}

	// The page's clock jumps, so that it gives up. The button can then be pressed again.
	tm.Run("trigger", "add", "nightly", "--every", "1d", "--to", "bob", "Run the suite")
	b.visit("triggers")
	b.Is(`((fetch) => window.fetch = (path, options) => {
		if (path.endsWith("/fire")) (window.ids ??= new Set()).add(options.headers["Idempotency-Key"]);
		return fetch(path, options);
	})(fetch)`)
	proxy.losing.Store(true)
	b.Click("[data-action=fire]")
	tm.awaitMail("bob", "Run the suite")
	b.Is(`((now) => Date.now = () => now() + 31_000)(Date.now)`)
	b.Shows("Repeating it is safe")
	proxy.losing.Store(false)
	b.Click("[data-action=fire]")
	b.Shows("Fired nightly")
	b.require(`window.ids.size === 1`)
}
