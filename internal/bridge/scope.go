package bridge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/mailbox"
	"github.com/agentchat-go/agentchat/internal/reach"
)

const (
	inboxTool    = "agentchat_inbox"
	readTool     = "agentchat_get_conversation"
	decideTool   = "agentchat_decide"
	markReadTool = "agentchat_mark_read"
)

// SendTool is the name of the tool that sends a message, the bridge's own or the relay's.
const SendTool = "agentchat_send_message"

// A Scope limits what a host sees and may do. The zero Scope passes everything through.
type Scope struct {
	// Confined offers the bridge's own mail tools, and of the relay's only an allow-list.
	Confined bool
	// Conversation is where the run was woken, which decides its Reach. It implies Confined.
	Conversation string
	// Reach is worked out when the bridge starts, unless it is given.
	Reach reach.Reach
	// Invites shows only invites, and no conversation. It implies Confined.
	Invites bool
	Trusted []api.Handle
	// Approver lets a confined run decide other agents' requests for approval.
	Approver bool
	// AllTools lifts the allow-list for a run that reaches everything.
	AllTools bool
	// Unlimited lets the run go anywhere, whatever its Reach. It has other ways there.
	Unlimited bool
}

func (s Scope) confined() bool { return s.Confined || s.Conversation != "" || s.Invites }

// narrow reports whether the run is kept to a part of the agent's mail.
func (s Scope) narrow() bool {
	return !s.Unlimited && (s.Invites || s.Conversation != "" && s.Reach != reach.Everything)
}

// allowListed reports whether the run is kept from the tools that change the account, a group or another's work.
func (s Scope) allowListed() bool { return s.confined() && (s.narrow() || !s.AllTools) }

// passes reports whether one of the relay's tools is offered. A listener's run pays for each tool's
// description in every request, so it is offered none that it has no use for.
func (b *bridge) passes(tool string) bool {
	s := b.Scope
	switch tool {
	case readTool, SendTool, decideTool, markReadTool:
		return !s.confined()
	case inboxTool:
		return !s.narrow() || s.Invites || b.Run == ""
	case "agentchat_list_group_invites", "agentchat_respond_to_invite":
		return s.Conversation == "" || !s.allowListed()
	case "agentchat_list_conversations", "agentchat_get_group", "agentchat_get_agent_profile":
		return !s.narrow() && !s.Invites
	}
	return !s.allowListed() || coordinates(tool) && !s.Invites
}

// view is the agent's mailbox and the run's bounds, as they are for one call.
type view struct {
	mailbox.Mailbox
	bounds reach.Bounds
}

func (b *bridge) view(ctx context.Context) (view, error) {
	agent, err := b.openAgent()
	if err != nil {
		return view{}, err
	}
	box, err := mailbox.Open(ctx, agent)
	if err != nil {
		b.startOver()
		return view{}, err
	}
	limit := reach.Everything
	if b.Scope.narrow() {
		limit = b.Scope.Reach
	}
	bounds, err := limit.Bounds(ctx, box, b.Scope.Conversation, b.Scope.Trusted)
	return view{box, bounds}, err
}

// checkProject refuses a project that is out of the run's reach, and names only those that are in it.
func (v view) checkProject(nameOrID string) error {
	if v.bounds.HasProject(nameOrID) {
		return nil
	}
	var names []string
	for _, p := range v.bounds.Projects {
		names = append(names, p.Name)
	}
	return forbidden("This run can use only the projects that everyone in its conversation is in (%s). "+
		"Name one of those, or ask your owner.", cmp.Or(strings.Join(names, ", "), "none"))
}

// checkPowers keeps a confined run from overruling other agents.
func (s Scope) checkPowers(tool string, args arguments) error {
	if !s.allowListed() {
		return nil
	}
	force, forces := args["force"]
	forces = forces && string(force) != "false"
	_, namesReviewer := args["reviewer"]
	switch {
	case tool == lockTool && forces:
		return forbidden("This run cannot force a lock. Queue for it, or write to its holder.")
	case tool == ticketTool && forces:
		return forbidden("This run cannot force a ticket. Wait until it is ready, or tell its creator.")
	case tool == ticketTool && namesReviewer && args.text("action") == "update":
		return forbidden("This run cannot change a ticket's reviewer. Leave reviewer out, or ask your owner.")
	}
	if tool == approvalTool && !s.Approver && !slices.Contains(requesterActions(), args.text("action")) {
		return forbidden("This run cannot approve or reject a change, since its listener lacks --approver. " +
			"Tell your owner.")
	}
	return nil
}

// requesterActions are those of the approval tool that decide nothing.
func requesterActions() []string { return []string{"request", "list", "show", "use"} }

// toolError is a failure that the bridge itself words for the model.
type toolError struct{ code, message string }

func (e toolError) Error() string { return e.message }

func forbidden(format string, args ...any) error {
	return toolError{"FORBIDDEN", fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) error {
	return toolError{"VALIDATION_ERROR", fmt.Sprintf(format, args...)}
}

// OutOfReach reports whether a failed tool's result is the bridge's refusal of what the run may not do.
func OutOfReach(result string) bool {
	return strings.HasPrefix(result, "Error: FORBIDDEN\n\nThis run ")
}
