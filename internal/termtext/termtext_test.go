package termtext

import "testing"

func TestClean(t *testing.T) {
	for text, want := range map[string]string{
		"plain\n\ttext ü 日本 👩‍💻":              "plain\n\ttext ü 日本 👩‍💻",
		"\x1b[31mred\x1b[0m":                  "red",
		"a\x1b]0;title\ab":                    "ab",
		"a\x1b]52;c;ZXZpbA==\x1b\\b":          "ab",
		"over\rwritten\b\x7f\x00":             "overwritten",
		"c1 \u009b31m":                        "c1 31m",
		"raw \x9b31m":                         "raw \uFFFD31m",
		"gpj.\u202Eexe":                       "gpj.exe",
		"open \x1b]0;never closed\nnext line": "open \nnext line",
	} {
		if got := Clean(text); got != want {
			t.Errorf("Clean(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestLineCannotForgeAnother(t *testing.T) {
	if got, want := Line(" one\r\ntwo\tthree\n"), "one two three"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestJSONKeepsItsValue(t *testing.T) {
	got := JSON("[\n  \"\u202Bשלום\u202C \u009d\x7f ü\"\n]\n")
	if want := "[\n  " + `"\u202bשלום\u202c \u009d\u007f ü"` + "\n]\n"; got != want || Clean(got) != got {
		t.Errorf("got %q, want %q", got, want)
	}
}
