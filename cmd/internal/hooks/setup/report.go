package setup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/cmd/internal/hooks"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/termtext"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// Report is what `hooks status` shows.
type Report struct {
	Settings []Status     `json:"settings"`
	Home     paths.Home   `json:"home"`
	Sessions []hooks.Open `json:"sessions"`
}

// Inspect reports on one host and scope. A nil or empty one stands for all.
func Inspect(ctx context.Context, home paths.Home, onlyHost Program, onlyScope codingagent.Scope) (Report, error) {
	report := Report{Home: home, Sessions: slices.DeleteFunc(hooks.Sessions(ctx, home), func(open hooks.Open) bool {
		return onlyHost != nil && open.Host != string(onlyHost.Facts().Name)
	})}
	for _, host := range Programs() {
		for _, scope := range Scopes(host) {
			if onlyHost != nil && host.Facts().Name != onlyHost.Facts().Name || onlyScope != "" && scope != onlyScope {
				continue
			}
			target, err := Find(host, scope)
			if errors.Is(err, errUserFolder) {
				continue
			}
			if err != nil {
				return report, err
			}
			// Few people have an editor's entries, so they are listed only if they are there or are asked about.
			if status := target.Status(); !target.IsEditor() || status.Installed || onlyHost != nil {
				report.Settings = append(report.Settings, status)
			}
		}
	}
	return report, nil
}

func (r Report) String() string {
	var text strings.Builder
	row := func(name, second, rest string) {
		fmt.Fprintf(&text, "%-12s %-8s %s\n", name, second, termtext.Line(rest))
	}
	for _, s := range r.Settings {
		if s.Installed {
			row(string(s.Host), string(s.Scope), "installed in "+s.HooksFile)
		} else {
			row(string(s.Host), string(s.Scope), "not installed")
		}
		if s.Problem != "" {
			row("", "problem", s.Problem)
		} else if s.Pending != "" {
			row("", "pending", s.Pending)
		}
	}
	for _, open := range r.Sessions {
		serving := "serves the mail"
		if !open.Serving {
			serving = "does not serve the mail: " + open.Why
		}
		row(open.Host, "session", fmt.Sprintf("%s in %s (pid %d), %s", open.Activity.Words(), open.Dir, open.PID, serving))
	}
	if len(r.Sessions) == 0 {
		fmt.Fprintf(&text, "no session of %s is open\n", termtext.Line(string(r.Home)))
	}
	return text.String()
}
