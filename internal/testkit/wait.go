// Package testkit holds what tests across the project share.
package testkit

import (
	"testing"
	"time"
)

// Eventually waits until done reports true. The deadline is generous, for loaded machines.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}
