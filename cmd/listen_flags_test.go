package cmd

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentchat-go/agentchat/internal/settings"
)

func TestFlagsChangeOnlyWhatTheyNameOfSavedSettings(t *testing.T) {
	saved := settings.Settings{Mode: settings.Run, Command: "old", WithKey: true, Workdir: "/work", Budget: 5000, MaxRuns: "off", From: []string{"ada"}}
	edited := func(edit func(*settings.Settings)) settings.Settings {
		s := saved
		edit(&s)
		return s
	}
	for line, want := range map[string]any{
		"listen":                               saved,
		"listen --budget 1.5":                  edited(func(s *settings.Settings) { s.Budget = 1500 }),
		"listen --run new --with-key=false":    edited(func(s *settings.Settings) { s.Command, s.WithKey = "new", false }),
		"listen --from bob,eve --from mallory": edited(func(s *settings.Settings) { s.From = []string{"bob", "eve", "mallory"} }),
		"listen --from=":                       edited(func(s *settings.Settings) { s.From = []string{} }),
		"forward --to https://x.test":          settings.Settings{Mode: settings.Forward, URL: "https://x.test"},
		"forward --budget 5":                   "nothing to do on a wake",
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
