package run

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestNoPieceOfTheKeyOrOfAnEscapeSurvivesAnySplit(t *testing.T) {
	const key = "ac_0123456789QRSTUVWXYZ"
	pieces := []string{key, "\n", "\x1b[31m", "\x1b[", "é", "\n" + key[:8] + "\x1b[0m" + key[8:] + "\n", strings.Repeat("-", maxLine-10), strings.Repeat("-", tailSize-10)}
	property := rapid.Custom(func(t *rapid.T) [][]byte {
		text := []byte(strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 12).Draw(t, "pieces"), "\n"[:rapid.IntRange(0, 1).Draw(t, "join")]))
		var writes [][]byte
		for len(text) > 0 {
			n := min(len(text), rapid.SampledFrom([]int{1, 7, 4096, 1 << 15}).Draw(t, "size"))
			writes, text = append(writes, text[:n]), text[n:]
		}
		return writes
	})
	for seed := range 200 {
		var shown strings.Builder
		var kept tail
		f := &filter{key: key, pass: func(text string) {
			shown.WriteString(text)
			kept.add(text)
		}}
		for _, write := range property.Example(seed) {
			_, _ = f.Write(write)
		}
		f.flush()
		for _, text := range []string{shown.String(), kept.String()} {
			if strings.Contains(text, key[4:]) || strings.ContainsAny(text, "\x1b\uFFFD") {
				t.Fatalf("seed %d let through %q", seed, strings.ReplaceAll(text, "-", ""))
			}
		}
		if len(kept.String()) > tailSize || !strings.HasSuffix(strings.TrimSpace(shown.String()), kept.String()) {
			t.Fatalf("seed %d kept %d bytes that are not the end", seed, len(kept.String()))
		}
	}
}
