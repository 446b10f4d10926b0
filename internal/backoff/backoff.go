// Package backoff spaces out retries.
package backoff

import (
	"context"
	"math/rand/v2"
	"time"
)

// Backoff yields waits that double from First up to Max.
type Backoff struct {
	First, Max time.Duration
	failures   int
}

// Next counts a failure and returns the wait after it, shortened by up to a quarter so that clients
// that failed together do not return together. A server's hint is a floor, lengthened by up to a tenth.
func (b *Backoff) Next(hint time.Duration) time.Duration {
	wait := b.First
	for i := 0; i < b.failures && wait < b.Max; i++ {
		wait *= 2
	}
	wait = min(wait, b.Max)
	b.failures++
	return max(wait-rand.N(wait/4+1), hint+rand.N(hint/10+1))
}

// Failures returns how many there have been since the last Reset.
func (b *Backoff) Failures() int { return b.failures }

// Reset starts again from First.
func (b *Backoff) Reset() { b.failures = 0 }

// Sleep waits for d, and reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
	}
	return ctx.Err() == nil
}
