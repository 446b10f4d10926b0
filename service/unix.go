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
	"runtime"
	"strings"
	"syscall"

	kardianos "github.com/kardianos/service"

	"github.com/agentchat-go/agentchat/internal/safefile"
)

// ExitPermanent is the exit code that tells the system not to restart the program. launchd can
// only tell success from failure, so there it is 0.
func ExitPermanent() int {
	if runtime.GOOS == "darwin" {
		return 0
	}
	return exitConfig
}

// Launch does nothing here: only Windows needs a launcher of our own.
func Launch([]string) (exitCode int, launched bool) { return 0, false }

// Run calls serve, and cancels its context when the system stops the service. It returns what
// serve returns.
func Run(ctx context.Context, label string, serve func(context.Context) error) error {
	ctx, cancel := signal.NotifyContext(ctx, syscall.SIGTERM, os.Interrupt)
	defer cancel()
	p := &program{serve: func() error { defer cancel(); return serve(ctx) }, result: make(chan error, 1)}
	s, err := kardianos.New(p, &kardianos.Config{
		Name: label,
		// The stock wait ends only on a signal, so it would outlive a program that has failed.
		Option: kardianos.KeyValue{"RunWait": func() { <-ctx.Done() }},
	})
	if err != nil {
		return err
	}
	return s.Run()
}

type program struct {
	serve  func() error
	result chan error
}

func (p *program) Start(kardianos.Service) error {
	go func() { p.result <- p.serve() }()
	return nil
}

func (p *program) Stop(kardianos.Service) error { return <-p.result }

func systemManager() (manager, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, err
	}
	if runtime.GOOS == "darwin" {
		return launchd{userHome: home, uid: os.Getuid(), run: runTool}, nil
	}
	return systemd{userHome: home, uid: os.Getuid(), run: runTool}, nil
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
	staged := path + ".new"
	if err := safefile.Write(staged, program); err != nil {
		return err
	}
	if err := os.Chmod(staged, 0o700); err != nil {
		return err
	}
	return os.Rename(staged, path)
}
