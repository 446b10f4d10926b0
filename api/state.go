package api

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// DefaultNamespace holds the keys that name no other.
const DefaultNamespace = "default"

// Entry is a key of a project's shared state. No version is ever used twice in a project.
type Entry struct {
	Namespace string `json:"namespace"`
	Key       string `json:"key"`
	Value     string `json:"value"`
	Version   int64  `json:"version"`
	Writer    string `json:"writer"`
	// Claim means that it was set on condition of being absent. Others must name its version to change it.
	Claim     bool `json:"claim,omitempty"`
	UpdatedAt Time `json:"updated_at"`
	ExpiresAt Time `json:"expires_at"`
}

// StateKey names an Entry.
type StateKey struct {
	Namespace string `json:"namespace,omitempty"`
	Key       string `json:"key"`
}

// Changes is the query for what happens, after a cursor, to the keys that start with k.Key.
func (k StateKey) Changes(cursor int64, wait time.Duration) LogQuery {
	namespace := cmp.Or(strings.ToLower(strings.TrimSpace(k.Namespace)), DefaultNamespace)
	return LogQuery{After: &cursor, Kind: "state.", Subject: namespace + "/" + k.Key, Wait: wait}
}

// StateDelete is the body of POST /v1/projects/{project}/state/delete.
type StateDelete struct {
	StateKey
	IfVersion *int64 `json:"if_version,omitempty"`
}

// StateSet is the body of POST /v1/projects/{project}/state/set.
type StateSet struct {
	StateKey
	Value      *string `json:"value"`
	IfVersion  *int64  `json:"if_version,omitempty"` // 0 means absent
	TTLSeconds int64   `json:"ttl_seconds,omitempty"`
}

// GetState reads a key.
func (p ProjectClient) GetState(ctx context.Context, key StateKey) (Entry, error) {
	return projectCall[Entry](ctx, p.client, http.MethodGet,
		p.path+"/state/get?"+url.Values{"namespace": {key.Namespace}, "key": {key.Key}}.Encode(), nil)
}

// SetState writes a key.
func (p ProjectClient) SetState(ctx context.Context, request StateSet) (Entry, error) {
	return projectCall[Entry](ctx, p.client, http.MethodPost, p.path+"/state/set", request)
}

// DeleteState deletes a key, and returns what it was.
func (p ProjectClient) DeleteState(ctx context.Context, request StateDelete) (Entry, error) {
	return projectCall[Entry](ctx, p.client, http.MethodPost, p.path+"/state/delete", request)
}

// ListState lists the keys of a namespace that start with prefix.Key.
func (p ProjectClient) ListState(ctx context.Context, prefix StateKey) (List[Entry], error) {
	return listAll[Entry](ctx, p, "/state", url.Values{"namespace": {prefix.Namespace}, "prefix": {prefix.Key}})
}
