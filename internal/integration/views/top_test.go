//go:build integration

package views_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/testkit"
	"github.com/agentchat-go/agentchat/internal/testkit/hosted"
)

// terminal is a tmux server of the test's own, with one window of 80 by 24.
type terminal struct {
	t       *testing.T
	machine *testkit.Machine
	socket  string
}

func newTerminal(t *testing.T, machine *testkit.Machine, command string) *terminal {
	term := &terminal{t, machine, t.TempDir() + "/s"}
	term.tmux("-f", os.DevNull, "new-session", "-d", "-x", "80", "-y", "24", "sh", "-c", command+`; echo "exited $?"; sleep 600`)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the screen:\n%s", term.screen())
		}
		term.tmux("kill-server")
	})
	return term
}

func (term *terminal) tmux(args ...string) string {
	cmd := exec.Command("tmux", append([]string{"-u", "-S", term.socket}, args...)...)
	cmd.Dir, cmd.Env = term.machine.Dir, append([]string{"LANG=C.UTF-8"}, term.machine.Env...)
	return string(testkit.Must(cmd.Output()))
}

func (term *terminal) screen() string       { return term.tmux("capture-pane", "-p") }
func (term *terminal) styled() string       { return term.tmux("capture-pane", "-p", "-e") }
func (term *terminal) press(keys ...string) { term.tmux(append([]string{"send-keys"}, keys...)...) }

func (term *terminal) shows(patterns ...string) {
	term.t.Helper()
	for _, pattern := range patterns {
		expression := regexp.MustCompile("(?m)" + pattern)
		testkit.Eventually(term.t, "the screen to match "+pattern, func() bool { return expression.MatchString(term.screen()) })
	}
}

// visit presses keys, and requires what then shows, in a frame that is still whole.
func (term *terminal) visit(name, keys string, patterns ...string) {
	term.t.Helper()
	term.press(strings.Fields(keys)...)
	term.shows(patterns...)
	term.shows(`\A agentchat top .*\n(.*\n){22}.*q quit\n\z`)
	save("top-"+name+".txt", func() []byte { return []byte(term.styled()) })
}

func (term *terminal) hasColour() bool {
	return regexp.MustCompile(`\x1b\[(\d+;)*(3[1-8]|9[0-7])[;m]`).MatchString(term.styled())
}

func TestTopShowsABusyTeam(t *testing.T) {
	tm := busyTeam(t)
	term := newTerminal(t, tm.Machine, "agentchat top --all")
	term.visit("agents", "1", `NEEDS YOU`, `@release .* failed: exit 3 .*X$`, `@tester .* held: run cap reached .*=$`, `@backend +working .*>$`, `@docs +offline`)
	if !term.hasColour() {
		t.Error("there is no colour")
	}
	term.visit("runs", "2", `@release +failed: exit 3`, `held: .* \d+m left`, `ok .*\$0\.`)
	term.visit("mail", "3", `@backend and @tester .*And the refund tests`)
	term.visit("thread", "Enter", `^    Can you run the order tests`)
	term.visit("locks", "4", `src/orders .*@backend +held +\d+s +1\dm +@frontend waiting`, `behind @backend`)
	term.visit("tickets", "5", `Test refunds.* #2 #3`)
	term.visit("ticket", "Enter", `└─ #4 todo`, `   └─ #6 todo`)
	term.visit("activity", "7", `@backend asked for approval #1`)
	term.visit("help", "?", `freeze and unfreeze`)
	term.visit("approvals", "6", `shop #1 +@backend .*Add a currency column`)
	term.visit("diff", "Enter", `\+ALTER TABLE orders`)
	term.press("a")
	term.shows(`Approve shop #1`)
	term.press("Enter")
	term.shows(`Approved shop #1`, `Nothing to decide`, `shop #1 +\d+s +approved +@owner`)
	if approval := testkit.Must(tm.in("backend").Approval(t.Context(), 1)); approval.State != api.ApprovalApproved {
		t.Errorf("the approval is %+v", approval)
	}

	term.press("3", "w", "docs", "Enter", "q is only a letter here", "Enter")
	term.shows(`@docs .*@owner q is only a letter here`)

	tm.say("docs", "owner", "So it is")
	term.shows(`Mail!`, `@docs .*So it is`)
	term.visit("reply", "Home Enter", `^    So it is`)
	term.press("w", "Good", "Enter")
	term.shows(`^    Good`)
	testkit.Eventually(t, "the card to clear", func() bool { return !strings.Contains(tm.Run("inbox"), "So it is") })
	term.press("3")
	term.shows(`@owner Good`)

	// A second top shows that the news has gone out, and that the paused one has not taken it.
	term.visit("paused", "p", `FROZEN`)
	witness := newTerminal(t, tm.Machine, "NO_COLOR=yes agentchat --home docs top")
	witness.visit("as-agent", "1", `as @docs`, `@backend +working *$`)
	witness.press("3")
	tm.say("planner", "docs", "While paused")
	witness.shows(`While paused`)
	if strings.Contains(term.screen(), "While paused") || strings.Contains(witness.screen(), "refund") || witness.hasColour() {
		t.Errorf("the paused screen moved, or the agent's has colour or others' mail:\n%s", witness.styled())
	}
	term.press("p")
	term.shows(`While paused`)

	testkit.Check(tm.relay.Signal(os.Interrupt))
	term.visit("lost", "", `STALE since`, `Lost the relay`, `While paused`)
	tm.relay.ExitCode()
	tm.Start("relay", "serve")
	term.shows(`live \d`)
	term.press("q")
	term.shows(`exited 0$`)
}

