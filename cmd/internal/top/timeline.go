package top

import (
	"slices"
	"time"

	"github.com/agentchat-go/agentchat/api"
)

// marks are what a timeline is drawn with. Where runs share a cell, the later mark wins.
func marks() []span {
	return []span{{"·", faint}, {"-", faint}, {"o", ""}, {"▪", api.ToneGood}, {">", api.ToneBusy}, {"=", api.ToneWarning}, {"X", api.ToneBad}}
}

// timeline draws an agent's runs over the window that ends now, with a blank where there were too many to fetch.
func timeline(agent api.AgentView, now time.Time, window time.Duration, width int) line {
	if width <= 0 {
		return nil
	}
	cellOf := func(t time.Time) int {
		return min(max(width-1-int(now.Sub(t)/(window/time.Duration(width))), 0), width-1)
	}
	all, ranks := marks(), make([]int, width)
	for _, run := range agent.Timeline {
		end := run.StartedAt.Add(time.Duration(run.DurationMS) * time.Millisecond)
		if run.State == api.RunRunning {
			end = now
		}
		rank := slices.IndexFunc(all, func(mark span) bool { return mark.tone == run.Tone })
		if run.State == api.RunNotNeeded {
			rank = 1
		}
		for i := cellOf(run.StartedAt.Time); i <= cellOf(end); i++ {
			ranks[i] = max(ranks[i], rank)
		}
	}
	drawn := make(line, width)
	for i, rank := range ranks {
		if drawn[i] = all[rank]; agent.TimelineCut && i < cellOf(agent.Timeline[len(agent.Timeline)-1].StartedAt.Time) {
			drawn[i].text = " "
		}
	}
	return drawn
}
