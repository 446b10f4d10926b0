package presets

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"

	"github.com/google/uuid"

	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/rundir"
	"github.com/agentchat-go/agentchat/listener/run"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// Preflight implements run.Runner. It makes no request to a model.
func (r *Runner) Preflight(ctx context.Context) (run.Advice, error) {
	if _, err := r.role(); err != nil {
		return run.Advice{}, err
	}
	// Another process may be the listener, and have runs in flight.
	if len(rundir.All(r.home)) == 0 {
		clearAllLitter(r.home)
	}
	// A folder of its own, because doctor may check while a run is reading its files.
	scratch := r.home.File("presets", "check-"+uuid.NewString())
	defer os.RemoveAll(scratch)
	l, err := r.newLaunch(scratch)
	if err != nil {
		return run.Advice{}, err
	}
	key := findKey(ctx, l.Workdir, nil)
	if key != "" && r.profile.Confined() {
		return run.Advice{}, keyInWorkdir(l.Workdir, key)
	}
	if err := r.checkAllowedForKeys(ctx, l); err != nil {
		return run.Advice{}, err
	}
	if err := r.checkWorktrees(ctx); err != nil {
		return run.Advice{}, err
	}
	found, err := r.askVersion(ctx, l)
	if err != nil {
		return run.Advice{}, err
	}
	advice, err := r.agent.Check(ctx, l)
	if err != nil {
		return run.Advice{}, err
	}

	advice.Notes = append(found, advice.Notes...)
	if note := r.emptyFolderNote(); note != "" {
		advice.Notes = append(advice.Notes, note)
	}
	advice.Warnings = append(advice.Warnings, r.warnings(ctx, l)...)
	if key != "" {
		advice.Warnings = append(advice.Warnings, keyInWorkdir(l.Workdir, key).Error())
	}
	return advice, nil
}

// warnings say what the owner's choices let a peer do.
func (r *Runner) warnings(ctx context.Context, l *codingagent.Launch) (all []string) {
	warn := func(format string, args ...any) { all = append(all, fmt.Sprintf(format, args...)) }
	if i := slices.IndexFunc(l.View.Hosts, config.IsLoopback); i >= 0 {
		warn("with --allow-host %s, a run can reach every service that listens on this machine", l.View.Hosts[i])
	}
	switch r.profile {
	case codingagent.Full:
		warn("with profile full, any peer's message can run any command as you, " +
			"and read or change any of your files, keys included")
	case codingagent.Own:
		warn("with profile own, any peer's message can do all that your %s settings, hooks and MCP servers allow "+
			"without asking, which may include reading your keys", r.facts.Title)
	}
	// Only a warning, since a run may be what accepts the invite.
	if err := r.checkMembership(ctx, l); err != nil {
		warn("runs cannot edit or commit: %v", err)
	}
	if !r.settings.PerConversation {
		warn("with --per-conversation=false, any peer's message starts a run that can " +
			"read all of this agent's conversations, write to anyone, and use all of its projects")
	}
	return all
}

// emptyFolderNote is for someone who starts a preset in a repository, and may expect it to see that.
func (r *Runner) emptyFolderNote() string {
	c, err := checkout.Find(".")
	user, _ := os.UserHomeDir()
	if err != nil || r.settings.Workdir != defaultWorkdir(r.home) || paths.Contains(c.Root, user) {
		return ""
	}
	return fmt.Sprintf("runs work in %s and do not see the repository that you are in; `--workdir .` shows it to them",
		r.settings.Workdir)
}

// checkAllowedForKeys refuses an allowed folder with a key that is not known, and so would not be hidden.
func (r *Runner) checkAllowedForKeys(ctx context.Context, l *codingagent.Launch) error {
	for _, path := range slices.Concat(r.settings.AllowRead, r.settings.AllowWrite) {
		if key := findKey(ctx, paths.Real(path), l.Secrets); key != "" {
			return fmt.Errorf("%s contains %s, whose keys a peer could have a run read; allow a folder beside that",
				path, key)
		}
	}
	return nil
}

// askVersion refuses a coding agent that is too old, and returns a note of which it is.
func (r *Runner) askVersion(ctx context.Context, l *codingagent.Launch) (notes []string, err error) {
	if r.facts.VersionLine == "" {
		return nil, nil
	}
	out, err := l.Ask(ctx, "--version")
	if err != nil {
		return nil, fmt.Errorf("%s does not start (%w); reinstall it: %s", l.Program[0], err, r.facts.Upgrade())
	}
	// A wrapper may print lines of its own, with other programs' versions in them.
	found := regexp.MustCompile(r.facts.VersionLine).FindStringSubmatch(out)
	if found == nil {
		return nil, fmt.Errorf("%s prints no version of %s; put the real one first on PATH", l.Program[0], r.facts.Title)
	}
	return []string{r.facts.Found(found[1], l)}, r.facts.CheckVersion(found[1])
}
