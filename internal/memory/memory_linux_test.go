package memory

import (
	"slices"
	"testing"
)

func TestOnlyUnchangedPagesOfAFileAreDropped(t *testing.T) {
	mapping := func(header, anonymous, swap string) string {
		return header + "\nRss:  8 kB\nAnonymous:  " + anonymous + " kB\nSwap:  " + swap + " kB\nVmFlags: rd mr mw me sd\n"
	}
	got := pristineRanges(mapping("1000-2000 r-xp 00000000 fe:00 77 /bin/a b", "0", "0") +
		mapping("2000-3000 r--p 00001000 fe:00 77 /bin/a b", "4", "0") +
		mapping("3000-4000 r--p 00002000 fe:00 77 /bin/a b", "0", "4") +
		mapping("4000-5000 rw-p 00003000 fe:00 77 /bin/a b", "0", "0") +
		mapping("5000-6000 r-xp 00000000 00:00 0 [vdso]", "0", "0"))
	if want := []span{{0x1000, 0x2000}}; !slices.Equal(got, want) {
		t.Errorf("got %x", got)
	}
}
