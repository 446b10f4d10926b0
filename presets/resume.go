package presets

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/listener/run"
)

const memoryVersion = 1

// A memory points at the context that the coding agent keeps for --resume.
type memory struct {
	Version int       `json:"version"`
	Session string    `json:"session"`
	Usage   run.Usage `json:"usage"` // as last reported

	path string
}

// recall returns the run's context. Each identity, profile, folder and conversation has its own,
// so what was read with wider rights, or from another peer, is never carried over.
func (r *Runner) recall(spec run.Spec) (memory, error) {
	if !r.settings.Resume {
		return memory{}, nil
	}
	subject := "tray"
	if r.settings.PerConversation {
		subject = cmp.Or(string(spec.ConversationID), "invites")
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{
		spec.Agent.Base(), string(spec.Agent.Handle), r.facts.name, string(r.profile), r.settings.Workdir, subject,
	}))
	m := memory{path: r.home.File("presets", "contexts", fmt.Sprintf("%x.json", sum[:16]))}
	unreadable := safefile.ReadJSON(m.path, &m)
	if err := safefile.CheckVersion(m.path, m.Version, memoryVersion); err != nil {
		return memory{}, err
	}
	if unreadable != nil || !api.ValidID(m.Session) {
		return memory{path: m.path}, nil
	}
	return m, nil
}

// remember keeps the context of a run that got anywhere, and cuts usage to that run's own share.
func (r *Runner) remember(past memory, seen *report, usage *run.Usage) error {
	if !r.settings.Resume || !seen.answered {
		return nil
	}
	if !api.ValidID(seen.session) {
		return errors.New(r.facts.title + " did not name it")
	}
	now := memory{Version: memoryVersion, Session: seen.session}
	if r.facts.totalsResumed && seen.session == past.Session {
		now.Usage = past.Usage
	}
	if before := now.Usage; r.facts.totalsResumed && usage != nil {
		now.Usage = *usage
		usage.InputTokens = max(0, usage.InputTokens-before.InputTokens)
		usage.CachedTokens = max(0, usage.CachedTokens-before.CachedTokens)
		usage.OutputTokens = max(0, usage.OutputTokens-before.OutputTokens)
	}
	return safefile.WriteJSON(past.path, now)
}
