package api

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/internal/schedule"
	"github.com/agentchat-go/agentchat/internal/webhook"
)

const (
	// MaxTriggerText leaves most of a message for what comes from outside.
	MaxTriggerText = 8 << 10
	// MaxTriggerFilters is the most that a trigger has of each: events, conditions and picked paths.
	MaxTriggerFilters = 32
	maxTriggerSetting = 400
)

// TriggerKind is what sets a trigger off.
type TriggerKind string

// The kinds.
const (
	TriggerSchedule TriggerKind = "schedule"
	TriggerWebhook  TriggerKind = "webhook"
	TriggerScript   TriggerKind = "script"
)

// TriggerSpec describes a trigger. The flags of "trigger add" and a table of the team file both decode to it.
type TriggerSpec struct {
	// To is the agent that is woken. A trigger that opens tickets may leave them without an owner.
	To string `json:"to,omitempty" toml:"to,omitempty"`
	// Text is the owner's own: all of a schedule's message, and the start of any other's.
	Text string `json:"text,omitempty" toml:"text,omitempty"`

	Cron  string `json:"cron,omitempty" toml:"cron,omitempty"`
	Every string `json:"every,omitempty" toml:"every,omitempty"`
	At    string `json:"at,omitempty" toml:"at,omitempty"`
	// TZ, if empty, is the zone of whoever added the trigger.
	TZ string `json:"tz,omitempty" toml:"tz,omitempty"`

	Webhook bool     `json:"webhook,omitempty" toml:"webhook,omitempty"`
	Event   []string `json:"event,omitempty" toml:"event,omitempty"`
	When    []string `json:"when,omitempty" toml:"when,omitempty"`
	Pick    []string `json:"pick,omitempty" toml:"pick,omitempty"`

	// Project is the name of what the trigger's runs reach.
	Project string `json:"project,omitempty" toml:"project,omitempty"`
	// Ticket opens a ticket in Project, with Reviewer and Tag, in place of a message.
	Ticket   bool   `json:"ticket,omitempty" toml:"ticket,omitempty"`
	Reviewer string `json:"reviewer,omitempty" toml:"reviewer,omitempty"`
	Tag      string `json:"tag,omitempty" toml:"tag,omitempty"`
}

// Kind says what sets the trigger off.
func (s TriggerSpec) Kind() TriggerKind {
	switch {
	case s.Cron != "" || s.Every != "" || s.At != "":
		return TriggerSchedule
	case s.Webhook:
		return TriggerWebhook
	}
	return TriggerScript
}

// Validate reports what is wrong with the description, as far as that can be told without the relay.
// It also gives each value the one spelling that the relay stores.
func (s *TriggerSpec) Validate() error {
	s.Text = strings.TrimSpace(strings.ReplaceAll(s.Text, "\r\n", "\n"))
	s.Project = strings.ToLower(strings.TrimSpace(s.Project))
	return cmp.Or(s.checkCombination(), s.normalizeTarget(), s.normalizeSchedule(), s.normalizeFilters())
}

// Same reports whether two descriptions are valid and mean the same trigger.
func (s TriggerSpec) Same(other TriggerSpec) bool {
	return s.Validate() == nil && other.Validate() == nil && reflect.DeepEqual(s, other)
}

func (s *TriggerSpec) checkCombination() error {
	ways := []bool{s.Cron != "", s.Every != "", s.At != "", s.Webhook}
	ways = slices.DeleteFunc(ways, func(given bool) bool { return !given })
	isSchedule := s.Kind() == TriggerSchedule
	switch {
	case len(ways) > 1:
		return errors.New("give only one of --cron, --every, --at and --webhook")
	case s.To == "" && !s.Ticket:
		return errors.New("a trigger needs --to, the agent that it wakes")
	case s.Ticket && s.Project == "":
		return errors.New("--ticket needs --project, the project that the tickets go in")
	case !s.Ticket && (s.Reviewer != "" || s.Tag != ""):
		return errors.New("--reviewer and --tag apply only with --ticket")
	case isSchedule && s.Text == "":
		return errors.New("a schedule needs the text that it sends, like 'Triage the new issues'")
	case !isSchedule && s.TZ != "":
		return errors.New("--tz applies only with --cron, --every or --at")
	case !s.Webhook && len(s.Event)+len(s.When)+len(s.Pick) > 0:
		return errors.New("--event, --when and --pick apply only with --webhook")
	case len(s.Text) > MaxTriggerText:
		return fmt.Errorf("the text is %d bytes and the limit is %d; shorten it, or name a file in it",
			len(s.Text), MaxTriggerText)
	}
	return nil
}

