package privacy

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestOnlyWhatMacOSRefusesIsBlamedOnIt(t *testing.T) {
	dial := func(ip string, cause error) error {
		address := &net.TCPAddr{IP: net.ParseIP(ip), Port: 7717}
		return &net.OpError{Op: "dial", Net: "tcp", Addr: address, Err: os.NewSyscallError("connect", cause)}
	}
	open := func(cause error) error { return &fs.PathError{Op: "open", Path: "/Users/u/Documents/work", Err: cause} }
	for _, c := range []struct {
		system string
		err    error
		want   string // empty if the error must stay as it is
	}{
		{"darwin", dial("192.168.1.5", syscall.EHOSTUNREACH), "Local Network"},
		{"darwin", dial("fe80::1", syscall.EHOSTUNREACH), "Local Network"},
		{"darwin", dial("203.0.113.5", syscall.EHOSTUNREACH), ""},
		{"darwin", dial("192.168.1.5", syscall.ECONNREFUSED), ""},
		{"linux", dial("192.168.1.5", syscall.EHOSTUNREACH), ""},
		{"darwin", open(syscall.EPERM), "Files & Folders"},
		{"darwin", open(syscall.EACCES), ""},
		{"linux", open(syscall.EPERM), ""},
	} {
		got := explain(c.system, c.err)
		added := strings.TrimPrefix(got.Error(), c.err.Error())
		if !errors.Is(got, c.err) || (added == "") != (c.want == "") || !strings.Contains(added, c.want) {
			t.Errorf("on %s: %v; want it to name %q", c.system, got, c.want)
		}
	}
}
