package api

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
)

const (
	joinLinkPrefix = "acjoin_"
	// MaxJoinAgents is the most agents that one invitation is for.
	MaxJoinAgents = 32
)

// JoinCode lets its holder take up some agents of a project, once. Its code is good only for just these.
type JoinCode struct {
	Code    string   `json:"code"`
	Project string   `json:"project"`
	Agents  []Handle `json:"agents"`
}

// JoinLink is an invitation to a team, as its operator hands it to a teammate.
type JoinLink struct {
	JoinCode
	Relay string `json:"relay"`
	CA    string `json:"ca,omitempty"`
}

// String returns the invitation as one word.
func (l JoinLink) String() string {
	encoded, _ := json.Marshal(l)
	return joinLinkPrefix + base64.RawURLEncoding.EncodeToString(encoded)
}

// ParseJoinLink reads an invitation, which may have come with quotes, or broken over lines.
func ParseJoinLink(text string) (JoinLink, error) {
	var link JoinLink
	_, word, found := strings.Cut(strings.Join(strings.Fields(text), ""), joinLinkPrefix)
	encoded, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(word, "'\"`."))
	if !found || err != nil || json.Unmarshal(encoded, &link) != nil ||
		len(link.Agents) == 0 || len(link.Agents) > MaxJoinAgents || slices.Contains(link.Agents, "") || slices.Contains(link.Agents, OwnerHandle) {
		return JoinLink{}, errors.New("that is not a whole invitation; copy all of the word that starts with " + joinLinkPrefix)
	}
	link.Relay, err = ParseBase(link.Relay)
	return link, err
}

// JoinRequest is the body of POST /v1/join. It has the key that each agent is to have, made by whoever joins.
type JoinRequest struct {
	JoinCode
	Keys []string `json:"keys"`
}

// Join spends an invitation. It needs no key, and can be repeated.
func (c *Client) Join(ctx context.Context, request JoinRequest) error {
	return c.Do(ctx, http.MethodPost, "/v1/join", request, nil)
}
