package schedule

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

// field is a field of a crontab line, and the values that crontab(5) gives it. None stands for all.
type field struct {
	text   string
	values []int
}

func (f field) has(value int) bool { return f.values == nil || slices.Contains(f.values, value) }

type crontab struct{ minute, hour, day, weekday field }

func (c crontab) matches(reading time.Time) bool {
	day, weekday := c.day.has(reading.Day()), c.weekday.has(int(reading.Weekday()))
	eitherWillDo := c.day.text[0] != '*' && c.weekday.text[0] != '*'
	return c.minute.has(reading.Minute()) && c.hour.has(reading.Hour()) &&
		(day && weekday || eitherWillDo && (day || weekday))
}

// walk watches a clock, and returns the times that the docs promise for a line.
func (c crontab) walk(start, end time.Time) (times []time.Time) {
	const step = 15 * time.Minute
	shown := map[time.Time]bool{}
	for t := start.Add(step); t.Before(end); t = t.Add(step) {
		reading := t.UTC().Add(offset(t))
		due := c.matches(reading) && (!shown[reading] || c.hour.values == nil)
		if gap := offset(t) - offset(t.Add(-time.Hour)); gap > 0 {
			due = due || c.matches(reading.Add(-gap))
		}
		if shown[reading] = true; due {
			times = append(times, t)
		}
	}
	return times
}

func TestLinesAgreeWithAClockThatIsWatchedThroughItsChanges(t *testing.T) {
	minutes := []field{{"0", []int{0}}, {"30", []int{30}}, {"15,45", []int{15, 45}}, {"*/30", []int{0, 30}}}
	hours := []field{{"*", nil}, {"0", []int{0}}, {"2", []int{2}}, {"1-3", []int{1, 2, 3}}, {"2,23", []int{2, 23}},
		{"*/12", []int{0, 12}}}
	days := []field{{"*", nil}, {"*", nil}, {"1-31", nil}, {"3,10,31", []int{3, 10, 31}}, {"*/10", []int{1, 11, 21, 31}}}
	weekdays := []field{{"*", nil}, {"*", nil}, {"0-7", nil}, {"5-7", []int{5, 6, 0}}, {"sun", []int{0}},
		{"*/2", []int{0, 2, 4, 6}}, {"mon,sat", []int{1, 6}}}
	random := rand.New(rand.NewPCG(1, 1))
	pick := func(fields []field) field { return fields[random.IntN(len(fields))] }

	for _, zone := range []string{"America/New_York", "Europe/Berlin", "America/Havana", "America/Santiago"} {
		_, first := moment(t, zone, "2030-01-01 12:00").ZoneBounds()
		_, second := first.ZoneBounds()
		for i := range 100 {
			c := crontab{pick(minutes), pick(hours), pick(days), pick(weekdays)}
			line := strings.Join([]string{c.minute.text, c.hour.text, c.day.text, "*", c.weekday.text}, " ")
			start := []time.Time{first, second}[i%2].Add(-4 * day)
			end := start.Add(8 * day)
			s, err := Cron(line, start)
			if err != nil {
				t.Fatalf("%q: %v", line, err)
			}
			last := start
			for _, want := range c.walk(start, end) {
				if got := s.Next(last); !got.Equal(want) {
					t.Errorf("%q in %s: after %v comes %v, want %v", line, zone, last, got, want)
				}
				last = want
			}
			if got := s.Next(last); got.Before(end) {
				t.Errorf("%q in %s: %v is one too many", line, zone, got)
			}
		}
	}
}
