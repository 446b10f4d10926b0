package teamfile

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/pelletier/go-toml/v2/unstable"
	"github.com/spf13/pflag"
)

func newKeys() *pflag.FlagSet { return pflag.NewFlagSet("", pflag.ContinueOnError) }

func namesOf(keys *pflag.FlagSet) (names []string) {
	keys.VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			names = append(names, flag.Name)
		}
	})
	return names
}

// nearest returns the one of names that was cut short, or else is fewest edits away from what was typed.
func nearest(typed string, names []string) string {
	typed = strings.ToLower(typed[:min(len(typed), 64)])
	if i := slices.IndexFunc(names, func(name string) bool { return strings.HasPrefix(name, typed) }); i >= 0 {
		return names[i]
	}
	return slices.MinFunc(names, func(a, b string) int {
		return levenshtein.ComputeDistance(typed, a) - levenshtein.ComputeDistance(typed, b)
	})
}

func unknownKey(e *entry, names []string) error {
	return e.errorf("unknown key %.40q; the nearest is %s", e.key, nearest(e.name(), names))
}

// set gives an entry's value to the flag of its name. A relative path starts at folder.
func set(keys *pflag.FlagSet, e *entry, folder string) error {
	flag := keys.Lookup(e.name())
	if flag == nil {
		return unknownKey(e, namesOf(keys))
	}
	if wanted, fits := takes(flag, e.kind); !fits {
		return e.errorf("%s must be %s", flag.Name, wanted)
	}
	values := slices.Clone(e.values)
	if list, isList := flag.Value.(pflag.SliceValue); isList && len(values) == 0 {
		return list.Replace([]string{})
	}
	if e.kind == unstable.Bool && flag.Value.Type() != "bool" {
		// As the flag without a value, or as no flag.
		if values[0] == "false" {
			return nil
		}
		values[0] = flag.NoOptDefVal
	}
	for _, value := range values {
		if flag.Value.Type() == "path" {
			value = fromFolder(folder, value)
		}
		if err := flag.Value.Set(value); err != nil {
			return e.errorf("%s cannot be %.40q: %v", flag.Name, value, err)
		}
	}
	return nil
}

// takes says what a flag's value must be in TOML, and whether one of a kind is that.
func takes(flag *pflag.Flag, kind unstable.Kind) (wanted string, fits bool) {
	isText, isNumber := kind == unstable.String, kind == unstable.Integer || kind == unstable.Float
	if _, isList := flag.Value.(pflag.SliceValue); isList {
		standsAlone := kind == unstable.Bool && flag.NoOptDefVal != ""
		return `a list of texts, such as ["a", "b"]`, isText || kind == unstable.Array || standsAlone
	}
	switch flag.Value.Type() {
	case "bool":
		return "true or false, without quotes", kind == unstable.Bool
	case "int":
		return "a whole number, without quotes", kind == unstable.Integer
	case "dollars":
		return `a number of dollars, or "off"`, isText || isNumber
	case "time":
		return `a time in quotes, such as "10m"`, isText || isNumber
	}
	moments := []unstable.Kind{unstable.LocalDate, unstable.LocalTime, unstable.LocalDateTime, unstable.DateTime}
	isMoment := slices.Contains(moments, kind)
	return "text in quotes", isText || isMoment && flag.Name == "at"
}

// fromFolder leaves "~" for the flag to expand.
func fromFolder(folder, path string) string {
	path = filepath.FromSlash(strings.TrimSpace(path))
	if first, _, _ := strings.Cut(filepath.ToSlash(path), "/"); first == "~" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(folder, path)
}

// blame places an error that was worded for flags. It goes to the first of the entries whose flag or value
// it names, or else to their table.
func blame(err error, table *entry, entries []*entry) error {
	if _, placed := errors.AsType[*Error](err); placed || err == nil {
		return err
	}
	text, flags := err.Error(), regexp.MustCompile(`--([a-z][a-z-]*)`)
	problem := flags.ReplaceAllString(text, "$1")
	for _, e := range entries {
		if len(e.values) == 1 && strings.HasPrefix(text, fmt.Sprintf("%.40q", e.values[0])) {
			return e.errorf("%s", problem)
		}
	}
	for _, flag := range flags.FindAllStringSubmatch(text, -1) {
		if i := slices.IndexFunc(entries, func(e *entry) bool { return e.name() == flag[1] }); i >= 0 {
			return entries[i].errorf("%s", problem)
		}
	}
	return table.errorf("%s", problem)
}

func describe(entries []*entry) (lines []string) {
	for _, e := range entries {
		lines = append(lines, e.String())
	}
	return lines
}
