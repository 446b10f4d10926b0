package listener

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/internal/logging"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/listener/inbox"
	"github.com/agentchat-go/agentchat/listener/run"
)

const promptsVersion = 1

// prompts keeps the texts that a relay serves. They are fetched at start and daily, and the
// copy on disk serves while that fails.
type prompts struct {
	path  string
	relay relay
	logf  logging.Func
	cache promptCache

	untilFetch delay
	// retry applies while there is a copy to fall back on, and urgentRetry while no run can start.
	retry, urgentRetry backoff.Backoff
}

type promptCache struct {
	Version   int       `json:"version"`
	APIBase   string    `json:"api_base"`
	Runtime   string    `json:"runtime"`
	FetchedAt time.Time `json:"fetched_at"`
	Texts     api.Texts `json:"texts"`
}

func openPrompts(home paths.Home, relay relay, runtime string, logf logging.Func) (*prompts, error) {
	p := &prompts{
		path:        home.File("wake-texts.json"),
		relay:       relay,
		logf:        logf,
		retry:       backoff.Backoff{First: 5 * time.Minute, Max: time.Hour},
		urgentRetry: backoff.Backoff{First: 500 * time.Millisecond, Max: time.Minute},
	}
	found, err := safefile.ReadOptional(p.path, promptsVersion, &p.cache)
	if !found || p.cache.APIBase != relay.Base() || p.cache.Runtime != runtime || !p.cache.Texts.AreFor(runtime) {
		p.cache = promptCache{Version: promptsVersion, APIBase: relay.Base(), Runtime: runtime}
	}
	return p, err
}

// refresh fetches the texts if they are due. If there are none to fall back on, it returns a failed reading.
func (p *prompts) refresh(ctx context.Context) inbox.Reading {
	if now := wallNow(); p.cache.Runtime == "" || p.untilFetch.end(now).After(now) {
		return inbox.Reading{}
	}
	ctx, cancel := context.WithTimeout(ctx, inbox.ReadLimit)
	defer cancel()
	texts, err := p.relay.Texts(ctx, p.cache.Runtime)
	switch {
	case err == nil:
		p.retry.Reset()
		p.untilFetch = delay{wallNow(), 24 * time.Hour}
		p.cache.Texts, p.cache.FetchedAt = texts, wallNow()
		if err := safefile.WriteJSON(p.path, p.cache); err != nil {
			p.logf("warning: cannot cache the wake instruction: %v", err)
		}
	case p.cache.Texts.WakeInstruction != "":
		p.untilFetch = delay{wallNow(), p.retry.Next(api.RetryHint(err))}
	default:
		return inbox.Reading{
			Err:     fmt.Errorf("cannot fetch the wake instruction: %w", err),
			RetryIn: p.urgentRetry.Next(api.RetryHint(err)),
		}
	}
	return inbox.Reading{}
}

// forJob returns what a run reads on stdin.
func (p *prompts) forJob(j job) string {
	if j.kind() == run.KindTask {
		return j.task
	}
	texts := p.cache.Texts
	parts := []string{texts.WakeInstruction}
	switch {
	case j.kind() == run.KindConversation:
		if strings.TrimSpace(texts.ConversationRunTemplate) != "" {
			parts[0] = texts.ConversationRunTemplate
		}
		if !strings.Contains(parts[0], api.ConversationPlaceholder) {
			parts = append(parts, "conversation_id: "+string(j.key))
		}
		parts[0] = strings.ReplaceAll(parts[0], api.ConversationPlaceholder, string(j.key))
	case j.kind() == run.KindInvite && strings.TrimSpace(texts.InvitePrompt) != "":
		parts[0] = texts.InvitePrompt
	case len(j.owed.Invites) > 0:
		parts = append(parts, texts.InvitePrompt)
	}
	if j.hasThread() {
		parts = append(parts, texts.TicketInstruction)
	}
	for i := range parts {
		parts[i] = strings.TrimSpace(parts[i])
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}
