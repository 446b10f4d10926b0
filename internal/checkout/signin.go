package checkout

import (
	"io/fs"
	"path/filepath"
	"regexp"
)

// ConfigWithSignIn returns a config file in a git folder that has a password or token in it, or "".
// It looks at those of the repository, its worktrees and its submodules.
func ConfigWithSignIn(gitDir string) string {
	const (
		password = `://[^\s/@:]*:[^\s/@]+@`
		// GitHub and Azure DevOps also take a token as the user's name. Real names are shorter, or are email addresses.
		token  = `https?://[^\s/@%]{36,}@`
		header = `extraheader\s*=.*(authorization|token|cookie)`
		// A key of its own, or a word in a credential helper's command. A variable or "true" in its place is no secret.
		setting = `(password|smtppass|token)\s*=\s*"?[\w-]{6}`
	)
	signIn := regexp.MustCompile(`(?i)` + password + `|` + token + `|` + header + `|` + setting)
	for _, dir := range gitDirs(gitDir) {
		for _, name := range []string{"config", "config.worktree"} {
			if signIn.MatchString(read(dir, name)) {
				return filepath.Join(dir, name)
			}
		}
	}
	return ""
}

// gitDirs returns a git folder, and those of all the worktrees and submodules that are kept in it.
func gitDirs(dir string) []string {
	dirs := []string{dir}
	for _, kind := range []string{"worktrees", "modules"} {
		// A submodule's name can have slashes, so its folder can be at any depth.
		_ = filepath.WalkDir(filepath.Join(dir, kind), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.IsDir() || read(path, "HEAD") == "" {
				return nil
			}
			dirs = append(dirs, gitDirs(path)...)
			return fs.SkipDir
		})
	}
	return dirs
}
