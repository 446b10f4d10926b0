package codex

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pelletier/go-toml/v2"

	"github.com/agentchat-go/agentchat/api"
)

func TestACodexSettingKeepsAnyPathAsText(t *testing.T) {
	want := map[string]string{"/it's \"a\" = {b},\\ zoë\n": "deny"}
	var got struct{ Key map[string]string }
	if err := toml.Unmarshal([]byte(strings.TrimPrefix(setting("key", want), "--config=")), &got); err != nil || !cmp.Equal(got.Key, want) {
		t.Errorf("read back %q, %v", got.Key, err)
	}
}

func TestCodexErrorsAreRecognised(t *testing.T) {
	for message, want := range map[string]api.WaitReason{
		"unexpected status 401 Unauthorized: bad":                                     api.WaitSignedOut,
		"You’ve hit your usage limit. Try again later.":                               api.WaitUsageLimit,
		"Quota exceeded. Check your plan and billing details.":                        api.WaitUsageLimit,
		"exceeded retry limit, last status: 429 Too Many Requests":                    api.WaitUsageLimit,
		"We’re currently experiencing high demand, which may cause temporary errors.": api.WaitProviderDown,
		"Connection failed: error sending request":                                    api.WaitProviderDown,
		"unexpected status 404 Not Found":                                             "",
	} {
		if got := problem(message); got != want {
			t.Errorf("%q is %q, want %q", message, got, want)
		}
	}
}
