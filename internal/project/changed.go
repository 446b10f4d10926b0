package project

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/internal/checkout"
)

// maxWalked bounds the search of a folder that is no checkout, which could be a whole home.
const maxWalked = 50_000

// ChangedSince reports whether a file under a folder has been written, added or removed since a time.
// It leaves out all that is under skip, and in a checkout what git ignores. Scratch is as for Seal.
func ChangedSince(ctx context.Context, folder string, since time.Time, scratch, skip string) bool {
	folder, _ = filepath.EvalSymlinks(folder)
	skip, _ = filepath.EvalSymlinks(skip)
	changed := func(path string) bool {
		if strings.HasPrefix(path, skip+string(filepath.Separator)) && len(skip) > len(folder) {
			return false
		}
		// A file that is gone has left its time on the nearest folder that is not.
		info, err := os.Lstat(path)
		for err != nil && len(path) > len(folder) {
			path = filepath.Dir(path)
			info, err = os.Lstat(path)
		}
		return err == nil && !info.ModTime().Before(since)
	}
	if files, err := checkoutFiles(ctx, folder, scratch); err == nil {
		return slices.ContainsFunc(files, changed)
	}
	found, walked := false, 0
	_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		walked++
		switch {
		case err != nil:
			return nil // what cannot be read shows no progress
		case walked > maxWalked || ctx.Err() != nil:
			return fs.SkipAll
		case entry.IsDir() && path != folder && (path == skip || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir // caches and settings
		}
		if found = changed(path); found {
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// checkoutFiles lists the files under a folder of a checkout that git tracks or would add.
func checkoutFiles(ctx context.Context, folder, scratch string) ([]string, error) {
	tree, err := checkout.Find(folder)
	if err != nil {
		return nil, err
	}
	git, err := Plain(tree).Seal(ctx, scratch)
	if err != nil {
		return nil, err
	}
	defer git.Close()
	files, err := git.List(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", folder)
	for i, name := range files {
		files[i] = filepath.Join(tree.Root, name)
	}
	return files, err
}
