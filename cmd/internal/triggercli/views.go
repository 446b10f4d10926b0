package triggercli

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/schedule"
)

const pastLayout = "2006-01-02 15:04:05"

// Saved describes a trigger that has just been added or changed.
func Saved(saved api.SavedTrigger) string {
	text := Describe(saved.Trigger, saved.URL)
	if saved.Secret != "" {
		text += "\nsecret:  " + saved.Secret
	}
	return text
}

// Advice says what is left to do for a trigger that has just been added or changed.
func Advice(saved api.SavedTrigger) (lines []string) {
	if saved.Secret != "" {
		lines = append(lines, "the secret is shown only this once")
	}
	if address, err := url.Parse(saved.URL); err == nil && saved.Kind == api.TriggerWebhook && api.IsLoopback(address) {
		lines = append(lines, "only this machine can reach that URL; "+
			"for other senders, point a tunnel at `agentchat relay serve --webhook-addr`")
	}
	if saved.NotWoken != "" {
		lines = append(lines, fmt.Sprintf("@%s would not be woken now: %s", saved.Spec.To, saved.NotWoken))
	}
	return lines
}

// Describe gives a line for each of a trigger's settings. Address is where it takes requests, unless it is a schedule.
func Describe(t api.Trigger, address string) string {
	lines := []string{fmt.Sprintf("%s (%s): %s, %s", t.Name, t.Handle.At(), cause(t), target(t.Spec))}
	add := func(label, value string) {
		if value != "" {
			lines = append(lines, fmt.Sprintf("%-8s %s", label+":", strings.ReplaceAll(value, "\n", "\n         ")))
		}
	}
	add("text", t.Spec.Text)
	add("event", strings.Join(t.Spec.Event, ", "))
	add("when", strings.Join(t.Spec.When, "\n"))
	add("pick", strings.Join(t.Spec.Pick, ", "))
	if t.Kind == api.TriggerSchedule {
		add("zone", t.Zone)
		add("next", cmp.Or(strings.Join(nextTimes(t), "\n"), "never"))
	} else {
		add("url", address)
	}
	return strings.Join(lines, "\n")
}

func cause(t api.Trigger) string {
	switch spec := t.Spec; {
	case spec.Cron != "":
		return "cron " + spec.Cron
	case spec.Every != "":
		return "every " + spec.Every
	case spec.At != "":
		return "at " + spec.At
	}
	return string(t.Kind)
}

func target(spec api.TriggerSpec) string {
	var words []string
	add := func(prefix, value string) {
		if value != "" {
			words = append(words, prefix+value)
		}
	}
	if spec.Ticket {
		words = append(words, "tickets")
	}
	add("to @", spec.To)
	add("in ", spec.Project)
	add("tagged ", spec.Tag)
	add("reviewed by @", spec.Reviewer)
	return strings.Join(words, " ")
}

// nextTimes are in the schedule's own zone.
func nextTimes(t api.Trigger) (times []string) {
	zone, err := schedule.Zone(t.Zone)
	if err != nil {
		zone = time.UTC
	}
	for _, next := range t.Next {
		times = append(times, next.In(zone).Format("Mon 2006-01-02 15:04 MST"))
	}
	return times
}

// List is a table of triggers.
func List(triggers []api.Trigger) [][]string {
	rows := [][]string{{"NAME", "ON", "SENDS", "NEXT", "LAST"}}
	for _, t := range triggers {
		next, last := "-", "-"
		if len(t.Next) > 0 {
			next = nextTimes(t)[0]
		}
		if len(t.Deliveries) > 0 {
			last = t.Deliveries[0].At.Local().Format(pastLayout) + " " + Result(t.Deliveries[0])
		}
		rows = append(rows, []string{t.Name, cause(t), target(t.Spec), next, last})
	}
	return rows
}

// Deliveries is a table of a trigger's deliveries.
func Deliveries(t api.Trigger) (rows [][]string) {
	for _, d := range t.Deliveries {
		row := []string{d.At.Local().Format(pastLayout)}
		if t.Kind == api.TriggerWebhook {
			row = append(row, cmp.Or(d.Event, "-"))
		}
		result := Result(d)
		if d.Count > 1 {
			result += fmt.Sprintf(" (%d times)", d.Count)
		}
		rows = append(rows, append(row, result))
	}
	if len(rows) == 0 {
		return [][]string{{"no deliveries yet"}}
	}
	return rows
}

// Result says what came of a delivery.
func Result(d api.TriggerDelivery) string {
	why := d.Detail
	switch d.Result {
	case api.TriggerSent:
		return "sent " + d.Detail
	case api.TriggerFailed:
		return "failed: " + d.Detail
	case api.TriggerPing:
		why = "GitHub's ping"
	case api.TriggerEmpty:
		why = "the input is empty"
	case api.TriggerUnchanged:
		why = "the input has not changed"
	case api.TriggerRateLimited:
		why = "over the trigger's rate"
	}
	return "not sent: " + cmp.Or(why, string(d.Result))
}
