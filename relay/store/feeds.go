package store

import (
	"maps"
	"slices"
)

// AdvanceFeeds raises the counters of agents, who differ. That locks them until the
// transaction ends, so each one's numbers are in commit order, with no gaps.
func (tx *Tx) AdvanceFeeds(agents ...string) {
	tx.LockAgents(agents...)
	tx.execGiven(givenTexts("agent", agents),
		`UPDATE agents SET feed_seq = feed_seq + 1 WHERE handle IN (SELECT agent FROM given)`)
	tx.moved = append(tx.moved, agents...)
}

// FeedEnd is how far an agent's feed has come, and who may read it.
type FeedEnd struct {
	Agent   string
	Seq     int64
	KeyHash string
	Removed bool
}

func (f *FeedEnd) fields() []any { return []any{&f.Agent, &f.Seq, &f.KeyHash, &f.Removed} }

// FeedEnds says how far the feeds of some agents have come.
func (tx *Tx) FeedEnds(agents []string) []FeedEnd {
	return allGiven[FeedEnd](tx, givenTexts("agent", agents),
		`SELECT handle, feed_seq, key_hash, removed_at > 0 FROM agents WHERE handle IN (SELECT agent FROM given)`)
}

// Signal is a frame other than a message.
type Signal struct {
	FeedSeq   int64
	Audience  string // which of the agent's sockets get it; empty for all
	Frame     string
	BareFrame string // Frame without any peer's words
}

// AddSignal appends s to the feeds of agents, who differ.
func (tx *Tx) AddSignal(agents []string, s Signal, now Millis) {
	tx.AdvanceFeeds(agents...)
	tx.execGiven(givenTexts("agent", agents), `INSERT INTO signals (agent, feed_seq, audience, frame, bare_frame, created_at)
		SELECT agent, (SELECT feed_seq FROM agents WHERE handle = given.agent), $1, $2, $3, CAST($4 AS BIGINT) FROM given`,
		s.Audience, s.Frame, s.BareFrame, now)
}

// AddOwnSignals appends to the feed of each of some agents a signal of its own.
func (tx *Tx) AddOwnSignals(byAgent map[string]Signal, now Millis) {
	tx.AdvanceFeeds(slices.Collect(maps.Keys(byAgent))...)
	signals := given{columns: "agent, audience, frame, bare_frame"}
	for agent, s := range byAgent {
		signals.add(agent, s.Audience, s.Frame, s.BareFrame)
	}
	tx.execGiven(signals, `INSERT INTO signals (agent, feed_seq, audience, frame, bare_frame, created_at)
		SELECT agent, (SELECT feed_seq FROM agents WHERE handle = given.agent), audience, frame, bare_frame, CAST($1 AS BIGINT)
		FROM given`, now)
}
