//go:build integration

package browse

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
)

type chromium struct{ ctx context.Context }

// Chromium starts one. It takes any certificate, since tests make their own.
func Chromium(t *testing.T) *Browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath("chromium"), chromedp.NoSandbox, chromedp.IgnoreCertErrors, chromedp.Env("HOME="+t.TempDir()),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("hide-scrollbars", true))
	limited, cancel := context.WithTimeout(context.Background(), 4*time.Minute)
	allocator, release := chromedp.NewExecAllocator(limited, options...)
	ctx, stop := chromedp.NewContext(allocator)
	b := &Browser{t, chromium{ctx}}
	b.Resize(1280, 800)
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

func (c chromium) navigate(url string) error { return chromedp.Do(c.ctx, chromedp.Navigate(url)) }

func (c chromium) evaluate(expression string) (string, error) {
	return chromedp.Run(c.ctx, chromedp.Evaluate[string](expression))
}

func (c chromium) click(x, y int) error {
	return chromedp.Do(c.ctx, chromedp.MouseClickXY(float64(x), float64(y)))
}

func (c chromium) press(keys string, ctrl bool) error {
	if ctrl {
		return chromedp.Do(c.ctx, chromedp.KeyEvent(keys, chromedp.KeyModifiers(chromedp.ModifierCtrl)))
	}
	return chromedp.Do(c.ctx, chromedp.KeyEvent(keys))
}

func (c chromium) resize(width, height int) error {
	return chromedp.Do(c.ctx, chromedp.EmulateViewport(int64(width), int64(height)))
}

func (c chromium) screenshot() ([]byte, error) {
	return chromedp.Run(c.ctx, chromedp.FullScreenshot(100))
}

// Scheme has a Chromium prefer "light" or "dark".
func (b *Browser) Scheme(name string) {
	_, err := chromedp.Call(b.driver.(chromium).ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: name}},
	})
	b.check(err)
}

// ClearCookies clears a Chromium's.
func (b *Browser) ClearCookies() {
	_, err := chromedp.Call(b.driver.(chromium).ctx, network.ClearBrowserCookies, cdp.Empty{})
	b.check(err)
}
