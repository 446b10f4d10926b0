// Package teamfile reads agentchat.toml, which describes a team. Its keys are the names of flags, and are
// set through those flags, so a value means the same in both places.
package teamfile

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/projectcli"
	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

// Name is the file's name.
const Name = "agentchat.toml"

// Source is all that a Team is read from. A copy of it gives the same Team when the files have changed.
type Source struct {
	Path string `json:"path"`
	Text string `json:"text"`
	// Roles has the text of each role file, by its path.
	Roles map[string]string `json:"roles,omitempty"`
}

// Folder is where the file's relative paths start.
func (s Source) Folder() string { return filepath.Dir(s.Path) }

// Team is a valid team file.
type Team struct {
	Source
	Project string
	// Relay is the address of the team's relay, or "" for this machine's.
	Relay string
	// Settings are those of the project that the file has.
	Settings api.ProjectChange
	// MaxCostUSD caps what all the agents' runs of any 24 hours cost. Zero means no cap.
	MaxCostUSD float64
	// Keys are the outermost ones, for a person to check.
	Keys     []string
	Agents   []Agent
	Triggers []Trigger
}

// Handles lists the agents.
func (t Team) Handles() (handles []api.Handle) {
	for _, a := range t.Agents {
		handles = append(handles, a.Handle)
	}
	return handles
}

// Reader reads team files with the flags of the commands whose settings they hold.
type Reader struct {
	ListenFlags  func(*pflag.FlagSet, *config.Agent)
	TriggerFlags func(*pflag.FlagSet, *api.TriggerSpec)
	// CheckRunner refuses what only a runner can judge, such as a preset's name.
	CheckRunner func(paths.Home, config.Agent) error
}

// ErrNone means that no team file was found.
var ErrNone = errors.New("there is no " + Name)

// Find returns the path of the team file in a folder, or in one above it. It does not look beyond a checkout's root.
func Find(folder string) (string, error) {
	start, err := filepath.Abs(folder)
	if err != nil {
		return "", err
	}
	start = paths.Real(start)
	root := start
	if c, err := checkout.Find(start); err == nil {
		root = c.Root
	}
	for folder := start; ; folder = filepath.Dir(folder) {
		if _, err := os.Stat(filepath.Join(folder, Name)); err == nil {
			return filepath.Join(folder, Name), nil
		}
		if folder == root || folder == filepath.Dir(folder) {
			return "", fmt.Errorf("%w in %s; write one with `%s`", ErrNone, root, paths.Command("team", "init"))
		}
	}
}

// Read reads the file at an absolute path, and its role files.
func (r Reader) Read(path string) (Team, error) {
	text, err := readText(path)
	if err != nil {
		return Team{}, err
	}
	source := Source{Path: path, Text: text, Roles: map[string]string{}}
	p := parser{Reader: r, team: Team{Source: source}, readRole: readText}
	p.searchPath = filepath.SplitList(os.Getenv("PATH"))
	return p.parse()
}

// Parse reads a copy, and no file.
func (r Reader) Parse(source Source) (Team, error) {
	p := parser{Reader: r, team: Team{Source: source}, readRole: func(string) (string, error) { return "", os.ErrNotExist }}
	return p.parse()
}

func readText(path string) (string, error) {
	text, err := safefile.Read(path)
	return strings.ReplaceAll(string(text), "\r\n", "\n"), err
}

type parser struct {
	Reader
	team     Team
	readRole func(path string) (string, error)
	// searchPath is the PATH that the team would get. A copy has none, since any shell may ask for its status.
	searchPath []string
}

// The tables of a file.
const (
	defaultsTable = "defaults"
	agentsTable   = "agents"
	triggersTable = "triggers"
)

func (p *parser) parse() (Team, error) {
	err := p.parseAll()
	if placed, ok := errors.AsType[*Error](err); ok {
		placed.Path = p.team.Path
	}
	return p.team, err
}

