//go:build integration

package views_test

import (
	"fmt"
	"testing"

	"github.com/agentchat-go/agentchat/internal/integration/browse"
)

// browser is one that knows its way around the dashboard.
type browser struct {
	*browse.Browser
	t *testing.T
}

func newBrowser(t *testing.T) *browser { return &browser{browse.Chromium(t), t} }

func evaluate[T any](b *browser, expression string) T {
	b.t.Helper()
	return browse.Evaluate[T](b.Browser, expression)
}

// require is for what must hold now, and not only in the end.
func (b *browser) require(condition string) {
	b.t.Helper()
	if !b.Is(condition) {
		b.t.Errorf("it is not so that %s", condition)
	}
}

func (b *browser) signIn(tm *team) {
	b.t.Helper()
	b.Open(tm.Run("relay", "dashboard"))
	b.Shows("Live")
}

// visit goes to a view by its tab, and waits until it is drawn.
func (b *browser) visit(view string) {
	b.t.Helper()
	b.Click(`.tabs a[href="#/` + view + `"]`)
	b.Until(`document.querySelector('main[data-key=` + view + `]')`)
}

func (b *browser) counts(selector string, n int) {
	b.t.Helper()
	b.Until(fmt.Sprintf(`document.querySelectorAll(%q).length === %d`, selector, n))
}

// holds waits until a field has a value.
func (b *browser) holds(selector, value string) {
	b.t.Helper()
	b.Until(fmt.Sprintf(`document.querySelector(%q)?.value === %q`, selector, value))
}

// send writes a message in the open box.
func (b *browser) send(text string) {
	b.t.Helper()
	b.Write(".composer textarea", text)
	b.PressWithCtrl(browse.Enter)
}

// rowOf is the selector of an agent's row in the team.
func rowOf(handle string) string { return `.agents tr[data-key="` + handle + `"]` }

// look requires that the page fits its window's width.
func (b *browser) look(name string) {
	b.t.Helper()
	if over := evaluate[int](b, `Math.max(...[document.documentElement, ...document.querySelectorAll(".panel")].map(e => e.scrollWidth - e.clientWidth))`); over > 0 {
		b.t.Errorf("%s is %d pixels too wide", name, over)
	}
	save(name+".png", b.Screenshot)
}

// tour looks at every view, and opens the first run, ticket and group.
func (b *browser) tour(name string) {
	b.t.Helper()
	openers := map[string][2]string{
		"runs": {".runs .started a", ".facts"}, "tickets": {"a.ticket", ".talk"}, "conversations": {".entries li[data-key^=grp] a", ".message"},
	}
	for _, view := range []string{"team", "runs", "locks", "tickets", "approvals", "activity", "spend", "triggers", "conversations"} {
		b.visit(view)
		b.look(name + "-" + view)
		if opener, opens := openers[view]; opens && b.Is(fmt.Sprintf(`document.querySelector(%q)`, opener[0])) {
			b.Click(opener[0])
			b.Until(fmt.Sprintf(`document.querySelector(%q)`, opener[1]))
			b.look(name + "-" + view + "-opened")
		}
	}
}
