package backoff

import (
	"testing"
	"time"
)

func TestWaitsDoubleUpToTheMostAndNeverOverflow(t *testing.T) {
	b := Backoff{First: time.Second, Max: time.Minute}
	for i, full := 0, time.Second; i < 200; i, full = i+1, min(2*full, time.Minute) {
		if got := b.Next(0); got > full || got < full*3/4 {
			t.Fatalf("wait %d is %v, want up to a quarter under %v", i, got, full)
		}
	}
	b.Reset()
	if got := b.Next(0); got > time.Second {
		t.Errorf("wait after a reset is %v", got)
	}
}

func TestAHintIsNeverCutShort(t *testing.T) {
	b := Backoff{First: time.Second, Max: time.Minute}
	for range 100 {
		if got := b.Next(time.Hour); got < time.Hour || got > 66*time.Minute {
			t.Fatalf("wait is %v", got)
		}
	}
}
