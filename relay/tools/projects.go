package tools

import (
	"cmp"
	"errors"
	"maps"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/rules"
)

func projectTools() []tool {
	return []tool{
		defineInProject("project", reads,
			"Show a project's members and settings, list your projects, or read a project's log.", project),
		defineInProject("manage_project", destroys,
			"Create a project, or set what needs whose approval. Invite to it as to any group.", manageProject),
		defineInProject("lock", writes, "Lock files or folders before editing them, all or none, and release them after. "+
			"If they are taken, queue, record your verdict and stop: you will be woken to acquire them again.", lock),
		defineInProject("state", writes, "A project's shared keys and values.", state),
		defineInProject("ticket", writes,
			"A project's tickets. An owner is woken when its ticket is ready, and until it is finished "+
				"or blocked. finish goes to the reviewer, if there is one.", ticket),
		defineInProject("approval", writes,
			"Request approval of a change before committing it, or decide another's: show gives its diff. "+
				"If it is pending, record your verdict and stop: you will be woken.", approval),
	}
}

// inProject is what the bridge fills in from its working directory. A model is shown only the project.
type inProject struct {
	Project string     `json:"project,omitempty" jsonschema:"Default: this checkout's."`
	Origin  api.Origin `json:"origin,omitzero"`
}

// defineInProject is define for a tool that takes inProject. Its results hold what peers wrote,
// and its refusals show the record that was in the way.
func defineInProject[Args any](name string, does effect, description string, run func(*call, Args) (any, error)) tool {
	t := define(name, does, description, func(c *call, args Args) (any, error) {
		result, err := run(c, args)
		if refusal, ok := errors.AsType[*api.Error](err); ok && len(refusal.Details) > len("null") {
			refusal.Message += "\n\n" + rules.PeerWarning + "\n" + string(refusal.Details)
		}
		return struct {
			guarded
			Result any `json:"result"`
		}{guard(), result}, err
	})
	shown := *t.definition.InputSchema.(*jsonschema.Schema)
	shown.Properties, shown.PropertyOrder = maps.Clone(shown.Properties), nil
	for _, filledIn := range []string{"origin", "diff", "diff_cut"} {
		delete(shown.Properties, filledIn)
	}
	t.definition.InputSchema = &shown
	return t
}

// The actions of each tool.
type (
	projectAction  string
	manageAction   string
	lockAction     string
	stateAction    string
	ticketAction   string
	approvalAction string
	ticketState    string
)

const (
	projectActions  = "show list log"
	manageActions   = "create configure"
	lockActions     = "acquire release list"
	stateActions    = "get set delete list watch"
	ticketActions   = "create list show update history claim pass comment finish accept send_back"
	approvalActions = "request list show approve reject use"
)

func badAction(actions string) (any, error) {
	return nil, rules.Invalid("action must be one of %s", strings.ReplaceAll(actions, " ", ", "))
}

// listed is the argument of a list's later pages.
type listed struct {
	After string `json:"after,omitempty" jsonschema:"list: the last page's next."`
}

func (l listed) listing() rules.Listing { return rules.Listing{After: l.After} }

func (n number) int64() int64 { return int64(n.or(0)) }

func project(c *call, args struct {
	inProject
	Action projectAction `json:"action"`
	Cursor number        `json:"cursor,omitzero" jsonschema:"log: read after this. Default: the latest."`
}) (any, error) {
	switch args.Action {
	case "show":
		return c.rules.Projects.Get(c.ctx, c.me, args.Project)
	case "list":
		return c.rules.Projects.List(c.ctx, c.me)
	case "log":
		return c.rules.Projects.Log(c.ctx, c.me, args.Project, api.LogQuery{After: args.Cursor.value, Limit: 20})
	}
	return badAction(projectActions)
}

func manageProject(c *call, args struct {
	inProject
	Action                 manageAction `json:"action"`
	Protected              []string     `json:"protected,omitempty" jsonschema:"Globs, like config/**."`
	Approvers              []string     `json:"approvers,omitempty"`
	ApprovalTimeoutSeconds number       `json:"approval_timeout_seconds,omitzero"`
}) (any, error) {
	change := api.ProjectChange{
		Protected: args.Protected, Approvers: args.Approvers, ApprovalTimeoutSeconds: args.ApprovalTimeoutSeconds.int64(),
	}
	switch {
	case args.Action == "create" && len(change.Protected)+len(change.Approvers)+int(change.ApprovalTimeoutSeconds) != 0:
		return nil, rules.Invalid("create takes only project; configure it afterwards")
	case args.Action == "create":
		return c.rules.Projects.Create(c.ctx, c.me, api.NewProject{Name: args.Project})
	case args.Action == "configure":
		return c.rules.Projects.Configure(c.ctx, c.me, args.Project, change)
	}
	return badAction(manageActions)
}

