package presets

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/agentchat-go/agentchat/listener/run"
)

// Preflight implements run.Runner. It makes no request to a model.
func (r *Runner) Preflight(ctx context.Context) (run.Advice, error) {
	if _, err := r.instructions(); err != nil {
		return run.Advice{}, err
	}
	// A folder of its own, because doctor may check while a run is reading its files.
	scratch := r.home.File("presets", "check-"+uuid.NewString())
	defer os.RemoveAll(scratch)
	l, err := r.newLaunch(scratch)
	if err != nil {
		return run.Advice{}, err
	}
	key := findKey(ctx, l.workdir)
	if key != "" && r.profile.confined() {
		return run.Advice{}, keyInWorkdir(l.workdir, key)
	}
	version, err := r.version(ctx, l)
	if err != nil {
		return run.Advice{}, err
	}
	advice, err := r.agent.check(ctx, l)
	if err != nil {
		return run.Advice{}, err
	}

	advice.Notes = slices.Insert(advice.Notes, 0, fmt.Sprintf("%s %s at %s", r.facts.title, version, l.program[len(l.program)-1]))
	switch r.profile {
	case Full:
		advice.Warnings = append(advice.Warnings, "with profile full, any peer's message can run any command as you, and read or change any of your files, keys included")
	case Own:
		advice.Warnings = append(advice.Warnings, fmt.Sprintf("with profile own, any peer's message can do all that your %s settings, hooks and MCP servers allow without asking, which may include reading your keys", r.facts.title))
	}
	if key != "" {
		advice.Warnings = append(advice.Warnings, keyInWorkdir(l.workdir, key).Error())
	}
	return advice, nil
}

// version refuses a coding agent that is older than the one on which the profiles were shown to hold.
func (r *Runner) version(ctx context.Context, l *launch) (string, error) {
	upgrade := fmt.Sprintf("`npm install -g %s@latest`, or with its own installer", r.facts.npmPackage)
	out, err := l.ask(ctx, "--version")
	if err != nil {
		return "", fmt.Errorf("%s does not start (%w); reinstall it: %s", l.program[0], err, upgrade)
	}
	for word := range strings.FieldsSeq(out) {
		if version := parseVersion(word); version != nil {
			if slices.Compare(version, parseVersion(r.facts.oldest)) < 0 {
				return "", fmt.Errorf("%s %s is older than %s, the oldest known to work; upgrade it: %s", r.facts.title, word, r.facts.oldest, upgrade)
			}
			return word, nil
		}
	}
	return "", fmt.Errorf("%s prints no version, so it is not %s; put the real one first on PATH", l.program[0], r.facts.title)
}

func parseVersion(word string) []int {
	version := make([]int, 3)
	if _, err := fmt.Sscanf(strings.TrimPrefix(word, "v"), "%d.%d.%d", &version[0], &version[1], &version[2]); err != nil {
		return nil
	}
	return version
}

func signedOut(agent facts, variable string) error {
	return fmt.Errorf("%s is not signed in; run `%s`, or give it %s (a service takes that from --env-file)", agent.title, agent.signIn, variable)
}

func billedTo(variable string) run.Advice {
	return run.Advice{Notes: []string{"runs are billed to the key in " + variable + ", not to a subscription"}}
}

func noSandbox(agent facts, why string) error {
	return fmt.Errorf("profile work needs %s's sandbox, but %s; or use --profile answer", agent.title, why)
}

// namespaceRemedy is for a Linux on which bubblewrap is installed but cannot start.
const namespaceRemedy = "install bubblewrap and allow it unprivileged user namespaces (on Ubuntu, with an AppArmor profile)"
