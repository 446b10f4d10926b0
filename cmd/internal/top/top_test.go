package top

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/agentchat-go/agentchat/api"
)

func TestAnyTextFillsExactlyItsWidthAndCarriesNoControls(t *testing.T) {
	pieces := []string{"a", "界", "\n", "\t", "\r", "\x1b", "[31m", "\x1b]0;", "\x9b", "\u009b", "\u202e", "\xff", " "}
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		var text strings.Builder
		for range random.IntN(20) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		width := random.IntN(30)
		drawn := line{{text.String(), ""}, {text.String(), ""}}.render(width, true)
		if ansi.StringWidth(drawn) != width || strings.ContainsAny(drawn, "\n\t\r\x1b\u009b\u202e") {
			t.Fatalf("%q in %d columns is %q", text.String(), width, drawn)
		}
	}
}

func TestTheWorstRunInACellIsTheOneDrawn(t *testing.T) {
	now := time.Now()
	run := func(state api.RunState, minutesAgo, minutes int64) api.RunView {
		return api.Run{State: state, StartedAt: api.Time{Time: now.Add(-time.Duration(minutesAgo) * time.Minute)}, DurationMS: minutes * 60_000}.View("ada")
	}
	agent := api.AgentView{Timeline: []api.RunView{
		run(api.RunRunning, 7, 0), run(api.RunHeld, 23, 9), run(api.RunOK, 37, 0), run(api.RunFailed, 38, 0), run(api.RunOK, 39, 0),
		run(api.RunNotNeeded, 45, 0), run(api.RunNotNeeded, 58, 0), run(api.RunOK, 70, 17),
	}}
	if got := ansi.Strip(timeline(agent, now, time.Hour, 10).render(10, false)); got != "▪▪-X··==>>" {
		t.Errorf("drew %s", got)
	}
}

// verdicts is a Source that takes only verdicts.
type verdicts struct {
	Source
	got []api.Verdict
}

func (v *verdicts) Rule(_ context.Context, verdict api.Verdict) error {
	v.got = append(v.got, verdict)
	return nil
}

func TestAVerdictGoesToTheRequestThatWasSelected(t *testing.T) {
	source := &verdicts{}
	m := newModel(t.Context(), source, false)
	pending := func(numbers ...int64) {
		part := &api.Part[api.ApprovalView]{}
		for _, number := range numbers {
			part.Items = append(part.Items, api.ApprovalView{Approval: api.Approval{Number: number}, Project: "shop", CanDecide: true})
		}
		m.accept(api.Overview{Approvals: part})
	}
	m.pressed("6")
	pending(1, 2, 3)
	m.pressed("down")
	pending(2, 3)
	m.pressed("a")
	pending(3)
	m.typed(tea.KeyPressMsg{Code: tea.KeyEnter})()
	if want := (api.Verdict{Project: "shop", Number: 2, Approve: true}); len(source.got) != 1 || source.got[0] != want {
		t.Errorf("sent %+v", source.got)
	}
}

func TestALongThreadIsWrappedOnceAndDrawnTheSameEachTime(t *testing.T) {
	perFrame := func(lines int) float64 {
		m := newModel(t.Context(), nil, false)
		m.Update(tea.WindowSizeMsg{Width: 80, Height: 24})
		m.pressed("3")
		m.query.Conversation, m.opened = "conv_1", true
		m.accept(api.Overview{Thread: &api.Thread{Messages: []api.MessageView{{Text: strings.Repeat("word\n", lines)}}}})
		m.paused = true
		if first, second := m.View().Content, m.View().Content; first != second || !strings.Contains(first, "\n    word ") {
			t.Errorf("drew\n%s\nand then\n%s", first, second)
		}
		return testing.AllocsPerRun(3, func() { m.View() })
	}
	if short, long := perFrame(30), perFrame(10_000); long > 2*short {
		t.Errorf("a frame allocates %.0f times for a short thread and %.0f for a long one", short, long)
	}
}

// answers is a Source that has the JSON answer to a change at each of some paths. The others fail.
type answers struct {
	Source
	byPath map[string]string
}

func (a answers) Act(_ context.Context, _, path string, _, result any) error {
	answer, found := a.byPath[path]
	if !found {
		return errors.New("no answer")
	}
	if result == nil {
		return nil
	}
	return json.Unmarshal([]byte(answer), result)
}

// submit answers the open prompt, and returns what is reported.
func submit(m *model) string {
	m.Update(m.typed(tea.KeyPressMsg{Code: tea.KeyEnter})())
	return m.notice[0].text
}

func TestAnOrderOrAFiringIsReportedAsItWent(t *testing.T) {
	const fire = "/triggers/nightly/fire"
	for _, c := range []struct{ view, key, path, answer, want string }{
		{"1", "s", "/orders", `{"heard":true}`, "Paused @ada. Runs in flight finish."},
		{"1", "s", "/orders", `{}`, "@ada has no listener connected. The order waits until one connects."},
		{"1", "W", "/orders", `{}`, "@ada has no listener connected. The order waits five minutes for one."},
		{"9", "F", fire, `{"result":"sent"}`, "Fired nightly."},
		{"9", "F", fire, `{"result":"failed","detail":"no such agent"}`, "Nothing was sent: failed, no such agent."},
	} {
		m := newModel(t.Context(), answers{byPath: map[string]string{c.path: c.answer}}, false)
		m.pressed(c.view)
		m.accept(api.Overview{
			Agents:   &api.Part[api.AgentView]{Items: []api.AgentView{{Handle: "ada"}}},
			Triggers: &api.Part[api.Trigger]{Items: []api.Trigger{{Name: "nightly"}}},
		})
		m.pressed(c.key)
		if got := submit(m); got != c.want {
			t.Errorf("%s, answered with %s, reports %q", c.key, c.answer, got)
		}
	}
}

func TestAReplyIsSentEvenIfItsThreadCannotBeMarkedAsRead(t *testing.T) {
	m := newModel(t.Context(), answers{byPath: map[string]string{"/messages": "{}"}}, false)
	thread := &api.Thread{Messages: []api.MessageView{{}}}
	thread.ID, thread.Unread = "conv_1", 1
	m.write("@ada", api.SendRequest{To: "ada"}, thread)
	if got := submit(m); got != "Sent to @ada." || m.prompt != nil {
		t.Errorf("reported %q, with the prompt %v", got, m.prompt)
	}
}

func TestACountOfNeedsThatIsCutSaysSo(t *testing.T) {
	m := newModel(t.Context(), nil, false)
	m.Update(tea.WindowSizeMsg{Width: 80, Height: 24})
	m.accept(api.Overview{
		Agents: &api.Part[api.AgentView]{Items: []api.AgentView{{Handle: "ada"}}},
		Needs:  &api.Needs{Items: make([]api.Need, 100), More: true},
	})
	if screen := m.View().Content; !strings.Contains(screen, "NEEDS YOU: over 100") {
		t.Errorf("drew\n%s", screen)
	}
}
