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
)

// maxSearched bounds the search of a work folder for keys.
const maxSearched = 200_000

// secrets returns the places that a confined run must not read: this program's own, the keyring,
// and where the coding agents and common tools keep their sign-ins.
func (r *Runner) secrets(l *launch) []string {
	user, _ := os.UserHomeDir()
	relayData, _ := paths.RelayData("")
	places := []string{
		string(r.home), credentials.Path(r.home), l.getenv("AGENTCHAT_HOME"), r.settings.RelayData, relayData, r.settings.EnvFile,
		// The sockets of the keyring, and of the service manager, which would run anything.
		l.getenv("XDG_RUNTIME_DIR"), fmt.Sprint("/run/user/", os.Getuid()),
		filepath.Join(l.userDir("XDG_DATA_HOME", ".local/share"), "keyrings"),
		filepath.Join(l.userDir("XDG_DATA_HOME", ".local/share"), "kwalletd"),
		l.getenv("CLAUDE_CONFIG_DIR"), l.getenv("CODEX_HOME"),
		l.getenv("PGPASSFILE"), // with ~/.pgpass, the way to a relay's PostgreSQL database
	}
	// Claude Code's sessions keep their commands' output here.
	for _, temp := range []string{"/tmp", l.getenv(claudeTempVariable)} {
		places = append(places, filepath.Join(temp, fmt.Sprint("claude-", os.Getuid())))
	}
	for _, name := range []string{
		".agentchat", ".agentchat-relay", "Library/Keychains", ".claude", ".claude.json", ".codex", ".cursor/mcp.json",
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
	return outermost(places)
}

func setsSecret(script string) bool {
	text, _ := safefile.Read(script)
	for line := range strings.Lines(string(text)) {
		if name, _, found := strings.Cut(strings.TrimSpace(line), "="); found && !strings.HasPrefix(name, "#") && looksSecret(name) ||
			strings.HasPrefix(line, "set ") && looksSecret(line) {
			return true
		}
	}
	return false
}

// outermost resolves the places that exist, and drops those that lie in another.
func outermost(places []string) (kept []string) {
	var existing []string
	for _, place := range places {
		if resolved, err := filepath.EvalSymlinks(place); err == nil && filepath.IsAbs(place) {
			existing = append(existing, resolved)
		}
	}
	slices.Sort(existing)
	for _, place := range existing {
		if !slices.ContainsFunc(kept, func(outer string) bool { return contains(outer, place) }) {
			kept = append(kept, place)
		}
	}
	return kept
}

// sparing returns places, with each that holds one of the spared paths replaced by its other contents.
func sparing(spared, places []string) (rest []string) {
	for _, place := range places {
		switch {
		case slices.Contains(spared, place):
		case slices.ContainsFunc(spared, func(path string) bool { return contains(place, path) }):
			entries, _ := os.ReadDir(place)
			for _, entry := range entries {
				// What a link leads to is hidden, or not, where it lies.
				if entry.Type()&fs.ModeSymlink == 0 {
					rest = append(rest, sparing(spared, []string{filepath.Join(place, entry.Name())})...)
				}
			}
		default:
			rest = append(rest, place)
		}
	}
	return rest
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
func (r *Runner) checkLayout(l *launch) error {
	for _, secret := range l.secrets {
		switch {
		case contains(l.workdir, secret):
			return keyInWorkdir(l.workdir, secret)
		case contains(secret, l.workdir):
			return fmt.Errorf("the work folder lies in %s, which is kept from runs; name another with --workdir", secret)
		case r.profile == Work && strings.ContainsAny(secret, "*?[]"):
			return fmt.Errorf("the sandbox would read %s as a pattern and fail to hide it; rename it without * ? [ or ]", secret)
		}
	}
	if r.profile != Work {
		return nil
	}
	// These are run, or read into the prompt, outside the sandbox.
	for _, path := range slices.Concat(l.program, []string{r.self, r.settings.Instructions, r.settings.EnvFile, string(r.home)}) {
		if path != "" && l.writable(path) {
			return fmt.Errorf("%s is in the work folder, where one run could change it for the next; move it out, or name another --workdir", path)
		}
	}
	return nil
}

func keyInWorkdir(workdir, key string) error {
	return fmt.Errorf("the work folder %s contains %s, whose keys a peer could have a run read; name another with --workdir", workdir, key)
}

// writable reports whether a run could change what path leads to, or any link on the way there.
func (l *launch) writable(path string) bool {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if contains(l.workdir, realPath(path)) {
			return true
		}
	}
	return false
}

func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// contains reports whether path is dir or lies in it. It compares files rather than names, which
// may differ in case.
func contains(dir, path string) bool {
	outer, err := os.Stat(dir)
	for last := ""; err == nil && path != last; last, path = path, filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && os.SameFile(outer, info) {
			return true
		}
	}
	return false
}
