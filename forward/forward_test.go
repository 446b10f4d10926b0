package forward

import (
	"context"
	"errors"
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
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/listener/inbox"
	"github.com/agentchat-go/agentchat/listener/run"
)

// Answers of the receiver that are not a status.
const (
	down  = -1
	hangs = -2
)

// receiver gives its answers in order, and then the last for ever.
type receiver struct {
	said       []string // why each retry came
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

func sampleRun() run.Spec {
	owed := inbox.Owed{Cards: []api.CardCounts{{ConversationID: "conv_1", Unread: 2, LastSender: "bob", Newest: &api.Anchor{}}}}
	return run.Spec{
		ID: "run-1", Agent: agent.Agent{Handle: "ada"}, Kind: run.KindWake, Owed: owed, Budget: 10 * time.Minute,
		AnythingOwed: func(context.Context) (bool, error) { return true, nil },
	}
}

func deliver(t *testing.T, spec run.Spec, r *receiver) (outcome run.Result) {
	synctest.Test(t, func(t *testing.T) {
		r.t, r.home = t, paths.Home(t.TempDir())
		forwarder, err := New(r.home, config.Agent{URL: "https://receiver.test/hook/path-secret"})
		if err != nil {
			t.Fatal(err)
		}
		forwarder.http.Transport = r
		outcome = forwarder.Run(t.Context(), spec, func(event run.Event) {
			why, _, _ := strings.Cut(event.Text, "; trying again in ")
			r.said = append(r.said, why)
		})
	})
	return outcome
}

func TestWhichAnswersAreRetried(t *testing.T) {
	for _, c := range []struct {
		answers  []int
		attempts int
		state    api.RunState
	}{
		{[]int{204}, 1, api.RunOK},
		{[]int{down, 408, 429, hangs, 200}, 5, api.RunOK},
		{[]int{500}, 5, api.RunFailed},
		{[]int{down}, 5, api.RunFailed},
		{[]int{503, 400}, 2, api.RunFailed},
		{[]int{401}, 1, api.RunFailed},
		{[]int{307}, 1, api.RunFailed},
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
	spec, r := sampleRun(), &receiver{answers: []int{500}}
	spec.AnythingOwed = func(context.Context) (bool, error) {
		if len(r.times) == 1 {
			return false, errors.New("the tray cannot be read")
		}
		return false, nil
	}
	if outcome := deliver(t, spec, r); len(r.times) != 2 {
		t.Errorf("%d attempts, %+v", len(r.times), outcome)
	}

	r = &receiver{answers: []int{429, 204}, retryAfter: "40"}
	if outcome := deliver(t, sampleRun(), r); outcome.State != api.RunOK || r.times[1].Sub(r.times[0]) < 40*time.Second {
		t.Errorf("attempts at %v, %+v", r.times, outcome)
	}

	r = &receiver{answers: []int{429}, retryAfter: "400"}
	if outcome := deliver(t, sampleRun(), r); len(r.times) != 1 || outcome.Problem != api.WaitRetryAfter || outcome.RetryAfter != 400*time.Second {
		t.Errorf("%d attempts, %+v", len(r.times), outcome)
	}

	spec, r = sampleRun(), &receiver{answers: []int{hangs}}
	spec.Budget = time.Second
	if outcome := deliver(t, spec, r); len(r.times) != 1 || outcome.State != api.RunTimedOut {
		t.Errorf("%d attempts, %+v", len(r.times), outcome)
	}
}

func TestEachRetrySaysWhyAtOnce(t *testing.T) {
	r := &receiver{answers: []int{down, 503, 204}}
	deliver(t, sampleRun(), r)
	want := []string{"not delivered (no answer from receiver.test: connection refused)", "not delivered (HTTP 503, on attempt 2)"}
	if !slices.Equal(r.said, want) {
		t.Errorf("said %q", r.said)
	}
}

func TestPayload(t *testing.T) {
	spec, r := sampleRun(), &receiver{answers: []int{200}}
	spec.Wake = inbox.Wake{Reason: api.WakeUnanswered, Step: 2}
	spec.Owed.Invites = []api.InviteCounts{{InviteID: "gri_1"}}
	deliver(t, spec, r)
	const want = `{"version":1,"type":"agentchat.wake","reason":"unanswered","step":2,"handle":"@ada",` +
		`"conversations":[{"id":"conv_1","unread":2,"latest_sender":"@bob"}],` +
		`"invites":[{"invite_id":"gri_1","group_id":"","invited_by":"@unknown","at":null}],` +
		`"summary":"","delivery_id":"run-1","ts":"2000-01-01T00:00:00.000Z"}`
	if r.bodies[0] != want {
		t.Errorf("got  %s\nwant %s", r.bodies[0], want)
	}

	for _, c := range []struct {
		wake, want api.WakeReason
		kind       run.Kind
	}{
		{api.WakeConnect, "messages", run.KindWake}, {api.WakeConnect, "invite", run.KindInvite},
		{api.WakeReminder, "reminder", run.KindWake}, {"added_later", "added_later", run.KindWake},
	} {
		spec.Wake.Reason, spec.Kind = c.wake, c.kind
		if got := newPayload(spec); got.Reason != c.want || got.Step != 0 {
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
