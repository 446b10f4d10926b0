package mail

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestEveryWordIsTextUnlessTheEndingReadsAsAFlag(t *testing.T) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.String("home", "", "")
	flags.Bool("json", false, "")
	flags.BoolP("help", "h", false, "")
	for line, want := range map[string]string{
		"try -h": "try -h", "try --help": "try --help", "-5 degrees": "-5 degrees", "use --json there": "use --json there",
		"pass --home": "pass --home", "a -- b": "a -- b", "-- try --json": "try --json",
		"hi --home x": "", "hi --home=x": "", "hi --json": "",
	} {
		if got, err := Words(strings.Fields(line), flags); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v", line, got, err)
		}
	}
}
