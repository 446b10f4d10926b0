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
	argumentOffset     = 16
)

// x32Calls is the lowest number of a system call in the x32 interface, which numbers them all anew.
const x32Calls = 0x40000000

// systemCallFilter returns a file with a seccomp filter that closes the ways out which no namespace does:
// a Unix socket in a folder that is shown, a socket to a virtual machine's host, and the kernel's keyring.
func systemCallFilter() (*os.File, error) {
	architecture, known := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if !known {
		return nil, fmt.Errorf("it has no system call filter for %s", runtime.GOARCH)
	}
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
	when(bpf.JumpNotEqual, unix.SYS_SOCKET, allow)
	load(argumentOffset)
	for _, family := range []uint32{unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK} {
		when(bpf.JumpEqual, family, allow)
	}
	assembled, err := bpf.Assemble(append(program, refuse))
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
