package box

import (
	"encoding/binary"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// Offsets in the kernel's struct seccomp_data.
const (
	callOffset         = 0
	architectureOffset = 4
	familyOffset       = 16 // the first argument of socket and socketpair
	typeOffset         = 24 // the second
)

// x32Calls is the lowest number of a system call in the x32 interface, which numbers them all anew.
const x32Calls = 0x40000000

// systemCallFilter returns a file with a seccomp filter that closes the ways out which no namespace does:
// a Unix socket in a folder that is shown, a socket to a virtual machine's host, and the kernel's keyring.
func systemCallFilter() (*os.File, error) {
	architectures := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}
	architecture, known := architectures[runtime.GOARCH]
	if !known {
		return nil, fmt.Errorf("it has no system call filter for %s", runtime.GOARCH)
	}
	assembled, err := bpf.Assemble(filterProgram(architecture))
	if err != nil {
		return nil, err
	}
	filter, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer writer.Close()
	return filter, binary.Write(writer, binary.NativeEndian, assembled) // far less than a pipe holds
}

func filterProgram(architecture uint32) []bpf.Instruction {
	allow := bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}
	refuse := bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)}
	var program []bpf.Instruction
	load := func(offset uint32) { program = append(program, bpf.LoadAbsolute{Off: offset, Size: 4}) }
	when := func(test bpf.JumpTest, value uint32, verdict bpf.Instruction) {
		program = append(program, bpf.JumpIf{Cond: test, Val: value, SkipFalse: 1}, verdict)
	}

	load(architectureOffset)
	when(bpf.JumpNotEqual, architecture, refuse)
	load(callOffset)
	when(bpf.JumpGreaterOrEqual, x32Calls, refuse)
	// io_uring can open a socket without the system call.
	for _, call := range []uint32{unix.SYS_IO_URING_SETUP, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY} {
		when(bpf.JumpEqual, call, refuse)
	}

	// One end of a pair of datagram sockets can be aimed at any other socket. The connected kinds cannot.
	pair := []bpf.Instruction{
		bpf.LoadAbsolute{Off: typeOffset, Size: 4},
		bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: ^uint32(unix.SOCK_CLOEXEC | unix.SOCK_NONBLOCK)},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: unix.SOCK_STREAM, SkipFalse: 1}, allow,
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: unix.SOCK_SEQPACKET, SkipFalse: 1}, allow,
		refuse,
	}
	program = append(program, bpf.JumpIf{Cond: bpf.JumpEqual, Val: unix.SYS_SOCKETPAIR, SkipFalse: uint8(len(pair))})
	program = append(program, pair...)

	when(bpf.JumpNotEqual, unix.SYS_SOCKET, allow)
	load(familyOffset)
	for _, family := range []uint32{unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK} {
		when(bpf.JumpEqual, family, allow)
	}
	return append(program, refuse)
}
