package api

import "testing"

func TestTheLengthOfADeferIsReadAsPeopleTypeIt(t *testing.T) {
	const hour = 3600
	for typed, want := range map[string]int64{
		"": 0, "90": 90, "90m": 90 * 60, " 2 H": 2 * hour, "1h30m": 90 * 60, "1.5d": 36 * hour, "1d 12h": 36 * hour, "30d": 720 * hour,
	} {
		if got, err := ParseDefer(typed); got != want || err != nil {
			t.Errorf("%q is %d seconds, %v", typed, got, err)
		}
	}
	for _, typed := range []string{"0", "-2h", "d", "1h2d", "1d12", "-1d48h", "31d", "nand", "17:00", "tomorrow"} {
		if got, err := ParseDefer(typed); err == nil {
			t.Errorf("%q is %d seconds", typed, got)
		}
	}
}
