package credentials

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/zalando/go-keyring"
)

const (
	keyringService = "agentchat"
	// keyringLimit leaves time to answer an unlock dialog that someone is there to see.
	keyringLimit = 15 * time.Second
)

// ErrKeyringUnavailable means "try later". It never means that the home is signed out.
var ErrKeyringUnavailable = errors.New("the keyring is not available")

// keyringBusy is held by the call in progress. A call cannot be cancelled, so without
// it each retry against a locked keyring would leave one more dialog and goroutine behind.
var keyringBusy sync.Mutex

// withKeyring runs call under a timeout. Only keyring.ErrNotFound comes back as it is.
func withKeyring(call func() (string, error)) (string, error) {
	unavailable := func(cause any) error {
		return fmt.Errorf("%w (%v); unlock it and try again", ErrKeyringUnavailable, cause)
	}
	if !hasSessionBus() {
		return "", fmt.Errorf("%w (this session has no D-Bus); try again from a desktop login", ErrKeyringUnavailable)
	}
	if !keyringBusy.TryLock() {
		return "", unavailable("it does not answer")
	}
	type answer struct {
		value string
		err   error
	}
	answers := make(chan answer, 1)
	go func() {
		value, err := call()
		keyringBusy.Unlock()
		answers <- answer{value, err}
	}()
	select {
	case <-time.After(keyringLimit):
		return "", unavailable("it does not answer")
	case a := <-answers:
		if a.err != nil && !errors.Is(a.err, keyring.ErrNotFound) {
			return "", unavailable(a.err)
		}
		return a.value, a.err
	}
}

// hasSessionBus keeps the D-Bus library from starting a bus of its own, which would outlive us and hold no keyring.
func hasSessionBus() bool {
	if runtime.GOOS != "linux" || os.Getenv("DBUS_SESSION_BUS_ADDRESS") != "" {
		return true
	}
	_, err := os.Stat(fmt.Sprintf("/run/user/%d/bus", os.Getuid()))
	return err == nil
}

func keyringGet(entry string) (string, error) {
	return withKeyring(func() (string, error) { return keyring.Get(keyringService, entry) })
}

func keyringSet(entry, key string) error {
	_, err := withKeyring(func() (string, error) { return "", keyring.Set(keyringService, entry, key) })
	return err
}

func keyringDelete(entry string) error {
	if entry == "" {
		return nil
	}
	_, err := withKeyring(func() (string, error) { return "", keyring.Delete(keyringService, entry) })
	if errors.Is(err, keyring.ErrNotFound) {
		return nil
	}
	return err
}
