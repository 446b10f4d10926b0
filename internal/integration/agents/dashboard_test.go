//go:build integration && linux

package agents

import (
	"fmt"
	"testing"

	"github.com/agentchat-go/agentchat/internal/integration/browse"
)

// Claude Code says what a run cost. Codex names only tokens, which must not pass for a free run.
func TestTheDashboardShowsWhatARealRunCost(t *testing.T) {
	t.Parallel()
	b := browse.Chromium(t)
	for _, preset := range []string{claudeCode, codex} {
		w := newWorld(t, preset)
		w.model.play(w.answer(w.chat, "Abacus.")...)
		w.listen()
		usage, cost := w.nextGoodRun().Usage, "unknown"
		if preset == claudeCode {
			cost = fmt.Sprintf("$%.2f", *usage.CostUSD)
		}
		b.Open(w.Run("relay", "dashboard"))
		b.ShowsIn(".tiles", "Spent today\n"+cost)
		b.Click(".agents .last-run a")
		b.ShowsIn(".facts", cost+" · 3K in, 0 cached, 300 out")
		b.Click(`.tabs a[href="#/spend"]`)
		b.ShowsIn(`[data-key="By agent"]`, "@ada", "3K", cost)
	}
}
