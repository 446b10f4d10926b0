package box

import (
	"encoding/binary"
	"testing"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

func TestTheFilterAllowsNoSocketThatLeadsOut(t *testing.T) {
	const architecture = 7
	machine, err := bpf.NewVM(filterProgram(architecture))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		call, family, kind uint32
		allowed            bool
	}{
		{unix.SYS_READ, 0, 0, true},
		{unix.SYS_KEYCTL, 0, 0, false},
		{unix.SYS_IO_URING_SETUP, 0, 0, false},
		{unix.SYS_SOCKET, unix.AF_INET, unix.SOCK_DGRAM, true},
		{unix.SYS_SOCKET, unix.AF_UNIX, unix.SOCK_STREAM, false},
		{unix.SYS_SOCKET, unix.AF_VSOCK, unix.SOCK_STREAM, false},
		{unix.SYS_SOCKETPAIR, unix.AF_UNIX, unix.SOCK_STREAM | unix.SOCK_CLOEXEC | unix.SOCK_NONBLOCK, true},
		{unix.SYS_SOCKETPAIR, unix.AF_UNIX, unix.SOCK_SEQPACKET, true},
		{unix.SYS_SOCKETPAIR, unix.AF_UNIX, unix.SOCK_DGRAM | unix.SOCK_CLOEXEC, false},
		{unix.SYS_SOCKETPAIR, unix.AF_UNIX, unix.SOCK_RAW, false},
	} {
		// Unlike the kernel, this machine loads words as a network sends them.
		data := make([]byte, 64)
		binary.BigEndian.PutUint32(data[architectureOffset:], architecture)
		binary.BigEndian.PutUint32(data[callOffset:], c.call)
		binary.BigEndian.PutUint32(data[familyOffset:], c.family)
		binary.BigEndian.PutUint32(data[typeOffset:], c.kind)
		if verdict, err := machine.Run(data); err != nil || (verdict == unix.SECCOMP_RET_ALLOW) != c.allowed {
			t.Errorf("%+v: %#x, %v", c, verdict, err)
		}
	}
}
