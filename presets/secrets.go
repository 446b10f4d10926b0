package presets

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/claim"
	"github.com/agentchat-go/agentchat/internal/keyfolders"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// maxSearched bounds the search of a work folder for keys.
const maxSearched = 200_000

// secrets returns the places that a confined run must not read: this program's own, the keyring,
// and where the coding agents and common tools keep their sign-ins.
func (r *Runner) secrets(l *codingagent.Launch) []string {
	user, _ := os.UserHomeDir()
	relayData, _ := paths.RelayData("")
	places := []string{
		string(r.home), credentials.Path(r.home), l.Getenv("AGENTCHAT_HOME"), r.settings.RelayData, relayData, r.settings.EnvFile,
		// The sockets of the keyring, and of the service manager, which would run anything.
		l.Getenv("XDG_RUNTIME_DIR"), fmt.Sprint("/run/user/", os.Getuid()),
		filepath.Join(l.UserDir("XDG_DATA_HOME", ".local/share"), "keyrings"),
		filepath.Join(l.UserDir("XDG_DATA_HOME", ".local/share"), "kwalletd"),
		l.Getenv("PGPASSFILE"), // with ~/.pgpass, the way to a relay's PostgreSQL database
	}
	for _, agent := range All() {
		places = append(places, agent.Secrets(l)...)
	}
	for _, name := range []string{
		".agentchat", ".agentchat-relay", "Library/Keychains", ".cursor/mcp.json",
		".ssh", ".gnupg", ".aws", ".azure", ".kube", ".config/gcloud", ".config/gh", ".docker/config.json",
		".netrc", ".pgpass", ".pg_service.conf", ".git-credentials", ".npmrc", ".pypirc", ".bash_history", ".zsh_history",
	} {
		places = append(places, filepath.Join(user, name))
	}
	// A shell complains of a start-up file that it cannot read, so only those that set a secret are hidden.
	for _, name := range []string{".profile", ".bash_profile", ".bashrc", ".zshenv", ".zprofile", ".zshrc", ".config/fish/config.fish"} {
		if setsSecret(filepath.Join(user, name)) {
			places = append(places, filepath.Join(user, name))
		}
	}
	candidates := keyfolders.List()
	for _, dir := range candidates {
		places = append(places, filepath.Join(dir, "tls", "ca-key.pem")) // a CA is made before its relay first starts
	}
	for _, home := range claim.KnownHomes() {
		candidates = append(candidates, string(home))
	}
	for _, parent := range []string{user, filepath.Dir(string(r.home))} {
		entries, _ := os.ReadDir(parent)
		for _, entry := range entries {
			candidates = append(candidates, filepath.Join(parent, entry.Name()))
		}
	}
	for _, dir := range candidates {
		if holdsKey(dir) {
			places = append(places, dir)
		}
	}
	return paths.Outermost(places)
}

func setsSecret(script string) bool {
	text, _ := safefile.Read(script)
	for line := range strings.Lines(string(text)) {
		if name, _, found := strings.Cut(strings.TrimSpace(line), "="); found && !strings.HasPrefix(name, "#") && codingagent.LooksSecret(name) ||
			strings.HasPrefix(line, "set ") && codingagent.LooksSecret(line) {
			return true
		}
	}
	return false
}

// relayKeys are the files that mark a relay's data folder. The first is there only while it runs.
func relayKeys() []string { return []string{"admin.key", "metrics.key"} }

// holdsKey reports whether dir is an identity home or a relay's data folder.
func holdsKey(dir string) bool {
	for _, name := range relayKeys() {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return true
		}
	}
	path := credentials.Path(paths.Home(dir))
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	text, _ := safefile.Read(path)
	return strings.Contains(string(text), `"handle"`)
}

// findKey returns a folder under the work folder that holds a key, or "".
func findKey(ctx context.Context, workdir string) (found string) {
	searched := 0
	_ = filepath.WalkDir(workdir, func(path string, entry fs.DirEntry, err error) error {
		switch searched++; {
		case searched > maxSearched || ctx.Err() != nil:
			return fs.SkipAll
		case err != nil:
		case entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules"):
			return fs.SkipDir
		case (entry.Name() == "credentials" || slices.Contains(relayKeys(), entry.Name())) && holdsKey(filepath.Dir(path)):
			found = filepath.Dir(path)
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// checkLayout refuses a work folder in which the profile could not hold.
func (r *Runner) checkLayout(l *codingagent.Launch) error {
	for _, secret := range l.Secrets {
		switch {
		case paths.Contains(l.Workdir, secret):
			return keyInWorkdir(l.Workdir, secret)
		case paths.Contains(secret, l.Workdir):
			return fmt.Errorf("the work folder lies in %s, which is kept from runs; name another with --workdir", secret)
		case r.profile == codingagent.Work && strings.ContainsAny(secret, "*?[]"):
			return fmt.Errorf("the sandbox would read %s as a pattern and fail to hide it; rename it without * ? [ or ]", secret)
		}
	}
	if r.profile != codingagent.Work {
		return nil
	}
	// These are run, or read into the prompt, outside the sandbox.
	for _, path := range slices.Concat(l.Program, []string{l.Self, r.settings.Instructions, r.settings.EnvFile, string(r.home)}) {
		if path != "" && writable(l, path) {
			return fmt.Errorf("%s is in the work folder, where one run could change it for the next; move it out, or name another --workdir", path)
		}
	}
	return nil
}

func keyInWorkdir(workdir, key string) error {
	return fmt.Errorf("the work folder %s contains %s, whose keys a peer could have a run read; name another with --workdir", workdir, key)
}

// writable reports whether a run could change what path leads to, or any link on the way there.
func writable(l *codingagent.Launch, path string) bool {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if paths.Contains(l.Workdir, paths.Real(path)) {
			return true
		}
	}
	return false
}
