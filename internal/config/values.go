package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Milliseconds is a duration as listener.json writes it, and a flag that takes one.
type Milliseconds int64

// MaxDuration is the longest that a setting may be.
const MaxDuration = 24 * time.Hour

// Duration converts m.
func (m Milliseconds) Duration() time.Duration { return time.Duration(m) * time.Millisecond }

// Year is the longest time that any flag takes.
const Year = 365 * 24 * time.Hour

// ParseDuration reads bare seconds, or a number with a unit up to days.
func ParseDuration(text string) (time.Duration, error) {
	typed := strings.ToLower(strings.Join(strings.Fields(text), ""))
	if _, err := strconv.ParseFloat(typed, 64); err == nil {
		typed += "s"
	}
	if days, isDays := strings.CutSuffix(typed, "d"); isDays && strings.Trim(days, "0123456789.") == "" {
		asHours, err := time.ParseDuration(days + "h")
		return 24 * min(asHours, Year), err
	}
	return time.ParseDuration(typed)
}

// Set reads bare seconds, or a number with a unit.
func (m *Milliseconds) Set(text string) error {
	d, err := ParseDuration(text)
	if err != nil || d < 0 || d > MaxDuration {
		return errors.New("give seconds, or a time such as 90s, 10m or 1h30m, up to 24h")
	}
	*m = Milliseconds((d + time.Millisecond - 1).Milliseconds())
	return nil
}

func (m *Milliseconds) String() string { return fmt.Sprint(m.Duration().Seconds()) }

// Type names the flag's value in help.
func (m *Milliseconds) Type() string { return "time" }

// Dollars is a cap in US dollars, and a flag that takes one. Zero is the default.
type Dollars float64

const (
	// DefaultMaxCost applies where the coding agent reports cost.
	DefaultMaxCost Dollars = 25
	// NoMaxCost is what the flag spells "off", since 0 reads as "spend nothing".
	NoMaxCost Dollars = -1
)

// Set reads an amount, or "off".
func (d *Dollars) Set(text string) error {
	const least, most = 0.01, 1e6
	if text = strings.TrimSpace(text); strings.EqualFold(text, "off") {
		*d = NoMaxCost
		return nil
	}
	amount, err := strconv.ParseFloat(strings.TrimPrefix(text, "$"), 64)
	if err == nil && amount >= least && amount <= most {
		*d = Dollars(amount)
		return nil
	}
	return errors.New("give US dollars from 0.01 up, such as 5 or 0.50, or off")
}

func (d *Dollars) String() string {
	if *d == NoMaxCost {
		return "off"
	}
	return strconv.FormatFloat(float64(*d), 'f', -1, 64)
}

// Type names the flag's value in help.
func (d *Dollars) Type() string { return "dollars" }
