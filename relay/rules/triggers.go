package rules

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/schedule"
	"github.com/agentchat-go/agentchat/internal/webhook"
	"github.com/agentchat-go/agentchat/relay/store"
)

// A trigger is a sender with a handle of its own and no key. This file adds, shows and removes them.
// trigger_schedules.go and trigger_inputs.go set them off, trigger_deliveries.go writes the message or the ticket,
// and trigger_answers.go passes answers on to the owner.
const (
	maxTriggers    = 200
	keptDeliveries = 50
	shownTimes     = 3
)

// trigger is a stored trigger with its description decoded.
type trigger struct {
	store.Trigger
	spec api.TriggerSpec
}

func decodeTrigger(row store.Trigger) trigger {
	t := trigger{Trigger: row}
	_ = json.Unmarshal([]byte(row.Spec), &t.spec) // the relay encoded it
	return t
}

func (t trigger) handle() string { return api.TriggerPrefix + t.Name }

func findTrigger(tx *store.Tx, name string) (trigger, error) {
	row, found := tx.Trigger(name)
	if !found {
		return trigger{}, noTrigger(name)
	}
	return decodeTrigger(row), nil
}

// lockTrigger is findTrigger for a write. A trigger's lock comes before every other.
func lockTrigger(tx *store.Tx, name string) (trigger, error) {
	tx.LockConversation(api.TriggerPrefix + name)
	return findTrigger(tx, name)
}

func noTrigger(name string) error {
	return notFound(api.CodeTriggerNotFound, "this relay has no trigger %s; `agentchat trigger list` names them", name)
}

// isTrigger reports whether a handle is, or was, a trigger's. An agent from before triggers may have one like it.
func isTrigger(tx *store.Tx, handle string) bool {
	if !strings.HasPrefix(handle, api.TriggerPrefix) {
		return false
	}
	agent, found := tx.Agent(handle)
	return found && agent.KeyHash == "" && agent.RemovedAt == 0
}

// agentNotTrigger is otherAgent for what only an agent can be the target of.
func agentNotTrigger(tx *store.Tx, me Caller, typed string) (store.Agent, error) {
	agent, err := otherAgent(tx, me, typed)
	if err == nil && isTrigger(tx, agent.Handle) {
		err = Invalid("@%s is a trigger, which only sends; `agentchat trigger` manages it", agent.Handle)
	}
	return agent, err
}

func parseTriggerName(typed string) (string, error) {
	name, err := api.ParseTriggerName(typed)
	if err != nil {
		return "", Invalid("%v", err)
	}
	return name, nil
}

func checkManagesTriggers(me Caller) error {
	if !me.operator || me.Run.ID != "" {
		return forbidden("only @owner manages triggers, and from no run; on the relay's machine, add --as owner")
	}
	return nil
}

// ownTriggerName is parseTriggerName for what only the owner may do.
func ownTriggerName(me Caller, typed string) (string, error) {
	name, err := parseTriggerName(typed)
	return name, cmp.Or(checkManagesTriggers(me), err)
}

// Add adds a trigger under a name that none has now.
func (s *Triggers) Add(ctx context.Context, me Caller, request api.TriggerRequest) (api.SavedTrigger, error) {
	return s.saveTrigger(ctx, me, request, false)
}

// Set adds a trigger or changes it.
func (s *Triggers) Set(ctx context.Context, me Caller, request api.TriggerRequest) (api.SavedTrigger, error) {
	return s.saveTrigger(ctx, me, request, true)
}

func (s *Triggers) saveTrigger(ctx context.Context, me Caller, request api.TriggerRequest, mayExist bool,
) (api.SavedTrigger, error) {
	name, err := ownTriggerName(me, request.Name)
	if err = cmp.Or(err, checkTriggerRequest(&request)); err != nil {
		return api.SavedTrigger{}, err
	}
	return write(ctx, s.db, func(tx *store.Tx) (saved api.SavedTrigger, err error) {
		old, missing := lockTrigger(tx, name)
		if missing != nil {
			old.Trigger = store.Trigger{Name: name, CreatedAt: s.now()}
			err = s.addTriggerSender(tx, old.handle())
		} else if !mayExist {
			err = Refuse(http.StatusConflict, api.CodeTriggerExists,
				"there is a trigger %s already; add --replace to change it", name)
		}
		if err != nil {
			return saved, err
		}
		t := old.changedBy(request)
		if t.Secret == "" && t.spec.Kind() != api.TriggerSchedule {
			t.Secret = webhook.NewSecret()
			saved.Secret = t.Secret
		}
		if _, err := s.findTarget(tx, t); err != nil {
			return saved, err
		}
		if err := s.reschedule(tx, old, &t); err != nil {
			return saved, err
		}
		tx.SaveTrigger(t.Trigger)
		saved.Trigger = s.wireTrigger(t, tx.TriggerDeliveries(name, 1))
		saved.NotWoken = s.whyNotWoken(tx, t)
		return saved, nil
	})
}

func checkTriggerRequest(request *api.TriggerRequest) error {
	err := request.Spec.Validate()
	if err == nil && request.Secret != "" {
		if request.Spec.Kind() == api.TriggerSchedule {
			return Invalid("a schedule has no secret, since it takes no text from outside")
		}
		err = webhook.CheckSecret(request.Secret)
	}
	if err != nil {
		return Invalid("%v", err)
	}
	return nil
}

