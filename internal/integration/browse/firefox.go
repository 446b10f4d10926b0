//go:build integration

package browse

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/agentchat-go/agentchat/internal/testkit"
)

// offline keeps Firefox on this machine: it has no proxy, and can look up no name.
const offline = `user_pref("network.dns.disabled", true);
user_pref("network.trr.mode", 5);
user_pref("network.proxy.type", 0);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
`

// WebDriver's names for keys.
const (
	keyTab     = "\ue004"
	keyEnter   = "\ue006"
	keyControl = "\ue009"
)

type object = map[string]any

// firefox speaks WebDriver BiDi.
type firefox struct {
	t      *testing.T
	socket *websocket.Conn
	tab    string
	lastID int
}

// Firefox starts one.
func Firefox(t *testing.T) *Browser {
	f, profile := &firefox{t: t}, t.TempDir()
	b := &Browser{t, f}
	b.check(os.WriteFile(filepath.Join(profile, "user.js"), []byte(offline), 0o600))
	cmd := exec.Command("firefox-esr", "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0", "about:blank")
	cmd.Env = []string{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH")}
	process := testkit.Start(t, cmd)
	var err error
	f.socket, _, err = websocket.Dial(t.Context(), process.Await(`WebDriver BiDi listening on (\S+)\n`)[1]+"/session", nil)
	b.check(err)
	f.socket.SetReadLimit(-1)
	t.Cleanup(func() {
		_ = f.call("browser.close", object{}, nil) // it may go before it answers
		_ = f.socket.CloseNow()
		process.ExitCode()
	})
	var tab struct{ Context string }
	b.check(f.call("session.new", object{"capabilities": object{}}, nil))
	b.check(f.call("session.subscribe", object{"events": []string{"log.entryAdded"}}, nil))
	b.check(f.call("browsingContext.create", object{"type": "tab"}, &tab))
	f.tab = tab.Context
	b.Resize(1280, 800)
	return b
}

// call also takes in what has been logged since the last one.
func (f *firefox) call(method string, params object, result any) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	f.lastID++
	err := wsjson.Write(ctx, f.socket, object{"id": f.lastID, "method": method, "params": params})
	for err == nil {
		var message struct {
			Type, Message string
			Result        json.RawMessage
			Params        struct{ Level, Text string }
		}
		switch err = wsjson.Read(ctx, f.socket, &message); {
		case message.Type == "error":
			return fmt.Errorf("%s: %s", method, message.Message)
		case message.Type == "success":
			return json.Unmarshal(message.Result, cmp.Or[any](result, &object{}))
		case message.Params.Level == "error":
			f.t.Errorf("the console says: %s", message.Params.Text)
		}
	}
	return err
}

func (f *firefox) navigate(url string) error {
	return f.call("browsingContext.navigate", object{"context": f.tab, "url": url, "wait": "complete"}, nil)
}

func (f *firefox) evaluate(expression string) (string, error) {
	var outcome struct {
		Result           struct{ Value string }
		ExceptionDetails struct{ Text string }
	}
	err := f.call("script.evaluate", object{"expression": expression, "target": object{"context": f.tab}, "awaitPromise": false}, &outcome)
	if thrown := outcome.ExceptionDetails.Text; thrown != "" {
		err = fmt.Errorf("%s: %s", expression, thrown)
	}
	return outcome.Result.Value, err
}

func (f *firefox) perform(device string, actions ...object) error {
	return f.call("input.performActions", object{"context": f.tab, "actions": []object{{"type": device, "id": device, "actions": actions}}}, nil)
}

func (f *firefox) click(x, y int) error {
	return f.perform("pointer",
		object{"type": "pointerMove", "x": x, "y": y}, object{"type": "pointerDown", "button": 0}, object{"type": "pointerUp", "button": 0})
}

func (f *firefox) press(keys string, ctrl bool) error {
	actions := []object{}
	for _, key := range strings.NewReplacer(Enter, keyEnter, Tab, keyTab).Replace(keys) {
		actions = append(actions, object{"type": "keyDown", "value": string(key)}, object{"type": "keyUp", "value": string(key)})
	}
	if ctrl {
		actions = append([]object{{"type": "keyDown", "value": keyControl}}, append(actions, object{"type": "keyUp", "value": keyControl})...)
	}
	return f.perform("key", actions...)
}

func (f *firefox) resize(width, height int) error {
	return f.call("browsingContext.setViewport", object{"context": f.tab, "viewport": object{"width": width, "height": height}}, nil)
}

func (f *firefox) screenshot() ([]byte, error) {
	var image struct{ Data []byte }
	err := f.call("browsingContext.captureScreenshot", object{"context": f.tab, "origin": "document"}, &image)
	return image.Data, err
}
