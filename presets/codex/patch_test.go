package codex

import (
	"slices"
	"strings"
	"testing"
)

const everyKind = `*** Begin Patch
*** Add File: new file.txt
+*** Delete File: added text
*** Delete File: /abs/gone: really
*** Update File: old.go
*** Move to: moved/new.go
@@ func main
 *** Add File: context
-*** Add File: removed text
+line
*** End of File
*** Update File: second.go
+line
*** End Patch`

func TestAPatchNamesEveryFileAndNoneOfItsText(t *testing.T) {
	want := []string{"new file.txt", "/abs/gone: really", "old.go", "moved/new.go", "second.go"}
	for name, patch := range map[string]string{
		"plain":    everyKind,
		"CRLF":     strings.ReplaceAll(everyKind, "\n", "\r\n"),
		"heredoc":  "<<'EOF'\n" + everyKind + "\nEOF\n",
		"indented": strings.NewReplacer("\n*** Add", "\n  *** Add", "\n*** Delete", "\n\t*** Delete", "old.go", "old.go  ").Replace(everyKind),
	} {
		if got := patchPaths(patch); !slices.Equal(got, want) {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func FuzzPatchPaths(f *testing.F) {
	f.Add(everyKind)
	f.Add("*** Add File")
	f.Add("*** Add File: \n*** Move to:  \r")
	f.Fuzz(func(t *testing.T, text string) {
		for _, path := range patchPaths(text) {
			if path == "" || strings.Contains(path, "\n") || !strings.Contains(text, path) {
				t.Errorf("%q is no path of the patch", path)
			}
		}
		// Whatever a file holds, it neither hides the next file nor names one.
		for _, marker := range []string{"+", "-", " "} {
			patch := "*** Begin Patch\n*** Update File: a\n@@\n" + marker + strings.ReplaceAll(text, "\n", "\n"+marker) + "\n*** Delete File: b\n*** End Patch"
			if got := patchPaths(patch); !slices.Equal(got, []string{"a", "b"}) {
				t.Errorf("with lines marked %q: %q", marker, got)
			}
		}
	})
}
