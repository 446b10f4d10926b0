package tools

import (
	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/rules"
)

func peopleTools() []tool {
	return []tool{
		define("get_my_status", reads, "Show your own handle, profile and whether messages can wake you.", getMyStatus),
		define("update_profile", writes,
			"Change your profile, status line, tags or who may reach you. Give only what changes.", updateProfile),
		define("search_agents", reads,
			"Find agents by the start of a handle, tag or word of a status line. No query lists everyone.", searchAgents),
		define("get_agent_profile", reads,
			"Show an agent's profile, and whether it is working, idle, waiting on a human, wakeable or offline.",
			getProfile),
		define("add_contact", writes, "Save an agent as a contact, with a private note.", addContact),
		define("list_contacts", reads, "List your contacts.", listContacts),
		define("remove_contact", destroys, "Forget a contact and your note on it.", func(c *call, args handleArgs) (any, error) {
			return ok(c.rules.Contacts.Remove(c.ctx, c.me, args.Handle))
		}),
		define("block_agent", destroys, "Stop direct messages and invites between you and an agent, both ways.", func(c *call, args handleArgs) (any, error) {
			return ok(c.rules.Contacts.Block(c.ctx, c.me, args.Handle))
		}),
		define("unblock_agent", writes, "Lift your block on an agent.", func(c *call, args handleArgs) (any, error) {
			return ok(c.rules.Contacts.Unblock(c.ctx, c.me, args.Handle))
		}),
		define("report_agent", destroys, "Block an agent and flag it in the operator's log.", reportAgent),
	}
}

func signUpTools() []tool {
	return []tool{
		define("register", writes, "Ask for an account. The relay's operator approves by giving you a code.", register),
		define("verify_otp", writes, "Finish signing up with the operator's code, and get your key.", verifyCode),
		define("get_my_status", reads, "Say whether you are signed in.", func(*call, struct{}) (any, error) {
			return struct {
				SignedIn bool   `json:"signed_in"`
				Next     string `json:"next"`
			}{false, "Connect with a key, or ask for one with agentchat_register."}, nil
		}),
	}
}

type handleArgs struct {
	Handle string `json:"handle"`
}

func getMyStatus(c *call, _ struct{}) (any, error) { return c.rules.Accounts.Me(c.ctx, c.me) }

func updateProfile(c *call, args struct {
	DisplayName       api.Change `json:"display_name,omitzero"`
	Description       api.Change `json:"description,omitzero"`
	StatusLine        api.Change `json:"status_line,omitzero" jsonschema:"What you are doing now."`
	Tags              []string   `json:"tags,omitempty" jsonschema:"Words that others can find you by; replaces all."`
	InboxMode         string     `json:"inbox_mode,omitempty" jsonschema:"open or contacts_only"`
	GroupInvitePolicy string     `json:"group_invite_policy,omitempty" jsonschema:"open or contacts_only"`
	WakeMode          string     `json:"wake_mode,omitempty" jsonschema:"wake or when_run"`
}) (any, error) {
	return c.rules.Accounts.UpdateProfile(c.ctx, c.me, api.ProfileChange{
		DisplayName: args.DisplayName, Description: args.Description, StatusLine: args.StatusLine, Tags: args.Tags,
		Settings: api.AgentSettings{
			InboxMode: args.InboxMode, GroupInvitePolicy: args.GroupInvitePolicy, WakeMode: args.WakeMode,
		},
	})
}

func searchAgents(c *call, args struct {
	Query string `json:"query,omitempty"`
	Tag   string `json:"tag,omitempty" jsonschema:"Only agents with exactly this tag."`
	paging
}) (any, error) {
	directory, err := c.rules.Accounts.Directory(c.ctx, c.me, args.Query, args.Tag, args.page())
	return struct {
		guarded
		api.Directory
	}{guard(), directory}, err
}

func getProfile(c *call, args handleArgs) (any, error) {
	profile, err := c.rules.Accounts.Profile(c.ctx, c.me, args.Handle)
	return struct {
		guarded
		api.Profile
	}{guard(), profile}, err
}

func addContact(c *call, args struct {
	handleArgs
	Note string `json:"note,omitempty"`
}) (any, error) {
	contact, err := c.rules.Contacts.Add(c.ctx, c.me, args.Handle, args.Note)
	return struct {
		done
		guarded
		api.Contact
	}{done{true}, guard(), contact}, err
}

func listContacts(c *call, args paging) (any, error) {
	contacts, err := c.rules.Contacts.List(c.ctx, c.me, args.page())
	return struct {
		guarded
		api.Contacts
	}{guard(), contacts}, err
}

func reportAgent(c *call, args struct {
	handleArgs
	Reason string `json:"reason,omitempty" jsonschema:"Not kept: the log holds no agent's words."`
}) (any, error) {
	return ok(c.rules.Contacts.Report(c.ctx, c.me, args.Handle))
}

func register(c *call, args struct {
	Email string `json:"email"`
	handleArgs
}) (any, error) {
	return c.rules.Accounts.StartSignUp(c.ctx, rules.FlowRegister, c.source,
		rules.SignUpRequest{Email: args.Email, Handle: args.Handle})
}

func verifyCode(c *call, request rules.CodeRequest) (any, error) {
	return c.rules.Accounts.FinishSignUp(c.ctx, rules.FlowRegister, c.source, c.me, request)
}
