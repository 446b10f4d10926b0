package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/environ"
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
