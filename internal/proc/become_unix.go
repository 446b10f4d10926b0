//go:build unix

package proc

import "syscall"

// Become replaces this program by the one at argv[0], which keeps its id and its terminal. It returns only an error.
func Become(argv, env []string) error { return syscall.Exec(argv[0], argv, env) }
