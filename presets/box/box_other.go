//go:build !linux

package box

import (
	"context"
	"errors"
	"net"
	"runtime"
	"slices"
)

// Enter is needed only on Linux.
func Enter([]string) error { return errors.ErrUnsupported }

func (b Box) run(ctx context.Context, c Command) error {
	if runtime.GOOS != "darwin" {
		return errors.New("there is none on this system")
	}
	port := 0
	if b.hasProxy() {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		go newProxy(b.View.Hosts, c.Blocked).serve(ctx, listener)
		port = listener.Addr().(*net.TCPAddr).Port
		b.Env = withProxy(b.Env, listener.Addr().String(), b.View.NoProxy())
	}
	return b.process(ctx, c, "/usr/bin/sandbox-exec", slices.Concat(b.seatbelt(port), c.Argv)).Run()
}
