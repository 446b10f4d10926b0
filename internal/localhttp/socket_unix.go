//go:build unix

package localhttp

import (
	"context"
	"net"
	"os"
	"path/filepath"

	"github.com/agentchat-go/agentchat/internal/safefile"
)

// maxSocketPath is what every system allows.
const maxSocketPath = 100

func listen(path string) (net.Listener, error) {
	if err := safefile.Remove(path); err != nil {
		return nil, err
	}
	// The socket has the umask's mode when it is made, so it is made where nobody else can reach it.
	private, err := os.MkdirTemp(filepath.Dir(path), ".")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(private)
	made := filepath.Join(private, "s")
	socket, err := byShortName(made, func(name string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: name})
	})
	if err != nil {
		return nil, err
	}
	socket.SetUnlinkOnClose(false)
	if err = os.Chmod(made, 0o600); err == nil {
		err = os.Rename(made, path)
	}
	if err != nil {
		socket.Close()
		return nil, err
	}
	return socket, nil
}

func dial(ctx context.Context, path string) (net.Conn, error) {
	return byShortName(path, func(name string) (net.Conn, error) { return new(net.Dialer).DialContext(ctx, "unix", name) })
}

// byShortName calls use with a name for path that fits a socket's address. A long path is reached through
// a link to its folder, since changing the current folder would change it for every goroutine.
func byShortName[Result any](path string, use func(name string) (Result, error)) (none Result, _ error) {
	if len(path) <= maxSocketPath {
		return use(path)
	}
	// Not $TMPDIR, which may be long too.
	private, err := os.MkdirTemp("/tmp", "agentchat-")
	if err != nil {
		return none, err
	}
	defer os.RemoveAll(private)
	link := filepath.Join(private, "to")
	if err := os.Symlink(filepath.Dir(path), link); err != nil {
		return none, err
	}
	return use(filepath.Join(link, filepath.Base(path)))
}
