//go:build !windows

package service

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"os/user"
	"runtime"
	"strings"
	"syscall"

	kardianos "github.com/kardianos/service"

	"github.com/agentchat-go/agentchat/internal/safefile"
)

// Launch does nothing here: only Windows needs a launcher of our own.
func Launch([]string) (exitCode int, launched bool) { return 0, false }

// Run calls serve, and cancels its context when the system stops the service. It returns what
// serve returns.
func Run(ctx context.Context, serve func(context.Context) error) error {
	ctx, cancel := signal.NotifyContext(ctx, syscall.SIGTERM, os.Interrupt)
	defer cancel()
	return serve(ctx)
}

func systemManager() (manager, error) {
	if runtime.GOOS == "darwin" {
		// Like launchd, kardianos/service takes the home from the user database and not from HOME.
		account, err := user.Current()
		if err != nil {
			return nil, err
		}
		return launchd{userHome: account.HomeDir, uid: os.Getuid(), run: runTool, open: openControl}, nil
	}
	home, err := os.UserHomeDir()
	return systemd{userHome: home, uid: os.Getuid(), run: runTool}, err
}

// A control installs, starts and stops one service. It is the part of [kardianos.Service] that we use.
type control interface {
	Install() error
	Uninstall() error
	Start() error
	Stop() error
	Restart() error
}

// openControl returns the control of the named user service, whose Install writes exactly text.
func openControl(name string, text []byte) (control, error) {
	// The library's templates cannot quote for systemd. So the finished text goes in as a value, which is not parsed.
	const verbatim = "{{range Arguments}}{{.}}{{end}}"
	return kardianos.New(nil, &kardianos.Config{
		Name:      name,
		Arguments: []string{string(text)},
		Option:    kardianos.KeyValue{"UserService": true, "SystemdScript": verbatim, "LaunchdConfig": verbatim},
	})
}

// A tool runs one of the system's control programs and returns its output.
type tool func(ctx context.Context, name string, args ...string) (string, error)

func runTool(ctx context.Context, name string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		said := strings.Join(strings.Fields(stderr.String()), " ")
		return "", fmt.Errorf("%s %s: %s", name, strings.Join(args, " "), cmp.Or(said, err.Error()))
	}
	return string(out), nil
}

// inspectFile compares the definition at path with the wanted one. parse finds its command line.
func inspectFile(d Definition, path string, wanted []byte, parse func([]byte) []string) (State, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return State{Path: path}, nil
	}
	if err != nil {
		return State{}, err
	}
	state := d.describe(path, parse(content), bytes.Equal(content, wanted))
	// An empty file, as a crash or a full disk leaves, is nobody's.
	state.OtherHome = state.OtherHome && len(content) > 0
	return state, nil
}

// loadedElsewhere reports whether the manager knows the label from another existing file than
// ours, as it does when HOME is not the one that the user logged in with.
func loadedElsewhere(loaded, ours string) bool {
	info, err := os.Stat(loaded)
	return err == nil && info.Mode().IsRegular() && !sameFile(loaded, ours)
}

// replaceExecutable renames over the old file, since writing into a running one is refused.
func replaceExecutable(path string, program []byte) error {
	return safefile.WriteMode(path, program, 0o700)
}
