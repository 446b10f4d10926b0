package cmd

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// untilStopped returns a context that the first Ctrl-C or SIGTERM ends. The second ends the program on the spot.
func untilStopped(ctx context.Context) context.Context {
	ctx, stop := context.WithCancel(ctx)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		stop()
		second, _ := (<-signals).(syscall.Signal)
		os.Exit(128 + int(second))
	}()
	return ctx
}

// surviveClosedPipes makes a write to a closed standard output fail, rather than end the program.
func surviveClosedPipes() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }
