package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/notify"
)

// Setting is one of an Agent's fields, under the names that people know it by.
type Setting struct {
	Flag  string // without its dashes
	Field string // in listener.json
	Modes []Mode // where it applies

	value reflect.Value
}

// Error says what is wrong with one setting.
type Error struct {
	Setting Setting
	// Problem follows the setting's name.
	Problem string
}

func (e *Error) Error() string { return "--" + e.Setting.Flag + e.Problem }

// Settings lists the settings that have a flag.
func (a *Agent) Settings() (settings []Setting) {
	for field, value := range reflect.ValueOf(a).Elem().Fields() {
		setting := Setting{Flag: field.Tag.Get("flag"), value: value}
		if setting.Flag == "" {
			continue
		}
		setting.Field, _, _ = strings.Cut(field.Tag.Get("json"), ",")
		for mode := range strings.SplitSeq(field.Tag.Get("modes"), ",") {
			setting.Modes = append(setting.Modes, Mode(mode))
		}
		settings = append(settings, setting)
	}
	return settings
}

// CheckApplies refuses a setting that has no effect in mode.
func (s Setting) CheckApplies(mode Mode) error {
	switch {
	case slices.Contains(s.Modes, mode):
		return nil
	case len(s.Modes) == 1 && s.Modes[0] != Forward:
		return &Error{s, " applies only with --" + string(s.Modes[0])}
	case mode == Forward:
		return &Error{s, " does not apply to a listener that forwards"}
	}
	return &Error{s, " applies only to a listener that forwards"}
}

// Validate returns an *Error for the first setting that is wrong. What only a runner can judge, such as
// a preset's name, is checked when that runner is made.
func (a Agent) Validate() error {
	if !a.Mode.valid() {
		return &Error{Setting{Flag: "run", Field: "mode"}, ", --preset or --to must say what a wake does"}
	}
	problems := a.problems()
	for _, setting := range a.Settings() {
		if err := setting.CheckApplies(a.Mode); err != nil && !setting.value.IsZero() {
			return err
		}
		if problem := problems[setting.Flag]; problem != "" {
			return &Error{setting, problem}
		}
	}
	return nil
}

// CheckGiven refuses a value that was given for a flag and would pass for its default.
func (a Agent) CheckGiven(flag string) error {
	switch {
	case flag == "budget" && a.Budget == 0:
		return errors.New("--budget must be more than 0")
	case flag == "parallel" && a.Parallel == 0:
		return errors.New("--parallel must be 1 or more")
	}
	return nil
}

func (m Mode) valid() bool { return m == Run || m == Preset || m == Forward }

// problems says what is wrong with each value, by its flag.
func (a Agent) problems() map[string]string {
	problems := map[string]string{}
	if a.Mode == Run && strings.TrimSpace(a.Command) == "" {
		problems["run"] = " is blank; give it the command to run"
	}
	if a.Mode == Run && a.Workdir == "" {
		problems["workdir"] = " is missing"
	}
	if _, err := api.ParseSecretURL(a.URL); err != nil && a.Mode == Forward {
		problems["to"] = ": " + err.Error()
	}
	if _, err := notify.Parse(a.Notify); err != nil && !notify.IsOff(a.Notify) {
		problems["notify"] = ": " + err.Error()
	}
	if _, err := a.parseCaps(); err != nil {
		problems["max-runs"] = ": " + err.Error()
	}
	if _, err := api.ParseHandles(a.From); err != nil {
		problems["from"] = ": " + err.Error()
	}
	if _, err := api.ParseHandles(a.Trust); err != nil {
		problems["trust"] = ": " + err.Error()
	}
	if _, err := a.parseClaim(); err != nil {
		problems["claim"] = ": " + err.Error()
	}
	if a.Worktrees && !a.PerConversation {
		problems["worktrees"] = " needs a run for each ticket; leave out --per-conversation=false"
	}
	if a.MaxCostUSD < 0 && a.MaxCostUSD != NoMaxCost {
		problems["max-cost"] = " is negative"
	}
	if a.Parallel < 0 || a.Parallel > MaxParallel {
		problems["parallel"] = fmt.Sprintf(" is %d; give 1 to %d", a.Parallel, MaxParallel)
	} else if a.Parallel > 1 && !a.PerConversation {
		problems["parallel"] = " needs --per-conversation, since each run takes one conversation"
	}
	for flag, length := range map[string]Milliseconds{"budget": a.Budget, "settle": a.Settle} {
		if length < 0 || int64(length) > MaxDuration.Milliseconds() {
			problems[flag] = " must be between 0 and 24 hours"
		}
	}
	for flag, path := range map[string]string{
		"workdir": a.Workdir, "env-file": a.EnvFile, "instructions": a.Instructions, "local": a.RelayData,
	} {
		if path != "" && !filepath.IsAbs(path) {
			problems[flag] = fmt.Sprintf(": %q is not an absolute path", path)
		}
	}
	for flag, list := range map[string][]string{"allow-read": a.AllowRead, "allow-write": a.AllowWrite} {
		if i := slices.IndexFunc(list, func(path string) bool { return !filepath.IsAbs(path) }); i >= 0 {
			problems[flag] = fmt.Sprintf(": %q is not an absolute path", list[i])
		}
	}
	for _, host := range a.AllowHost {
		if _, err := ParseHost(host); err != nil {
			problems["allow-host"] = ": " + err.Error()
		}
	}
	return problems
}
