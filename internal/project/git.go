package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/environ"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

// Git runs git on one checkout.
type Git struct {
	checkout.Checkout
	program string // if not the git on this process's PATH
	env     []string
	stdin   string
	private string  // the folder of a sealed one
	base    *string // the HEAD that a snapshot was built on, which may since have moved
}

// Plain returns git as the user has set it up. In a hook, it reads the index that is being committed.
func Plain(c checkout.Checkout) Git { return Git{Checkout: c, env: os.Environ()} }

// OnPath is Plain with the git of another PATH, all of whose folders are absolute.
func OnPath(c checkout.Checkout, path string) (Git, error) {
	g := Plain(c).With("PATH=" + path)
	if g.program = environ.List(g.env).LookPath(c.Root, "git"); g.program == "" {
		return g, errors.New("git is not on PATH")
	}
	return g, nil
}

// With returns g with variables added.
func (g Git) With(env ...string) Git {
	g.env = slices.Concat(g.env, env)
	return g
}

// Fed returns g with items on its standard input, each ended by a NUL.
func (g Git) Fed(items ...string) Git {
	return g.Reading(strings.Join(slices.Concat(items, []string{""}), "\x00"))
}

// Reading returns g with text on its standard input.
func (g Git) Reading(text string) Git {
	g.stdin = text
	return g
}

// Run returns what git prints, without its last line break. Its error wraps an *exec.ExitError if git ran.
func (g Git) Run(ctx context.Context, args ...string) (string, error) {
	var stdout strings.Builder
	err := g.runTo(ctx, &stdout, args)
	return strings.TrimSuffix(stdout.String(), "\n"), err
}

func (g Git) runTo(ctx context.Context, stdout io.Writer, args []string) error {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, cmp.Or(g.program, "git"), args...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = g.Root, g.env, strings.NewReader(g.stdin), &stderr
	cmd.Stdout = stdout
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("git %s failed (%w): %.300s", args[0], err, strings.Join(strings.Fields(stderr.String()), " "))
	}
	return nil
}

// List is Run for output whose items each end in a NUL.
func (g Git) List(ctx context.Context, args ...string) ([]string, error) {
	output, err := g.Run(ctx, args...)
	items := strings.Split(output, "\x00")
	return items[:len(items)-1], err
}

// Lookup is Run for a command that exits 1 when there is no answer, which is no error.
func (g Git) Lookup(ctx context.Context, args ...string) (string, error) {
	output, err := g.Run(ctx, args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		err = nil
	}
	return output, err
}

// inertSettings shape a commit, and name no program.
const inertSettings = `^(extensions\.(objectformat|refstorage)|` +
	`core\.(repositoryformatversion|autocrlf|eol|filemode|symlinks|ignorecase|precomposeunicode|excludesfile|attributesfile|sharedrepository))$`

// Seal returns a git that starts no other program, for a checkout that a sandboxed run can write to. In place
// of the repository's config and hooks it sees a new folder under scratch, which must be out of that run's reach.
func (g Git) Seal(ctx context.Context, scratch string) (Git, error) {
	c := g.Checkout
	g.env = slices.DeleteFunc(slices.Clone(g.env), func(entry string) bool {
		return strings.HasPrefix(entry, "GIT_")
	})
	g = g.With("GIT_DIR="+c.GitDir, "GIT_WORK_TREE="+c.Root)
	settings, err := g.Lookup(ctx, "config", "--null", "--get-regexp", inertSettings)
	if err != nil {
		return g, err
	}
	if g.private, err = os.MkdirTemp(scratch, "git-"); err != nil {
		return g, err
	}
	settings += "core.fsync\ncommitted\x00" // a worktree is deleted once its commits have landed
	// Git wants a refs folder here, but keeps refs where GIT_DIR leads.
	err = errors.Join(os.Mkdir(filepath.Join(g.private, "refs"), 0o700), safefile.WriteUnsynced(filepath.Join(g.private, "config"), configFile(settings)))
	for _, name := range []string{"info/exclude", "info/attributes", "shallow"} {
		if text, missing := safefile.Read(filepath.Join(c.CommonDir, name)); missing == nil {
			err = errors.Join(err, safefile.WriteUnsynced(filepath.Join(g.private, name), text))
		}
	}
	if err != nil {
		g.Close()
	}
	return g.With("GIT_COMMON_DIR="+g.private, "GIT_OBJECT_DIRECTORY="+filepath.Join(c.CommonDir, "objects"),
		"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_OPTIONAL_LOCKS=0", "GIT_LITERAL_PATHSPECS=1"), err
}

