package testkit

import (
	"errors"
	"testing"
)

// NoError ends the test if any of errs is one.
func NoError(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// Check panics on an error. It is for goroutines and helper processes, which cannot end a test.
func Check(err error) {
	if err != nil {
		panic(err)
	}
}

// Must is Check for a call that also returns a value.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}
