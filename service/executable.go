package service

import (
	"fmt"
	"os"
)

// CopyExecutable copies the running program to path. An older copy may be running from there: it
// keeps running until it is restarted.
func CopyExecutable(path string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if sameFile(self, path) {
		return nil
	}
	program, err := os.ReadFile(self)
	if err != nil {
		return err
	}
	if err := replaceExecutable(path, program); err != nil {
		return fmt.Errorf("copy the program to %s: %w", path, err)
	}
	return nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
