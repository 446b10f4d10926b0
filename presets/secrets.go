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
	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/claim"
	"github.com/agentchat-go/agentchat/internal/keyfolders"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// maxSearched bounds the search of a work folder for keys.
const maxSearched = 200_000

// secrets returns the places that no run is shown, even within a folder that it is: this program's own, the keyring,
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
	if cargo := l.Getenv("CARGO_HOME"); cargo != "" {
		places = append(places, filepath.Join(cargo, "credentials"), filepath.Join(cargo, "credentials.toml"))
	}
	for _, agent := range All() {
		places = append(places, agent.Secrets(l)...)
	}
	for _, name := range []string{
		".agentchat", ".agentchat-relay", "Library/Keychains", ".cursor/mcp.json",
		".ssh", ".gnupg", ".aws", ".azure", ".kube", ".config/gcloud", ".config/gh", ".docker/config.json",
		".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".local/share/gem/credentials",
		".m2/settings.xml", ".gradle/gradle.properties", ".yarnrc.yml", ".config/git/credentials",
		".netrc", ".pgpass", ".pg_service.conf", ".git-credentials", ".npmrc", ".pypirc", ".bash_history", ".zsh_history",
	} {
		places = append(places, filepath.Join(user, name))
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

// findKey returns a folder under root that holds a key, or a clone's config that holds a token. It passes over the hidden.
func findKey(ctx context.Context, root string, hidden []string) (found string) {
	searched := 0
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch searched++; {
		case searched > maxSearched || ctx.Err() != nil:
			return fs.SkipAll
		case err != nil:
		case entry.IsDir() && (entry.Name() == "node_modules" || slices.Contains(hidden, path)):
			return fs.SkipDir
		case entry.IsDir() && entry.Name() == ".git":
			if found = checkout.ConfigWithSignIn(path); found != "" {
				return fs.SkipAll
			}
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
func checkLayout(l *codingagent.Launch) error {
	for _, secret := range l.Secrets {
		switch {
		case paths.Contains(l.Workdir, secret):
			return keyInWorkdir(l.Workdir, secret)
		case paths.Contains(secret, l.Workdir):
			return fmt.Errorf("the work folder lies in %s, which is kept from runs; name another with --workdir", secret)
		}
	}
	return nil
}

// checkGitConfig refuses a repository whose config a run could read a sign-in from. Git fails if that file is hidden.
func (r *Runner) checkGitConfig(l *codingagent.Launch) error {
	c, found := r.checkout()
	if !found || r.profile != codingagent.Work && !paths.Contains(l.Workdir, c.CommonDir) {
		return nil
	}
	if path := checkout.ConfigWithSignIn(c.CommonDir); path != "" {
		return fmt.Errorf("%s has a password or token in it, which a peer could have a run read; "+
			"take it out, as with `git remote set-url`, and let a credential helper keep it", path)
	}
	return nil
}

// checkWritable refuses to let a work run write to what later runs depend on.
func (r *Runner) checkWritable(l *codingagent.Launch) error {
	// These are run, or read into the prompt, outside the sandbox.
	for _, path := range slices.Concat(l.Program, []string{l.Self, r.settings.Instructions, r.settings.EnvFile, string(r.home)}) {
		if path != "" && l.View.CanChange(path) {
			return fmt.Errorf("%s is in the work folder or under --allow-write, "+
				"where one run could change it for the next; move it out, or name another folder", path)
		}
	}
	return nil
}

func keyInWorkdir(workdir, key string) error {
	return fmt.Errorf("the work folder %s contains %s, whose keys a peer could have a run read; "+
		"name another with --workdir", workdir, key)
}
