package localhttp

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"

	"github.com/agentchat-go/agentchat/internal/safefile"
)

// On Windows the socket is a named pipe, which has no limit on a path's length. All users share one
// space of pipe names, so the name is random and the file holds it.
const pipePrefix = `\\.\pipe\agentchat-`

func listen(path string) (net.Listener, error) {
	user, err := currentUser()
	if err != nil {
		return nil, err
	}
	name := rand.Text()
	ownerOnly := fmt.Sprintf("O:%sD:P(A;;GA;;;%[1]s)", user)
	pipe, err := winio.ListenPipe(pipePrefix+name, &winio.PipeConfig{SecurityDescriptor: ownerOnly})
	if err != nil {
		return nil, err
	}
	retirePlaceholder(pipePrefix + name)
	if err := safefile.WriteUnsynced(path, []byte(name)); err != nil {
		pipe.Close()
		return nil, err
	}
	return pipe, nil
}

// retirePlaceholder connects once to a pipe that accepts nobody yet. winio holds a pipe's name with an instance
// that it never serves. Windows lets nobody connect to that one, but Wine gives it to the first caller, who hangs.
func retirePlaceholder(pipe string) {
	if placeholder, err := os.OpenFile(pipe, os.O_RDWR, 0); err == nil {
		placeholder.Close()
	}
}

func dial(ctx context.Context, path string) (net.Conn, error) {
	name, err := safefile.Read(path)
	if err != nil {
		return nil, err
	}
	pipe, err := winio.DialPipeContext(ctx, pipePrefix+string(name))
	if err != nil {
		return nil, err
	}
	if err := checkOwner(pipe); err != nil {
		pipe.Close()
		return nil, err
	}
	return pipe, nil
}

// checkOwner refuses a pipe that another user has made under the name of a dead server.
func checkOwner(pipe net.Conn) error {
	user, err := currentUser()
	if err != nil {
		return err
	}
	handle := windows.Handle(pipe.(interface{ Fd() uintptr }).Fd())
	security, err := windows.GetSecurityInfo(handle, windows.SE_KERNEL_OBJECT, windows.OWNER_SECURITY_INFORMATION)
	if err != nil {
		return err
	}
	if owner, _, err := security.Owner(); err != nil || owner == nil || !owner.Equals(user) {
		return errors.New("the pipe is another user's")
	}
	return nil
}

func currentUser() (*windows.SID, error) {
	token, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, err
	}
	return token.User.Sid, nil
}
