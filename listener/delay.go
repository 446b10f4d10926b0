package listener

import "time"

// delay is a stretch of wall-clock time, which unlike a timer's goes on while the machine sleeps.
// The zero delay is long over.
type delay struct {
	from   time.Time
	length time.Duration
}

// end returns when the delay is over. After the clock is set back, it starts again rather than last for longer.
func (d *delay) end(now time.Time) time.Time {
	if d.from.After(now) {
		d.from = now
	}
	return d.from.Add(d.length)
}

// wallNow has no monotonic reading, which would leave out the time that the machine slept.
func wallNow() time.Time { return time.Now().Round(0) }
