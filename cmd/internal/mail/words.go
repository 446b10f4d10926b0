package mail

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"
)

// Words returns the message in what followed the recipient on a command line. Every word is text, even one
// that looks like a flag. Only an ending that reads entirely as flags is refused, since either meaning is likely,
// and a misplaced --home would send as the wrong agent. A leading "--" says that it is text too.
func Words(words []string, flags *pflag.FlagSet) (string, error) {
	if len(words) > 0 && words[0] == "--" {
		return strings.Join(words[1:], " "), nil
	}
	for i := max(0, len(words)-2); i < len(words); i++ {
		name, _, inline := strings.Cut(words[i], "=")
		flag := flags.Lookup(strings.TrimPrefix(name, "--"))
		if flag == nil || !strings.HasPrefix(name, "--") || flag.Name == "help" {
			continue
		}
		if separateValue := flag.NoOptDefVal == "" && !inline; separateValue == (i == len(words)-2) {
			return "", fmt.Errorf("%s at the end could be a flag or part of the message; "+
				"put a flag before the recipient, or quote the whole message", name)
		}
	}
	return strings.Join(words, " "), nil
}
