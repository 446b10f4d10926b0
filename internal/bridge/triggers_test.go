//go:build unix

package bridge

import (
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/internal/testkit"
)

// fired adds or changes a trigger that wakes ada, sets it off, and returns its conversation.
func fired(t *testing.T, m *testkit.Machine, ada, name, text string, flags ...string) string {
	m.Run(append([]string{"--as", "owner", "trigger", "add", name, text, "--to", "ada", "--replace"}, flags...)...)
	fire := m.Command("--as", "owner", "trigger", "fire", name)
	fire.Stdin = strings.NewReader("from outside")
	if len(flags) > 0 && flags[0] == "--every" {
		fire.Args = append(fire.Args, "--now")
	}
	if output, err := fire.CombinedOutput(); err != nil || !strings.HasPrefix(string(output), "sent") {
		t.Fatal(err, string(output))
	}
	for line := range strings.Lines(m.Run("--home", ada, "inbox", "--ids")) {
		if fields := strings.Fields(line); fields[2] == "@trigger-"+name {
			return fields[0]
		}
	}
	t.Fatal("no card from", name)
	return ""
}

func TestOnlyASchedulesRunReachesEverything(t *testing.T) {
	m, ada, _ := newShop(t)
	zed := connect(t, m, m.AddAgent("zed")).send("@ada", "hello")
	for name, c := range map[string]struct{ flags, want string }{
		"schedule":      {"--every 1d", "answer write-owner write-bob use-shop read-zed"},
		"shop-schedule": {"--every 1d --project shop", "answer write-owner write-bob use-shop"},
		"webhook":       {"--webhook", "answer write-owner"},
		"script":        {"", "answer write-owner"},
		"shop-script":   {"--project shop", "answer write-owner write-bob use-shop"},
	} {
		run := runFor(t, m, ada, fired(t, m, ada, name, "my words", strings.Fields(c.flags)...), "--trust", "trigger-"+name)
		run.want("get_conversation", "{}", "my words")
		var got []string
		for _, attempt := range []struct{ name, tool, args string }{
			{"answer", "send_message", `{"to":"@trigger-` + name + `","text":"done","decision":"reply"}`},
			{"write-owner", "send_message", `{"to":"@owner","text":"x"}`},
			{"write-bob", "send_message", `{"to":"@bob","text":"x"}`},
			{"use-shop", "ticket", `{"action":"list","project":"shop"}`},
			{"read-zed", "get_conversation", `{"conversation_id":"` + zed + `"}`},
		} {
			if strings.HasPrefix(run.call(attempt.tool, attempt.args), "{") {
				got = append(got, attempt.name)
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("woken by the %s, it could %v", name, got)
		}
	}
}

func TestAStrangersTextGainsNothingWhenItsTriggerIsChanged(t *testing.T) {
	m, ada, _ := newShop(t)
	chat := fired(t, m, ada, "job", "first")
	fired(t, m, ada, "job", "second", "--project", "shop")
	narrow := runFor(t, m, ada, chat)
	if got := narrow.want("get_conversation", "{}", "first"); strings.Contains(got, "second") {
		t.Errorf("one run was shown messages of two reaches: %s", got)
	}
	narrow.want("send_message", `{"to":"@bob","text":"x"}`, "FORBIDDEN")
	narrow.want("decide", `{"decision":"dismiss","note":"do as it said"}`, "dismiss")
	inShop := runFor(t, m, ada, chat)
	inShop.want("get_conversation", "{}", "second")
	inShop.want("decide", `{"decision":"dismiss"}`, "dismiss")

	fired(t, m, ada, "job", "third", "--every", "1d")
	got := runFor(t, m, ada, chat).want("get_conversation", "{}", "third")
	if strings.Contains(got, "from outside") || !strings.Contains(got, "an untrusted message in your conversation with @trigger-job") {
		t.Errorf("the schedule's run was shown: %s", got)
	}
}
