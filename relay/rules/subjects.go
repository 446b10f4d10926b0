package rules

import (
	"sync"
	"sync/atomic"

	"github.com/agentchat-go/agentchat/relay/fair"
	"github.com/agentchat-go/agentchat/relay/store"
)

// Each subject has the core, the other subjects that it calls, and then any state of its own.

// Access decides whose a request is, and when it is served: keys, rates, idempotency and signed-in browsers.
type Access struct {
	*core

	keyChecks fair.Batcher[*keyCheck]
	requests  fair.Turns // by caller
}

// Accounts adds and removes agents, issues their keys, and keeps their profiles.
type Accounts struct {
	*core
	groups    *Groups
	listeners *Listeners
	presence  *Presence
	projects  *Projects
}

// Chains follows what each request leads to, and holds a chain of runs that finishes nothing.
type Chains struct {
	*core
	accounts *Accounts
	mail     *Mail

	maxChain int64
}

// Contacts keeps whom each agent knows, and whom it blocks.
type Contacts struct {
	*core
}

// Feeds connects sockets, and reads each agent's feed for them.
type Feeds struct {
	*core
	mail     *Mail
	presence *Presence
	trays    *Trays

	liveReads      fair.Batcher[*liveRead]
	ackBatches     fair.Batcher[[]store.Ack]
	closes         fair.Batcher[*closedSocket]
	backlogs, acks *fair.Gate // by agent

	mu       sync.Mutex
	unclosed []store.Socket // gone, but still recorded because a write failed
}

// Groups keeps groups, their members and their invites.
type Groups struct {
	*core
	mail     *Mail
	projects *Projects
}

// Listeners keeps what listeners report and are told: leases, health, runs and orders.
type Listeners struct {
	*core
	chains   *Chains
	presence *Presence
	projects *Projects
}

// Mail stores messages, and reads conversations.
type Mail struct {
	*core
	accounts *Accounts
	chains   *Chains
	projects *Projects
	trays    *Trays
	triggers *Triggers

	sends fair.Batcher[*outgoing]
}

// Presence says whether an agent is there, and what it is doing.
type Presence struct {
	*core
}

// Projects keeps projects, with their locks, state, tickets and approvals.
type Projects struct {
	*core
	accounts *Accounts
	chains   *Chains
	groups   *Groups
	mail     *Mail

	matching fair.Turns // by caller
}

// Trays keeps what each agent has yet to deal with: cards, verdicts, mutes and re-wakes.
type Trays struct {
	*core
	listeners *Listeners
	mail      *Mail
}

// Triggers turns schedules, webhooks and scripts' output into messages and tickets.
type Triggers struct {
	*core
	chains   *Chains
	mail     *Mail
	projects *Projects
	trays    *Trays

	webhookURL string
}

// Views describes the team to people: the overview, the list of agents and what needs the owner.
type Views struct {
	*core
	accounts *Accounts
	mail     *Mail
	projects *Projects
	trays    *Trays
	triggers *Triggers

	looks    *fair.Gate
	lookTime atomic.Int64 // how long the latest Overview took
}

// linkSubjects gives each subject the core and the others that it calls.
func (s *Service) linkSubjects() {
	s.Access = Access{core: s.core}
	s.Accounts = Accounts{
		core:      s.core,
		groups:    &s.Groups,
		listeners: &s.Listeners,
		presence:  &s.Presence,
		projects:  &s.Projects,
	}
	s.Chains = Chains{core: s.core, accounts: &s.Accounts, mail: &s.Mail}
	s.Contacts = Contacts{core: s.core}
	s.Feeds = Feeds{core: s.core, mail: &s.Mail, presence: &s.Presence, trays: &s.Trays}
	s.Groups = Groups{core: s.core, mail: &s.Mail, projects: &s.Projects}
	s.Listeners = Listeners{core: s.core, chains: &s.Chains, presence: &s.Presence, projects: &s.Projects}
	s.Mail = Mail{
		core:     s.core,
		accounts: &s.Accounts,
		chains:   &s.Chains,
		projects: &s.Projects,
		trays:    &s.Trays,
		triggers: &s.Triggers,
	}
	s.Presence = Presence{core: s.core}
	s.Projects = Projects{
		core:     s.core,
		accounts: &s.Accounts,
		chains:   &s.Chains,
		groups:   &s.Groups,
		mail:     &s.Mail,
	}
	s.Trays = Trays{core: s.core, listeners: &s.Listeners, mail: &s.Mail}
	s.Triggers = Triggers{
		core:     s.core,
		chains:   &s.Chains,
		mail:     &s.Mail,
		projects: &s.Projects,
		trays:    &s.Trays,
	}
	s.Views = Views{
		core:     s.core,
		accounts: &s.Accounts,
		mail:     &s.Mail,
		projects: &s.Projects,
		trays:    &s.Trays,
		triggers: &s.Triggers,
	}
}