// addTriggerSender gives a new trigger its handle, which an earlier trigger of that name may have left behind.
func (s *Triggers) addTriggerSender(tx *store.Tx, handle string) error {
	if tx.CountTriggers() >= maxTriggers {
		return Invalid("this relay has %d triggers, which is the limit; remove one", maxTriggers)
	}
	if _, taken := tx.Agent(handle); !taken {
		tx.AddAgent(store.Agent{Handle: handle, CreatedAt: s.now()})
	} else if !isTrigger(tx, handle) {
		return Refuse(http.StatusConflict, api.CodeHandleTaken,
			"an agent has had the handle @%s; choose another name", handle)
	}
	return nil
}

// changedBy returns a trigger with a request's description, and all of its state that still applies.
func (t trigger) changedBy(request api.TriggerRequest) trigger {
	if request.Spec.Project != t.spec.Project {
		t.LastTicket = 0
	}
	t.spec, t.Spec = request.Spec, string(Encode(request.Spec))
	if zone, err := schedule.Zone(request.Zone); err == nil && t.Zone == "" {
		t.Zone = zone.String()
	}
	if t.Secret = cmp.Or(request.Secret, t.Secret); t.spec.Kind() == api.TriggerSchedule {
		t.Secret = ""
	}
	return t
}

// whyNotWoken warns of an agent that a trigger's message would not wake as things stand.
func (s *Triggers) whyNotWoken(tx *store.Tx, t trigger) string {
	if t.spec.To == "" || t.spec.To == api.OwnerHandle {
		return ""
	}
	agent, _ := tx.Agent(t.spec.To)
	p := posting{message: store.Message{Sender: t.handle()}}
	if !t.spec.Ticket {
		p.conversation.Type = api.Direct
	}
	recipient := store.Recipient{Handle: agent.Handle, Listening: agent.Listening, Terms: tx.Lease(agent.Handle).Terms}
	return notWoken(s.mail.willWake(p, recipient), t)
}

// notWoken words a recipient's state for the owner of the trigger that wrote to it.
func notWoken(r api.Recipient, t trigger) string {
	switch r.State {
	case api.RecipientOffline:
		return "it has no listener connected"
	case api.RecipientUnlisted:
		return "its listener's --from does not name @" + t.handle()
	case api.RecipientMuted:
		return "it has muted @" + t.handle()
	}
	return r.Why
}

// Remove ends a trigger. What it has sent stays, and answers to that still reach the owner.
func (s *Triggers) Remove(ctx context.Context, me Caller, typed string) error {
	name, err := ownTriggerName(me, typed)
	if err != nil {
		return err
	}
	return s.db.Write(ctx, func(tx *store.Tx) error {
		_, err := lockTrigger(tx, name)
		tx.DeleteTrigger(name)
		return err
	})
}

// Get reads a trigger, with its recent deliveries.
func (s *Triggers) Get(ctx context.Context, me Caller, typed string) (api.Trigger, error) {
	name, err := ownTriggerName(me, typed)
	if err != nil {
		return api.Trigger{}, err
	}
	return read(ctx, s.db, func(tx *store.Tx) (api.Trigger, error) {
		t, err := findTrigger(tx, name)
		return s.wireTrigger(t, tx.TriggerDeliveries(name, keptDeliveries)), err
	})
}

// List lists the triggers by name, each with its last delivery.
func (s *Triggers) List(ctx context.Context, me Caller) ([]api.Trigger, error) {
	if err := checkManagesTriggers(me); err != nil {
		return nil, err
	}
	return read(ctx, s.db, func(tx *store.Tx) ([]api.Trigger, error) { return s.triggers(tx), nil })
}

func (s *Triggers) triggers(tx *store.Tx) []api.Trigger {
	rows, last := tx.Triggers(), tx.LastTriggerDeliveries()
	slices.SortFunc(rows, func(a, b store.Trigger) int { return strings.Compare(a.Name, b.Name) })
	return each(rows, func(row store.Trigger) api.Trigger { return s.wireTrigger(decodeTrigger(row), last[row.Name]) })
}

func (s *Triggers) wireTrigger(t trigger, deliveries []store.TriggerDelivery) api.Trigger {
	wire := api.Trigger{
		Name: t.Name, Handle: api.Handle(t.handle()), Kind: t.spec.Kind(), Spec: t.spec,
		Deliveries: each(deliveries, wireDelivery), CreatedAt: at(t.CreatedAt),
	}
	if wire.Kind != api.TriggerSchedule {
		if s.webhookURL != "" {
			wire.URL = s.webhookURL + api.HooksPath + t.Name
		}
		return wire
	}
	wire.Zone = t.zone()
	if times, err := t.schedule(); err == nil {
		for _, next := range schedule.Upcoming(times, s.clock(), shownTimes) {
			wire.Next = append(wire.Next, api.Time{Time: next})
		}
	}
	return wire
}

func wireDelivery(d store.TriggerDelivery) api.TriggerDelivery {
	return api.TriggerDelivery{
		At: at(d.CreatedAt), Result: api.TriggerResult(d.Result), Count: d.Count, Event: d.Event, Detail: d.Detail,
	}
}
