package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/project"
)

// CommitRequest is what a sandboxed run may ask of Commit.
type CommitRequest struct {
	Paths    []string `json:"paths"`
	Message  string   `json:"message"`
	Override string   `json:"override"`
}

// Commit commits files of the work folder for a run that cannot write to its repository, under the guard's rules.
// It runs outside the sandbox, so git is sealed off from all that the run could have written to make it start a program.
// It returns what happened, for the model.
func Commit(ctx context.Context, agent agent.Agent, session, workdir string, request CommitRequest) (string, error) {
	if strings.TrimSpace(request.Message) == "" || len(request.Paths) == 0 {
		return "", errors.New("give paths and a message")
	}
	c, err := checkout.Find(workdir)
	if err != nil {
		return "", err
	}
	paths, err := within(c, workdir, request.Paths)
	if err != nil {
		return "", err
	}
	git, err := project.Plain(c).Seal(ctx, string(agent.Home))
	if err != nil {
		return "", err
	}
	defer git.Close()
	git = git.As(agent.Handle)
	if err := cmp.Or(git.CheckWritable(), checkAtRest(c)); err != nil {
		return "", err
	}
	snapshot, err := git.Snapshot(ctx, paths)
	if err != nil {
		return "", err
	}
	change, err := snapshot.Staged(ctx)
	if err != nil || len(change.Files) == 0 {
		return "", cmp.Or(err, errors.New("those paths are as in the last commit, or ignored"))
	}
	// The commit is made first, and no branch leads to it yet, so that a fault of git's wastes no approval.
	commit, err := writeCommit(ctx, snapshot, change, request.Message)
	if err != nil {
		return "", err
	}
	if c.Project == "" {
		return commitAlone(ctx, git, session, change, commit, request.Message)
	}
	in, err := Inspect(ctx, agent, git, c, session, change)
	if err != nil {
		return "", err
	}
	if err := in.checkObstacles(request.Override); err != nil {
		return "", err
	}
	guarded, approval := Protected(api.ProtectedFrom(session, in.Globs), in.Paths), unspent{unspentVersion, c.Project, change.Digest()}
	if len(guarded) > 0 && !approval.take(agent.Home) {
		if pending, err := in.spendOrRequest(ctx, git, guarded, request.Message); pending != "" || err != nil {
			return pending, err
		}
	}
	if err = in.Override(ctx, in.Blocked(), request.Override); err == nil {
		err = advance(ctx, git, change, commit, request.Message)
	}
	if err != nil {
		if len(guarded) > 0 {
			approval.keep(agent.Home)
		}
		return "", err
	}
	return committed(commit, change), nil
}

// commitAlone is for a checkout that is in no project, where nobody holds a lock and nobody can approve.
func commitAlone(ctx context.Context, git project.Git, session string, change project.Change, commit, message string) (string, error) {
	if guarded := Protected(api.ProtectedFrom(session, nil), change.Paths()); len(guarded) > 0 {
		return "", fmt.Errorf("not committed: %s needs approval, and this checkout is in no project that could give it; "+
			"leave that for your owner to commit", Quoted(guarded))
	}
	if err := advance(ctx, git, change, commit, message); err != nil {
		return "", err
	}
	return committed(commit, change), nil
}

func committed(commit string, change project.Change) string {
	return fmt.Sprintf("Committed %.12s: %s.", commit, Quoted(change.Paths()))
}

// within spells paths for git, and keeps them to the work folder. A link names itself here, not what it leads to.
func within(c checkout.Checkout, workdir string, typed []string) (paths []string, err error) {
	folder, err := c.Path(workdir, ".")
	if err != nil {
		return nil, err
	}
	for _, one := range typed {
		dir, name := filepath.Split(one)
		path, err := c.Path(workdir, cmp.Or(dir, "."))
		if err != nil && filepath.IsAbs(one) {
			path, err = c.Path(workdir, one) // the root itself
			name = ""
		}
		if err != nil {
			return nil, err
		}
		path = filepath.ToSlash(filepath.Join(path, name))
		if one == "" || strings.HasPrefix(path+"/", "../") || !slices.Contains(slices.Collect(api.Lineage(path)), folder) {
			return nil, fmt.Errorf("%q is not in the work folder", one)
		}
		paths = append(paths, path)
	}
	return paths, nil
}

func checkAtRest(c checkout.Checkout) error {
	for _, name := range []string{"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"} {
		if _, err := os.Lstat(filepath.Join(c.GitDir, name)); err == nil {
			return errors.New("a merge or a rebase is under way in this checkout; its owner must finish that first")
		}
	}
	return nil
}

// checkObstacles lets an override pass others' edits, and never a lock.
func (in *Inspection) checkObstacles(override string) error {
	switch locked := slices.ContainsFunc(in.obstacles, func(o api.Obstacle) bool { return o.Kind != api.ObstacleEdited }); {
	case locked:
		return fmt.Errorf("not committed: %s; leave that out, or queue for it", in.Blockage())
	case len(in.obstacles) > 0 && strings.TrimSpace(override) == "":
		return fmt.Errorf("not committed: %s; leave that out, or agree it with them and give the reason as override", in.Blockage())
	}
	return nil
}

// spendOrRequest spends the change's approval. If it has none, it asks for one, and returns what the model should do.
func (in *Inspection) spendOrRequest(ctx context.Context, git project.Git, guarded []string, message string) (pending string, err error) {
	if approved, err := in.SpendApproval(ctx, guarded); approved || err != nil {
		return "", err
	}
	request, err := git.Request(ctx, in.origin, in.change, in.Globs)
	if err != nil {
		return "", err
	}
	request.Summary = fmt.Sprintf("%.500s", strings.TrimSpace(message))
	approval, err := in.RequestApproval(ctx, request)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("Not committed yet: %s needs approval, and request %d is pending. Record the verdict dismiss on your conversation, and stop: you will be woken with the outcome. "+
		"If it is approved, commit the same change again.", Quoted(guarded), approval.Number), nil
}

func writeCommit(ctx context.Context, snapshot project.Git, change project.Change, message string) (string, error) {
	tree, err := snapshot.Run(ctx, "write-tree")
	if err != nil {
		return "", err
	}
	args := []string{"commit-tree", tree}
	if change.Parent != "" {
		args = append(args, "-p", change.Parent)
	}
	return snapshot.Reading(strings.TrimSpace(message)+"\n").Run(ctx, args...)
}

// advance stages the change in the real index, and moves the branch unless another commit came first.
func advance(ctx context.Context, git project.Git, change project.Change, commit, message string) error {
	var entries []string
	for _, f := range change.Files {
		entries = append(entries, f.Mode+" "+f.ID+"\t"+f.Path)
	}
	_, err := git.Fed(entries...).Run(ctx, "update-index", "-z", "--index-info")
	if err == nil {
		subject, _, _ := strings.Cut(strings.TrimSpace(message), "\n")
		_, err = git.Run(ctx, "update-ref", "-m", fmt.Sprintf("commit: %.200s", subject), "HEAD", commit, change.Parent)
	}
	if err != nil {
		return fmt.Errorf("not committed: %w; try again", err)
	}
	return nil
}
