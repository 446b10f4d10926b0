package githook

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/gate"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/project"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

// OverrideVariable holds the reason for which one commit passes the guard.
const OverrideVariable = "AGENTCHAT_OVERRIDE"

// memo is what the guard remembers of a repository.
type memo struct {
	Version   int      `json:"version"`
	Project   string   `json:"project"`
	Protected []string `json:"protected"` // for when the relay is away
	// Approved is the last change whose approval was spent, so that a commit which then failed can be tried again.
	Approved string `json:"approved,omitempty"`
}

const memoVersion = 1

func memoPath(c checkout.Checkout) string { return filepath.Join(c.CommonDir, "agentchat-guard.json") }

func readMemo(c checkout.Checkout) (m memo, found bool) {
	if safefile.ReadJSON(memoPath(c), &m) != nil || m.Version != memoVersion || m.Project != c.Project {
		return memo{Version: memoVersion, Project: c.Project}, false
	}
	return m, true
}

// remember notes a checkout's protected paths, so that Guard knows them even if the relay is away at its first commit.
func remember(c checkout.Checkout, protected []string) error {
	return safefile.WriteJSON(memoPath(c), memo{Version: memoVersion, Project: c.Project, Protected: protected})
}

// Guard judges what is staged, from a git hook. It returns an error to stop the commit, or else any warning.
func Guard(ctx context.Context, home paths.Home, session, overrideReason string) (warning string, err error) {
	c, _ := checkout.Find(".")
	if c.Project == "" {
		return "", nil
	}
	git := project.Plain(c)
	change, err := git.Staged(ctx)
	if err != nil || len(change.Files) == 0 {
		return "", err
	}
	remembered, known := readMemo(c)
	var in *gate.Inspection
	agent, err := agent.Load(home)
	if err == nil {
		in, err = gate.Inspect(ctx, agent, git, c, session, change)
	}
	if refusal := gate.Refusal(home, c.Project, err); refusal != nil {
		return "", fmt.Errorf("not committed: %w", refusal)
	}
	if err != nil {
		guarded := gate.Protected(api.ProtectedFrom(session, remembered.Protected), change.Paths())
		if !known || len(guarded) > 0 {
			return "", fmt.Errorf("not committed: %s may need approval, which cannot be checked: %w",
				cmp.Or(project.Quoted(guarded), "the change"), agent.Explain(err))
		}
		return fmt.Sprintf("this commit was not checked against the project's locks: %v", err), nil
	}
	remembered.Protected = in.Globs
	defer func() { _ = safefile.WriteJSON(memoPath(c), remembered) }() // without it, the guard only refuses more

	overrideReason = strings.TrimSpace(overrideReason)
	if len(in.Blocked()) > 0 && overrideReason == "" {
		return "", fmt.Errorf("not committed: %s; "+
			"leave that out of the commit, or agree it with them and set %s to the reason",
			in.Blockage(), OverrideVariable)
	}
	unapproved := gate.Protected(api.ProtectedFrom(session, in.Globs), in.Paths)
	attempt := change.Parent + " " + change.Digest()
	if len(unapproved) > 0 && remembered.Approved != attempt {
		if approved, err := in.SpendApproval(ctx, unapproved); err != nil {
			return "", fmt.Errorf("not committed: %w", err)
		} else if approved {
			remembered.Approved = attempt
		}
	}
	if remembered.Approved == attempt {
		unapproved = nil
	}
	passed := slices.Compact(slices.Sorted(slices.Values(append(in.Blocked(), unapproved...))))
	switch {
	case len(passed) == 0:
		return "", nil
	case overrideReason == "":
		return "", fmt.Errorf("not committed: this exact change has no approval, which %s needs; %s",
			project.Quoted(unapproved), waysToApproval(home, session))
	default:
		warning = "the guard is overridden for " + project.Quoted(passed) + "; that is in the project's log"
		return warning, in.Override(ctx, passed, overrideReason)
	}
}

// waysToApproval names the override only to a plain shell, which is where a person commits from.
func waysToApproval(home paths.Home, session string) string {
	ask := fmt.Sprintf("stage it, run `%s`, and commit once it is approved",
		home.Command("approval", "request", "--summary", "TEXT"))
	if session != "" {
		return ask
	}
	return fmt.Sprintf("if it is yours to decide, commit with %s set to the reason; otherwise %s", OverrideVariable, ask)
}
