package credentials

import "errors"

// ErrExposed marks a path of this user's that others have access to. Restrict mends that.
var ErrExposed = errors.New("open to other users")

// CheckOwned refuses a path that someone else owns or can write. Whoever can write a home chooses the command that it runs.
func CheckOwned(path string) error { return checkAccess(path, false) }

// CheckSecret is CheckOwned for a file that nobody else may read either.
func CheckSecret(path string) error { return checkAccess(path, true) }
