package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// Cap limits how many runs start in any stretch of time as long as Window.
type Cap struct {
	Runs   int
	Window time.Duration
}

// Caps all apply at once. None means no limit.
type Caps []Cap

// ParseCaps reads "60/h,500/d", either half alone, or "off".
func ParseCaps(text string) (Caps, error) {
	typed := strings.ToLower(strings.Join(strings.Fields(text), ""))
	if typed == "off" {
		return nil, nil
	}
	var caps Caps
	for part := range strings.SplitSeq(typed, ",") {
		number, unit, _ := strings.Cut(part, "/")
		runs, err := strconv.Atoi(number)
		window := map[string]time.Duration{"h": time.Hour, "hour": time.Hour, "d": day, "day": day}[unit]
		if err != nil || runs < 1 || window == 0 || slices.ContainsFunc(caps, func(c Cap) bool { return c.Window == window }) {
			return nil, fmt.Errorf("%.40q is not a cap on runs; write it like 60/h,500/d, or off", text)
		}
		caps = append(caps, Cap{Runs: runs, Window: window})
	}
	return caps, nil
}

func (c Cap) String() string {
	if c.Window == day {
		return fmt.Sprintf("%d/d", c.Runs)
	}
	return fmt.Sprintf("%d/h", c.Runs)
}

func (caps Caps) String() string {
	if len(caps) == 0 {
		return "off"
	}
	parts := make([]string, len(caps))
	for i, c := range caps {
		parts[i] = c.String()
	}
	return strings.Join(parts, ",")
}

// Shared is how many of the runs any conversation may use. The last fifth is kept for
// conversations that have caused none in the window, so that one loop cannot lock everyone out.
func (c Cap) Shared() int { return c.Runs - c.Runs/5 }
