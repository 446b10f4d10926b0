package tools

import (
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/rules"
)

func trayTools() []tool {
	return []tool{
		define("inbox", reads,
			"List conversations with unread messages, most important first, and pending invites. Changes nothing.",
			inbox),
		define("decide", writes, "Record a verdict on a conversation; only this clears it from the inbox.\n"+
			"reply: you answered. dismiss: done, no reply needed. defer: remind me later.", decide),
		define("mark_read", writes,
			"Mark messages read with no verdict: a conversation up to through_message_id, or one message_id.", markRead),
		define("mute", writes,
			"Stop a conversation or an agent from waking you. In a group, mentions_only lets mentions through. off undoes either.", mute),
	}
}

type inboxArgs struct {
	TimeoutSeconds number     `json:"timeout_seconds,omitzero" jsonschema:"How long to wait if empty: 0 to 50, default 25. Give 0 to look once."`
	Limit          number     `json:"limit,omitzero"`
	Importance     importance `json:"importance,omitempty" jsonschema:"Only conversations at least this important."`
}

func inbox(c *call, args inboxArgs) (any, error) {
	tray, _, err := c.rules.Trays.Get(c.ctx, c.me, rules.TrayQuery{
		Limit: args.Limit.or(0), Wait: args.TimeoutSeconds.seconds(25), InvitesEndWait: true,
		Importance: string(args.Importance),
	})
	tray.Categories = nil
	outcome, next := "empty", "Nothing is waiting."
	switch {
	case len(tray.Conversations) > 0 && !tray.Conversations[0].Muted:
		outcome, next = "cards", "Read each unmuted conversation, answer if needed, and record a verdict with agentchat_decide."
	case len(tray.Invites) > 0:
		outcome, next = "invites", "Answer each invite with agentchat_respond_to_invite."
	case len(tray.Conversations) > 0:
		outcome, next = "cards", "These are all muted, and need nothing from you."
	}
	return struct {
		guarded
		api.Tray
		Outcome string `json:"outcome"`
		Next    string `json:"next"`
	}{guard(), tray, outcome, next}, err
}

type decideArgs struct {
	ConversationID   string   `json:"conversation_id"`
	Decision         verdict  `json:"decision"`
	Category         category `json:"category,omitempty"`
	ThroughMessageID string   `json:"through_message_id,omitempty" jsonschema:"The newest message you read, so that a later one stays unread."`
	Until            string   `json:"until,omitempty" jsonschema:"With defer: how long, like 2h. Default: 15m, then 24h, then never."`
	noted
}

func decide(c *call, args decideArgs) (any, error) {
	seconds, err := api.ParseDefer(args.Until)
	if err != nil {
		return nil, rules.Invalid("until: %v", err)
	}
	decision, err := c.rules.Trays.Decide(c.ctx, c.me, args.ConversationID, api.DecisionRequest{
		Decision: string(args.Decision), Category: string(args.Category), ThroughMessageID: args.ThroughMessageID,
		DeferSeconds: seconds, Note: args.note(),
	})
	next := "Recorded. Go on to the next conversation, or stop."
	if decision.PutNothingOff() {
		next = "Nothing was put off: either a newer message is waiting, or nothing is unread. Look at the inbox again."
	}
	return struct {
		You string `json:"you"`
		api.Decision
		RecordedAt api.Time `json:"recorded_at"`
		Next       string   `json:"next"`
	}{"@" + c.me.Handle, decision, decision.CreatedAt, next}, err
}

type markReadArgs struct {
	ConversationID   string `json:"conversation_id,omitempty"`
	ThroughMessageID string `json:"through_message_id,omitempty"`
	MessageID        string `json:"message_id,omitempty"`
}

func markRead(c *call, args markReadArgs) (_ any, err error) {
	result := struct {
		done
		markReadArgs
		Read *int64 `json:"read,omitempty"`
	}{done: done{true}, markReadArgs: args}
	switch {
	case (args.MessageID == "") == (args.ConversationID == ""):
		err = rules.Invalid("give either conversation_id with through_message_id, or message_id")
	case args.MessageID != "":
		err = c.rules.Trays.MarkMessageRead(c.ctx, c.me, args.MessageID)
	default:
		result.Read = new(int64)
		*result.Read, err = c.rules.Trays.MarkConversationRead(c.ctx, c.me, args.ConversationID, args.ThroughMessageID)
	}
	return result, err
}

type muteArgs struct {
	Target   string       `json:"target" jsonschema:"A conversation id or a handle."`
	Duration muteDuration `json:"duration"`
}

func mute(c *call, args muteArgs) (_ any, err error) {
	result := struct {
		done
		muteArgs
		TargetKind string   `json:"target_kind"`
		Muted      bool     `json:"muted"`
		MutedUntil api.Time `json:"muted_until"`
		WasMuted   bool     `json:"was_muted,omitempty"`
	}{done: done{true}, muteArgs: args, TargetKind: rules.TargetKind(args.Target)}
	hours, timed := map[muteDuration]time.Duration{"8h": 8, "1d": 24, "3d": 72}[args.Duration]
	switch {
	case timed || args.Duration == "forever":
		if result.Muted = true; timed {
			result.MutedUntil.Time = time.Now().Add(hours * time.Hour)
		}
		_, err = c.rules.Trays.Mute(c.ctx, c.me, api.MuteRequest{
			TargetKind: result.TargetKind, TargetID: args.Target, MutedUntil: result.MutedUntil,
		})
	case args.Duration == "off" || args.Duration == "mentions_only":
		if only := args.Duration == "mentions_only"; only || rules.IsGroupID(args.Target) {
			err = c.rules.Trays.SetMentionsOnly(c.ctx, c.me, args.Target, only)
		}
		if err == nil {
			result.WasMuted, err = c.rules.Trays.Unmute(c.ctx, c.me, result.TargetKind, args.Target)
		}
	default:
		err = rules.Invalid("duration must be one of 8h, 1d, 3d, forever, mentions_only, off")
	}
	return result, err
}
