package setup

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

var errUserFolder = errors.New("settings in your home folder reach every session; go to a project's folder, or say --scope user")

// findPlace returns the project: the checkout around the current folder, or else that folder.
func findPlace() (codingagent.Place, error) {
	dir, err := os.Getwd()
	if err != nil {
		return codingagent.Place{}, err
	}
	user, _ := os.UserHomeDir()
	dir, user = paths.Real(dir), paths.Real(user)
	if dir == user {
		return codingagent.Place{}, errUserFolder
	}
	c, err := checkout.Find(dir)
	if err != nil || c.Root == user {
		return codingagent.Place{Root: dir, Main: dir, Repository: cmp.Or(c.Root, dir), Checkouts: []string{dir}}, nil
	}

	place := codingagent.Place{Root: c.Root, Main: c.Root, Repository: c.Root}
	if c.GitDir != c.CommonDir {
		place.Repository = paths.Real(c.CommonDir)
		if filepath.Base(place.Repository) == ".git" {
			place.Repository = filepath.Dir(place.Repository)
			place.Main = place.Repository
		}
	}
	if place.Main == user {
		place.Main = c.Root
	}
	place.Checkouts = slices.Concat([]string{place.Main, place.Root}, worktrees(c))
	slices.Sort(place.Checkouts)
	place.Checkouts = slices.Compact(place.Checkouts)
	return place, nil
}

// worktrees lists the linked ones that still exist.
func worktrees(c checkout.Checkout) (roots []string) {
	entries, _ := os.ReadDir(filepath.Join(c.CommonDir, "worktrees"))
	for _, entry := range entries {
		gitDir := filepath.Join(c.CommonDir, "worktrees", entry.Name())
		text, _ := safefile.Read(filepath.Join(gitDir, "gitdir"))
		dotGit := strings.TrimSpace(string(text))
		if !filepath.IsAbs(dotGit) {
			dotGit = filepath.Join(gitDir, dotGit)
		}
		if linked, err := checkout.Find(filepath.Dir(dotGit)); err == nil && paths.Real(linked.GitDir) == paths.Real(gitDir) {
			roots = append(roots, linked.Root)
		}
	}
	return roots
}
