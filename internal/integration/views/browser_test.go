//go:build integration

package views_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/agentchat-go/agentchat/internal/testkit"
)

type browser struct {
	t   *testing.T
	ctx context.Context
}

// newBrowser starts a Chromium with an empty profile, which can find no host by name. Any
// error of a script, and any breach of the page's policy, fails the test.
func newBrowser(t *testing.T) *browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath("chromium"), chromedp.NoSandbox, chromedp.Env("HOME="+t.TempDir()),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true), chromedp.Flag("hide-scrollbars", true))
	limited, cancel := context.WithTimeout(context.Background(), 4*time.Minute)
	allocator, release := chromedp.NewExecAllocator(limited, options...)
	ctx, stop := chromedp.NewContext(allocator)
	b := &browser{t, ctx}
	b.resize(1280, 800)
	console, drained := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(drained)
		for message, err := range console {
			// A refusal or a stopped relay is logged too, and the page deals with those.
			if err == nil && !strings.Contains(message.Text, "Failed to load resource") {
				t.Errorf("the console says: %s", message.Text)
			}
		}
	}()
	t.Cleanup(func() {
		_ = chromedp.Cancel(ctx)
		stop()
		release()
		cancel()
		<-drained
	})
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func evaluate[T any](b *browser, format string, args ...any) T {
	return must(chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...))))
}

func (b *browser) resize(width, height int64) { b.do(chromedp.EmulateViewport(width, height)) }

func (b *browser) scheme(name string) {
	must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: name}}}))
}

func (b *browser) open(url string) { b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(url)) }

func (b *browser) signIn(tm *team) {
	b.open(tm.Run("relay", "dashboard"))
	b.shows("Live")
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b *browser) write(selector, text string) {
	b.t.Helper()
	b.do(chromedp.SendKeys(chromedp.CSS(selector), text))
}

func (b *browser) text() string { return evaluate[string](b, `document.body.innerText`) }

func (b *browser) shows(parts ...string) {
	b.t.Helper()
	for _, part := range parts {
		testkit.Eventually(b.t, "the page to show "+part, func() bool { return strings.Contains(b.text(), part) })
	}
}

func (b *browser) until(condition string) {
	b.t.Helper()
	testkit.Eventually(b.t, condition, func() bool { return evaluate[bool](b, "Boolean(%s)", condition) })
}

// visit goes to a view by its tab, and waits until it is drawn.
func (b *browser) visit(view string) {
	b.t.Helper()
	b.click(`.tabs a[href="#/` + view + `"]`)
	b.until(`document.querySelector('main[data-key=` + view + `]')`)
}

// look requires that the page fits its window's width.
func (b *browser) look(name string) {
	b.t.Helper()
	if over := evaluate[int](b, `Math.max(...[document.documentElement, ...document.querySelectorAll(".panel")].map(e => e.scrollWidth - e.clientWidth))`); over > 0 {
		b.t.Errorf("%s is %d pixels too wide", name, over)
	}
	save(name+".png", func() []byte { return must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100))) })
}

// tour looks at every view.
func (b *browser) tour(name string) {
	b.t.Helper()
	for _, view := range []string{"team", "runs", "locks", "tickets", "approvals", "activity", "conversations"} {
		b.visit(view)
		b.look(name + "-" + view)
	}
	if evaluate[bool](b, `Boolean(document.querySelector(".entries li"))`) {
		b.click(`.entries li[data-key^=grp] a`)
		b.until(`document.querySelector(".message")`)
		b.look(name + "-thread")
	}
}