// In returns a sealed git on another working tree of its repository.
func (g Git) In(c checkout.Checkout) Git {
	g.Checkout = c
	return g.With("GIT_DIR="+c.GitDir, "GIT_WORK_TREE="+c.Root)
}

// Detached returns a sealed git with an empty working tree and index of its own, at Root. No .gitattributes
// applies to it, so none can hide a file from a diff or choose how it is merged.
func (g Git) Detached() (Git, error) {
	dir, err := os.MkdirTemp(g.private, "tree-")
	g.Root = dir
	return g.With("GIT_WORK_TREE="+dir, "GIT_INDEX_FILE="+dir+".index"), err
}

// Unstored returns a sealed git that keeps the objects that it writes to itself, until it is closed.
func (g Git) Unstored() (Git, error) {
	objects := filepath.Join(g.private, "objects")
	err := safefile.WriteUnsynced(filepath.Join(objects, "info", "alternates"), []byte(filepath.Join(g.CommonDir, "objects")+"\n"))
	return g.With("GIT_OBJECT_DIRECTORY="+objects, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=core.fsync",
		"GIT_CONFIG_VALUE_0=none"), err
}

// WriteCommit stores a commit, to which no branch leads yet. An empty parent stands for none.
func (g Git) WriteCommit(ctx context.Context, tree, message string, parents ...string) (string, error) {
	args := []string{"commit-tree", tree}
	for _, parent := range parents {
		if parent != "" {
			args = append(args, "-p", parent)
		}
	}
	return g.Reading(strings.TrimSpace(message)+"\n").Run(ctx, args...)
}

// Authorship returns the variables that make an agent the author of a commit.
func Authorship(agent api.Handle) []string { return identity("AUTHOR", agent) }

// As returns a git whose commits are an agent's.
func (g Git) As(agent api.Handle) Git {
	return g.With(Authorship(agent)...).With(identity("COMMITTER", agent)...)
}

func identity(role string, agent api.Handle) []string {
	return []string{"GIT_" + role + "_NAME=" + agent.At(), "GIT_" + role + "_EMAIL=" + string(agent) + "@agentchat.invalid"}
}

// AuthorConfig returns a git config with only the name and address that commits are made under.
func (g Git) AuthorConfig(ctx context.Context) []byte {
	settings, _ := g.Lookup(ctx, "config", "--null", "--get-regexp", `^user\.(name|email)$`)
	return configFile(settings)
}

// Close removes a sealed git's folder.
func (g Git) Close() { _ = os.RemoveAll(g.private) }

// configFile writes out what `git config --null` printed.
func configFile(settings string) (file []byte) {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	for setting := range strings.SplitSeq(settings, "\x00") {
		name, value, assigned := strings.Cut(setting, "\n")
		if !assigned {
			value = "true"
		}
		if section, key, ok := strings.Cut(name, "."); ok {
			file = fmt.Appendf(file, "[%s]\n%s = \"%s\"\n", section, key, escape.Replace(value))
		}
	}
	return file
}

// CheckWritable refuses a repository that would have git write outside it, as one that a run has made might.
func (g Git) CheckWritable() error {
	dotGit := filepath.Join(g.Root, ".git")
	if info, err := os.Lstat(dotGit); err != nil || info.IsDir() && g.CommonDir != dotGit || !info.IsDir() && !g.isLinkedWorktree() {
		return fmt.Errorf("%s is neither a repository nor a worktree that one lists; commit from a shell", dotGit)
	}
	return filepath.WalkDir(g.CommonDir, func(path string, entry fs.DirEntry, err error) error {
		name, _ := filepath.Rel(g.CommonDir, path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil // another git's temporary file
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{"hooks", "lfs", "modules"}, name):
			return fs.SkipDir
		case entry.Type()&fs.ModeSymlink != 0 && name != "hooks":
			return fmt.Errorf("%s is a link, which a commit could write through; commit from a shell", path)
		}
		return nil
	})
}

func (g Git) isLinkedWorktree() bool {
	text, _ := safefile.Read(filepath.Join(g.GitDir, "gitdir"))
	back := strings.TrimSpace(string(text))
	if !filepath.IsAbs(back) {
		back = filepath.Join(g.GitDir, back)
	}
	root, _ := filepath.EvalSymlinks(filepath.Dir(back))
	return root == g.Root && filepath.Dir(g.GitDir) == filepath.Join(g.CommonDir, "worktrees")
}
