package worktree

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/project"
)

// A Merge is two commits joined, among the repository's objects. No branch leads to it.
type Merge struct {
	Ours, Theirs string
	Tree         string   // with git's markers in the files that conflict
	Conflicts    []string // their paths

	stages []string // the conflicts, as entries of an index
}

// merge gives the same tree whenever it is given the same commits.
func (r *Repository) merge(ctx context.Context, ours, theirs string) (Merge, error) {
	m := Merge{Ours: ours, Theirs: theirs}
	git, err := r.git.Detached()
	if err != nil {
		return m, err
	}
	// It exits 1 if there are conflicts.
	printed, err := git.Lookup(ctx, "merge-tree", "--write-tree", "-z", "--no-messages", ours, theirs)
	items := strings.Split(strings.TrimRight(printed, "\x00"), "\x00")
	if m.Tree, m.stages = items[0], items[1:]; err != nil || !checkout.IsObjectID(m.Tree) {
		return m, cmp.Or(err, fmt.Errorf("git cannot merge %.12s and %.12s", ours, theirs))
	}
	for _, entry := range m.stages {
		_, path, _ := strings.Cut(entry, "\t")
		m.Conflicts = append(m.Conflicts, path)
	}
	m.Conflicts = slices.Compact(m.Conflicts)
	return m, nil
}

// Rehearse merges a commit into the integration branch without moving that.
func (r *Repository) Rehearse(ctx context.Context, commit string) (Merge, error) {
	base, err := r.integration(ctx)
	if err != nil {
		return Merge{}, err
	}
	return r.merge(ctx, base, commit)
}

// Land moves the integration branch to a rehearsed merge that has no conflicts. It is one step, which a crash cannot
// split.
func (r *Repository) Land(ctx context.Context, ticket api.Ticket, m Merge) error {
	if err := r.checkNotCheckedOut(ctx); err != nil {
		return err
	}
	subject := fmt.Sprintf("Land ticket %d: %.200s", ticket.Number, project.Printable(ticket.Title))
	message := subject + "\n\n" + trailer(landedKey, r.git.Project, ticket.Number)
	commit, err := r.git.WriteCommit(ctx, m.Tree, message, m.Ours, m.Theirs)
	if err != nil {
		return err
	}
	return r.move(ctx, Integration, m.Ours, commit, fmt.Sprint("merge: ticket ", ticket.Number))
}

// Brought returns the change that each commit on a merge's other side made. That of a merge commit is only what
// its author did to git's own result.
func (r *Repository) Brought(ctx context.Context, m Merge) (changes []project.Change, err error) {
	listed, err := r.git.Run(ctx, "rev-list", "--parents", m.Theirs, "^"+m.Ours, "--")
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(listed) {
		change, err := r.changeOf(ctx, strings.Fields(line))
		if err != nil {
			return nil, err
		}
		changes = append(changes, change)
	}
	return changes, nil
}

// changeOf takes a commit and then its parents.
func (r *Repository) changeOf(ctx context.Context, commits []string) (project.Change, error) {
	if len(commits) != 3 {
		return r.git.Of(ctx, commits[0])
	}
	automatic, err := r.merge(ctx, commits[1], commits[2])
	if err != nil {
		return project.Change{}, err
	}
	return r.git.Between(ctx, automatic.Tree, commits[0])
}

// The keys of the trailers that tie a commit to a ticket.
const (
	trailerPrefix = "Agentchat-"
	ticketKey     = trailerPrefix + "Ticket"
	landedKey     = trailerPrefix + "Landed"
)

func trailer(key, projectName string, ticket int64) string {
	return fmt.Sprintf("%s: %s/%d", key, projectName, ticket)
}

// Message returns a commit's message with the trailer that names its ticket, if it has one, and with no other of ours.
func Message(text, projectName string, ticket int64) string {
	text = strings.TrimSpace(regexp.MustCompile(`(?m)^`+trailerPrefix+`\w+: .*\n?`).ReplaceAllString(text, ""))
	if ticket == 0 {
		return text
	}
	return text + "\n\n" + trailer(ticketKey, projectName, ticket)
}