func (p *parser) parseAll() error {
	root, err := parseEntries(p.team.Text)
	if err != nil {
		return err
	}
	if err := p.parseOutermost(root); err != nil {
		return err
	}
	table := func(name string) *entry { return cmp.Or(root.find(name), &entry{line: 1}) }
	if err := p.parseAgents(table(agentsTable), table(defaultsTable)); err != nil {
		return err
	}
	for _, typed := range p.team.Settings.Approvers {
		if err := p.checkMember(typed, root.find("approvers")); err != nil {
			return err
		}
	}
	return cmp.Or(p.parseTriggers(table(triggersTable)), p.checkPrograms())
}

// outermost is what the keys above the first table decode to.
type outermost struct {
	project, relay       string
	protected, approvers []string
	approvalTimeout      projectcli.Seconds
	maxCost              config.Dollars
}

func (o *outermost) keys() *pflag.FlagSet {
	keys := newKeys()
	keys.StringVar(&o.project, "project", "", "")
	keys.StringVar(&o.relay, "relay", "", "")
	keys.StringArrayVar(&o.protected, "protected", nil, "")
	keys.StringArrayVar(&o.approvers, "approvers", nil, "")
	keys.Var(&o.approvalTimeout, "approval-timeout", "")
	keys.Var(&o.maxCost, "max-cost", "")
	return keys
}

func (p *parser) parseOutermost(root *entry) error {
	var given outermost
	keys, tables := given.keys(), []string{defaultsTable, agentsTable, triggersTable}
	for _, e := range root.entries {
		var err error
		switch isTable := slices.Contains(tables, e.name()); {
		case isTable && !e.isTable():
			err = e.errorf("%s must be a table, in brackets", e.name())
		case isTable:
		case keys.Lookup(e.name()) == nil && p.agentKeys(new(agentValues)).Lookup(e.name()) != nil:
			err = e.errorf("%s is an agent's key; put it under [defaults] or [agents.NAME]", e.name())
		case keys.Lookup(e.name()) == nil:
			err = unknownKey(e, append(namesOf(keys), tables...))
		default:
			if err = set(keys, e, p.team.Folder()); err == nil {
				err = p.take(e, given)
			}
			p.team.Keys = append(p.team.Keys, e.String())
		}
		if err != nil {
			return err
		}
	}
	if p.team.Project == "" {
		return root.errorf(`the file needs a name for the team's project, above its first table, such as project = "shop"`)
	}
	return nil
}

// take checks the value that an outermost key has just been given, and puts it in the team.
func (p *parser) take(e *entry, given outermost) (err error) {
	t := &p.team
	switch e.name() {
	case "project":
		t.Project, err = api.ParseProjectName(given.project)
	case "relay":
		t.Relay, err = api.ParseBase(given.relay)
		if t.Relay == api.HostedBase {
			err = errors.New("the hosted service has no projects; name a relay of your own")
		}
	case "protected":
		t.Settings.Protected, err = api.CleanGlobs(projectcli.Globs(given.protected))
	case "approvers":
		var handles []api.Handle
		handles, err = api.ParseHandles(projectcli.Words(given.approvers))
		t.Settings.Approvers = []string{}
		for _, handle := range slices.Compact(slices.Sorted(slices.Values(handles))) {
			t.Settings.Approvers = append(t.Settings.Approvers, string(handle))
		}
	case "approval-timeout":
		t.Settings.ApprovalTimeoutSeconds = int64(given.approvalTimeout)
	case "max-cost":
		t.MaxCostUSD = max(0, float64(given.maxCost))
	}
	if err != nil {
		return e.errorf("%s: %v", e.name(), err)
	}
	return nil
}

// checkMember refuses a handle that is neither an agent of the file nor the person.
func (p *parser) checkMember(handle string, e *entry) error {
	names := []string{api.OwnerHandle}
	for _, a := range p.team.Agents {
		names = append(names, string(a.Handle))
	}
	if slices.Contains(names, handle) {
		return nil
	}
	return e.errorf("%s names @%s, who is not in this file; the nearest is @%s", e.name(), handle, nearest(handle, names))
}
