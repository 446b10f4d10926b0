// Package privacy names the cause when one of macOS's privacy controls refuses something.
// They report ordinary errors, and what a terminal has been allowed does not carry over to a service.
package privacy

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"runtime"
	"syscall"
)

// Explain adds the likely cause and its remedy to an error from a connection or a file. It returns any other as it is.
func Explain(err error) error { return explain(runtime.GOOS, err) }

// CheckFolder returns an error if macOS does not let this program list a folder. It may still see that one is there.
func CheckFolder(path string) error {
	folder, err := os.Open(path + string(os.PathSeparator)) // only a folder opens so, where a pipe would block
	if err == nil {
		defer folder.Close()
		_, err = folder.ReadDir(1)
	}
	if errors.Is(err, syscall.EPERM) {
		return Explain(err)
	}
	return nil
}

func explain(system string, err error) error {
	if system != "darwin" {
		return err
	}
	if dial, ok := errors.AsType[*net.OpError](err); ok && errors.Is(err, syscall.EHOSTUNREACH) && isLocal(dial.Addr) {
		return fmt.Errorf("%w; if that machine is on, macOS's Local Network Privacy is in the way: "+
			"allow agentchat in System Settings, under Privacy & Security > Local Network", err)
	}
	// A file's own permissions give EACCES instead.
	if _, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(err, syscall.EPERM) {
		return fmt.Errorf("%w; macOS keeps programs out of Documents, Desktop, Downloads, iCloud Drive and other volumes: "+
			"use another folder, or allow agentchat in System Settings, under Privacy & Security > Files & Folders", err)
	}
	return err
}

func isLocal(address net.Addr) bool {
	tcp, ok := address.(*net.TCPAddr)
	return ok && (tcp.IP.IsPrivate() || tcp.IP.IsLinkLocalUnicast())
}
