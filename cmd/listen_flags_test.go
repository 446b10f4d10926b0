package cmd

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentchat-go/agentchat/internal/config"
)

func TestFlagsChangeOnlyWhatTheyNameOfSavedSettings(t *testing.T) {
	saved := config.Agent{Mode: config.Run, Command: "old", WithKey: true, Workdir: "/work", Budget: 5000, MaxRuns: "off", From: []string{"ada"}}
	edited := func(edit func(*config.Agent)) config.Agent {
		s := saved
		edit(&s)
		return s
	}
	for line, want := range map[string]any{
		"listen":                               saved,
		"listen --budget 1.5":                  edited(func(s *config.Agent) { s.Budget = 1500 }),
		"listen --run new --with-key=false":    edited(func(s *config.Agent) { s.Command, s.WithKey = "new", false }),
		"listen --from bob,eve --from mallory": edited(func(s *config.Agent) { s.From = []string{"bob", "eve", "mallory"} }),
		"listen --transcripts":                 edited(func(s *config.Agent) { s.Transcripts = new(true) }),
		"listen --transcripts=false":           edited(func(s *config.Agent) { s.Transcripts = new(false) }),
		"listen --from=":                       edited(func(s *config.Agent) { s.From = []string{} }),
		"forward --to https://x.test":          config.Agent{Mode: config.Forward, URL: "https://x.test"},
		"forward --budget 5":                   "forward needs --to URL",
	} {
		command, args, _ := (&app{}).rootCommand().Find(strings.Fields(line))
		if err := command.ParseFlags(args); err != nil {
			t.Fatal(err)
		}
		got, err := applyFlags(command, map[string]binder{"listen": bindListenFlags, "forward": bindForwardFlags}[command.Name()], saved)
		if message, refused := want.(string); refused {
			if !strings.Contains(fmt.Sprint(err), message) {
				t.Errorf("%s: got %v", line, err)
			}
		} else if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", line, err, diff)
		}
	}
}
