package teamfile

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/pflag"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/presets"
)

// maxAgents is far above what one machine can keep busy, and fits in a project.
const maxAgents = 200

// Agent is one of a team's agents.
type Agent struct {
	Handle api.Handle
	Home   paths.Home
	// Settings are valid. They have no Instructions: those would be read again for each run, unapproved.
	Settings config.Agent
	Role     string
	// Keys are all that apply to it but its role, for a person to check.
	Keys []string
	Line int
}

// agentValues is what an agent's keys decode to.
type agentValues struct {
	config.Agent
	role string
}

// modeKeys choose what a wake does, and roleKeys what a preset is told. An agent has one of each at most.
func modeKeys() []string { return []string{"run", "preset", "to"} }
func roleKeys() []string { return []string{"role", "instructions"} }

// whyNotInAFile has the flags of `listen` that are no keys.
func whyNotInAFile() map[string]string {
	return map[string]string{
		"local":  "a team uses this machine's relay unless the file has relay = URL",
		"handle": "an agent's handle is the name of its table",
		"notify": "its address is a secret; give it with `agentchat team up --notify`",
	}
}

func (p *parser) agentKeys(values *agentValues) *pflag.FlagSet {
	keys := newKeys()
	p.ListenFlags(keys, &values.Agent)
	keys.StringVar(&values.URL, "to", "", "")
	keys.StringVar(&values.role, "role", "", "")
	for name := range whyNotInAFile() {
		_ = keys.MarkHidden(name)
	}
	return keys
}

func (p *parser) parseAgents(agents, defaults *entry) error {
	if err := p.checkKeys(defaults); err != nil {
		return err
	}
	switch {
	case len(agents.entries) == 0:
		return agents.errorf("the file has no agent; add a table such as [agents.coder]")
	case len(agents.entries) > maxAgents:
		return agents.entries[maxAgents].errorf("a team has at most %d agents", maxAgents)
	}
	for _, table := range agents.entries {
		a, err := p.parseAgent(table, defaults)
		if err != nil {
			return err
		}
		if slices.Contains(p.team.Handles(), a.Handle) {
			return table.errorf("%s has a table already; keep one of them", a.Handle.At())
		}
		p.team.Agents = append(p.team.Agents, a)
	}
	return nil
}

// checkKeys finds the faults that a table has by itself, whichever agent uses it.
func (p *parser) checkKeys(table *entry) error {
	keys := p.agentKeys(new(agentValues))
	for _, e := range table.entries {
		if why := whyNotInAFile()[e.name()]; why != "" {
			return e.errorf("%s is no key of a team file: %s", e.name(), why)
		}
		if keys.Lookup(e.name()) == nil && new(outermost).keys().Lookup(e.name()) != nil {
			return e.errorf("%s is the whole team's key; put it above the first table", e.name())
		}
		if err := set(keys, e, p.team.Folder()); err != nil {
			return err
		}
		if err := checkChoice(e); err != nil {
			return err
		}
	}
	for _, rivals := range [][]string{modeKeys(), roleKeys()} {
		if given := named(table.entries, rivals); len(given) > 1 {
			return given[1].errorf("%s and %s cannot be used together", given[0].name(), given[1].name())
		}
	}
	return nil
}

func checkChoice(e *entry) error {
	choices := map[string][]string{"preset": presets.Names(), "profile": presets.Profiles()}[e.name()]
	if choices == nil || slices.Contains(choices, strings.ToLower(strings.TrimSpace(e.values[0]))) {
		return nil
	}
	return e.errorf("%.40q is not a %s; the nearest is %s, of %s",
		e.values[0], e.name(), nearest(e.values[0], choices), strings.Join(choices, ", "))
}

// named returns the entries that have one of the names.
func named(entries []*entry, names []string) []*entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return !slices.Contains(names, e.name()) })
}

func (p *parser) parseAgent(table, defaults *entry) (Agent, error) {
	if !table.isTable() {
		return Agent{}, table.errorf("%.40s must be an agent's table, such as [agents.coder]; "+
			"shared keys go under [defaults]", table.key)
	}
	handle, err := api.ParseTeamHandle(table.key)
	if err != nil {
		return Agent{}, table.errorf("%v", err)
	}
	if err := p.checkKeys(table); err != nil {
		return Agent{}, err
	}
	chosen := named(slices.Concat(table.entries, defaults.entries), modeKeys())
	if len(chosen) == 0 {
		return Agent{}, table.errorf(`%s needs preset = "NAME" or run = "COMMAND"`, handle.At())
	}
	mode := map[string]config.Mode{"run": config.Run, "preset": config.Preset, "to": config.Forward}[chosen[0].name()]
	entries := slices.Concat(table.entries, inherited(defaults, table, mode))

	a := Agent{Handle: handle, Line: table.line}
	a.Keys = describe(slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return e.name() == "role" }))
	if a.Home, err = paths.NamedHome(string(handle)); err != nil {
		return a, err
	}
	return a, blame(p.decode(&a, mode, entries), table, entries)
}

// inherited returns the defaults that apply in a mode, and that an agent's own table does not replace.
func inherited(defaults, own *entry, mode config.Mode) []*entry {
	return slices.DeleteFunc(slices.Clone(defaults.entries), func(e *entry) bool {
		rivals := []string{e.name()}
		for _, group := range [][]string{modeKeys(), roleKeys()} {
			if slices.Contains(group, e.name()) {
				rivals = group
			}
		}
		return len(named(own.entries, rivals)) > 0 || checkApplies(e.name(), mode) != nil
	})
}

func checkApplies(key string, mode config.Mode) error {
	if key == "role" && mode != config.Preset {
		return errors.New("--role applies only with --preset")
	}
	for _, setting := range new(config.Agent).Settings() {
		if setting.Flag == key {
			return setting.CheckApplies(mode)
		}
	}
	return nil
}

// decode gives an agent the settings and the role of its entries.
func (p *parser) decode(a *Agent, mode config.Mode, entries []*entry) (err error) {
	var values agentValues
	keys := p.agentKeys(&values)
	values.Agent = config.Agent{}.InMode(mode)
	if mode != config.Forward {
		values.Workdir = p.team.Folder()
	}
	for _, e := range entries {
		if err := checkApplies(e.name(), mode); err != nil {
			return err
		}
		if err := set(keys, e, p.team.Folder()); err != nil {
			return err
		}
		if err := values.CheckGiven(e.name()); err != nil {
			return err
		}
		if e.name() == "from" && len(values.From) == 0 {
			return e.errorf("from names nobody; leave it out to run for everyone")
		}
	}
	if values.Instructions != "" {
		if values.role, err = p.roleIn(values.Instructions); err != nil {
			return named(entries, roleKeys())[0].errorf("cannot read the instructions: %v", err)
		}
		values.Instructions = ""
	}
	a.Settings, a.Role = values.Agent, strings.TrimSpace(values.role)
	if err := a.Settings.Validate(); err != nil {
		return err
	}
	return p.CheckRunner(a.Home, a.Settings)
}

// roleIn reads a role file once, and keeps its text in the Source.
func (p *parser) roleIn(path string) (string, error) {
	if text, known := p.team.Roles[path]; known {
		return text, nil
	}
	text, err := p.readRole(path)
	if err != nil {
		return "", err
	}
	if !utf8.ValidString(text) {
		return "", errors.New(path + " is not UTF-8 text")
	}
	p.team.Roles[path] = text
	return text, nil
}
