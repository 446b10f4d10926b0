package safefile

import (
	"errors"
	"time"

	"golang.org/x/sys/windows"
)

// busyLimit outlasts a virus scanner's look at a new file. A true lack of permission takes this long to be reported.
const busyLimit = 5 * time.Second

// whenFree repeats action while its file is in use. Windows neither replaces nor deletes a file that is open,
// and does not open one that is being replaced. It tries often, to find the gaps that a busy reader leaves.
func whenFree(action func() error) error {
	for began := time.Now(); ; time.Sleep(time.Millisecond) {
		err := action()
		busy := errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_ACCESS_DENIED)
		if !busy || time.Since(began) > busyLimit {
			return err
		}
	}
}
