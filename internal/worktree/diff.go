package worktree

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/project"
	"github.com/agentchat-go/agentchat/internal/words"
)

// DiffQuery picks what Diff shows.
type DiffQuery struct {
	// Folder, from the repository's root, is all that the caller may see. Paths narrow that. Either may be empty.
	Folder string
	Paths  []string
	Limit  int // in bytes
	// InCheckout adds what is not committed in the checkout itself, for a ticket that is being worked there.
	InCheckout bool
}

// Changes is a ticket's work.
type Changes struct {
	// Commit is what the diff is of, if that is one commit of the ticket's branch with nothing on top.
	Commit      string   `json:"commit,omitempty"`
	Branch      string   `json:"branch,omitempty"` // while it has work that has not landed
	Landed      bool     `json:"landed"`
	Files       []string `json:"files"`
	Uncommitted []string `json:"uncommitted,omitempty"`
	Outside     int      `json:"outside,omitempty"` // how many more files changed beyond the query's Folder
	api.Diff
}

// Diff returns a ticket's work: the commit on offer if it is in review, or else what its branch and worktree hold
// beyond the integration branch, or else what it has landed or committed. It changes nothing, and needs no lock.
func (r *Repository) Diff(ctx context.Context, ticket api.Ticket, query DiffQuery) (Changes, error) {
	found := Changes{Files: []string{}}
	git, err := r.git.Unstored()
	if err != nil {
		return found, err
	}
	unstored := &Repository{git: git, folder: r.folder}
	changes, err := unstored.work(ctx, ticket, query, &found)
	if err != nil {
		return found, err
	}
	patch := project.Patch{Limit: query.Limit}
	var wanted []string
	for _, typed := range query.Paths {
		wanted = append(wanted, path.Clean(filepath.ToSlash(typed)))
	}
	for _, change := range changes {
		visible := change.Only(query.sees)
		found.Outside += len(change.Files) - len(visible.Files)
		visible = visible.Only(func(path string) bool { return len(wanted) == 0 || liesIn(path, wanted...) })
		found.Files = append(found.Files, visible.Paths()...)
		if err := patch.Add(ctx, git, visible); err != nil {
			return found, err
		}
	}
	slices.Sort(found.Files)
	found.Files, found.Diff = slices.Compact(found.Files), patch.Diff()
	found.Uncommitted = slices.DeleteFunc(found.Uncommitted, func(path string) bool { return !query.sees(path) })
	return found, nil
}

func (q DiffQuery) sees(path string) bool { return liesIn(path, cmp.Or(q.Folder, ".")) }

func liesIn(path string, folders ...string) bool {
	for name := range api.Lineage(path) {
		if slices.Contains(folders, name) {
			return true
		}
	}
	return false
}

// work returns the changes that make up a ticket's work, oldest first, and says in found where they are.
func (r *Repository) work(
	ctx context.Context, ticket api.Ticket, query DiffQuery, found *Changes,
) ([]project.Change, error) {
	change, err := r.Tree(ticket.Number).unlanded(ctx, ticket, found)
	if err != nil || len(change.Files) > 0 {
		return []project.Change{change}, err
	}
	*found = Changes{Files: found.Files, Commit: ticket.Commit}
	commits, err := r.commitsWith(ctx, trailer(landedKey, r.git.Project, ticket.Number))
	if found.Landed = len(commits) > 0; err == nil && !found.Landed {
		commits, err = r.commitsWith(ctx, trailer(ticketKey, r.git.Project, ticket.Number), "--no-merges")
	}
	if err != nil {
		return nil, err
	}
	// A commit that was made with git itself names no ticket.
	if offered := ticket.Commit; !found.Landed && checkout.IsObjectID(offered) && !slices.Contains(commits, offered) {
		if known, _ := r.tip(ctx, offered); known == "" {
			return nil, fmt.Errorf("this repository lacks commit %s of ticket %d; fetch it, or look where it was made",
				offered, ticket.Number)
		}
		commits = append(commits, offered)
	}
	var changes []project.Change
	for _, commit := range commits {
		if change, err = r.git.Of(ctx, commit); err != nil {
			return nil, err
		}
		changes = append(changes, change)
	}
	if !query.InCheckout {
		return changes, nil
	}
	snapshot, err := r.git.Snapshot(ctx, []string{cmp.Or(query.Folder, ".")})
	if err != nil {
		return nil, err
	}
	change, err = snapshot.Staged(ctx)
	found.Uncommitted = change.Paths()
	return append(changes, change), err
}

// unlanded returns what the ticket's branch, and unless it is in review its worktree, add to the integration branch.
func (t Tree) unlanded(ctx context.Context, ticket api.Ticket, found *Changes) (none project.Change, err error) {
	head, err := t.Tip(ctx)
	if head == "" || err != nil {
		return none, err
	}
	if ticket.State == api.TicketInReview {
		if !checkout.IsObjectID(ticket.Commit) {
			return none, nil
		}
		if own, _ := t.repository.Contains(ctx, head, ticket.Commit); !own {
			return none, nil
		}
		head = ticket.Commit
	} else if found.Uncommitted, err = t.Uncommitted(ctx); err != nil {
		return none, err
	}
	base, err := t.repository.base(ctx)
	if err == nil {
		base, err = t.repository.git.Run(ctx, "merge-base", base, head)
	}
	if err != nil {
		return none, err
	}
	found.Branch = t.Branch
	if len(found.Uncommitted) == 0 {
		found.Commit = head
		return t.repository.git.Between(ctx, base, head)
	}
	snapshot, err := t.Snapshot(ctx, nil)
	if err != nil {
		return none, err
	}
	// What a sync is bringing in is others' work.
	files, err := snapshot.StagedSince(ctx, cmp.Or(readLine(t.GitDir, mergeHead), base))
	return project.Change{Files: files}, err
}

// commitsWith lists the commits of HEAD and the integration branch whose message has a line, oldest first.
func (r *Repository) commitsWith(ctx context.Context, line string, options ...string) ([]string, error) {
	args := []string{"rev-list", "--reverse", "--topo-order", "--ignore-missing", "--extended-regexp"}
	args = slices.Concat(args, options, []string{"--grep=^" + regexp.QuoteMeta(line) + "$"})
	listed, err := r.git.Run(ctx, append(args, "HEAD", heads+Integration, "--")...)
	return strings.Fields(listed), err
}

// Summary says what the diff is of.
func (c Changes) Summary(ticket int64) string {
	text := fmt.Sprintf("Ticket %d changes %s", ticket, words.Count(len(c.Files), "file"))
	switch {
	case c.Landed:
		text += ", and has landed"
	case len(c.Uncommitted) > 0:
		text += "; not yet committed: " + project.Quoted(c.Uncommitted)
	case c.Commit != "":
		text += ", as of commit " + c.Commit
	}
	if c.Outside > 0 {
		text += fmt.Sprintf("; it also changes %s outside the work folder, not shown", words.Count(c.Outside, "file"))
	}
	return text + "."
}

// Caveat says that the diff was cut, if it was, and how to see the rest.
func (c Changes) Caveat() string {
	const mostNamed = 200
	if !c.Cut {
		return ""
	}
	return fmt.Sprintf("THE DIFF IS CUT. Give paths to see the rest of: %.200q", c.Files[:min(len(c.Files), mostNamed)])
}
