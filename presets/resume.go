package presets

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/reach"
	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/listener/run"
)

const contextVersion = 1

// A savedContext points at the context that the coding agent keeps for --resume.
type savedContext struct {
	Version int       `json:"version"`
	Context string    `json:"session"` // its id
	Usage   run.Usage `json:"usage"`   // as last reported

	path   string
	folder string // a Launch's ContextFolder
}

// recall returns the run's context. Each identity, profile, folder, conversation and reach has its own,
// so what was read with wider rights, or from another peer, is never carried over.
func (r *Runner) recall(j job) (savedContext, error) {
	if !r.settings.Resume {
		return savedContext{}, nil
	}
	subject := "tray"
	if r.settings.PerConversation {
		subject = cmp.Or(string(j.ConversationID), "invites")
	}
	if j.Kind == run.KindTask {
		subject = "tasks"
	}
	if j.reach != "" && j.reach != reach.Conversation && string(j.reach) != subject {
		subject += " " + string(j.reach)
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{
		j.Agent.Base(), string(j.Agent.Handle), string(r.facts.Name), string(r.profile), r.settings.Workdir, subject,
	}))
	m := savedContext{path: r.home.File("presets", "contexts", fmt.Sprintf("%x.json", sum[:16]))}
	if r.facts.KeepsContextWithUs && r.profile.Confined() {
		m.folder = useHome(r.home, fmt.Sprintf("context-%x", sum[:16]))
	}
	unreadable := safefile.ReadJSON(m.path, &m)
	if err := safefile.CheckVersion(m.path, m.Version, contextVersion); err != nil {
		return savedContext{}, err
	}
	if unreadable != nil || !api.ValidID(m.Context) {
		return savedContext{path: m.path, folder: m.folder}, nil
	}
	return m, nil
}

// remember keeps the context of a run that got anywhere, and cuts usage to that run's own share.
func (r *Runner) remember(past savedContext, seen *report, usage *run.Usage) error {
	if !r.settings.Resume || !seen.Answered {
		return nil
	}
	if !api.ValidID(seen.Context) {
		return errors.New(r.facts.Title + " did not name it")
	}
	now := savedContext{Version: contextVersion, Context: seen.Context}
	if seen.Context == past.Context {
		now.Usage = past.Usage
	}
	if before := now.Usage; (seen.Totalled || seen.CostTotalled) && usage != nil {
		now.Usage = *usage
		if !seen.Totalled {
			before = run.Usage{CostUSD: before.CostUSD}
		}
		usage.InputTokens = max(0, usage.InputTokens-before.InputTokens)
		usage.CachedTokens = max(0, usage.CachedTokens-before.CachedTokens)
		usage.OutputTokens = max(0, usage.OutputTokens-before.OutputTokens)
		// A total that has fallen was started afresh, so all of it is this run's.
		if usage.CostUSD != nil && before.CostUSD != nil && *usage.CostUSD >= *before.CostUSD {
			usage.CostUSD = new(*usage.CostUSD - *before.CostUSD)
		}
	}
	return safefile.WriteJSON(past.path, now)
}
