package doctor

import (
	"cmp"
	"context"

	"github.com/agentchat-go/agentchat/cmd/internal/hooks/setup"
)

// hookChecks reports on the hooks that a session in the current folder would have.
func (d Doctor) hookChecks(ctx context.Context) (checks []Check) {
	const name = "hooks"
	report, _ := setup.Inspect(ctx, d.Home, nil, "")
	for _, s := range report.Settings {
		if trouble := cmp.Or(s.Problem, s.Pending); s.Installed && trouble != "" {
			checks = append(checks, check(name, Warn, "%s: %s", s.Host, trouble))
		} else if s.Installed {
			checks = append(checks, check(name, Pass, "%s: installed in %s", s.Host, s.HooksFile))
		}
	}
	return checks
}
