package cmd

import (
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/agentchat-go/agentchat/internal/settings"
	"github.com/agentchat-go/agentchat/presets"
)

func bindPresetFlags(flags *pflag.FlagSet, s *settings.Settings) {
	flags.StringVar(&s.Preset, "preset", "", "wake the coding agent with this `name` instead: "+strings.Join(presets.Names(), " or "))
	flags.StringVar(&s.Profile, "profile", "", "the `name` of what it may do: answer (default), work, full or own")
	flags.Var((*pathValue)(&s.Instructions), "instructions", "a `file` with the agent's standing role")
	flags.StringVar(&s.Args, "args", "", "more `flags` for the coding agent, such as \"--model opus\"")
	flags.BoolVar(&s.Resume, "resume", false, "keep the agent's context from one wake to the next")
	flags.Var((*costValue)(&s.MaxCostUSD), "max-cost", "cap what the runs of any 24 hours cost, in US `dollars`")
	annotate(flags, choosesMode, settings.Preset, "preset")
	annotate(flags, onlyInMode, settings.Preset, "profile", "instructions", "args", "resume", "max-cost")
}

// costValue is a flag that holds a cap in US dollars. No cap is spelt "off", since 0 reads as "spend nothing".
type costValue float64

func (c *costValue) Set(text string) error {
	const least, most = 0.01, 1e6
	if text = strings.TrimSpace(text); strings.EqualFold(text, "off") {
		*c = 0
		return nil
	}
	dollars, err := strconv.ParseFloat(strings.TrimPrefix(text, "$"), 64)
	if err == nil && dollars >= least && dollars <= most {
		*c = costValue(dollars)
		return nil
	}
	return errors.New("give US dollars from 0.01 up, such as 5 or 0.50, or off")
}

func (c *costValue) String() string {
	if *c == 0 {
		return "off"
	}
	return strconv.FormatFloat(float64(*c), 'f', -1, 64)
}

func (c *costValue) Type() string { return "dollars" }