// normalize gives a value that is not empty the spelling that parse returns.
func normalize[Parsed ~string](flag string, value *string, parse func(string) (Parsed, error)) error {
	if *value == "" {
		return nil
	}
	if len(*value) > maxTriggerSetting {
		return fmt.Errorf("--%s is longer than %d bytes", flag, maxTriggerSetting)
	}
	parsed, err := parse(*value)
	if err != nil {
		return fmt.Errorf("--%s %.60q: %w", flag, *value, err)
	}
	*value = string(parsed)
	return nil
}

func (s *TriggerSpec) normalizeTarget() error {
	err := cmp.Or(
		normalize("to", &s.To, ParseHandle),
		normalize("reviewer", &s.Reviewer, ParseHandle),
		normalize("tag", &s.Tag, ParseTag),
	)
	if err == nil && s.To != "" && s.To == s.Reviewer {
		return fmt.Errorf("@%s cannot both own a ticket and review it; name another for one of the two", s.To)
	}
	return err
}

func (s *TriggerSpec) normalizeSchedule() error {
	anyTime := time.Unix(0, 0).UTC()
	checked := func(parse func(string, time.Time) (schedule.Schedule, error)) func(string) (string, error) {
		return func(typed string) (string, error) {
			_, err := parse(typed, anyTime)
			return strings.Join(strings.Fields(typed), " "), err
		}
	}
	return cmp.Or(
		normalize("cron", &s.Cron, checked(schedule.Cron)),
		normalize("every", &s.Every, checked(schedule.Every)),
		normalize("at", &s.At, checked(schedule.At)),
		normalize("tz", &s.TZ, func(name string) (string, error) {
			zone, err := schedule.Zone(strings.TrimSpace(name))
			return zone.String(), err
		}),
	)
}

// Schedule returns the times of a valid schedule that was set at start, in start's zone.
func (s TriggerSpec) Schedule(start time.Time) (schedule.Schedule, error) {
	switch {
	case s.Cron != "":
		return schedule.Cron(s.Cron, start)
	case s.Every != "":
		return schedule.Every(s.Every, start)
	}
	return schedule.At(s.At, start)
}

func (s *TriggerSpec) normalizeFilters() error {
	atCommas := func(list []string) (split []string) {
		for _, value := range list {
			split = append(split, strings.Split(strings.TrimRight(value, ", "), ",")...)
		}
		return split
	}
	s.Event, s.Pick = atCommas(s.Event), atCommas(s.Pick)
	return cmp.Or(
		normalizeList("event", &s.Event, func(typed string) (string, error) {
			if name := webhook.EventName(typed); name != "" {
				return name, nil
			}
			return "", errors.New("it is no event; give a name like issues or workflow_run")
		}),
		normalizeList("when", &s.When, func(typed string) (string, error) {
			condition, err := webhook.ParseCondition(typed)
			return condition.String(), err
		}),
		normalizeList("pick", &s.Pick, webhook.ParsePath),
	)
}

// normalizeList is normalize for each value of a list. It leaves the list's old array alone, which a copy may share.
func normalizeList[Parsed ~string](flag string, list *[]string, parse func(string) (Parsed, error)) error {
	if len(*list) > MaxTriggerFilters {
		return fmt.Errorf("--%s has %d values and the limit is %d", flag, len(*list), MaxTriggerFilters)
	}
	var normalized []string
	for _, value := range *list {
		// An empty filter that was dropped would let every delivery through.
		value = cmp.Or(value, " ")
		if err := normalize(flag, &value, parse); err != nil {
			return err
		}
		normalized = append(normalized, value)
	}
	*list = normalized
	return nil
}
