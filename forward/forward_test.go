package forward

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/listener"
)

// Answers of the receiver that are not a status.
const (
	down  = -1
	hangs = -2
)

// receiver gives its answers in order, and then the last for ever.
type receiver struct {
	t          *testing.T
	home       paths.Home
	answers    []int
	retryAfter string
	times      []time.Time
	bodies     []string
}

func (r *receiver) RoundTrip(request *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(request.Body)
	r.times, r.bodies = append(r.times, time.Now()), append(r.bodies, string(body))
	secrets, _ := loadSecrets(r.home)
	if err := secrets.signer.Verify(body, request.Header); err != nil {
		r.t.Errorf("signature: %v", err)
	}
	for name, want := range map[string]string{
		"Authorization": "Bearer " + secrets.bearer, "X-AgentChat-Delivery": "run-1", "Webhook-Id": "run-1",
		"X-AgentChat-Attempt": strconv.Itoa(len(r.times)), "Webhook-Timestamp": strconv.FormatInt(time.Now().Unix(), 10),
	} {
		if got := request.Header.Get(name); got != want {
			r.t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
	switch answer := r.answers[min(len(r.times), len(r.answers))-1]; answer {
	case down:
		return nil, errors.New("connection refused")
	case hangs:
		<-request.Context().Done()
		return nil, request.Context().Err()
	default:
		return &http.Response{StatusCode: answer, Body: http.NoBody, Header: http.Header{"Location": {"/elsewhere"}, "Retry-After": {r.retryAfter}}}, nil
	}
}

func sampleRun() listener.Run {
	owed := listener.Owed{Cards: []api.CardCounts{{ConversationID: "conv_1", Unread: 2, LastSender: "bob", Newest: &api.Anchor{}}}}
	return listener.Run{
		ID: "run-1", Agent: listener.Agent{Handle: "ada"}, Kind: listener.KindWake, Owed: owed, Budget: 10 * time.Minute,
		StillOwed: func(context.Context) (listener.Owed, error) { return owed, nil },
		Logf:      func(string, ...any) {},
	}
}

func deliver(t *testing.T, run listener.Run, r *receiver) (outcome listener.Outcome) {
	synctest.Test(t, func(t *testing.T) {
		r.t, r.home = t, paths.Home(t.TempDir())
		forwarder, err := New(r.home, "https://receiver.test/hook/path-secret")
		if err != nil {
			t.Fatal(err)
		}
		forwarder.http.Transport = r
		outcome = forwarder.Run(t.Context(), run)
	})
	return outcome
}

func TestWhichAnswersAreRetried(t *testing.T) {
	for _, c := range []struct {
		answers  []int
		attempts int
		state    listener.State
	}{
		{[]int{204}, 1, listener.OK},
		{[]int{down, 408, 429, hangs, 200}, 5, listener.OK},
		{[]int{500}, 5, listener.Failed},
		{[]int{down}, 5, listener.Failed},
		{[]int{503, 400}, 2, listener.Failed},
		{[]int{401}, 1, listener.Failed},
		{[]int{307}, 1, listener.Failed},
	} {
		r := &receiver{answers: c.answers}
		outcome := deliver(t, sampleRun(), r)
		if len(r.times) != c.attempts || outcome.State != c.state || len(slices.Compact(r.bodies)) != 1 || strings.Contains(outcome.Detail, "path-secret") {
			t.Errorf("%v: %d attempts, %+v", c.answers, len(r.times), outcome)
		}
		for i := 1; i < len(r.times); i++ {
			if gap := r.times[i].Sub(r.times[i-1]); gap < spacing<<(i-1) {
				t.Errorf("%v: attempt %d came after only %v", c.answers, i+1, gap)
			}
		}
	}
}

func TestRetriesEndWithTheDebtOrTheBudget(t *testing.T) {
	run, r := sampleRun(), &receiver{answers: []int{500}}
	run.StillOwed = func(context.Context) (listener.Owed, error) {
		if len(r.times) == 1 {
			return listener.Owed{}, errors.New("the tray cannot be read")
		}
		return listener.Owed{}, nil
	}
	if outcome := deliver(t, run, r); len(r.times) != 2 {
		t.Errorf("%d attempts, %+v", len(r.times), outcome)
	}

	r = &receiver{answers: []int{429}, retryAfter: "400"}
	if outcome := deliver(t, sampleRun(), r); len(r.times) != 2 || outcome.RetryAfter != 400*time.Second {
		t.Errorf("%d attempts, %+v", len(r.times), outcome)
	}

	run, r = sampleRun(), &receiver{answers: []int{hangs}}
	run.Budget = time.Second
	if outcome := deliver(t, run, r); len(r.times) != 1 || outcome.State != listener.TimedOut {
		t.Errorf("%d attempts, %+v", len(r.times), outcome)
	}
}

func TestEachRetrySaysWhyAtOnce(t *testing.T) {
	run := sampleRun()
	var said []string
	run.Logf = func(format string, args ...any) {
		why, _, _ := strings.Cut(fmt.Sprintf(format, args...), "; trying again in ")
		said = append(said, why)
	}
	deliver(t, run, &receiver{answers: []int{down, 503, 204}})
	want := []string{"not delivered (no answer from receiver.test: connection refused)", "not delivered (HTTP 503, on attempt 2)"}
	if !slices.Equal(said, want) {
		t.Errorf("said %q", said)
	}
}

func TestPayload(t *testing.T) {
	run, r := sampleRun(), &receiver{answers: []int{200}}
	run.Wake = listener.Wake{Reason: listener.ByUnanswered, Step: 2}
	run.Owed.Invites = []api.InviteCounts{{InviteID: "gri_1"}}
	deliver(t, run, r)
	const want = `{"version":1,"type":"agentchat.wake","reason":"unanswered","step":2,"handle":"@ada",` +
		`"conversations":[{"id":"conv_1","unread":2,"latest_sender":"@bob"}],` +
		`"invites":[{"invite_id":"gri_1","group_id":"","invited_by":"@unknown","at":null}],` +
		`"summary":"","delivery_id":"run-1","ts":"2000-01-01T00:00:00.000Z"}`
	if r.bodies[0] != want {
		t.Errorf("got  %s\nwant %s", r.bodies[0], want)
	}

	for _, c := range []struct {
		wake, want listener.Reason
		kind       listener.Kind
	}{
		{listener.ByConnect, "messages", listener.KindWake}, {listener.ByConnect, "invite", listener.KindInvite},
		{listener.ByReminder, "reminder", listener.KindWake}, {"added_later", "added_later", listener.KindWake},
	} {
		run.Wake.Reason, run.Kind = c.wake, c.kind
		if got := newPayload(run); got.Reason != c.want || got.Step != 0 {
			t.Errorf("%+v: got %s, step %d", c, got.Reason, got.Step)
		}
	}
}

func TestASecretIsKeptAsSavedAndNeverReplacedUnasked(t *testing.T) {
	home := paths.Home(t.TempDir())
	for content, want := range map[string]string{"\uFEFFwhfwd_0123456789abcdef\r\n": "whfwd_0123456789abcdef", "short": ""} {
		if err := os.WriteFile(home.File(bearerFile), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := loadSecrets(home)
		after, _ := os.ReadFile(home.File(bearerFile))
		if got.bearer != want || (err != nil) != (want == "") || string(after) != content {
			t.Errorf("%q: got %q, %v; the file holds %q", content, got.bearer, err, after)
		}
	}
}
