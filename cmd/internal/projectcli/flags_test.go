package projectcli

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestATimeIsReadAsPeopleTypeIt(t *testing.T) {
	for typed, want := range map[string]Seconds{"90": 90, "1h 30M": 5400, "1.5d": 129600, "10ms": 1, "0": 0, "-1m": 0, "1h2d": 0, "d": 0, "1e99": 0} {
		var got Seconds
		if err := got.Set(typed); got != want || (err == nil) != (want > 0) {
			t.Errorf("%q is %d, %v", typed, got, err)
		}
	}
}

func TestGlobsSplitOnlyAtCommasOutsideBraces(t *testing.T) {
	for typed, want := range map[string][]string{"a b/**, *.{x,y},": {"a b/**", "*.{x,y}"}, "None": {}, "": {}, "{a,b": {"{a,b"}} {
		if diff := cmp.Diff(want, Globs([]string{typed})); diff != "" {
			t.Errorf("%q (-want +got):\n%s", typed, diff)
		}
	}
}
