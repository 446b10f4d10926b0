package projectcli

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/agentchat-go/agentchat/internal/config"
)

// Seconds is a flag's length of time, which is never zero once it is given.
type Seconds int64

// Set reads bare seconds, or a number with a unit up to days.
func (s *Seconds) Set(text string) error {
	d, err := config.ParseDuration(text)
	if err != nil || d <= 0 || d > config.Year {
		return errors.New("give seconds, or a time such as 90s, 10m or 7d, up to a year")
	}
	*s = Seconds(math.Ceil(d.Seconds()))
	return nil
}

func (s *Seconds) String() string { return number(int64(*s)) }

// Type names the flag's value in help.
func (s *Seconds) Type() string { return "time" }

// ParseNumber reads a ticket's or an approval's number, with or without "#".
func ParseNumber(text string) (int64, error) {
	n, err := strconv.ParseInt(strings.TrimPrefix(strings.TrimSpace(text), "#"), 10, 64)
	if err != nil || n < 1 {
		return 0, fmt.Errorf("%.40q is not a number; take one from the list", text)
	}
	return n, nil
}

// Words splits a flag's values at commas and spaces. It is nil if the flag was not given, and empty for "" or "none".
func Words(values []string) []string {
	if values == nil {
		return nil
	}
	words := strings.Fields(strings.ReplaceAll(strings.Join(values, " "), ",", " "))
	if len(words) == 1 && strings.EqualFold(words[0], "none") {
		return []string{}
	}
	return words
}

// Globs is Words for globs, which may hold spaces, and commas within braces.
func Globs(values []string) []string {
	if values == nil {
		return nil
	}
	globs := []string{}
	for _, value := range values {
		start, depth := 0, 0
		for i, r := range value + "," {
			switch {
			case r == '{':
				depth++
			case r == '}':
				depth--
			case r == ',' && depth == 0 || i == len(value):
				if glob := strings.TrimSpace(value[start:i]); glob != "" && !strings.EqualFold(glob, "none") {
					globs = append(globs, glob)
				}
				start = i + 1
			}
		}
	}
	return globs
}
