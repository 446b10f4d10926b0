// Package chans has what goroutines need to tell each other that something has happened.
package chans

// Signal leaves a value in a channel of capacity one, unless one is there. It never blocks.
func Signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