func lock(c *call, args struct {
	inProject
	listed
	Action         lockAction `json:"action"`
	Paths          []string   `json:"paths,omitempty" jsonschema:"release: none means all of yours."`
	Note           string     `json:"note,omitempty" jsonschema:"acquire: why. release: what changed."`
	Queue          bool       `json:"queue,omitempty"`
	TimeoutSeconds number     `json:"timeout_seconds,omitzero" jsonschema:"Queue and wait, up to 50."`
	TTLSeconds     number     `json:"ttl_seconds,omitzero"`
	ProjectWide    bool       `json:"project_wide,omitempty" jsonschema:"In every checkout."`
	Force          bool       `json:"force,omitempty" jsonschema:"Release another's. Admins only."`
}) (any, error) {
	if args.ProjectWide {
		args.Origin.Checkout = ""
	}
	switch args.Action {
	case "acquire":
		return c.rules.Projects.Lock(c.ctx, c.me, args.Project, api.LockRequest{
			Origin: args.Origin, Paths: args.Paths, Reason: args.Note, TTLSeconds: args.TTLSeconds.int64(),
			Queue: args.Queue, WaitMS: args.TimeoutSeconds.seconds(0).Milliseconds(),
		})
	case "release":
		return c.rules.Projects.Unlock(c.ctx, c.me, args.Project, api.UnlockRequest{
			Origin: args.Origin, Paths: args.Paths, Note: args.Note, Force: args.Force,
		})
	case "list":
		return c.rules.Projects.Locks(c.ctx, c.me, args.Project, args.listing())
	}
	return badAction(lockActions)
}

func state(c *call, args struct {
	inProject
	listed
	Action         stateAction `json:"action"`
	Namespace      string      `json:"namespace,omitempty"`
	Key            string      `json:"key,omitempty" jsonschema:"list, watch: a prefix."`
	Value          api.Change  `json:"value,omitzero"`
	IfVersion      number      `json:"if_version,omitzero" jsonschema:"Only if at this version; 0 means absent."`
	TTLSeconds     number      `json:"ttl_seconds,omitzero"`
	Cursor         number      `json:"cursor,omitzero" jsonschema:"watch: from list or the last watch."`
	TimeoutSeconds number      `json:"timeout_seconds,omitzero"`
}) (any, error) {
	key := api.StateKey{Namespace: args.Namespace, Key: args.Key}
	switch args.Action {
	case "get":
		return c.rules.Projects.GetState(c.ctx, c.me, args.Project, key)
	case "set":
		request := api.StateSet{StateKey: key, IfVersion: args.IfVersion.value, TTLSeconds: args.TTLSeconds.int64()}
		if args.Value.Set {
			request.Value = &args.Value.Text
		}
		return c.rules.Projects.SetState(c.ctx, c.me, args.Project, request)
	case "delete":
		return c.rules.Projects.DeleteState(c.ctx, c.me, args.Project, api.StateDelete{
			StateKey: key, IfVersion: args.IfVersion.value,
		})
	case "list":
		return c.rules.Projects.ListState(c.ctx, c.me, args.Project, key, args.listing())
	case "watch":
		now, err := c.rules.Projects.Get(c.ctx, c.me, args.Project)
		if err != nil {
			return nil, err
		}
		return c.rules.Projects.Log(c.ctx, c.me, args.Project,
			key.Changes(*cmp.Or(args.Cursor.value, &now.Cursor), args.TimeoutSeconds.seconds(25)))
	}
	return badAction(stateActions)
}

func approval(c *call, args struct {
	inProject
	listed
	Action approvalAction `json:"action"`
	Number number         `json:"number,omitzero"`
	Note   string         `json:"note,omitempty" jsonschema:"request: a summary. reject: why."`
	Paths  []string       `json:"paths,omitempty" jsonschema:"Default: what is staged."`
	Digest string         `json:"digest,omitempty" jsonschema:"Omit in a checkout."`
	api.Diff
}) (any, error) {
	change := api.ChangeSet{Origin: args.Origin, Paths: args.Paths, Digest: args.Digest}
	switch args.Action {
	case "request":
		return c.rules.Projects.RequestApproval(c.ctx, c.me, args.Project, api.ApprovalRequest{
			ChangeSet: change, Summary: args.Note, Diff: args.Diff,
		})
	case "list":
		return c.rules.Projects.Approvals(c.ctx, c.me, args.Project, api.ApprovalFilter{State: api.ApprovalPending},
			args.listing())
	case "show":
		shown, err := c.rules.Projects.Approval(c.ctx, c.me, args.Project, args.Number.int64())
		return struct {
			Caveat string `json:"caveat,omitempty"`
			api.Approval
		}{shown.Caveat(), shown}, err
	case "approve":
		return c.rules.Projects.DecideApproval(c.ctx, c.me, args.Project, args.Number.int64(), api.ApprovalApproved,
			api.Ruling{Reason: args.Note})
	case "reject":
		return c.rules.Projects.DecideApproval(c.ctx, c.me, args.Project, args.Number.int64(), api.ApprovalRejected,
			api.Ruling{Reason: args.Note})
	case "use":
		return c.rules.Projects.UseApproval(c.ctx, c.me, args.Project, change)
	}
	return badAction(approvalActions)
}
