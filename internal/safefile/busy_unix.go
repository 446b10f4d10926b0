//go:build !windows

package safefile

// whenFree calls action. Only on Windows does one user of a file keep another out.
func whenFree(action func() error) error { return action() }
