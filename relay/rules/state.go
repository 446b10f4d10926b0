package rules

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

const (
	maxKey      = 256
	maxEntryTTL = 365 * 24 * time.Hour
)

// checkKey returns the key's namespace in its one spelling.
func checkKey(key api.StateKey, least int) (string, error) {
	namespace, err := parseName("a namespace", cmp.Or(key.Namespace, api.DefaultNamespace))
	return namespace, cmp.Or(err, checkLine("key", key.Key, least, maxKey))
}

func checkSize(field, text string) error {
	if len(text) > MaxMessage {
		return Refuse(http.StatusRequestEntityTooLarge, api.CodeContentTooLarge,
			"the %s is %d bytes and the limit is %d; shorten it, or give a file's path", field, len(text), MaxMessage)
	}
	return nil
}

func noKey() error {
	return notFound(api.CodeKeyNotFound, "no such key in this namespace; it may have expired or been deleted")
}

// GetState reads a key.
func (s *Projects) GetState(ctx context.Context, me Caller, project string, key api.StateKey) (api.Entry, error) {
	namespace, err := checkKey(key, 1)
	if err != nil {
		return api.Entry{}, err
	}
	return readProject(ctx, s, me, project, func(p *projectTx) (api.Entry, error) {
		entry, found := p.tx.Entry(p.ID, namespace, key.Key)
		if !found {
			return api.Entry{}, noKey()
		}
		return wireEntry(entry), nil
	})
}

// ListState lists the keys of a namespace that start with prefix.Key.
func (s *Projects) ListState(ctx context.Context, me Caller, project string, prefix api.StateKey, listing Listing,
) (api.List[api.Entry], error) {
	namespace, keyErr := checkKey(prefix, 0)
	size, err := listing.size()
	if err = cmp.Or(err, keyErr); err != nil {
		return api.List[api.Entry]{}, err
	}
	return readProject(ctx, s, me, project, func(p *projectTx) (api.List[api.Entry], error) {
		return pageOf(p, p.tx.Entries(p.ID, namespace, prefix.Key, listing.After, size), size, wireEntry, func(e store.Entry) string {
			return e.Key
		}), nil
	})
}

// SetState writes a key, if its version is as the request says.
func (s *Projects) SetState(ctx context.Context, me Caller, project string, request api.StateSet) (api.Entry, error) {
	if request.Value == nil {
		return api.Entry{}, Invalid("value is required; it may be empty")
	}
	namespace, keyErr := checkKey(request.StateKey, 1)
	ttl, err := seconds("ttl_seconds", request.TTLSeconds, maxEntryTTL)
	if err = cmp.Or(keyErr, err, checkSize("value", *request.Value)); err != nil {
		return api.Entry{}, err
	}
	return changeProject(ctx, s, me, project, func(p *projectTx) (api.Entry, error) {
		current, _ := p.tx.Entry(p.ID, namespace, request.Key)
		if err := p.mayReplace(current, request.IfVersion); err != nil {
			return api.Entry{}, err
		}
		p.StateVersion++
		entry := store.Entry{
			Namespace: namespace, Key: request.Key, Value: *request.Value, Version: p.StateVersion, Writer: p.me,
			UpdatedAt: p.now,
			Claim:     request.IfVersion != nil && *request.IfVersion == 0 || current.Claim && current.Writer == p.me,
		}
		if ttl > 0 {
			entry.ExpiresAt = p.now + ttl
		}
		p.tx.SaveEntry(p.ID, entry)
		p.dueBy(entry.ExpiresAt)
		return p.recordEntry("state.set", entry), nil
	})
}

// DeleteState deletes a key, if its version is as the request says, and returns what it was.
func (s *Projects) DeleteState(ctx context.Context, me Caller, project string, request api.StateDelete) (api.Entry, error) {
	namespace, err := checkKey(request.StateKey, 1)
	if err != nil {
		return api.Entry{}, err
	}
	return changeProject(ctx, s, me, project, func(p *projectTx) (api.Entry, error) {
		current, found := p.tx.Entry(p.ID, namespace, request.Key)
		if !found {
			return api.Entry{}, noKey()
		}
		if err := p.mayReplace(current, request.IfVersion); err != nil {
			return api.Entry{}, err
		}
		p.tx.DeleteEntry(p.ID, current)
		return p.recordEntry("state.deleted", current), nil
	})
}

// mayReplace takes the zero Entry for an absent key.
func (p *projectTx) mayReplace(current store.Entry, ifVersion *int64) error {
	switch {
	case ifVersion == nil && current.Claim && current.Writer != p.me:
		return conflict(wireEntry(current),
			"the key is @%s's claim; to change it all the same, name its version, %d", current.Writer, current.Version)
	case ifVersion == nil || *ifVersion == current.Version:
		return nil
	case current.Version == 0:
		return conflict(nil, "the key is absent, not at version %d; give version 0 to create it", *ifVersion)
	}
	return conflict(wireEntry(current),
		"the key is at version %d, written by @%s; read it before you try again", current.Version, current.Writer)
}

func (p *projectTx) recordEntry(kind string, entry store.Entry) api.Entry {
	wire := wireEntry(entry)
	p.record(p.me, kind, entry.Namespace+"/"+entry.Key, api.EventDetail{Entry: &wire})
	return wire
}

func (p *projectTx) expireEntries() {
	for _, entry := range p.tx.DueEntries(p.ID, p.now, projectBatch) {
		p.tx.DeleteEntry(p.ID, entry)
		p.recordEntry("state.expired", entry)
	}
}

func wireEntry(e store.Entry) api.Entry {
	return api.Entry{
		Namespace: e.Namespace, Key: e.Key, Value: e.Value, Version: e.Version, Writer: e.Writer, Claim: e.Claim,
		UpdatedAt: at(e.UpdatedAt), ExpiresAt: at(e.ExpiresAt),
	}
}
