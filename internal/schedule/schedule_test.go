package schedule

import (
	"strings"
	"testing"
	"time"
)

func moment(t testing.TB, zoneName, text string) time.Time {
	t.Helper()
	zone, err := Zone(zoneName)
	if err != nil {
		t.Fatal(err)
	}
	parsed, err := time.ParseInLocation("2006-01-02 15:04", text, zone)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func parse(kind, text string, start time.Time) (Schedule, error) {
	switch kind {
	case "cron":
		return Cron(text, start)
	case "every":
		return Every(text, start)
	}
	return At(text, start)
}

// In 2030, New York skips 02:00 to 03:00 on 10 March and repeats 01:00 to 02:00 on 3 November.
// Berlin skips 02:00 to 03:00 on 31 March and repeats it on 27 October.
func TestTimes(t *testing.T) {
	const newYork, berlin = "America/New_York", "Europe/Berlin"
	for _, c := range []struct{ name, kind, text, zone, start, want string }{
		{"weekdays", "cron", "0 9 * * 1-5", berlin, "2030-01-04 09:00", "01-07 09:00 +01, 01-08 09:00 +01, 01-09 09:00 +01"},
		{"as typed", "cron", " 0\t9 * *  MON-Fri\r\n", "europe/berlin", "2030-01-04 08:00", "01-04 09:00 +01, 01-07 09:00 +01, 01-08 09:00 +01"},
		{"day or weekday", "cron", "0 0 13 * 5", "utc", "2030-01-05 00:00", "01-11 00:00 +00, 01-13 00:00 +00, 01-18 00:00 +00"},
		{"a starred day and a weekday", "cron", "0 0 */2 * 5", "UTC", "2030-01-01 00:00", "01-11 00:00 +00, 01-25 00:00 +00, 02-01 00:00 +00"},
		{"7 is Sunday", "cron", "0 0 * * 7", "UTC", "2030-01-01 00:00", "01-06 00:00 +00, 01-13 00:00 +00, 01-20 00:00 +00"},
		{"a name", "cron", "@Daily", "america/new york", "2030-01-01 12:00", "01-02 00:00 -05, 01-03 00:00 -05, 01-04 00:00 -05"},
		{"a leap day", "cron", "0 0 29 2 *", "UTC", "2096-03-01 00:00", "02-29 00:00 +00, 02-29 00:00 +00, 02-29 00:00 +00"},
		{"skipped", "cron", "30 2 * * *", newYork, "2030-03-09 00:00", "03-09 02:30 -05, 03-10 03:30 -04, 03-11 02:30 -04"},
		{"repeated", "cron", "30 1 * * *", newYork, "2030-11-02 00:00", "11-02 01:30 -04, 11-03 01:30 -04, 11-04 01:30 -05"},
		{"twice in the repeated hour", "cron", "0,30 2 * * *", berlin, "2030-10-27 00:00", "10-27 02:00 +02, 10-27 02:30 +02, 10-28 02:00 +01"},
		{"hourly through the repeat", "cron", "0 * * * *", newYork, "2030-11-03 00:30", "11-03 01:00 -04, 11-03 01:00 -05, 11-03 02:00 -05"},
		{"hourly through the gap", "cron", "0 * * * *", newYork, "2030-03-10 00:30", "03-10 01:00 -05, 03-10 03:00 -04, 03-10 04:00 -04"},
		{"an interval", "every", "2h", newYork, "2030-11-03 00:00", "11-03 01:00 -05, 11-03 03:00 -05, 11-03 05:00 -05"},
		{"days", "every", "1D 12h", "UTC", "2030-01-01 00:00", "01-02 12:00 +00, 01-04 00:00 +00, 01-05 12:00 +00"},
		{"a date", "at", "2030-06-01 9:00", berlin, "2030-01-01 00:00", "06-01 09:00 +02"},
		{"an offset", "at", "2030-06-01t09:00:00z", berlin, "2030-01-01 00:00", "06-01 11:00 +02"},
		{"later today", "at", "5:30pm", berlin, "2030-01-01 12:00", "01-01 17:30 +01"},
		{"tomorrow", "at", "09:00", berlin, "2030-01-01 12:00", "01-02 09:00 +01"},
		{"from now", "at", "+90m", berlin, "2030-01-01 12:00", "01-01 13:30 +01"},
		{"once, skipped", "at", "2030-03-10 02:30", newYork, "2030-01-01 00:00", "03-10 03:30 -04"},
		{"once, after the gap", "at", "2030-03-31 09:00", berlin, "2030-01-01 00:00", "03-31 09:00 +02"},
		{"once, repeated", "at", "2030-10-27 02:30", berlin, "2030-01-01 00:00", "10-27 02:30 +02"},
		{"past", "at", "2029-01-01 00:00", berlin, "2030-01-01 00:00", ""},
	} {
		start := moment(t, c.zone, c.start)
		s, err := parse(c.kind, c.text, start)
		if err != nil {
			t.Errorf("%s: %v", c.name, err)
			continue
		}
		var got []string
		for _, next := range Upcoming(s, start.UTC(), 3) {
			got = append(got, next.Format("01-02 15:04 -07"))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

// Lord Howe changes by half an hour, and Havana and Santiago at midnight.
func TestADailyLineIsDueOnceOnEveryDayOfAYear(t *testing.T) {
	for _, zone := range []string{"America/New_York", "Europe/Berlin", "Australia/Lord_Howe", "America/Havana", "America/Santiago"} {
		for _, line := range []string{"0 0 * * *", "30 0 * * *", "45 1 * * *", "0 2 * * *", "15 2 * * *", "0 3 * * *", "30 23 * * *"} {
			start := moment(t, zone, "2029-12-31 23:59")
			s, _ := Cron(line, start)
			for i, next := range Upcoming(s, start, 365) {
				if next.YearDay() != i+1 {
					t.Fatalf("%q in %s: time %d is %v", line, zone, i+1, next)
				}
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ kind, text, want string }{
		{"cron", "0 9 * *", "it has 4 fields"},
		{"cron", "0 0 9 * * 1", "it has 6 fields"},
		{"cron", "CRON_TZ=UTC 0 9 * * *", "--tz"},
		{"cron", "@every 1h", "--every"},
		{"cron", "0 25 * * *", "25"},
		{"cron", "0 0 30 2 *", "month"},
		{"every", "30s", "under a minute"},
		{"every", "15", "no length of time"},
		{"every", "-2h", "no length of time"},
		{"every", "65535d", "no length of time"},
		{"at", "01/02/2030 09:00", "no time"},
		{"at", "2030-02-30 09:00", "no time"},
	} {
		if _, err := parse(c.kind, c.text, time.Unix(0, 0).UTC()); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %q: got %v, want %q", c.kind, c.text, err, c.want)
		}
	}
	for _, name := range []string{"", "local", "Mars/Olympus", "../../etc/passwd"} {
		if _, err := Zone(name); err == nil {
			t.Errorf("%q was taken for a zone", name)
		}
	}
}

func FuzzSchedule(f *testing.F) {
	for _, seed := range []string{"0 9 * * 1-5", "*/7 1,2 13 jan-mar fri", "@weekly", "1d2h", "+5m", "2030-11-03 01:30", "9pm"} {
		f.Add(seed)
	}
	start := moment(f, "America/New_York", "2030-11-02 00:00")
	f.Fuzz(func(t *testing.T, text string) {
		for _, kind := range []string{"cron", "every", "at"} {
			s, err := parse(kind, text, start)
			if err != nil {
				continue
			}
			last := start
			for _, next := range Upcoming(s, start, 3) {
				if !next.After(last) || kind == "every" && next.Sub(last) < MinInterval {
					t.Fatalf("%s %q goes from %v to %v", kind, text, last, next)
				}
				last = next
			}
		}
	})
}
