// Package schedule reads a cron line, an interval or a single time, and says when each is next due.
// It reads no clock.
package schedule

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"
)

const (
	// MinInterval is also the finest that a cron line can be.
	MinInterval = time.Minute
	maxInterval = 3660 * day
	day         = 24 * time.Hour
	// searchYears finds the rarest line: 29 February on a given weekday.
	searchYears = 40
	everyHour   = 1<<24 - 1
)

// Schedule is a series of times.
type Schedule interface {
	// Next returns the first time after a moment, or the zero time if there is none.
	Next(after time.Time) time.Time
}

// Upcoming returns up to count times after a moment.
func Upcoming(s Schedule, after time.Time, count int) (times []time.Time) {
	for next := s.Next(after); !next.IsZero() && len(times) < count; next = s.Next(next) {
		times = append(times, next)
	}
	return times
}

type cronLine struct{ spec *cron.SpecSchedule }

// Cron reads the five fields of a crontab line, or a name such as @daily. Its times are in start's zone.
func Cron(line string, start time.Time) (Schedule, error) {
	line = strings.ToLower(strings.Join(strings.Fields(line), " "))
	switch fields := len(strings.Fields(line)); {
	case strings.Contains(line, "tz="):
		return nil, errors.New("it names a time zone; give that with --tz")
	case fields != 5 && !strings.HasPrefix(line, "@"):
		return nil, fmt.Errorf("it has %d fields; give minute, hour, day, month and weekday in quotes, "+
			"like '0 9 * * 1-5'", fields)
	}
	// As in cron, a line that restricts both day and weekday is due on either, unless one of them starts with a star.
	const likeCron = cron.DowOrDom | cron.StepWildcard | cron.LenientSteps
	const fields = cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor
	parsed, err := cron.MustNewParser(fields | likeCron | cron.StrictDays).WithMaxSearchYears(searchYears).Parse(line)
	if err != nil {
		return nil, err
	}
	spec, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return nil, errors.New("it is no time of day; give an interval with --every")
	}
	spec.Location = start.Location()
	return cronLine{spec}, nil
}

// Next leaves out the second pass of an hour that the clocks repeat, unless the line is due in every hour.
func (c cronLine) Next(after time.Time) time.Time {
	after = after.In(c.spec.Location)
	next := c.spec.Next(after)
	if skipped := c.nextSkipped(after); !skipped.IsZero() && skipped.Before(next) {
		return skipped
	}
	for !next.IsZero() && c.spec.Hour&everyHour != everyHour && isSecondPass(next) {
		next = c.spec.Next(next)
	}
	return next
}

// nextSkipped returns the next of the times that the clocks have just skipped, moved to after the gap, or zero.
// The library does that only for the first of them.
func (c cronLine) nextSkipped(after time.Time) time.Time {
	changed, _ := after.ZoneBounds()
	before := offset(changed.Add(-time.Second))
	unchanged := *c.spec
	unchanged.Location = time.FixedZone("", int(before.Seconds()))
	if next := unchanged.Next(after); next.Before(changed.Add(offset(after) - before)) {
		return next.In(c.spec.Location)
	}
	return time.Time{}
}

// isSecondPass reports whether the clock has shown t's time before, and was then put back.
func isSecondPass(t time.Time) bool {
	changed, _ := t.ZoneBounds()
	return !changed.IsZero() && t.Sub(changed) < offset(changed.Add(-time.Second))-offset(t)
}

func offset(t time.Time) time.Duration {
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second
}

type interval struct {
	start  time.Time
	length time.Duration
}

// Every reads an interval, such as 90m or 1d. Its times are counted from start, so a late one does not move the rest.
func Every(typed string, start time.Time) (Schedule, error) {
	length, err := parseLength(typed)
	if err == nil && length < MinInterval {
		err = errors.New("it is under a minute; give 1m or more")
	}
	return interval{start, length}, err
}

func (i interval) Next(after time.Time) time.Time {
	passed := max(after.Sub(i.start), 0) / i.length
	return i.start.Add((passed + 1) * i.length)
}

// parseLength reads a length of time that may start with whole days.
func parseLength(typed string) (length time.Duration, err error) {
	rest := strings.ToLower(strings.Join(strings.Fields(typed), ""))
	var days uint64
	if number, after, found := strings.Cut(rest, "d"); found {
		days, err = strconv.ParseUint(number, 10, 16)
		rest = "0s" + after
	}
	if err == nil {
		length, err = time.ParseDuration(rest)
	}
	if err != nil || length < 0 || length > maxInterval || days > uint64((maxInterval-length)/day) {
		return 0, errors.New("it is no length of time up to ten years; give one like 30m, 2h or 1d")
	}
	return length + time.Duration(days)*day, nil
}

type once time.Time

func (o once) Next(after time.Time) time.Time {
	if !time.Time(o).After(after) {
		return time.Time{}
	}
	return time.Time(o)
}

// At reads a single time: a date with a time, the next time of day after start, or "+" and a length of time from start.
func At(typed string, start time.Time) (Schedule, error) {
	text := strings.ToUpper(strings.Join(strings.Fields(typed), " "))
	if later, relative := strings.CutPrefix(text, "+"); relative {
		length, err := parseLength(later)
		return once(start.Add(length)), err
	}
	text = strings.Replace(text, "T", " ", 1)
	for _, clock := range []string{"15:04", "15:04:05", "3:04PM", "3:04 PM", "3PM", "3 PM"} {
		if exact, err := time.Parse("2006-01-02 "+clock+"Z07:00", text); err == nil {
			return once(exact.In(start.Location())), nil
		}
		if reading, err := time.Parse("2006-01-02 "+clock, text); err == nil {
			return once(whenClockShows(reading, start.Location())), nil
		}
		if reading, err := time.Parse("2006-01-02 "+clock, start.Format("2006-01-02 ")+text); err == nil {
			if today := whenClockShows(reading, start.Location()); today.After(start) {
				return once(today), nil
			}
			return once(whenClockShows(reading.Add(day), start.Location())), nil
		}
	}
	return nil, errors.New("it is no time; give one like '2030-01-31 09:00', 17:30 or +2h")
}

// whenClockShows finds a clock's reading, which is given as UTC, in a zone. Like a cron line, it takes the first
// of two such moments, and moves one that is skipped to after the gap. time.Date leaves both open.
func whenClockShows(reading time.Time, zone *time.Location) time.Time {
	shows := func(t time.Time) bool { return t.Add(offset(t)).Equal(reading) }
	before := reading.Add(-offset(reading.Add(-day).In(zone))).In(zone)
	after := reading.Add(-offset(reading.Add(day).In(zone))).In(zone)
	if !shows(before) && shows(after) {
		return after
	}
	return before
}
