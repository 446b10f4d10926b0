//go:build unix

package credentials

import (
	"fmt"
	"os"
	"syscall"

	"github.com/agentchat-go/agentchat/internal/paths"
)

func checkAccess(path string, secret bool) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && int(stat.Uid) != os.Geteuid() {
		return fmt.Errorf("%s belongs to another user (uid %d); run as that user, or use one of your own", path, stat.Uid)
	}
	if info.Mode()&0o022 != 0 || secret && info.Mode()&0o044 != 0 {
		return fmt.Errorf("%s is %w (mode %o); run `chmod go-rwx %s`",
			path, ErrExposed, info.Mode().Perm(), paths.Quote(path))
	}
	return nil
}

// Restrict makes path its owner's alone.
func Restrict(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	return os.Chmod(path, info.Mode()&^0o077)
}
