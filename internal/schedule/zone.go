package schedule

import (
	"cmp"
	"errors"
	"strings"
	"time"
	_ "time/tzdata" // Windows and small containers have none

	"github.com/thlib/go-timezone-local/tzlocal"
)

// Zone loads a time zone by its name, such as Europe/Berlin.
func Zone(name string) (*time.Location, error) {
	// "Local" would be the zone of whichever machine reads it.
	if name != "" && !strings.EqualFold(name, "Local") {
		for _, spelling := range []string{name, capitalised(name), strings.ToUpper(name)} {
			if zone, err := time.LoadLocation(spelling); err == nil {
				return zone, nil
			}
		}
	}
	return nil, errors.New("it is no time zone; give a name like Europe/Berlin or UTC")
}

// capitalised spells "america/new york" as the database of zones does.
func capitalised(name string) string {
	letters := []byte(strings.ToLower(strings.ReplaceAll(name, " ", "_")))
	for i, letter := range letters {
		if 'a' <= letter && letter <= 'z' && (i == 0 || letters[i-1] == '/' || letters[i-1] == '_') {
			letters[i] = letter - 'a' + 'A'
		}
	}
	return string(letters)
}

// LocalZone returns the name of this machine's time zone, or "" if it has none that another machine could load.
func LocalZone(now time.Time) string {
	name, _ := tzlocal.RuntimeTZ() // a machine that names none runs on UTC, which is checked next
	zone, err := Zone(cmp.Or(name, "UTC"))
	for _, t := range []time.Time{now, now.AddDate(0, 6, 0)} {
		if err != nil || offset(t.In(zone)) != offset(t.Local()) {
			return ""
		}
	}
	return zone.String()
}
