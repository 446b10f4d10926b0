package bridge

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/hostsession"
	"github.com/agentchat-go/agentchat/internal/project"
	"github.com/agentchat-go/agentchat/internal/rundir"
)

const (
	projectTool  = "agentchat_project"
	lockTool     = "agentchat_lock"
	ticketTool   = "agentchat_ticket"
	approvalTool = "agentchat_approval"
	manageTool   = "agentchat_manage_project"
	// releaseLimit bounds the release of a closing bridge's locks, which would expire anyway.
	releaseLimit = 2 * time.Second
)

// coordinates reports whether a tool works within a project, as opposed to administering one.
func coordinates(tool string) bool {
	return slices.Contains([]string{projectTool, lockTool, "agentchat_state", ticketTool, approvalTool}, tool)
}

// situate fills in what a model cannot know: the project, who holds its locks, each path's one spelling, and a change's digest.
func (b *bridge) situate(ctx context.Context, tool string, args arguments, meta mcp.Meta) error {
	place := project.At(".", b.projectName(ctx, cmp.Or(args.text("project"), b.Scope.Reach.Project())), b.holder(tool, meta))
	if b.Scope.narrow() {
		subject := place.Project
		if tool == projectTool && args.text("action") == "list" {
			subject = "" // it would show them all, and the refusal names those that may be seen
		}
		v, err := b.view(ctx)
		if err != nil {
			return err
		}
		if err := v.checkProject(subject); err != nil {
			return err
		}
	}
	if tool == ticketTool && b.Run != "" {
		_ = rundir.Of(b.Home, b.Run).Leave(rundir.OnTicket, "")
	}
	if err := b.locate(ctx, tool, args, place); err != nil {
		return invalid("%v", err)
	}
	return nil
}

// projectName returns the name of a project that is given by its id, since a checkout knows only the name.
func (b *bridge) projectName(ctx context.Context, nameOrID string) string {
	if !strings.HasPrefix(nameOrID, "grp_") {
		return nameOrID
	}
	v, _ := b.view(ctx) // the call that follows meets any fault too
	known, _ := v.Project(nameOrID)
	return cmp.Or(known.Name, nameOrID)
}

func (b *bridge) locate(ctx context.Context, tool string, args arguments, place project.Place) error {
	action, typed := args.text("action"), args.list("paths")
	var origin api.Origin
	switch {
	case tool == approvalTool && (action == "request" || action == "use") && place.Project != "":
		if b.Scope.allowListed() && args.text("digest") == "" && place.Checkout != nil {
			reach := typed
			if len(typed) == 0 {
				reach = []string{place.Checkout.Root} // what is staged may be anywhere
			}
			// It would learn the names of files that it may not read.
			if _, err := (checkout.Checkout{Root: workFolder()}).Paths(".", reach); err != nil {
				return errors.New("this run can describe only changes in its work folder; give paths there")
			}
		}
		agent, err := b.openAgent()
		if err != nil {
			return err
		}
		digest := args.text("digest")
		if b.Scope.allowListed() && strings.HasPrefix(digest, project.DigestPrefix) {
			digest = "given:" + digest // or it could have a commit approved without showing its diff
		}
		change, err := place.Describe(ctx, agent, typed, digest)
		if err != nil {
			return err
		}
		origin, typed = change.Origin, change.Paths
		args.set("digest", change.Digest)
		// Whatever the model gave is dropped.
		delete(args, "diff")
		delete(args, "diff_cut")
		if change.Text != "" {
			args.set("diff", change.Text)
			args.set("diff_cut", change.Cut)
		}
	default:
		located, canonical, err := place.Locate(typed)
		if err != nil {
			return err
		}
		origin, typed = located.Origin(), canonical
	}
	if len(typed) > 0 {
		args.set("paths", typed)
	}
	args.set("project", place.Project)
	args.set("origin", origin)
	return nil
}

func workFolder() string {
	dir, _ := os.Getwd()
	dir, _ = filepath.EvalSymlinks(dir)
	return dir
}

// holder returns the session that the host's locks belong to. Failing any other, that is the bridge itself.
func (b *bridge) holder(tool string, meta mcp.Meta) string {
	if b.Run != "" {
		return api.RunSession + b.Run
	}
	session := cmp.Or(project.Inherited(b.Home), hostsession.OfBridge(b.Home, meta))
	if session != "" || tool != lockTool && tool != approvalTool {
		return session
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.own == "" {
		b.own = project.NewSession()
		b.stopRenewing = api.KeepSession(context.Background(), b, b.own)
	}
	return b.own
}

// RenewSession implements api.Renewer, with whichever key the bridge has by now.
func (b *bridge) RenewSession(ctx context.Context, session string) error {
	agent, err := b.openAgent()
	if err != nil {
		return err
	}
	return agent.RenewSession(ctx, session)
}

func (b *bridge) releaseLocks() {
	b.mu.Lock()
	own, stop := b.own, b.stopRenewing
	b.mu.Unlock()
	if own != "" {
		stop()
		ctx, cancel := context.WithTimeout(context.Background(), releaseLimit)
		defer cancel()
		if agent, err := b.openAgent(); err == nil {
			_ = agent.EndSession(ctx, own)
		}
	}
}
