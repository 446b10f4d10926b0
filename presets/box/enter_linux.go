package box

import (
	"context"
	"net"
	"os"
	"syscall"
)

// A sandbox has a loopback of its own, on which only a process inside can listen. So Enter listens there, and hands
// the socket out to the proxy.
const (
	proxyAddress = "127.0.0.1:31280"
	handoverFD   = 3
)

// Enter is the first program in a sandbox that has hosts. It becomes argv, and returns only if it fails.
func Enter(argv []string) error {
	listener, err := net.Listen("tcp", proxyAddress)
	if err != nil {
		return err
	}
	socket, err := listener.(*net.TCPListener).File()
	if err != nil {
		return err
	}
	defer socket.Close()
	if err := syscall.Sendmsg(handoverFD, []byte{0}, syscall.UnixRights(int(socket.Fd())), nil, 0); err != nil {
		return os.NewSyscallError("sendmsg", err)
	}
	syscall.CloseOnExec(handoverFD)
	return syscall.Exec(argv[0], argv, os.Environ())
}

// awaitListener returns the file for Enter, and has p serve on the socket that comes back through it until ctx ends.
func awaitListener(ctx context.Context, p *proxy) (*os.File, error) {
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socketpair", err)
	}
	go func() {
		defer syscall.Close(pair[0])
		// Without a listener the command's connections are refused, and it says so itself.
		if listener := receiveListener(pair[0]); listener != nil {
			p.serve(ctx, listener)
		}
	}()
	return os.NewFile(uintptr(pair[1]), "handover"), nil
}

func receiveListener(from int) net.Listener {
	control := make([]byte, syscall.CmsgSpace(4))
	_, length, _, _, err := syscall.Recvmsg(from, make([]byte, 1), control, syscall.MSG_CMSG_CLOEXEC)
	if err != nil {
		return nil
	}
	messages, _ := syscall.ParseSocketControlMessage(control[:length])
	if len(messages) == 0 {
		return nil
	}
	rights, _ := syscall.ParseUnixRights(&messages[0])
	if len(rights) == 0 {
		return nil
	}
	socket := os.NewFile(uintptr(rights[0]), "proxy")
	defer socket.Close()
	listener, _ := net.FileListener(socket)
	return listener
}
