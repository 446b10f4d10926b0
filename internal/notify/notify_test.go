package notify

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestAnAddressGivesItsFormAndIsNeverShown(t *testing.T) {
	for address, want := range map[string]string{
		" https://ntfy.example/s3cret/\r\n":               "ntfy at ntfy.example",
		"https://me:s3cret@ntfy.example/topic":            "ntfy at ntfy.example",
		"HTTPS://hooks.slack.com/services/s3cret":         "slack at hooks.slack.com",
		"https://discord.com/api/webhooks/1/s3cret":       "discord at discord.com",
		"https://discord.com/api/webhooks/1/s3cret/slack": "slack at discord.com",
		"https://notslack.com/s3cret":                     "ntfy at notslack.com",
		"Slack+https://chat.example/hooks/s3cret":         "slack at chat.example",
		"command:echo s3cret":                             "the command",
		"command: ":                                       "put the command",
		"http://ntfy.example/s3cret":                      "plain http",
		"ntfy.example/s3cret":                             "give an https URL",
		"https://ntfy.example/%s3cret":                    "give an https URL",
		"https://ntfy.example/":                           "names no topic",
		"s3cret+https://chat.example/x":                   "may start with",
	} {
		target, err := Parse(address)
		got := fmt.Sprint(err)
		if err == nil {
			got = target.String()
		}
		if !strings.Contains(got, want) || strings.Contains(got, "s3cret") {
			t.Errorf("%q gives %q, want %q", address, got, want)
		}
	}
}

func TestEachServiceGetsItsOwnForm(t *testing.T) {
	bodies := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/hook" {
			http.Error(w, r.URL.Path, http.StatusNotFound)
			return
		}
		body, _ := io.ReadAll(r.Body)
		bodies <- r.Header.Get("Click") + string(body)
	}))
	send := func(address string) error {
		target, err := Parse(address)
		if err != nil {
			t.Fatal(err)
		}
		return target.Send(t.Context(), nil, Notice{Text: "@everyone <a>", Link: "http://relay/"})
	}
	for prefix, want := range map[string]string{
		"":         "http://relay/@everyone <a>",
		"slack+":   `{"text":"@everyone \u0026lt;a\u0026gt; http://relay/"}`,
		"discord+": `{"content":"@everyone \u003ca\u003e http://relay/","allowed_mentions":{"parse":[]}}`,
	} {
		if err := send(prefix + server.URL + "/hook"); err != nil {
			t.Fatal(err)
		}
		if got := <-bodies; got != want {
			t.Errorf("%q sent %s", prefix, got)
		}
	}
	refused := send(server.URL + "/s3cret")
	server.Close()
	for _, err := range []error{refused, send(server.URL + "/s3cret")} {
		if err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("the error is %v", err)
		}
	}
}

// world is a store, a clock and a person, shared by any number of notifiers.
type world struct {
	mu      sync.Mutex
	record  string
	now     time.Time
	causes  []Cause
	failure error
	told    []string
}

func (w *world) Notified(context.Context) (string, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.record, nil
}

func (w *world) SwapNotified(_ context.Context, old, next string) (bool, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.record != old {
		return false, nil
	}
	w.record = next
	return true, nil
}

func (w *world) send(_ context.Context, notice Notice) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.failure == nil {
		w.told = append(w.told, notice.Text)
	}
	return w.failure
}

// after lets time pass, and has four new notifiers each do a round at once.
func (w *world) after(t *testing.T, d time.Duration, want ...string) {
	t.Helper()
	w.now, w.told = w.now.Add(d), nil
	var nodes sync.WaitGroup
	for range 4 {
		nodes.Go(func() {
			causes := func(context.Context) ([]Cause, error) { return w.causes, nil }
			err := Notifier{Store: w, Causes: causes, Send: w.send, Now: func() time.Time { return w.now }}.Round(t.Context())
			if err != nil && !errors.Is(err, w.failure) {
				t.Error(err)
			}
		})
	}
	nodes.Wait()
	if !slices.Equal(w.told, want) {
		t.Fatalf("told %q, want %q", w.told, want)
	}
}

func causes(names ...string) (list []Cause) {
	for _, name := range names {
		list = append(list, Cause{ID: name, Notice: Notice{Text: name}})
	}
	return list
}

func TestEachCauseIsToldOnce(t *testing.T) {
	w := &world{now: time.Unix(1e9, 0), causes: causes("a", "b")}
	w.after(t, 0, "a", "b")
	w.after(t, 24*time.Hour)

	// A return is folded, unless the cause has been away for long.
	w.causes = nil
	w.after(t, 0)
	w.causes = causes("a")
	w.after(t, foldFor-time.Second)
	w.causes = causes("a", "b")
	w.after(t, time.Second, "b")

	// What passes within its patience is never told.
	slow := causes("slow")
	slow[0].Patience = time.Minute
	w.causes = slow
	w.after(t, 0)
	w.causes = nil
	w.after(t, 50*time.Second)
	w.causes = slow
	w.after(t, 50*time.Second)
	w.after(t, time.Minute, "slow")

	w.causes = causes("1", "2", "3", "4", "5", "6")
	w.after(t, 0, "6 things need you: 1; 2; 3; and 3 more, which `agentchat status` lists")
	w.after(t, time.Hour)
}

func TestACauseThatReturnsIsToldAgainOnlyIfItStays(t *testing.T) {
	w := &world{now: time.Unix(1e9, 0), causes: causes("a")}
	w.after(t, 0, "a")
	for range 5 {
		w.after(t, foldFor-time.Second)
		w.causes = nil
		w.after(t, time.Second)
		w.causes = causes("a")
		w.after(t, time.Minute)
	}
	w.after(t, foldFor, "a")
	w.after(t, 24*time.Hour)
}

func TestAFailureIsRetriedWhenTheServiceAllows(t *testing.T) {
	w := &world{now: time.Unix(1e9, 0), causes: causes("a")}
	w.failure = refusal{Target{form: command}, http.StatusTooManyRequests, time.Minute}
	w.after(t, 0)
	w.failure = nil
	w.after(t, 59*time.Second)
	w.after(t, time.Second, "a")
	w.after(t, time.Hour)
}
