package open

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/local"
	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/relay"
	"github.com/agentchat-go/agentchat/relay/rules"
)

// shortNames are easy to type, and unlikely to be a role, a tag or a project.
const shortNames = "ash elm fir oak yew bay fig ivy rye box alder aspen beech birch cedar hazel holly larch maple olive " +
	"pecan pine plum rowan teak auk emu jay kea moa owl tui coot crane crow dove egret finch gull heron " +
	"ibis kite lark loon rook snipe stork teal tern wren"

// retireAfter is how long a name may go unused and stay in the lists.
const retireAfter = 14 * 24 * time.Hour

// nthName counts through shortNames, and then through them again with a number.
func nthName(n int) string {
	names := strings.Fields(shortNames)
	if n < len(names) {
		return names[n]
	}
	return fmt.Sprint(names[n%len(names)], n/len(names)+1)
}

// newName makes an agent with the first name that is free here and on the relay, and is none of avoid.
func (m machine) newName(ctx context.Context, avoid []string) (paths.Home, record, error) {
	for n := 0; ; n++ {
		home, err := paths.NamedHome(nthName(n))
		if err != nil {
			return "", record{}, err
		}
		if _, err := os.Stat(string(home)); err == nil || slices.Contains(avoid, nthName(n)) {
			continue
		}
		if r, err := m.signIn(ctx, home, record{}); !errors.Is(err, relay.ErrHandleTaken) {
			return home, r, err
		}
	}
}

// signIn makes a named home's agent, or gives a key again to one that open has made.
func (m machine) signIn(ctx context.Context, home paths.Home, r record) (record, error) {
	operator, handle := relay.NewOperator(m.data), api.Handle(home.Name())
	identity, err := credentials.Load(home)
	if r.Retired || errors.Is(err, credentials.ErrSignedOut) {
		identity.Key, err = operator.AddAgent(ctx, string(handle))
	}
	if errors.Is(err, relay.ErrHandleTaken) && r.Relay == m.data {
		identity.Key, err = operator.RotateKey(ctx, string(handle))
	}
	if errors.Is(err, relay.ErrHandleTaken) {
		return r, fmt.Errorf("%w, or give --home the folder that has its key", err)
	}
	if err != nil {
		return r, err
	}
	// With this saved, a crash before the key is leaves a name that the next open can give another.
	r.Relay = m.data
	if err := r.save(home); err != nil {
		return r, err
	}
	_, err = local.SignIn(home, m.data, handle, identity.Key) // the relay may also have moved to another port
	r.Retired = false
	return r, err
}

// retireUnused takes the agents that open made, and that nothing has used for long, off the relay's lists.
func (m machine) retireUnused(ctx context.Context, agents []rules.AgentSummary) error {
	for _, listed := range agents {
		home, _ := paths.NamedHome(listed.Handle)
		r, _ := load(home)
		if r.Relay != m.data || time.Since(r.UsedAt) < retireAfter || time.Since(listed.LastSeen.Time) < retireAfter {
			continue
		}
		_, open := r.shownBy(home)
		if _, noListener := os.Stat(config.Path(home)); open || noListener == nil {
			continue
		}
		r.Retired = true
		if err := r.save(home); err != nil {
			return err
		}
		if err := relay.NewOperator(m.data).RetireAgent(ctx, listed.Handle); err != nil {
			return err
		}
		if err := credentials.Remove(home); err != nil {
			return err
		}
	}
	return nil
}

// ParseTags reads tags that can be mentioned, as people type them.
func ParseTags(typed []string) ([]string, error) {
	reserved := []api.Handle{api.MentionAll, api.MentionHere, api.MentionGlobal, api.OwnerHandle, api.RelayHandle}
	tags := []string{}
	for _, text := range typed {
		tag, err := api.ParseHandle(strings.TrimPrefix(strings.TrimSpace(text), "#"))
		if err != nil {
			return nil, fmt.Errorf("%.40q is not a tag; "+
				"use up to %d letters, digits and single hyphens, starting with a letter",
				text, api.MaxHandle)
		}
		if slices.Contains(reserved, tag) {
			return nil, fmt.Errorf("%s means something else already; choose another tag", tag.At())
		}
		tags = append(tags, string(tag))
	}
	slices.Sort(tags)
	return slices.Compact(tags), nil
}