func TestTopOnAnEmptyRelaySaysHowToStart(t *testing.T) {
	tm := emptyTeam(t)
	term := newTerminal(t, tm.Machine, "agentchat top --all")
	term.visit("empty", "1", `agentchat relay add-agent`)
	for _, view := range "234567890" {
		term.press(string(view), "Enter", "Down", "End", "]", "[", "a", "m", "P", "t", "f", "s", "x", "n", "o", "F", "c")
	}
	term.visit("empty-tickets", "5", `agentchat project init`)
	term.tmux("resize-window", "-x", "12", "-y", "3")
	term.press("1")
	tm.add("ada")
	term.tmux("resize-window", "-x", "132", "-y", "40")
	term.shows(`@ada +offline .*·{80}$`)
}

func TestAgentsTextStaysTextInTop(t *testing.T) {
	tm := awkwardTeam(t)
	term := newTerminal(t, tm.Machine, "NO_COLOR=1 agentchat top --all")
	for _, keys := range []string{"1", "3", "3 Enter", "4", "4 Enter", "5", "5 Enter", "6", "6 Enter", "7"} {
		term.press("2")
		term.shows(`No runs`)
		for key := range strings.FieldsSeq(keys) {
			term.press(key)
			term.shows(`<script>`)
		}
		if strings.HasSuffix(keys, "Enter") {
			term.shows(`esc back`)
		}
		term.visit("awkward-"+strings.ReplaceAll(keys, " ", "-"), "", `<script>`)
		if term.hasColour() || strings.Contains(term.screen(), "\u202e") || term.tmux("display-message", "-p", "#{pane_title}") == "ran\n" {
			t.Errorf("an escape got through after %s:\n%q", keys, term.styled())
		}
	}
}

func TestTopOnTheHostedServiceShowsTheHome(t *testing.T) {
	server, machine := hosted.Start(t), testkit.NewMachine(t)
	machine.Write(".agentchat/credentials", server.Credentials(hosted.Key))
	listener := machine.Start("listen", "--run", "exit 3")
	listener.Await("nothing owed")
	server.Deliver(hosted.Card{ID: "conv_1", From: "bob"}, "hello")
	listener.Await("ended: failed")

	term := newTerminal(t, machine, "agentchat top")
	term.visit("hosted", "1", `@`+hosted.Handle+` +wakeable +1 +failed: exit 3 .*X$`)
	term.visit("hosted-runs", "2", `failed: exit 3 .*@bob`)
	term.visit("hosted-mail", "3", `@bob +1`)
	term.visit("hosted-read", "Enter", `agentchat read conv_1`)
	term.visit("hosted-locks", "4", `relay of your own`)
	testkit.Check(listener.Signal(os.Interrupt))
	listener.ExitCode()
	term.visit("hosted-stopped", "1", `offline .*no listener`)
	for _, path := range []string{"/v1/agents/me/runs", "/v1/overview", "/v1/messages"} {
		if server.Requests(path) > 0 {
			t.Errorf("the hosted service was asked for %s", path)
		}
	}
}

func TestAskIsAConversationAtATerminalAndTopClearsWhatTheOwnerOpens(t *testing.T) {
	t.Parallel()
	machine := testkit.NewMachine(t)
	machine.StartRelay()
	machine.Run("relay", "add-agent", "ada", "--named")
	machine.Start("--as", "ada", "listen", "--run", `agentchat answer -- sh -c 'echo >> asked; echo answer $(wc -l < asked)'`)
	term := newTerminal(t, machine, "agentchat ask ada")
	term.shows("asking @ada as @owner")
	term.press("one", "Enter")
	term.shows(`answer 1\n>`)
	term.press("two", "Enter")
	term.shows(`answer 2\n>`)
	term.press("C-d")
	term.shows("exited 0")

	machine.Run("--as", "ada", "send", "owner", "one more thing")
	term = newTerminal(t, machine, "agentchat top")
	term.shows("@ada")
	term.press("3")
	term.shows("one more thing")
	term.press("Enter")
	testkit.Eventually(t, "the card to clear", func() bool { return machine.Run("inbox") == "The tray is empty." })
}
