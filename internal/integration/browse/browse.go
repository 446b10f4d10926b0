//go:build integration

// Package browse drives a real browser for tests, with a real pointer and keyboard.
package browse

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/internal/testkit"
)

// Keys that are no letters.
const (
	Enter = "\r"
	Tab   = "\t"
)

// driver is what differs between browsers.
type driver interface {
	navigate(url string) error
	// evaluate returns the value of an expression that is a string.
	evaluate(expression string) (string, error)
	click(x, y int) error
	press(keys string, ctrl bool) error
	resize(width, height int) error
	screenshot() ([]byte, error)
}

// Browser has one tab and an empty profile, and can find no host by name.
// Any error of a script, and any breach of a page's policy, fails the test.
type Browser struct {
	t      *testing.T
	driver driver
}

func (b *Browser) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// Evaluate returns the value of an expression.
func Evaluate[T any](b *Browser, expression string) (value T) {
	b.t.Helper()
	encoded, err := b.driver.evaluate("JSON.stringify((" + expression + ") ?? null)")
	b.check(err)
	b.check(json.Unmarshal([]byte(encoded), &value))
	return value
}

// Is reports whether a condition holds now.
func (b *Browser) Is(condition string) bool {
	b.t.Helper()
	return Evaluate[bool](b, "Boolean("+condition+")")
}

// Until waits for a condition.
func (b *Browser) Until(condition string) {
	b.t.Helper()
	b.await(condition, func() bool { return b.Is(condition) })
}

func (b *Browser) await(what string, done func() bool) {
	b.t.Helper()
	reached := false
	defer func() {
		if !reached {
			text, _ := b.driver.evaluate(`location.hash + "\n" + document.body.innerText`)
			b.t.Logf("the page:\n%.4000s", text)
		}
	}()
	testkit.Eventually(b.t, what, done)
	reached = true
}

// Text returns all that the page says.
func (b *Browser) Text() string { return Evaluate[string](b, `document.body.innerText`) }

// Shows waits until the page has said each of parts.
func (b *Browser) Shows(parts ...string) {
	b.t.Helper()
	b.ShowsIn("body", parts...)
}

// ShowsIn is Shows for one element. It returns what that said last.
func (b *Browser) ShowsIn(selector string, parts ...string) (text string) {
	b.t.Helper()
	for _, part := range parts {
		b.await(selector+" to show "+part, func() bool {
			text = Evaluate[string](b, fmt.Sprintf(`document.querySelector(%q)?.innerText`, selector))
			return strings.Contains(text, part)
		})
	}
	return text
}

// Open loads a page afresh.
func (b *Browser) Open(url string) {
	b.t.Helper()
	b.check(b.driver.navigate("about:blank"))
	b.check(b.driver.navigate(url))
}

// Reload loads the same address afresh.
func (b *Browser) Reload() { b.Open(Evaluate[string](b, `location.href`)) }

// Click waits until an element can be hit, and clicks its middle.
func (b *Browser) Click(selector string) {
	b.t.Helper()
	var point []int
	b.await(selector+" to be in reach", func() bool {
		point = Evaluate[[]int](b, fmt.Sprintf(`((element) => {
			element?.scrollIntoView({ block: "nearest" });
			const box = element?.getClientRects()[0];
			const point = box && [box.x + box.width / 2, box.y + box.height / 2].map(Math.floor);
			return point && element.contains(document.elementFromPoint(...point)) ? point : null;
		})(document.querySelector(%q))`, selector))
		return point != nil
	})
	b.check(b.driver.click(point[0], point[1]))
}

// Write types into a field.
func (b *Browser) Write(selector, text string) {
	b.t.Helper()
	b.Until(fmt.Sprintf(`((field) => (field?.focus(), field && field === document.activeElement))(document.querySelector(%q))`, selector))
	b.Press(text)
}

// Press presses keys, wherever the focus is.
func (b *Browser) Press(keys string) { b.check(b.driver.press(keys, false)) }

// PressWithCtrl is Press with the control key held.
func (b *Browser) PressWithCtrl(keys string) { b.check(b.driver.press(keys, true)) }

// Resize sets the size of the page's window.
func (b *Browser) Resize(width, height int) { b.check(b.driver.resize(width, height)) }

// Screenshot returns the whole page as a PNG.
func (b *Browser) Screenshot() []byte {
	image, err := b.driver.screenshot()
	b.check(err)
	return image
}
