package checkout

import (
	"path/filepath"
	"regexp"
)

// ConfigWithSignIn returns a config file of the repository's that has a password or token in it, or "".
func (c Checkout) ConfigWithSignIn() string {
	const (
		password = `://[^\s/@:]*:[^\s/@]+@`
		// GitHub and Azure DevOps also take a token as the user's name. Real names are shorter.
		token  = `https?://[^\s/@]{36,}@`
		header = `extraheader\s*=.*(authorization|token|cookie)`
	)
	signIn := regexp.MustCompile(`(?i)` + password + `|` + token + `|` + header)
	for _, path := range []string{filepath.Join(c.CommonDir, "config"), filepath.Join(c.GitDir, "config.worktree")} {
		if signIn.MatchString(read(path)) {
			return path
		}
	}
	return ""
}
