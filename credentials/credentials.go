// Package credentials keeps an agent's identity in its home.
//
// The file is the Node CLI's, with fields added, so one sign-in serves both programs.
package credentials

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

// formatVersion is also the version of a file that names none.
const formatVersion = 1

// KeyVariable is where other AgentChat programs look for a key. This one never takes it from there.
const KeyVariable = "AGENTCHAT_API_KEY"

// ErrSignedOut means that the home holds no identity.
var ErrSignedOut = errors.New("not signed in")

// Identity is one agent on one relay.
type Identity struct {
	Key     string
	Handle  string
	APIBase string // empty for the hosted service
	CA      string // PEM, for a relay with a private CA
	// InKeyring means that the key is kept in the system's keyring, and the file only names it.
	InKeyring bool
}

type file struct {
	Version      int    `json:"version"`
	APIKey       string `json:"api_key,omitempty"`
	KeyringEntry string `json:"keyring_entry,omitempty"`
	Handle       string `json:"handle"`
	APIBase      string `json:"api_base,omitempty"`
	CA           string `json:"ca_pem,omitempty"`
	CreatedAt    string `json:"created_at,omitempty"`
}

// Path returns the file that holds a home's identity.
func Path(home paths.Home) string { return home.File("credentials") }

// Load returns the home's identity.
func Load(home paths.Home) (Identity, error) {
	stored, err := read(home)
	if err != nil {
		return Identity{}, err
	}
	identity := stored.identity()
	identity.Key = strings.TrimSpace(stored.APIKey)
	if identity.InKeyring {
		identity.Key, err = keyringGet(stored.KeyringEntry)
		if errors.Is(err, ErrKeyringUnavailable) {
			return Identity{}, err
		}
		if err != nil {
			return Identity{}, fmt.Errorf("this keyring does not hold the key that %s names; sign in again with `%s`",
				Path(home), home.Command("login", "--keyring"))
		}
	}
	if !ValidKey(identity.Key) {
		return Identity{}, Damaged(home, errors.New(`"api_key" is missing or is not a key`))
	}
	return identity, nil
}

// Peek is Load without the key, so it never waits for a keyring.
func Peek(home paths.Home) (Identity, error) {
	stored, err := read(home)
	return stored.identity(), err
}

func (f file) identity() Identity {
	return Identity{Handle: f.Handle, APIBase: strings.TrimSpace(f.APIBase), CA: f.CA, InKeyring: f.KeyringEntry != ""}
}

func read(home paths.Home) (file, error) {
	var stored file
	err := safefile.ReadJSON(Path(home), &stored)
	if errors.Is(err, fs.ErrNotExist) {
		return file{}, fmt.Errorf("%w: %s holds no key; run `%s` or `%s`, or give listen --local",
			ErrSignedOut, home, home.Command("login"), home.Command("register"))
	}
	if err := safefile.CheckVersion(Path(home), stored.Version, formatVersion); err != nil {
		return file{}, err
	}
	if err != nil {
		return file{}, withRepair(home, err)
	}
	return stored, nil
}

// Damaged describes a fault in the content of the home's credentials, with the fix.
func Damaged(home paths.Home, fault error) error {
	return withRepair(home, fmt.Errorf("%s is damaged: %w", Path(home), fault))
}

func withRepair(home paths.Home, err error) error {
	return fmt.Errorf("%w; repair it, or replace it with `%s`", err, home.Command("login"))
}

// Save stores identity in the home, replacing what was there.
func Save(home paths.Home, identity Identity) error {
	previous, _ := read(home)
	next := file{
		Version: formatVersion, APIKey: identity.Key, Handle: identity.Handle, APIBase: identity.APIBase, CA: identity.CA,
		CreatedAt: time.Now().UTC().Format(time.RFC3339),
	}
	if identity.InKeyring {
		// A new entry each time, so that the old key stays whole until the file names the new one.
		next.APIKey, next.KeyringEntry = "", identity.Handle+"-"+rand.Text()[:10]
		if err := keyringSet(next.KeyringEntry, identity.Key); err != nil {
			return err
		}
	}
	if err := safefile.WriteJSON(Path(home), next); err != nil {
		return err
	}
	// The new key is safe, so a keyring that cannot be reached is no reason to fail.
	_ = keyringDelete(previous.KeyringEntry)
	if previous.APIKey != next.APIKey {
		_ = removeNodeCopies(home, previous.APIKey)
	}
	return nil
}

// Remove deletes the home's identity. If its key cannot be taken out of the keyring, nothing is deleted.
func Remove(home paths.Home) error {
	stored, _ := read(home)
	if err := keyringDelete(stored.KeyringEntry); err != nil {
		return err
	}
	if err := removeNodeCopies(home, stored.APIKey); err != nil {
		return err
	}
	return safefile.Remove(Path(home))
}

// removeNodeCopies deletes the Node CLI's preset files that hold a key which is leaving the home's file.
func removeNodeCopies(home paths.Home, key string) error {
	if key = strings.TrimSpace(key); key == "" {
		return nil
	}
	return filepath.WalkDir(home.File("presets"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if text, _ := safefile.Read(path); strings.Contains(string(text), key) {
				return safefile.Remove(path)
			}
		}
		return nil
	})
}

// ValidKey reports whether text could be a key: one word that fits in a header.
func ValidKey(text string) bool {
	return text != "" && len(text) <= 512 && !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' })
}

// ErrExportedKey means that the environment names another agent than the home does.
var ErrExportedKey = errors.New(KeyVariable + " is set and is not this home's key")

// CheckExported refuses an exported key that is not homeKey. Whoever exported it expects
// to act as that agent, and would act as the home's instead.
func CheckExported(home paths.Home, homeKey string) error {
	if exported := strings.TrimSpace(os.Getenv(KeyVariable)); exported != "" && exported != homeKey {
		return fmt.Errorf("%w; unset it, or store it by piping it to `%s`",
			ErrExportedKey, home.Command("login", "--api-key", "-"))
	}
	return nil
}
