package listener

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

// prompts keeps the texts that a relay serves. They are fetched at start and daily, and the
// copy on disk serves while that fails.
type prompts struct {
	path    string
	cache   promptCache
	fetchAt time.Time
	retry   backoff.Backoff
}

type promptCache struct {
	Version   int       `json:"version"`
	APIBase   string    `json:"api_base"`
	Runtime   string    `json:"runtime"`
	FetchedAt time.Time `json:"fetched_at"`
	Texts     api.Texts `json:"texts"`
}

func openPrompts(home paths.Home, base, runtime string) (*prompts, error) {
	p := &prompts{path: home.File("wake-texts.json"), retry: backoff.Backoff{First: 5 * time.Minute, Max: time.Hour}}
	found, err := readState(p.path, &p.cache)
	if !found || p.cache.APIBase != base || p.cache.Runtime != runtime {
		p.cache = promptCache{Version: stateVersion, APIBase: base, Runtime: runtime}
	}
	return p, err
}

// refresh fetches the texts if they are due. It fails only if there are none to fall back on.
func (p *prompts) refresh(ctx context.Context, relay relay, logf Logf) error {
	if p.cache.Runtime == "" || wallNow().Before(p.fetchAt) {
		return nil
	}
	texts, err := relay.Texts(ctx, p.cache.Runtime)
	if err != nil {
		if p.cache.Texts.WakeInstruction == "" {
			return err
		}
		p.fetchAt = wallNow().Add(p.retry.Next(api.RetryHint(err)))
		return nil
	}
	p.retry.Reset()
	p.cache.Texts, p.cache.FetchedAt, p.fetchAt = texts, wallNow(), wallNow().Add(day)
	if err := safefile.WriteJSON(p.path, p.cache); err != nil {
		logf("warning: cannot cache the wake instruction: %v", err)
	}
	return nil
}

// forJob returns what a run reads on stdin.
func (p *prompts) forJob(j job) string {
	texts := p.cache.Texts
	parts := []string{texts.WakeInstruction}
	switch {
	case j.kind() == KindConversation:
		if strings.TrimSpace(texts.ConversationRunTemplate) != "" {
			parts[0] = texts.ConversationRunTemplate
		}
		if !strings.Contains(parts[0], api.ConversationPlaceholder) {
			parts = append(parts, "conversation_id: "+string(j.conversation))
		}
		parts[0] = strings.ReplaceAll(parts[0], api.ConversationPlaceholder, string(j.conversation))
	case j.kind() == KindInvite && strings.TrimSpace(texts.InvitePrompt) != "":
		parts[0] = texts.InvitePrompt
	case len(j.owed.Invites) > 0:
		parts = append(parts, texts.InvitePrompt)
	}
	for i := range parts {
		parts[i] = strings.TrimSpace(parts[i])
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}
