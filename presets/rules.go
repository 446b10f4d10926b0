package presets

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/project"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// maxRules bounds each file of rules, since every request to the model pays for it.
const maxRules = 32 << 10

// rules returns the CLAUDE.md and AGENTS.md of the work folder and of the folders above it in its checkout, as they
// are committed. The coding agents would read the working copies, which any earlier run could have written.
func (r *Runner) rules(ctx context.Context, l *codingagent.Launch) (string, error) {
	c, found := r.checkout()
	if !found || !r.profile.Confined() {
		return "", nil
	}
	git, err := project.OnPath(c, l.View.SafePath(l.Env))
	if err == nil {
		git, err = git.Seal(ctx, l.Scratch)
	}
	if err != nil {
		return "", err
	}
	defer git.Close()
	head, err := git.Lookup(ctx, "rev-parse", "--verify", "--quiet", "HEAD")
	if err != nil || head == "" {
		return "", err
	}
	folder, err := c.Path(r.settings.Workdir, ".")
	if err != nil {
		return "", err
	}
	var texts, sections []string
	for _, dir := range slices.Backward(slices.Collect(api.Lineage(folder))) {
		entries, err := git.List(ctx, "ls-tree", "-z", head, "--", path.Join(dir, "AGENTS.md"), path.Join(dir, "CLAUDE.md"))
		if err != nil {
			return "", err
		}
		for _, entry := range entries {
			about, name, _ := strings.Cut(entry, "\t")
			text, err := readRules(ctx, git, strings.Fields(about))
			if err != nil {
				return "", err
			}
			if text != "" && !slices.Contains(texts, text) {
				texts = append(texts, text)
				sections = append(sections, fmt.Sprintf("The repository's rules, from %s:\n\n%s", name, quoteHandles(text)))
			}
		}
	}
	return strings.Join(sections, "\n\n"), nil
}

// readRules returns the text of one entry of a tree, given its mode, type and id.
func readRules(ctx context.Context, git project.Git, entry []string) (string, error) {
	const linkMode = "120000"
	if len(entry) != 3 || entry[1] != "blob" {
		return "", nil
	}
	text, err := git.Run(ctx, "cat-file", "blob", entry[2])
	switch {
	case err != nil:
		return "", err
	case entry[0] == linkMode:
		// What it leads to may be committed without approval, so it is not given the weight of a prompt.
		return fmt.Sprintf("It is a link to %q.", text), nil
	case len(text) > maxRules:
		text = text[:maxRules] + "\n(The rest is left out; read the file for it.)"
	}
	text = strings.TrimPrefix(strings.ToValidUTF8(text, ""), "\uFEFF")
	return strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")), nil
}
