package words

import (
	"testing"
	"time"
)

func TestDuration(t *testing.T) {
	for d, want := range map[time.Duration]string{
		0: "0s", 40400 * time.Microsecond: "40ms", 1240 * time.Millisecond: "1.2s", 10 * time.Second: "10s",
		10 * time.Minute: "10m", 70 * time.Second: "1m10s", time.Hour: "1h", 90 * time.Minute: "1h30m",
	} {
		if got := Duration(d); got != want {
			t.Errorf("Duration(%v) = %q, want %q", d, got, want)
		}
	}
}
