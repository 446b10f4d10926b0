package cmd

import (
	"errors"
	"strings"
	"testing"
)

func TestAnErrorIsACauseAndItsHints(t *testing.T) {
	for text, want := range map[string]string{
		"":                                "",
		"it is gone":                      "agentchat: it is gone\n",
		"it is gone; make it; or ask":     "agentchat: it is gone\nhint: make it\nhint: or ask\n",
		`"a\"; b" is no handle; retype`:   "agentchat: \"a\\\"; b\" is no handle\nhint: retype\n",
		"no (x; y) in a;b; run `cd; ls`":  "agentchat: no (x; y) in a;b\nhint: run `cd; ls`\n",
		"a lone \" \x1b[2Jand\nmore; fix": "agentchat: a lone \" and more\nhint: fix\n",
	} {
		var got strings.Builder
		if printError(&got, errors.New(text)); got.String() != want {
			t.Errorf("%q is printed as %q, want %q", text, got.String(), want)
		}
	}
}
