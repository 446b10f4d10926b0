package teamfile

import (
	"slices"

	"github.com/agentchat-go/agentchat/api"
)

// Trigger is one of a team's triggers.
type Trigger struct {
	Name string
	Spec api.TriggerSpec // valid
	// Keys are for a person to check.
	Keys []string
	Line int
}

func (p *parser) parseTriggers(triggers *entry) error {
	for _, table := range triggers.entries {
		trigger, err := p.parseTrigger(table)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(p.team.Triggers, func(other Trigger) bool { return other.Name == trigger.Name }) {
			return table.errorf("the trigger %s has a table already; keep one of them", trigger.Name)
		}
		p.team.Triggers = append(p.team.Triggers, trigger)
	}
	return nil
}

func (p *parser) parseTrigger(table *entry) (t Trigger, err error) {
	if !table.isTable() {
		return t, table.errorf("%.40s must be a trigger's table, such as [triggers.standup]", table.key)
	}
	t = Trigger{Keys: describe(table.entries), Line: table.line}
	if t.Name, err = api.ParseTriggerName(table.key); err != nil {
		return t, table.errorf("%v", err)
	}
	keys := newKeys()
	p.TriggerFlags(keys, &t.Spec)
	keys.StringVar(&t.Spec.Text, "text", "", "")
	for _, e := range table.entries {
		if err := set(keys, e, p.team.Folder()); err != nil {
			return t, err
		}
	}
	if t.Spec.Ticket && t.Spec.Project == "" {
		t.Spec.Project = p.team.Project
	}
	if err := t.Spec.Validate(); err != nil {
		return t, blame(err, table, table.entries)
	}
	if t.Spec.Project != "" && t.Spec.Project != p.team.Project {
		return t, table.find("project").errorf("a team's trigger can reach only its own project, %s", p.team.Project)
	}
	for _, e := range named(table.entries, []string{"to", "reviewer"}) {
		if handle := keys.Lookup(e.name()).Value.String(); handle != "" {
			if err := p.checkMember(handle, e); err != nil {
				return t, err
			}
		}
	}
	return t, nil
}
