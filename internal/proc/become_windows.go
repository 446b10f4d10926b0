package proc

import (
	"os"
	"os/exec"
	"os/signal"
)

// Become runs the program at argv[0] in this one's console, and exits as it does. It returns only an error.
func Become(argv, env []string) error {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // Ctrl-C is for the other
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = env, os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		return err
	}
	os.Exit(cmd.ProcessState.ExitCode())
	return nil
}
